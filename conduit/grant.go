package conduit

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"conduit/conduit/store"
)

// takeLateAnswer queues the answer to a request whose turn has gone on without it. An approval
// travels with that input, as a grant for the one call.
func (cs *Conversations) takeLateAnswer(tx *store.Tx, q store.Request, prompt string) error {
	content := store.Content{Text: prompt, Continuation: true}
	if q.State == store.Allowed {
		content.Grant = &store.Grant{Request: q.ID, Call: q.Call, Decision: q.Decision}
	}
	began, err := tx.TurnInputs(q.Turn, store.Done)
	if err != nil {
		return err
	}
	content.Originals = originalsOf(q.Turn, began)
	if q.Call.Job != "" {
		content.Job = store.JobOf(began)
	}
	// This takes up the work, so the Continue that was offered for it must not do so again.
	if err := cs.settler.dropContinuation(tx, q.Turn); err != nil {
		return err
	}
	return cs.Enqueue(tx, store.Input{Conversation: q.Conversation, From: q.To[0], Content: content})
}

// absorbLateAnswers is for a call that Claude makes again by itself, as after Continue.
// Its old card, or an approval of it that is still queued, could otherwise run it a
// second time. So the card is withdrawn, and the approval passes to this turn.
func (c *conversation) absorbLateAnswers(tx *store.Tx, call store.ToolCall) error {
	err := c.Requests.WithdrawLapsed(tx, "a newer try", func(q store.Request) bool { return q.Conversation == c.id && sameCall(q.Call, call) })
	queued, queuedErr := tx.Inputs(c.id, store.Queued)
	held, heldErr := tx.Inputs(c.id, store.Held)
	err = errors.Join(err, queuedErr, heldErr)
	for _, in := range append(queued, held...) {
		if err != nil || in.Grant == nil || !sameCall(in.Grant.Call, call) {
			continue
		}
		err = tx.MoveInputs([]store.Input{in}, store.Done, in.Turn)
		tx.OnCommit(func() {
			c.stale = true
			// One that /stop has held is no longer the owner's wish.
			if t := c.current(); t != nil && in.State == store.Queued {
				t.grants = append(t.grants, *in.Grant)
			}
		})
	}
	return err
}

func (c *conversation) takeGrant(call store.ToolCall) (store.Grant, bool) {
	if t := c.current(); t != nil {
		if i := slices.IndexFunc(t.grants, func(g store.Grant) bool { return sameCall(g.Call, call) }); i >= 0 {
			grant := t.grants[i]
			t.grants = slices.Delete(t.grants, i, i+1)
			return grant, true
		}
	}
	return store.Grant{}, false
}

// sameCall says whether approving one call is approving the other. A built-in tool's
// description is only a label; an MCP tool's may be what it writes.
func sameCall(a, b store.ToolCall) bool {
	var x, y map[string]any
	if a.Tool != b.Tool || a.Folder != b.Folder || decodeExactly(a.Input, &x) != nil || decodeExactly(b.Input, &y) != nil {
		return false
	}
	if _, runsInShell := x["command"]; runsInShell && a.Cwd != b.Cwd {
		return false
	}
	if !strings.HasPrefix(a.Tool, "mcp__") {
		delete(x, "description")
		delete(y, "description")
	}
	return reflect.DeepEqual(x, y)
}

func decodeExactly(data json.RawMessage, v any) error {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	return decoder.Decode(v)
}
