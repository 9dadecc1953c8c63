package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/disk"
)

func TestRealPathFollowsLinksAsFarAsThePathExists(t *testing.T) {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err = errors.Join(err, os.Mkdir(root+"/real", 0o700), os.Symlink("real", root+"/link")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"/link": "/real", "/link/new/file": "/real/new/file", "/link/new/": "/real/new", "/none": "/none"} {
		if got := disk.RealPath(root + path); got != root+want {
			t.Errorf("%s leads to %s, want %s", path, got, root+want)
		}
	}
}

func TestReplacingThroughALinkKeepsTheLink(t *testing.T) {
	t.Parallel()
	for mode, replace := range map[fs.FileMode]func(string, []byte) error{
		0o664: func(path string, data []byte) error { return disk.Replace(path, data, 0o600) },
		0o600: disk.ReplacePrivate,
	} {
		root := t.TempDir()
		link, target := root+"/link", root+"/target"
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
		if err := replace(link, nil); err == nil || !strings.Contains(err.Error(), "does not exist") {
			t.Errorf("a link to nothing gives %v", err)
		}
		if err := errors.Join(os.WriteFile(target, nil, 0o600), os.Chmod(target, 0o664), replace(link, []byte("new"))); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(target)
		if info, err := os.Stat(target); err != nil || string(data) != "new" || info.Mode() != mode {
			t.Errorf("the target holds %q, and is %v (%v); want mode %v", data, info, err, mode)
		}
	}
}
