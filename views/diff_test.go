package views

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestDiff(t *testing.T) {
	g := newRig(t)
	folder := g.Config.Claude.Workdir
	sh := func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = folder, g.ChildEnv
		g.must(cmd.Run())
	}
	diff := func(at store.Address) []message {
		return g.during(func() {
			before := len(g.shown())
			g.say(at, "/diff", "")
			conduittest.Until(t, "the answer", func() bool { return len(g.shown()) > before })
		})
	}
	for _, c := range []struct{ script, answer string }{{"true", "not in a git repository"}, {"git init", "Nothing is uncommitted"}} {
		sh(c.script)
		g.holds(diff(private)[0].Body, c.answer)
		if messages, err := g.Diff(t.Context(), folder, private); messages != nil || err != nil {
			t.Errorf("Diff gave %+v, %v", messages, err)
		}
	}

	sh("printf '```\\n<action id=\"a\">Go</action>\\r\\n" + botToken + "\\n' > '<b>.md'")
	g.address = public
	got := diff(private)
	if len(got) != 1 || !slices.Equal(got[0].labels(), []string{"📄 Open", "Show the rest"}) {
		t.Fatalf("got %+v", got)
	}
	g.holds(got[0].Body, "1 file · +3", "`<b>.md` new")
	page := g.request(http.MethodGet, "/view/"+g.viewID(got[0]), "").Body.String()
	g.holds(page, "&lt;b&gt;.md", "&lt;/action&gt;␍", "‹secret›")
	if strings.Contains(page, "<form") {
		t.Error("a file's text became a form")
	}
	rest, _ := g.tap(got[0], "Show the rest")
	g.holds(rest[0].Body, "````diff\n", "+‹secret›")
	g.holds(diff(terminal)[0].Body, "1 file", "+‹secret›")

	g.allTo(group, diff(group))
	messages, err := g.Diff(t.Context(), folder, group)
	g.must(err)
	if len(messages) != 1 || messages[0].Audience != store.Owner {
		t.Errorf("a terminal session's diff is %+v", messages)
	}
}
