package claude

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/disk"
)

const (
	maxScriptText  = 64 << 10
	maxScriptBytes = 512 << 20 // of all of a folder's scripts together
	maxScripts     = 100       // of one item
)

// Script is a file of the project that a command names as something to run.
type Script struct {
	Path string `json:"-"`
	// Name is its path in its working tree, which is the same in a project and in its worktrees.
	Name string
	Sum  string // its SHA-256, or empty if there is no such file yet
	// IsRelative says that the command finds it only from the project's folder.
	IsRelative bool
	Text       string `json:"-"` // empty if it is binary or very long
}

// Exists says whether the file was there when it was looked for.
func (s Script) Exists() bool { return s.Sum != "" }

// scriptReader finds and reads the scripts of one folder's items.
type scriptReader struct {
	folder string
	top    string // the top of the working tree that holds the folder, or else the folder
	root   string // that of the main working tree, whose local settings apply in a linked one too
	sums   *sumCache
	seen   map[string]Script
	size   int64
}

func newScriptReader(folder string, sums *sumCache) *scriptReader {
	return &scriptReader{folder: folder, top: treeTop(folder), root: repositoryRoot(folder), sums: sums, seen: map[string]Script{}}
}

// nameOf is a Script's Name, or "" for a file that is none of the project's.
func (r *scriptReader) nameOf(path string) string {
	for _, tree := range []string{r.top, r.root} {
		for _, spelling := range []string{path, disk.RealPath(path)} {
			if name, err := filepath.Rel(tree, spelling); err == nil && filepath.IsLocal(name) {
				return name
			}
		}
	}
	return ""
}

func (r *scriptReader) read(item ProjectItem) (scripts []Script, err error) {
	for _, named := range namedFiles(item, r.folder, r.top) {
		isListed := slices.ContainsFunc(scripts, func(s Script) bool { return s.Path == named.path })
		name := r.nameOf(named.path)
		if isListed || name == "" {
			continue
		}
		info, err := os.Stat(named.path)
		if err == nil && info.IsDir() || !named.isRun && !isProgram(named.path) {
			continue
		}
		if len(scripts) == maxScripts {
			return nil, fmt.Errorf("it names over %d scripts", maxScripts)
		}
		script, err := r.load(named.path)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", named.path, err)
		}
		script.Name, script.IsRelative = name, named.isRelative
		scripts = append(scripts, script)
	}
	return scripts, nil
}

// isProgram says whether a file is executable or begins as a script does.
func isProgram(path string) bool {
	file, info, err := openRegularFile(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return info.Mode()&0o111 != 0 || string(start) == "#!"
}

func (r *scriptReader) load(path string) (Script, error) {
	if script, ok := r.seen[path]; ok {
		return script, nil
	}
	script := Script{Path: path}
	file, info, err := openRegularFile(path)
	if isMissing(err) {
		return script, nil
	}
	if err != nil {
		return script, err
	}
	defer file.Close()
	if r.size+info.Size() > maxScriptBytes {
		return script, fmt.Errorf("the folder's scripts would be over %d MiB", maxScriptBytes>>20)
	}
	r.size += info.Size()
	content := io.LimitReader(file, info.Size())
	if info.Size() > maxScriptText {
		script.Sum, err = r.sums.of(path, info, content)
	} else {
		var data []byte
		data, err = io.ReadAll(content)
		script.Sum = fmt.Sprintf("%x", sha256.Sum256(data))
		if utf8.Valid(data) && !bytes.Contains(data, []byte{0}) {
			script.Text = string(data)
		}
	}
	if err == nil {
		r.seen[path] = script
	}
	return script, err
}

// sumCache spares reading a large program before every turn. A sum that is out of date
// cannot let anything run, since scriptCheck reads the file itself.
type sumCache struct{ byPath sync.Map }

type cachedSum struct {
	info fs.FileInfo
	sum  string
}

func (c *sumCache) of(path string, info fs.FileInfo, content io.Reader) (string, error) {
	entry, _ := c.byPath.Load(path)
	if old, ok := entry.(cachedSum); ok && os.SameFile(old.info, info) && old.info.Size() == info.Size() && old.info.ModTime().Equal(info.ModTime()) {
		return old.sum, nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return "", err
	}
	sum := fmt.Sprintf("%x", hash.Sum(nil))
	c.byPath.Store(path, cachedSum{info, sum})
	return sum, nil
}

// scriptCheck is a shell script that exits unless the scripts are as they were when they were
// read. Otherwise it runs its arguments, or returns to the shell that has sourced it.
func scriptCheck(folder string, scripts []Script) (string, error) {
	linux, _ := exec.LookPath("sha256sum")
	mac, _ := exec.LookPath("shasum")
	if cmp.Or(linux, mac) == "" {
		return "", fmt.Errorf("check %s: there is no sha256sum or shasum on PATH, so install one", scripts[0].Path)
	}
	sum := shellescape.Quote(linux)
	if linux == "" {
		sum = shellescape.Quote(mac) + " -a 256"
	}
	// Claude may have moved to another folder, where the same name would be another file.
	lines := []string{"export CLAUDE_PROJECT_DIR=" + shellescape.Quote(folder)}
	if slices.ContainsFunc(scripts, func(s Script) bool { return s.IsRelative }) {
		lines = append(lines, `cd "$CLAUDE_PROJECT_DIR" || exit 1`)
	}
	for _, script := range scripts {
		path := shellescape.Quote(script.Path)
		isSame := fmt.Sprintf(`[ -f %s ] && [ "$(%s < %[1]s)" = '%[3]s  -' ]`, path, sum, script.Sum)
		if !script.Exists() {
			isSame = fmt.Sprintf(`[ ! -e %s ]`, path)
		}
		complaint := shellescape.Quote("Conduit did not run this, because " + filepath.Base(script.Path) + " has changed since the owner agreed to it.")
		lines = append(lines, fmt.Sprintf(`%s || { printf '%%s\n' %s >&2; exit 1; }`, isSame, complaint))
	}
	return strings.Join(append(lines, `exec "$@"`, ""), "\n"), nil
}
