package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestBashIsToldToAskTheProgramWhichCompletesItsCommands(t *testing.T) {
	w := newWorld(t)
	w.env["PATH"] = filepath.Dir(program(t)) + ":" + w.env["PATH"]
	bash := w.command()
	bash.Path, bash.Args = "/bin/bash", []string{"bash", "-c", `eval "$(conduit completion bash)"; complete -p conduit`}
	out, err := bash.Output()
	w.must(err)
	w.contains(string(out), "-C", "conduit")
	for line, want := range map[string]string{"conduit ru": "rules", "conduit rules pr": "preset", "conduit rules add --de": "--deny"} {
		w.env["COMP_LINE"] = line
		if got := strings.TrimSpace(w.cli()); got != want {
			t.Errorf("%q was completed as %q", line, got)
		}
	}
}
