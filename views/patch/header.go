package patch

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Identity is what the header lines of a diff say of a file.
type Identity struct {
	Name    string
	OldName string // if it was renamed
	State   string // new, deleted, renamed, or empty
}

// ReadHeader takes in a header line, without its line feed, and reports whether it names the file or gives its state.
func (id *Identity) ReadHeader(line string) bool {
	rest := line
	starts := func(prefix string) (found bool) {
		rest, found = strings.CutPrefix(line, prefix)
		return found
	}
	switch {
	case starts("diff --git "):
		id.Name = secondName(rest)
	case line == "--- /dev/null", starts("new file mode "):
		id.State = "new"
	case line == "+++ /dev/null", starts("deleted file mode "):
		id.State = "deleted"
	case starts("--- "):
		id.Name = strings.TrimPrefix(unquote(rest), "a/")
	case starts("+++ "):
		id.Name = strings.TrimPrefix(unquote(rest), "b/")
	case starts("rename to "):
		id.Name, id.State = unquote(rest), "renamed"
	case starts("rename from "):
		id.OldName = unquote(rest)
	default:
		return false
	}
	return true
}

// secondName relies on both names being the same, as they are unless a later line says otherwise.
func secondName(names string) string {
	if half := len(names) / 2; half > 0 && names[half] == ' ' {
		return strings.TrimPrefix(unquote(names[half+1:]), "b/")
	}
	return names
}

// unquote reads a name as git writes it, which need not be UTF-8. What follows a tab is no part of it.
func unquote(name string) string {
	name, _, _ = strings.Cut(name, "\t")
	if !strings.HasPrefix(name, `"`) {
		return name
	}
	var ascii []byte
	for _, c := range []byte(name) {
		if c < utf8.RuneSelf {
			ascii = append(ascii, c)
		} else {
			ascii = fmt.Appendf(ascii, `\x%x`, c)
		}
	}
	plain, err := strconv.Unquote(string(ascii))
	if err != nil {
		return name
	}
	return plain
}
