package approval

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// ReasonToWithhold says why the lines that a call reads, writes or prints must not be shown or
// stored, or returns "" if they may be. Cards, steps and the status all ask here. text is what the
// caller has of those lines, without colours. The reason is a clause that quotes nothing.
func (p *Policy) ReasonToWithhold(q store.Request, text string) string {
	switch {
	case disk.SecretReason("", []byte(text)) != "":
		return "it holds a private key"
	case p.mayTouchProtected(q):
		return "the call may touch something protected"
	case p.diffsHiddenFile(q, text):
		return "it has a diff of a file that is protected or usually holds secrets"
	case rules.UsesFile(p.ruleStore.place(q.Call), ruleCall(q.Call), isSecretFile):
		return "the call may use a file that usually holds secrets"
	}
	return ""
}

func isSecretFile(path string) bool { return disk.SecretReason(path) != "" }

func (p *Policy) mayTouchProtected(q store.Request) bool {
	// The card has what was true before the call ran, which may have moved a file or a link.
	if q.Kind == kindTool && cardOf[toolCard](q).Warning != "" {
		return true
	}
	q.Call.HasSandbox = false // It may have run outside.
	verdict, err := p.Verdict(q)
	if err != nil || verdict.Guarded || verdict.Action == rules.Deny {
		return true
	}
	if !editsFile(q.Call.Tool) {
		return false
	}
	// A file may be open to changes and yet closed to reading.
	path, _ := claude.SubjectOf(q.Call.Input)
	return p.isClosedToReading(q, path)
}

// isClosedToReading reports whether the rules deny or guard reading a path, as a call has written it.
func (p *Policy) isClosedToReading(q store.Request, written string) bool {
	path := p.localPath(q.Call, written)
	if path == "" {
		return false
	}
	reason, err := p.checkRead(q, path)
	return reason != "" || err != nil
}

// diffsHiddenFile reports whether text has a diff of a file whose lines must not be shown.
func (p *Policy) diffsHiddenFile(q store.Request, text string) bool {
	names := diffedNames(text)
	if len(names) == 0 {
		return false
	}
	// Git names a file from the top of the repository, and other programs from where they ran.
	cwd := p.localPath(q.Call, ".")
	folders := slices.Compact([]string{cwd, repositoryTop(cwd)})
	return slices.ContainsFunc(names, func(name string) bool {
		if isSecretFile(filepath.Base(name)) {
			return true
		}
		return slices.ContainsFunc(folders, func(folder string) bool {
			if filepath.IsAbs(name) {
				folder = ""
			}
			return p.isClosedToReading(q, filepath.Join(folder, name))
		})
	})
}

// diffedNames lists the files that the headers of diffs in text may name, with and without a prefix such as a/.
func diffedNames(text string) []string {
	var written []string
	var previous string
	for line := range strings.Lines(text) {
		switch first, rest, _ := strings.Cut(line, " "); first {
		case "diff":
			written = append(written, strings.Fields(rest)...)
		case "+++":
			written = append(written, rest)
			if old, isPair := strings.CutPrefix(previous, "--- "); isPair {
				written = append(written, old)
			}
		}
		previous = line
	}
	var names []string
	for _, name := range written {
		name, _, _ = strings.Cut(strings.TrimSpace(name), "\t") // A time may follow.
		if plain, err := strconv.Unquote(name); err == nil {
			name = plain
		}
		name = strings.Trim(name, `"`) // A name with a space has been split in two.
		if name == "" || name == "/dev/null" {
			continue
		}
		names = append(names, name)
		if prefix, rest, _ := strings.Cut(name, "/"); len(prefix) == 1 && rest != "" {
			names = append(names, rest)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// repositoryTop is the top of the working tree that holds a folder, or else the folder itself.
func repositoryTop(folder string) string {
	for top := folder; top != filepath.Dir(top) && top != ""; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return folder
}
