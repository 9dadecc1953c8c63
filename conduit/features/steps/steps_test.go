package steps

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"conduit/channels/telegram/tghtml"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/approval"
	"conduit/views/form"
)

// listOf has n failed steps, whose every text is piece over and over.
func listOf(n int, piece string) *list {
	fill := func(length int) string { return md.Head(strings.Repeat(piece, length), length).Unredacted() }
	l := &list{StepList: store.StepList{Title: fill(80)}}
	stored := store.Step{Tool: "Bash", State: store.StepFailed, Subject: fill(keptSubject), Input: fill(keptInput), Output: fill(keptOutput)}
	for i := range n {
		l.steps = append(l.steps, step{Step: stored, number: i + 1})
	}
	return l
}

func TestAPageAndAStepAreOneMessageEach(t *testing.T) {
	renderer := md.NewRenderer()
	for _, piece := range []string{"x", "word\n", "😀", "\u202e", "`"} {
		l := listOf(300, piece)
		for name, text := range map[string]md.Doc{"page": l.page(showPage, 29).Text, "step": l.stepMessage(renderer, 300).Text} {
			if parts := tghtml.Render(renderer.Markdown(text)); len(parts) != 1 {
				t.Errorf("a %s of %q is %d messages", name, piece, len(parts))
			}
		}
	}
}

func TestOutputsAreBoundedAndMakeNoForm(t *testing.T) {
	renderer := md.NewRenderer()
	for _, piece := range []string{`<action id="a">Go</action>`, "\n```\n<action id=\"a\">Go</action>", "` <action id=\"a\">Go</action>"} {
		for _, n := range []int{1, 300} {
			l := listOf(n, piece)
			text := renderer.Markdown(l.outputs(renderer, l.steps))
			conduittest.Holds(t, text, fmt.Sprint("Step ", n))
			if fields := form.Parse(text).Fields; len(fields) > 0 || len(text) > 2*outputsBudget {
				t.Errorf("%d steps of %q make %d bytes and the fields %v", n, piece, len(text), fields)
			}
		}
	}
}

// BenchmarkRecord is the time that one command with 4 kB of output takes of its conversation's loop.
func BenchmarkRecord(b *testing.B) {
	core := conduittest.NewCore(b, conduittest.Options{})
	policy := approval.Wire(core.Router, core.Deps, approval.NewRuleStore(core.Paths.Home, nil))
	r := &recorder{Deps: core.Deps, options: Options{Describe: policy.Describe, ReasonToWithhold: policy.ReasonToWithhold}, children: map[int64]*child{}}
	w := conduit.Work{Turn: "turn", Folder: core.Paths.Home}
	conduittest.Must(b, core.DB.Update(func(tx *store.Tx) error { return tx.AddConversation(&w.Conversation) }))
	output := strings.Repeat("ok  \tshop/cart\t0.1s\n", 200)
	for b.Loop() {
		call := claude.Call{ID: store.NewID(), Tool: "Bash", Input: json.RawMessage(`{"command": "go test ./..."}`)}
		r.follow(w, claude.ToolCalled{Call: call})
		r.follow(w, claude.ToolStarting{Call: call})
		r.follow(w, claude.ToolEnded{ID: call.ID, Output: output})
	}
}
