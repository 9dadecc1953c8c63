package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"conduit/conduit/disk"
)

// agentsInstructions gives the AGENTS.md files in and above the child's folder, which Claude Code loads only in
// a folder that it trusts. As there, they count only where the project has no CLAUDE.md.
func (o Options) agentsInstructions() string {
	config, err := configFolder(o.Dir, o.Env)
	if err != nil || o.Isolated || o.flags != nil {
		return ""
	}
	var text strings.Builder
	for _, folder := range foldersDownTo(disk.RealPath(o.Dir)) {
		for _, name := range []string{"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"} {
			path := filepath.Join(folder, name)
			if info, err := os.Stat(path); err == nil && info.Size() > 0 && filepath.Dir(path) != disk.RealPath(config) {
				return ""
			}
		}
		for _, name := range []string{"AGENTS.md", ".claude/AGENTS.md"} {
			path := filepath.Join(folder, name)
			// A link could lead to any of the owner's files.
			if target := disk.RealPath(path); !disk.IsWithin(folder, target) || !strings.EqualFold(filepath.Ext(target), ".md") {
				continue
			}
			if content, err := readRegularFile(path, maxSettingsFile); err == nil && len(content) > 0 {
				fmt.Fprintf(&text, "\n\nContents of %s (project instructions, checked into the codebase):\n\n%s", path, content)
			}
		}
	}
	return text.String()
}
