package terminal

import (
	"testing"

	"conduit/conduit"
	"conduit/conduit/md"
)

func TestASessionAtADialogNeedsItsOwnerInAnyMode(t *testing.T) {
	g := newRig(t, "")
	g.must(g.apply(Switch{Mode: Local}))
	for _, step := range []struct {
		event  string
		fields fields
		want   conduit.Stage
		shows  string
	}{
		{userPromptSubmit, fields{"prompt": "fix the cart"}, conduit.Running, "fix the cart"},
		{permissionRequest, bash("make deploy"), conduit.NeedsYou, "Bash make deploy"},
		{postToolUse, bash("ls"), conduit.NeedsYou, ""},
		{preToolUse, fields{"agent_id": "a1", "tool_name": "Read"}, conduit.NeedsYou, ""},
		{postToolUse, bash("make deploy"), conduit.Running, ""},
		{notification, fields{"notification_type": elicitationDialog, "message": "A server asks"}, conduit.NeedsYou, "A server asks"},
		{stop, fields{"last_assistant_message": "It is fixed."}, conduit.Done, "fix the cart It is fixed."},
		// Esc at a dialog runs no hook, so only the notice that the prompt is idle shows it.
		{permissionRequest, bash("make again"), conduit.NeedsYou, ""},
		{notification, fields{"notification_type": idlePrompt}, conduit.Done, ""},
	} {
		g.undecided(g.hook(step.event, step.fields).wait())
		rows, err := g.BoardRows()
		g.must(err)
		if len(rows) != 1 || rows[0].Stage != step.want {
			t.Fatalf("after %s %v, the rows are %+v", step.event, step.fields, rows)
		}
		g.contains(g.Renderer.Plain(md.Join(" ", md.Text(rows[0].Asked), rows[0].State, md.Text(rows[0].Result))), step.shows)
	}
}
