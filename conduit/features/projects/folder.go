package projects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

func (f *feature) listFolders(ctx context.Context, a *conduit.Action) error {
	current := f.Folder(a.Conversation)
	recent, err := f.recentFolders(ctx, a.Conversation)
	if err != nil {
		return err
	}
	recent = slices.DeleteFunc(recent, func(folder string) bool { return folder == disk.RealPath(current) })
	recent = recent[:min(len(recent), mostListed)]
	if a.Conversation.Folder != "" {
		recent = append(recent, "")
	}
	return f.offerFolders(a, md.Format("Working in %s. To start a new session elsewhere, send `/cd ~/path/to/project`.", md.Code(f.withTilde(current))), recent)
}

func (f *feature) cd(ctx context.Context, a *conduit.Action) error {
	if a.Args == "" {
		return f.slowListFolders(ctx, a)
	}
	typed := disk.Unquote(a.Args)
	folder := resolve(typed, f.Folder(a.Conversation), f.Paths.Home)
	if _, err := os.Stat(folder); err != nil && !strings.Contains(typed, "/") {
		recent, err := f.recentFolders(ctx, a.Conversation)
		if err != nil {
			return err
		}
		named := slices.DeleteFunc(recent, func(folder string) bool { return !strings.EqualFold(filepath.Base(folder), typed) })
		if len(named) > 1 {
			return f.offerFolders(a, md.Format("Several projects have that name. Tap the one that you mean."), named)
		}
		if len(named) == 1 {
			folder = named[0]
		}
	}
	return f.goTo(ctx, a, store.Destination{Folder: folder}, false)
}

func (f *feature) offerFolders(a *conduit.Action, text md.Doc, folders []string) error {
	destinations := make([]store.Destination, len(folders))
	for i, folder := range folders {
		destinations[i].Folder = folder
	}
	return f.offerList(a, text, destinations, func(i int) md.Doc {
		if folders[i] == "" {
			return md.Format("🏠 The default folder")
		}
		return md.Format("📁 %s", md.Tail(md.Visible(f.withTilde(folders[i])), 40))
	})
}

// recentFolders lists the usable folders of recent sessions, then those of other conversations.
// A shared conversation is told of none.
func (f *feature) recentFolders(ctx context.Context, c store.Conversation) (recent []string, err error) {
	const most = 40
	if c.Shared {
		return nil, nil
	}
	conversations, err := f.DB.Conversations()
	if err != nil {
		return nil, err
	}
	candidates := f.history.folders(ctx, most)
	var skip []string // shared conversations' own
	for _, other := range conversations {
		if other.Shared {
			skip = append(skip, disk.RealPath(f.defaultFolder(other)))
		}
		if other.Folder != "" && !slices.Contains(candidates, other.Folder) {
			candidates = append(candidates, other.Folder)
		}
	}
	for _, folder := range candidates {
		if real, err := f.checkFolder(c, folder); err == nil && real != "" && !slices.Contains(recent, real) && !slices.Contains(skip, real) {
			recent = append(recent, real)
		}
	}
	return recent, nil
}

// checkFolder gives a folder's real path, or "" if that is the conversation's default. Its error says
// why no conversation may work there.
func (f *feature) checkFolder(c store.Conversation, folder string) (string, error) {
	if disk.RealPath(folder) == disk.RealPath(f.defaultFolder(c)) {
		return "", nil
	}
	info, err := os.Stat(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no folder `%s`", f.withTilde(folder))
	case err != nil:
		return "", fmt.Errorf("open the folder: %w", err)
	case !info.IsDir():
		return "", fmt.Errorf("`%s` is a file, not a folder", f.withTilde(folder))
	case isAtOrAbove(info, f.Paths.Home):
		return "", fmt.Errorf("in `%s` Claude could read your whole home folder without asking: choose a project's folder", f.withTilde(folder))
	}
	folder = disk.RealPath(folder)
	reason, err := f.guard(folder)
	if err == nil && reason != "" {
		err = errors.New(reason)
	}
	if err != nil {
		return "", fmt.Errorf("no conversation can work in `%s`: %w", f.withTilde(folder), err)
	}
	return folder, nil
}

// isAtOrAbove says whether dir is path or lies above it. It compares files, as names may differ in case.
func isAtOrAbove(dir fs.FileInfo, path string) bool {
	for path = disk.RealPath(path); ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(dir, info) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// resolve reads a path as a shell would, and then forgives its case: phones capitalise.
func resolve(typed, current, home string) string {
	typed = config.ExpandHome(typed, home)
	if !filepath.IsAbs(typed) {
		typed = filepath.Join(current, typed)
	}
	return disk.MatchCase(filepath.Clean(typed))
}

// withTilde writes the home folder as ~.
func (f *feature) withTilde(folder string) string {
	return config.MovePath(folder, f.Paths.Home, "~")
}
