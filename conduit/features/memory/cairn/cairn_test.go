package cairn

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const secret = "made-up-secret-0123456789"

// scriptHook runs a shell script in the place of Cairn's Python.
func scriptHook(t *testing.T, script string) *hook {
	dir := t.TempDir()
	bin := filepath.Join(dir, ".venv", "bin")
	conduittest.Must(t, errors.Join(os.MkdirAll(bin, 0o700), os.Mkdir(filepath.Join(dir, "hooks"), 0o700)))
	conduittest.Must(t, errors.Join(os.Symlink("/bin/sh", filepath.Join(bin, "python3")), os.WriteFile(filepath.Join(dir, "hooks", "stop_hook.py"), []byte(script), 0o600)))
	return &hook{name: "stop", dir: dir, env: []string{"PATH=/usr/bin:/bin"}, limit: time.Minute, renderer: md.NewRenderer(secret)}
}

func TestAHookGivesItsOutputOrTheCauseOfItsFailure(t *testing.T) {
	const blocks = `echo '{"decision":"block","reason":"why"}'`
	for _, c := range []struct{ script, reason, failure string }{
		{script: "echo"},
		{script: blocks, reason: "why"},
		{script: blocks + "; exit 2", reason: "why"},
		{script: blocks + "; while echo; do sleep 0.2; done &", reason: "why"}, // ends when its pipe does
		{script: "echo no such file >&2; exit 2", failure: "no such file"},
		{script: blocks + "; echo ImportError >&2; exit 1", failure: "ImportError"},
		{script: "echo " + secret + strings.Repeat("x", 285) + " >&2; exit 1", failure: md.Blanked},
		{script: "echo loading", failure: "read its output"},
		{script: "head -c 300000 /dev/zero", failure: "more than 256 KiB"},
	} {
		out, err := scriptHook(t, c.script).run(t.Context(), map[string]any{"unread": strings.Repeat("x", 1<<20)})
		if out.Reason != c.reason || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s: got %+v, %v", c.script, out, err)
		}
	}
}

func TestAHookThatHangsOrIsMissingFails(t *testing.T) {
	h := scriptHook(t, "sleep 600")
	h.limit = 50 * time.Millisecond
	if _, err := h.run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "more than 50ms") {
		t.Errorf("a hang gave %v", err)
	}
	h.dir, h.limit = t.TempDir(), time.Minute
	if _, err := h.run(t.Context(), nil); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an empty folder gave %v", err)
	}
}

// newCairn has a router that is not running, and one conversation.
func newCairn(t *testing.T, script string) (*cairn, store.Conversation) {
	core := conduittest.NewCore(t, conduittest.Options{})
	conversation := store.Conversation{Session: "s", ActiveAt: time.UnixMilli(1)}
	conduittest.Must(t, core.DB.Update(func(tx *store.Tx) error { return tx.AddConversation(&conversation) }))
	h := scriptHook(t, script)
	core.AddOutputFilter(conduit.OutputFilter{Hide: hide})
	return &cairn{Deps: core.Deps, conversations: core.Conversations, output: core.Output, prompt: h, stop: h, answers: make(chan conduit.Ending, 1)}, conversation
}

func TestABlockIsFollowedOnlyWhileItStillApplies(t *testing.T) {
	c, conversation := newCairn(t, "")
	undo := errors.New("roll back, so that no turn starts")
	for name, test := range map[string]struct {
		reason, want string
		change       func(*store.Conversation)
	}{
		"context":           {"CAIRN CONTEXT: x", retrieval, func(*store.Conversation) {}},
		"complaint":         {"no block", complaint, func(*store.Conversation) {}},
		"context, moved on": {"CAIRN CONTEXT: x", retrieval, func(c *store.Conversation) { c.ActiveAt = time.Now() }},
		"complaint, moved":  {"no block", "", func(c *store.Conversation) { c.ActiveAt = time.Now() }},
		"cleared":           {"CAIRN CONTEXT: x", "", func(c *store.Conversation) { c.Session = "" }},
		"shared":            {"CAIRN CONTEXT: x", "", func(c *store.Conversation) { c.Shared = true }},
	} {
		var got string
		err := c.DB.Update(func(tx *store.Tx) error {
			_, err := tx.ChangeConversation(conversation.ID, test.change)
			conduittest.Must(t, errors.Join(err, c.followUp(tx, conduit.Ending{Conversation: conversation}, test.reason)))
			queued, err := tx.Inputs(conversation.ID, store.Queued)
			conduittest.Must(t, err)
			for _, in := range queued {
				got += in.Job.Ref
			}
			return undo
		})
		if !errors.Is(err, undo) || got != test.want {
			t.Errorf("%s: queued %q, %v", name, got, err)
		}
	}
}

func TestWhichEndingsReachTheStopHookAndTheChat(t *testing.T) {
	c, conversation := newCairn(t, "")
	for name, test := range map[string]struct {
		job             *store.Job
		outcome         store.Outcome
		answer          string
		reviewed, shown bool
	}{
		"owner's":          {nil, store.Answered, "Hi", true, true},
		"failed":           {nil, store.Failed, "Hi", false, true},
		"task":             {&store.Job{Name: "t"}, store.Answered, "Hi", true, true},
		"skipping task":    {&store.Job{Name: "t", MemoryUse: store.MemoryUse{SkipMemoryHooks: true}}, store.Answered, "Hi", false, true},
		"retrieval":        {&store.Job{Feature: feature, Ref: retrieval}, store.Answered, "Hi", true, true},
		"nothing to add":   {&store.Job{Feature: feature, Ref: retrieval}, store.Answered, block, true, false},
		"complaint":        {&store.Job{Feature: feature, Ref: complaint}, store.Answered, "Hi", true, false},
		"failed complaint": {&store.Job{Feature: feature, Ref: complaint}, store.Failed, "", false, false},
	} {
		in := store.Input{Conversation: conversation.ID, Turn: name, State: store.Held, Content: store.Content{Job: test.job}}
		e := conduit.Ending{Conversation: conversation, Inputs: []store.Input{in},
			Turn: store.Turn{ID: name, Outcome: test.outcome, Answer: test.answer}, Reply: outbox.Message{Text: md.Format("reply")}}
		conduittest.Must(t, c.DB.Update(func(tx *store.Tx) error { return errors.Join(tx.AddInput(&in), c.ended(tx, &e)) }))
		reviewed := len(c.answers) > 0
		if reviewed {
			<-c.answers
		}
		held, err := c.DB.TurnInputs(name, store.Held)
		conduittest.Must(t, err)
		if shown := !e.Reply.IsEmpty(); reviewed != test.reviewed || shown != test.shown || name == "failed complaint" && len(held) > 0 {
			t.Errorf("%s: reviewed %v, shown %v, held %d", name, reviewed, shown, len(held))
		}
	}
}

func TestATaskGivesThePromptHookItsQueryUnlessItSkipsHooks(t *testing.T) {
	c, conversation := newCairn(t, `grep -q '"prompt":"the query"' && echo '{"hookSpecificOutput":{"additionalContext":"found"}}'`)
	for _, skips := range []bool{false, true} {
		p := conduit.Prompt{Conversation: conversation, Inputs: []store.Input{{
			Content: store.Content{Text: "the prompt", Job: &store.Job{MemoryUse: store.MemoryUse{Recall: "the query", SkipMemoryHooks: skips}}},
		}}}
		conduittest.Must(t, c.prepare(t.Context(), &p))
		if (len(p.Recalled) == 0) != skips {
			t.Errorf("skipping %v, it recalled %v", skips, p.Recalled)
		}
	}
}
