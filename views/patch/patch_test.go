package patch

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for name, c := range map[string]struct{ diff, want string }{
		"git": {
			"diff --git a/a b.go b/a b.go\nindex 1..2 100644\n--- a/a b.go\t\n+++ b/a b.go\t\n@@ -9,2 +19,3 @@ func -1 +2\n same\n-old\n+new\n+more\n" +
				"diff --git a/x b/y\nsimilarity index 100%\nrename from x\nrename to y\n" +
				"diff --git \"a/\\303\\251\" \"b/\\303\\251\"\ndeleted file mode 100644\nBinary files differ\n",
			"a b.go  +2 -1 [19 10 20 21]; y renamed +0 -0 []; é deleted +0 -0 []; ",
		},
		"lines that look like headers": {"--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old\n+++ new\n", "q.sql  +1 -1 [1 1]; "},
		"no git header":                {"--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+x\n--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-y\n", "a new +1 -0 [1]; b deleted +0 -1 [1]; "},
		"miscounted":                   {"--- a/a\n+++ b/a\n@@ -1,9 +1,9 @@\n+x\n--- a/b\n+++ b/b\n@@ ... @@\n-y\n", "a  +1 -0 [1]; b  +0 -1 []; "},
		"no hunk header":               {"--- a/a\n+++ b/a\n-x\n+y\n--- a/b\n+++ b/b\n+z\n", "a  +1 -1 []; b  +1 -0 []; "},
		"a fragment":                   {"func f() {\n- old\n+ new\n\n}\n", "  +1 -1 []; "},
	} {
		var got, text strings.Builder
		for _, f := range Parse(c.diff) {
			numbers := []int{}
			for _, line := range f.Lines {
				text.WriteString(line.Text + "\n")
				if line.Number > 0 {
					numbers = append(numbers, line.Number)
				}
			}
			fmt.Fprintf(&got, "%s %s +%d -%d %v; ", f.Name, f.State, f.Added, f.Removed, numbers)
		}
		if got.String() != c.want || text.String() != c.diff {
			t.Errorf("%s: got %q from the lines %q", name, &got, &text)
		}
	}
}

func TestSkippedLinesAreAddedOnlyFromATextThatAgrees(t *testing.T) {
	lines := Parse("@@ -2,2 +2,2 @@\n b\n-x\n+c\n@@ -5 +5 @@\n-y\n+e\n")[0].Lines
	for text, want := range map[string]string{
		"a\nb\nc\nd\ne\nf":          "n1  n2 o3 n3 n4  o5 n5 n6",
		"a\r\nb\r\nc\r\nd\r\ne\r\n": "n1  n2 o3 n3 n4  o5 n5",
		"a\nb\nchanged\nd\ne\n":     " n2 o3 n3  o5 n5",
		"a\nb\nc\n":                 " n2 o3 n3  o5 n5",
	} {
		var places []string
		for _, line := range WithSkipped(lines, text) {
			places = append(places, line.Place())
		}
		if got := strings.Join(places, " "); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}
