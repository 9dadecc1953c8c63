package main

import (
	"os/exec"
	"strings"
	"testing"
)

// feature names the unit that a package belongs to. Packages of one unit may import each other.
func feature(path string) string {
	parts := strings.Split(path, "/")[1:]
	switch {
	case strings.HasPrefix(path, "conduit/conduit/features/"):
		return strings.Join(parts[:3], "/")
	case parts[0] == "conduit":
		return "core"
	case parts[0] == "channels", parts[0] == "hooks":
		return strings.Join(parts[:2], "/")
	}
	return parts[0]
}

func TestImportsPointInwardAndNoFakeIsShipped(t *testing.T) {
	t.Parallel()
	// A client shares its server's protocol, and the terminal hooks share the policy and its cards.
	allowed := map[[2]string]bool{
		{"channels/tui", "channels/websocket"}: true,
		{"hooks/approval", "hooks/rules"}:      true,
		{"hooks/approval", "hooks/sandbox"}:    true,
		{"hooks/sandbox", "hooks/rules"}:       true,
		{"hooks/terminal", "hooks/approval"}:   true,
		{"hooks/terminal", "hooks/rules"}:      true,
		{"hooks/opencode", "hooks/terminal"}:   true,
		{"scheduler", "hooks/rules"}:           true, // to read a watcher's command
	}
	out, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		if !strings.HasPrefix(paths[0], "conduit/") {
			continue
		}
		if strings.HasSuffix(paths[0], "test") {
			t.Errorf("the program links %s", paths[0])
		}
		for _, imported := range paths[1:] {
			if !strings.HasPrefix(imported, "conduit/") {
				continue
			}
			checked++
			from, to := feature(paths[0]), feature(imported)
			if from != "cmd" && to != "core" && from != to && !allowed[[2]string{from, to}] {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was found to check")
	}
}
