package websocket_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/channels/websocket/protocol"
)

func TestPathsAreCompletedInTheConversationsFolder(t *testing.T) {
	g := newRig(t)
	for _, name := range []string{"Src/deep", "site", ".secret", "sly\x1b[2J"} {
		g.must(os.MkdirAll(filepath.Join(g.core.Config.Claude.Workdir, name), 0o700))
	}
	g.must(os.WriteFile(filepath.Join(g.core.Paths.Home, "notes.md"), nil, 0o600))
	c := g.join(protocol.In{})
	for typed, want := range map[string]string{"": "Src/ site/", "sr": "Src/", "Src/": "Src/deep/", ".s": ".secret/", "~/not": "~/notes.md", "none/x": ""} {
		c.send(protocol.In{Type: protocol.Complete, Text: typed})
		if out := c.await(protocol.Complete); out.Text != typed || strings.Join(out.Paths, " ") != want {
			t.Errorf("%q gave %q for %q, not %q", typed, out.Paths, out.Text, want)
		}
	}
}
