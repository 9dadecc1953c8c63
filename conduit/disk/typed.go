package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file forgives the ways in which people type a path.

// Unquote takes off what people put round a path, a phone's curly quotes included.
func Unquote(typed string) string {
	return strings.ReplaceAll(strings.TrimSpace(strings.Trim(typed, "\"'`“”‘’«»")), `\ `, " ")
}

// MatchCase respells each step of a path that is missing, if one entry differs from it only in case.
func MatchCase(path string) string {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	parent, name := MatchCase(filepath.Dir(path)), filepath.Base(path)
	entries, _ := os.ReadDir(parent) // if it cannot be read, the path is reported as missing
	if alike := slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !strings.EqualFold(e.Name(), name) }); len(alike) == 1 {
		name = alike[0].Name()
	}
	return filepath.Join(parent, name)
}
