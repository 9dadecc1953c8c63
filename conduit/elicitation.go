package conduit

import (
	"encoding/json"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// serverAsked puts an MCP server's question to the owner. The gate gives it a card, as it does a call.
func (c *conversation) serverAsked(e claude.ServerAsked) {
	ch := c.child
	if c.isStopped() {
		ch.Send(serverAnswer(e, store.Request{}))
		return
	}
	input, _ := json.Marshal(e.Elicitation) // It has just been decoded.
	use := c.newUse(claude.Call{ID: e.RequestID, Tool: claude.ElicitationTool, Input: input}, "")
	delete(ch.calls, e.RequestID) // No result comes for it.
	c.save(func(tx *store.Tx) error { return c.absorbLateAnswers(tx, use.Call) })

	// The server is answered however the request ends, since its tool call waits until then.
	answer := func(c *conversation, a *ask, q store.Request) {
		if c.child == ch && !ch.stopping {
			c.closeAsk(a)
			ch.Send(serverAnswer(e, q))
		}
	}
	err := c.review(use, nil)
	if err == nil && use.State == "" {
		if err = c.askOwner(e.RequestID, use, answer); err == nil {
			return
		}
	}
	if err != nil {
		c.Log.Error("put a server's question to the owner", "error", err)
		use.State, use.Decision.By = store.Withdrawn, "Conduit, which could not ask the owner"
	}
	c.logDecision(use)
	ch.Send(serverAnswer(e, use.Request))
}

func serverAnswer(e claude.ServerAsked, q store.Request) claude.AnswerServer {
	answer := claude.AnswerServer{RequestID: e.RequestID, Action: claude.Cancel}
	switch q.State {
	case store.Allowed:
		answer.Action, answer.Content = claude.Accept, q.Decision.Input
	case store.Denied:
		answer.Action = claude.Decline
	}
	return answer
}
