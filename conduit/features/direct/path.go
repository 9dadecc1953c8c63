package direct

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"

	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/lazy"
)

// This file finds the path and the lines in the argument of /file.

// lineRange counts from one. It is zero for none, and to is zero for a single line.
type lineRange struct{ from, to int }

// These also take the colon after grep's number, GitHub's #L and a compiler's column.
var (
	lineSuffix   = lazy.Regexp(`(?s)^(.+?)\s*(?::\s*|#)L?(\d+)(?:\s*(?:[-–—]|\.\.)\s*L?(\d+))?:?$`)
	columnSuffix = lazy.Regexp(`(?s)^(.+):(\d+)():\d+:?$`)
)

// spelling is one way to take the argument apart.
type spelling struct{ name, from, to string }

// spellings begin with the most literal, as a name may itself hold quotes or a colon.
func spellings(typed string) (all []spelling) {
	for _, text := range []string{typed, disk.Unquote(typed)} {
		all = append(all, spelling{name: text})
		for _, suffix := range []*regexp.Regexp{lineSuffix(), columnSuffix()} {
			if match := suffix.FindStringSubmatch(text); match != nil {
				all = append(all, spelling{match[1], match[2], match[3]}, spelling{disk.Unquote(match[1]), match[2], match[3]})
			}
		}
	}
	return all
}

// locate takes the first spelling that names something.
func locate(typed, folder, home string) (path string, lines lineRange, err error) {
	for _, s := range spellings(typed) {
		var found bool
		path, found = find(s.name, folder, home)
		if !found {
			continue
		}
		if s.from != "" {
			lines, err = parseLines(s.from, s.to)
		}
		return path, lines, err
	}
	return "", lineRange{}, fmt.Errorf("there is no file or folder `%s`", config.MovePath(path, home, "~"))
}

func parseLines(from, to string) (lines lineRange, err error) {
	lines.from, err = strconv.Atoi(from)
	if err == nil && to != "" {
		lines.to, err = strconv.Atoi(to)
	}
	switch {
	case err != nil:
		return lines, errors.New("no file has that many lines")
	case lines.from == 0:
		return lines, errors.New("lines are counted from 1")
	case to != "" && lines.to < lines.from:
		return lines, fmt.Errorf("the lines %d-%d run backwards: give the first one first", lines.from, lines.to)
	}
	return lines, nil
}

// find gives a full path, and says whether anything is there. What cannot be looked at counts
// as found, so that opening it names the cause.
func find(name, folder, home string) (string, bool) {
	path := config.ExpandHome(name, home)
	if !filepath.IsAbs(path) {
		path = folder + "/" + path // not cleaned: after a link, ".." leads elsewhere
	}
	for _, path := range []string{path, disk.MatchCase(filepath.Clean(path))} {
		if _, err := os.Lstat(path); err == nil || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ELOOP) {
			return path, true
		}
	}
	return filepath.Clean(path), false
}
