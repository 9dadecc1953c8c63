package main

import (
	"encoding/json"
	"path/filepath"

	"conduit/conduit/store"
)

// trustRows have the cards that show what a folder would run, at each of their lengths.
func trustRows() (rows []leakRow) {
	for name, length := range map[string]int{"short": 80, "long": 600, "filed": 4 * long} {
		rows = append(rows,
			leakRow{name: name + " trust card", shows: "Trust this folder?", play: func(g *leakRig) {
				folder := filepath.Join(g.paths.Home, "clone")
				g.seedProject(folder, length)
				g.say("/cd " + folder)
			}},
			leakRow{name: name + " card of changed settings", shows: "have changed", play: func(g *leakRig) {
				g.at = g.private // a shared group's child is given nothing of its folder's
				g.update(func(tx *store.Tx) error {
					return tx.ChangeAgreement(g.config.Claude.Workdir, func(*store.Agreement) {})
				})
				g.seedProject(g.config.Claude.Workdir, length)
				g.say("hello")
			}})
	}
	return rows
}

// seedProject gives a folder settings of every kind, which no shared chat may see.
func (g *leakRig) seedProject(folder string, length int) {
	text := g.privateText(length)
	hook := object{"type": "command", "command": "sh check.sh " + text}
	for name, content := range map[string]object{
		".claude/settings.json": {
			"hooks": object{"Stop": []object{{"matcher": text, "hooks": []object{hook}}}},
			"env":   object{"NOTE": text, text: "malformed"}, "enabledPlugins": object{text: true},
		},
		".mcp.json": {"mcpServers": object{text: object{"command": "serve", "args": []string{text}, "env": object{"NOTE": text}}}},
	} {
		data, err := json.Marshal(content)
		g.must(err)
		g.write(filepath.Join(folder, name), string(data))
	}
	g.write(filepath.Join(folder, "check.sh"), text)
}
