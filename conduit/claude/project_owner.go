package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ownersServers gives the MCP servers that the owner has added for every folder. In a folder that
// it does not trust, Claude Code starts one only if it is named in an argument.
func ownersServers(dir string, env []string) (map[string]json.RawMessage, error) {
	config, err := configFolder(dir, env)
	if err != nil {
		return nil, err
	}
	isMoved := slices.ContainsFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "CLAUDE_CONFIG_DIR=") })
	if !isMoved {
		config = filepath.Dir(config)
	}
	var state struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	data, _ := os.ReadFile(filepath.Join(config, ".claude.json"))
	_ = json.Unmarshal(data, &state) // Claude Code too finds no servers in a file that it cannot read
	return state.Servers, nil
}
