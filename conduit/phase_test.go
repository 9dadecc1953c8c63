package conduit

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualsTableOfPhasesIsTheCodes(t *testing.T) {
	manual, err := os.ReadFile("../docs/architecture.md")
	must(t, err)
	for _, p := range []phase{opened, preparing, ready, sent, cancelling, running, overdue, stopping} {
		var next []string
		for _, n := range p.next() {
			next = append(next, "`"+string(n)+"`")
		}
		_, rest, _ := strings.Cut(string(manual), "\n| `"+string(p)+"` |")
		row, _, _ := strings.Cut(rest, "\n")
		if want := "| " + strings.Join(next, ", ") + " |"; !strings.HasSuffix(row, want) {
			t.Errorf("the row of %s is %q, and should end %q", p, row, want)
		}
	}
}
