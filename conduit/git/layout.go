package git

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
)

// Layout is where git, run in some folder, finds its repository and its settings. The paths are
// absolute, and empty if there is no repository.
type Layout struct {
	Tree     // A bare repository has no Top.
	Settings []Setting
}

// Setting is one line of git's settings.
type Setting struct {
	Scope      string // system, global, local or worktree
	File       string
	Key, Value string // The key's first and last parts are in lower case.
}

// Inspect gives a folder's layout. Unlike Open, it also finds a bare repository.
func Inspect(ctx context.Context, folder string, env []string) (Layout, error) {
	r := newRepo(folder, env)
	var l Layout
	printed, err := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--is-inside-work-tree", "--show-cdup")
	switch lines := strings.Split(printed, "\n"); {
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
	case err != nil:
		return Layout{}, err
	case len(lines) < 4 || len(lines) > 5 || lines[2] != "true" && lines[2] != "false":
		return Layout{}, errors.New("the path of the repository has a line break in it")
	default:
		l.GitDir, l.CommonDir = lines[0], lines[1]
		if lines[2] == "true" {
			l.Top = filepath.Join(folder, lines[3])
		}
	}
	printed, err = r.Run(ctx, "config", "--list", "--show-scope", "--show-origin", "-z")
	if err != nil {
		return Layout{}, err
	}
	for fields := strings.Split(printed, "\x00"); len(fields) >= 3; fields = fields[3:] {
		file, isFile := strings.CutPrefix(fields[1], "file:")
		key, value, hasValue := strings.Cut(fields[2], "\n")
		if !hasValue {
			value = "true"
		}
		if !filepath.IsAbs(file) { // Git has moved to the top by now.
			file = filepath.Join(l.Top, file)
		}
		if isFile { // The others are this package's own overrides.
			l.Settings = append(l.Settings, Setting{fields[0], file, key, value})
		}
	}
	return l, nil
}

// Get returns the value that counts for a key, or "".
func (l Layout) Get(key string) (value string) {
	for _, s := range l.Settings {
		if s.Key == key {
			value = s.Value
		}
	}
	return value
}

// IsOn reads a setting as a boolean.
func (l Layout) IsOn(key string) bool {
	switch strings.ToLower(l.Get(key)) {
	case "", "false", "no", "off", "0":
		return false
	}
	return true
}
