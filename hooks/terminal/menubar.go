package terminal

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

// The menu-bar programs that run a plugin and show what it prints.
const (
	SwiftBar = "swiftbar"
	Xbar     = "xbar"
	Argos    = "argos"
)

// Menu is the menu of one such program.
type Menu struct {
	Bar     string
	Program []string // what runs conduit, with no subcommand; its first word is a full path
}

// Render gives the menu's text. running says whether the status is a daemon's.
func (m Menu) Render(status Status, running bool) (string, error) {
	if strings.ContainsAny(strings.Join(m.Program, ""), "|\"\n") {
		return "", errors.New(`a menu cannot run a program whose path has | or ": move it elsewhere`)
	}
	title := map[Mode]string{Local: "🖥", Remote: "📱", ReadOnly: "👁"}[status.Global]
	if status.Pending > 0 {
		title += fmt.Sprint(" ", status.Pending)
	}
	lines := []string{title, "---"}
	if !running {
		lines = []string{"⚠️", "---", "Conduit is not running", m.item("Start it", "service", "start")}
	}
	// A bar would take what follows "|" in a folder's name for a command, and Argos reads escapes and markup.
	plain := strings.NewReplacer("|", "¦", `\`, "∖", "<", "‹", ">", "›", "&", "＆")
	for _, line := range status.Lines() {
		lines = append(lines, plain.Replace(md.Visible(line)))
	}
	lines = append(lines, "---",
		m.item(outbox.Ticked("Remote", status.Global == Remote), "afk", "on"),
		m.item(outbox.Ticked("Read-only", status.Global == ReadOnly), "afk", "readonly"),
		m.item(outbox.Ticked("Local", status.Global == Local), "afk", "off"))
	if status.HasExceptions() {
		lines = append(lines, m.item("Local everywhere", "afk", "off", "--all"))
	}
	lines = append(lines, "---", "Hand cards back after")
	for _, delay := range []string{"30s", "2m", "10m", "never"} {
		length, _ := time.ParseDuration(delay) // "never" is zero
		lines = append(lines, "--"+m.item(outbox.Ticked(delay, length == seconds(status.HandBackSeconds)), "afk", "status", "--hand-back", delay))
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func (m Menu) item(label string, args ...string) string {
	words := append(append([]string{}, m.Program...), args...)
	if m.Bar == Argos { // which hands one string to a shell
		return fmt.Sprintf("%s | bash=%s terminal=false refresh=true", label, shellescape.Quote(shellescape.QuoteCommand(words)))
	}
	line := label + ` | bash="` + words[0] + `"`
	for i, word := range words[1:] {
		line += fmt.Sprintf(` param%d="%s"`, i+1, word)
	}
	return line + " terminal=false refresh=true"
}

// Install writes the plugin to the bar's folder, and returns its path.
func (m Menu) Install(folder string) (string, error) {
	path := filepath.Join(folder, "conduit.5s.sh")
	script := fmt.Sprintf("#!/bin/sh\n# Written by \"conduit menubar --install\".\nexec %s menubar --bar %s\n", shellescape.QuoteCommand(m.Program), m.Bar)
	return path, disk.Replace(path, []byte(script), 0o755)
}
