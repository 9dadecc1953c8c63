package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheStateFoldersNamesAreKnown(t *testing.T) {
	for _, name := range []string{"conduit.db", "Conduit.DB-wal", "conduit.db-snapshots", "checkpoints", "Sandbox", "google.json", "chat", "run.log", "conduit.sock"} {
		if !IsStateName(name) {
			t.Errorf("%s is taken for a setting", name)
		}
	}
	for _, name := range []string{"config.toml", "instructions.md", "mail-rules.md", "prompts"} {
		if IsStateName(name) {
			t.Errorf("%s is taken for state", name)
		}
	}
}

// IsStateName sees only what a method of Paths names.
func TestOnlyPathsNamesAPlaceInTheStateFolder(t *testing.T) {
	makesPath := regexp.MustCompile(`(Join|Temp)\([\w.()]*\.StateDir, |\.StateDir ?\+ ?"/`)
	isHidden := regexp.MustCompile(`\.StateDir, "\.`) // no backup takes a hidden file
	isPlainMethod := regexp.MustCompile(`^func \(p Paths\) [A-Z]\w*\(\) string \{|^func IsStateName|^func stateNames`)
	found := 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "../.." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		function := ""
		for line := range strings.Lines(string(source)) {
			if strings.HasPrefix(line, "func ") {
				function = line
			}
			if !makesPath.MatchString(line) || isHidden.MatchString(line) {
				continue
			}
			found++
			if !isPlainMethod.MatchString(function) {
				t.Errorf("%s names a place in the state folder, which backups would hold. Make it a method of Paths, with no arguments:\n%s", path, line)
			}
		}
		return err
	})
	if err != nil || found < 5 {
		t.Errorf("%d places were found (%v)", found, err)
	}
}
