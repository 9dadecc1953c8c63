package cli

import (
	"os"
	"strings"
	"testing"

	"conduit/conduit/config"
)

func TestACellIsCutOnlyAfterItsSecretsAreBlanked(t *testing.T) {
	const secret = "Qz7JxKw9VqZj4XkWq8Zv3Jk"
	dir := t.TempDir()
	m := &Machine{Paths: config.Paths{Home: dir, ConfigDir: dir, StateDir: dir}}
	if err := os.WriteFile(m.Paths.Config(), []byte("[chat]\ntoken = '"+secret+"'\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	start := strings.Repeat("x", 190)
	if got := m.Cell(start + secret); got != start+"‹secret›" {
		t.Errorf("the cell is %q", got)
	}
}
