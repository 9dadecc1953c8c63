package approval

import (
	"bytes"
	"encoding/json"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// A card takes a call apart: into steps, lines, words and names. The renderer cannot recognise
// a piece of a secret, so this file blanks a call before that happens.

// redactingPresenter has a presenter draw from a request whose secrets are blanked.
type redactingPresenter struct {
	requests.Presenter
	renderer *md.Renderer
}

func (p redactingPresenter) Draw(q store.Request) []outbox.Message {
	q.Call, q.Card = redactCall(p.renderer, q.Call), redactJSON(p.renderer, q.Card)
	return p.Presenter.Draw(q)
}

func redactCall(renderer *md.Renderer, call store.ToolCall) store.ToolCall {
	call.Tool, call.Folder = renderer.Redact(call.Tool), renderer.Redact(call.Folder)
	call.Input = redactJSON(renderer, call.Input)
	return call
}

// redactJSON blanks the secrets in each string of a value, however they are escaped there.
// Everything else stays byte for byte.
func redactJSON(renderer *md.Renderer, value json.RawMessage) json.RawMessage {
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	var out []byte
	copied := 0
	for {
		from := int(tokens.InputOffset())
		token, err := tokens.Token()
		if err != nil {
			return append(out, value[copied:]...)
		}
		text, _ := token.(string)
		blanked := renderer.Redact(text)
		if blanked == text {
			continue
		}
		start := from + bytes.IndexByte(value[from:], '"')
		literal, _ := json.Marshal(blanked) // A string always encodes.
		out = append(append(out, value[copied:start]...), literal...)
		copied = int(tokens.InputOffset())
	}
}

// reword keeps what a verdict decides, and takes its words from the verdict on the same call with
// its secrets blanked. Words that do not fit the decision are left out.
func reword(verdict, blanked rules.Verdict) rules.Verdict {
	switch {
	case verdict.Action == blanked.Action && verdict.Guarded == blanked.Guarded:
		verdict.Reason = blanked.Reason
	case verdict.Action == rules.Deny:
		verdict.Reason = deniedByARule
	default:
		verdict.Reason = "the reason for asking is not shown, as it would quote a secret"
	}
	if len(verdict.Steps) != len(blanked.Steps) {
		verdict.Steps = nil
	}
	for i, judged := range verdict.Steps {
		verdict.Steps[i] = blanked.Steps[i]
		verdict.Steps[i].Action = judged.Action
	}
	return verdict
}

// deniedByARule stands for a reason that may not be quoted.
const deniedByARule = "denied by a rule"

// withoutDenyRules words a verdict for a shared chat. A deny rule, or a file that one was found to
// cover, can name what is private.
func withoutDenyRules(verdict rules.Verdict) rules.Verdict {
	if verdict.Action == rules.Deny && verdict.Side == rules.Outside { // No rule denies it.
		return verdict
	}
	vague := func(action rules.Action, reason string) string {
		switch {
		case action == rules.Deny:
			return deniedByARule
		case strings.HasSuffix(reason, " denies"):
			return "it may do something that a rule denies"
		}
		return reason
	}
	verdict.Reason = vague(verdict.Action, verdict.Reason)
	for i, step := range verdict.Steps {
		verdict.Steps[i].Reason = vague(step.Action, step.Reason)
	}
	return verdict
}
