package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/disk"
)

// lastingPath follows the links in a path that go with this shell or this boot, such as fnm's. It
// leaves the others, since an upgrade points those at the new version and deletes the old.
func lastingPath(path string) string {
	const mostLinks = 40
	for range mostLinks {
		link, target := temporaryLink(path)
		if link == "" {
			break
		}
		path = filepath.Join(target, strings.TrimPrefix(path, link))
	}
	return path
}

// temporaryLink finds such a link among a path's folders, and where it leads.
func temporaryLink(path string) (link, target string) {
	for link = filepath.Dir(path); isTemporary(link); link = filepath.Dir(link) {
		target, err := os.Readlink(link)
		if err != nil {
			continue
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(disk.RealPath(filepath.Dir(link)), target)
		}
		return link, target
	}
	return "", ""
}

// lastingFolder is lastingPath for a folder, which may itself be the link.
func lastingFolder(dir string) string {
	return filepath.Dir(lastingPath(filepath.Join(dir, "program")))
}

func isTemporary(path string) bool {
	emptiedAtBoot := []string{os.Getenv("XDG_RUNTIME_DIR"), "/run/user", os.TempDir()}
	isInside := func(dir string) bool { return filepath.IsAbs(dir) && disk.IsWithin(dir, filepath.Dir(path)) }
	// With no runtime folder, as on macOS, fnm keeps its links in the home folder.
	return path != filepath.Dir(path) && (strings.Contains(path, "/fnm_multishell") || slices.ContainsFunc(emptiedAtBoot, isInside))
}
