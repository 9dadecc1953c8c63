package sandbox

import (
	"context"
	"path/filepath"

	"conduit/conduit/disk"
)

// CheckSettings says why code in the sandbox could have written the settings of a folder's
// repository, or returns "". Unlike Planted it lets commands go on running there, so it is only
// for git that is told where its repository is, runs no hooks, and looks into no submodule.
func (s *Sandboxes) CheckSettings(ctx context.Context, folder string) string {
	r := s.repositories(ctx, folder, nil)
	l, err := r.inspect(r.folder)
	if err != nil {
		return unchecked
	}
	if !r.isOwn(l) {
		return "git would obey " + r.shown(l.CommonDir) + ", a repository that Claude's commands can write"
	}
	if s.isNewRepository(r.folder, l) {
		return madeInSandbox
	}
	// Of a shared repository's settings, only the main file is protected in the sandbox of every worktree.
	for _, setting := range l.Settings {
		isOverridden := setting.Key == "core.hookspath" || setting.Key == "core.fsmonitor"
		file := disk.RealPath(setting.File)
		if isProgramSetting(setting) && !isOverridden && disk.IsWithin(l.CommonDir, file) && file != filepath.Join(l.CommonDir, "config") {
			return "git would obey " + setting.Key + " in " + r.shown(file) + ", which Claude's commands can write"
		}
	}
	return ""
}
