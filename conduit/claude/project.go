package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// Project is what a child is given of its folder's own settings.
type Project struct{}

// Scripts lists, by their absolute paths, the files in the folder that the project's commands name.
func (p Project) Scripts() []string { return nil }

// projectSettings is the part of a child's settings that comes from its Project.
type projectSettings struct{}

// handOverProject gives a child what Claude Code withholds in a folder that it does not trust:
// through its settings, and through files in its private folder. It returns the arguments that name those.
func (o Options) handOverProject(private string, settings *flagSettings) (args []string, err error) {
	if o.Isolated || o.flags != nil {
		return nil, nil
	}
	servers, err := ownersServers(o.Dir, o.Env)
	if err != nil || len(servers) == 0 {
		return nil, err
	}
	data, err := json.Marshal(object{"mcpServers": servers})
	if err != nil {
		return nil, err
	}
	path := filepath.Join(private, "mcp.json")
	return []string{"--mcp-config=" + path}, os.WriteFile(path, data, 0o600)
}
