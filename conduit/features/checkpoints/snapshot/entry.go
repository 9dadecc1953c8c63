package snapshot

import (
	"io/fs"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A kind is what sort of thing a path is. Its values are stored.
type kind string

const (
	absent     kind = ""
	regular    kind = "file"
	symlink    kind = "link"
	directory  kind = "folder"
	unrecorded kind = "unrecorded" // It exists, but nothing is known of it or of what is in it.
)

// An entry is all that a checkpoint knows of one path. The zero entry is a path that does not exist.
type entry struct {
	Kind kind   `json:"kind,omitempty"`
	Mode uint32 `json:"mode,omitempty"` // the twelve permission bits of a file or a folder
	// Hash names the blob of a file or a link. For what is unrecorded, it is a sign that is
	// likely to change when that does, and that ends in a slash for a folder.
	Hash string `json:"hash,omitempty"`
}

func (e entry) exists() bool  { return e.Kind != absent }
func (e entry) isDir() bool   { return e.Kind == directory }
func (e entry) hasBlob() bool { return e.Kind == regular || e.Kind == symlink }

// The modes of git's trees.
const (
	gitFile       = "100644"
	gitExecutable = "100755"
	gitLink       = "120000"
	gitTree       = "040000"
)

func (e entry) gitMode() string {
	switch {
	case e.Kind == symlink:
		return gitLink
	case e.Kind == directory:
		return gitTree
	case e.Mode&0o100 != 0:
		return gitExecutable
	}
	return gitFile
}

// fileMode converts permission bits to what package os takes.
func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits & 0o777)
	for bit, flag := range map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// fitsTree reports whether git's tree holds this entry. Git refuses a few names there.
func fitsTree(p string, e entry) bool {
	base := p[strings.LastIndexByte(p, '/')+1:]
	switch {
	case !e.hasBlob(), strings.EqualFold(base, ".git"), strings.HasPrefix(p, gitPrefix):
		return false
	case e.Kind == symlink:
		return !strings.Contains(strings.ToLower(p), ".gitmodules")
	}
	return true
}

// A manifest has an entry for every path of a checkpoint, relative to the folder.
type manifest map[string]entry

// unrecordedAt returns the path, or the folder above it, that is unrecorded, or else "".
func (m manifest) unrecordedAt(p string) string {
	if m[p].Kind == unrecorded {
		return p
	}
	for parent := range parents(p) {
		if m[parent].Kind == unrecorded {
			return parent
		}
	}
	return ""
}

func (m manifest) set(p string, e entry) {
	if e.exists() {
		m[p] = e
	} else {
		delete(m, p)
	}
}

// differences yields each key whose value is not the same in both maps.
func differences[M ~map[string]V, V comparable](a, b M) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key, value := range a {
			if b[key] != value && !yield(key) {
				return
			}
		}
		for key := range b {
			if _, shared := a[key]; !shared && !yield(key) {
				return
			}
		}
	}
}

// parents yields the folders above a relative path, the nearest first.
func parents(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndexByte(p, '/'); end > 0; end = strings.LastIndexByte(p[:end], '/') {
			if !yield(p[:end]) {
				return
			}
		}
	}
}

// A name is a path or a ref. It may be any bytes, which a plain string would lose in JSON.
type name string

func (n name) MarshalText() ([]byte, error) {
	if strings.HasPrefix(string(n), `"`) {
		return strconv.AppendQuote(nil, string(n)), nil
	}
	return []byte(show(string(n))), nil
}

func (n *name) UnmarshalText(text []byte) (err error) {
	plain := string(text)
	if strings.HasPrefix(plain, `"`) {
		plain, err = strconv.Unquote(plain)
	}
	*n = name(plain)
	return err
}

// show returns a name as valid UTF-8.
func show(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strconv.Quote(s)
}

// A namedEntry is an entry as it is stored.
type namedEntry struct {
	Path name `json:"path"`
	entry
}
