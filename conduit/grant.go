package conduit

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"conduit/conduit/store"
)

// absorbLateAnswers is for a call that Claude makes again by itself, as after Continue.
// Its old card, or an approval of it that is still queued, could otherwise run it a
// second time. So the card is withdrawn, and the approval passes to this turn.
func (c *conversation) absorbLateAnswers(tx *store.Tx, call store.ToolCall) error {
	err := c.r.Requests.endLapsed(tx, "a newer try", func(q store.Request) bool { return q.Conversation == c.id && sameCall(q.Call, call) })
	queued, queuedErr := tx.Inputs(c.id, store.Queued)
	held, heldErr := tx.Inputs(c.id, store.Held)
	err = errors.Join(err, queuedErr, heldErr)
	for _, in := range append(queued, held...) {
		if err != nil || in.Grant == nil || !sameCall(in.Grant.Call, call) {
			continue
		}
		err = moveInputs(tx, []store.Input{in}, store.Done, in.Turn)
		tx.OnCommit(func() {
			// One that /stop has held is no longer the owner's wish.
			c.stale = true
			if c.turn != nil && in.State == store.Queued {
				c.turn.grants = append(c.turn.grants, *in.Grant)
			}
		})
	}
	return err
}

func (c *conversation) takeGrant(call store.ToolCall) (store.Grant, bool) {
	if t := c.turn; t != nil {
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
