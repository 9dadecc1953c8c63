package claudetest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Step writes the model's reply to one request.
type Step func(*Reply)

// Default answers the marks that are unanswered, or have just been given again.
func Default(r *Reply) {
	var answers []string
	for _, name := range r.Marks {
		if !strings.Contains(r.Said, Answer(name)) || strings.Contains(r.Latest, Mark(name)) {
			answers = append(answers, Answer(name))
		}
	}
	Say(cmp.Or(strings.Join(answers, " "), "Nothing new."))(r)
}

// Say writes text. Several in one reply are streamed as one block.
func Say(text string) Step {
	return func(r *Reply) {
		if !r.inText {
			r.begin(object{"type": "text", "text": ""})
			r.inText = true
		}
		last := r.blocks[len(r.blocks)-1]
		last["text"] = last["text"].(string) + text
		r.delta(object{"type": "text_delta", "text": text})
	}
}

// Tool calls a tool.
func Tool(name string, input any) Step {
	return func(r *Reply) {
		r.begin(object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": name, "input": object{}})
		r.blocks[len(r.blocks)-1]["input"], r.stop = input, "tool_use"
		data, _ := json.Marshal(input) // a test's own literal
		r.delta(object{"type": "input_json_delta", "partial_json": string(data)})
	}
}

// Bash calls the shell.
func Bash(command string) Step { return Tool("Bash", object{"command": command}) }

// Together makes one reply of several steps.
func Together(steps ...Step) Step {
	return func(r *Reply) {
		for _, step := range steps {
			step(r)
		}
	}
}

// Pause holds the reply until release is closed, or the child gives up. A nil channel holds it for good.
func Pause(release <-chan struct{}) Step {
	return func(r *Reply) {
		select {
		case <-release:
		case <-r.gone:
		case <-r.closed:
		}
	}
}

// After is Default, once release is closed.
func After(release <-chan struct{}) Step { return Together(Pause(release), Default) }

// WithContext is Default, from a model that says that it has read so many tokens.
func WithContext(tokens int) Step {
	return func(r *Reply) {
		r.tokens = tokens
		Default(r)
	}
}

// Fail answers with an API error, such as 401 "authentication_error" or 529 "overloaded_error".
func Fail(status int, kind, message string) Step {
	return func(r *Reply) {
		r.failed = true
		writeError(r.w, status, kind, message)
	}
}

// UsageLimit refuses as for a subscription whose window is used up. The CLI reports the
// reset time only when it has a subscription's token; see Subscription.
func UsageLimit(resets time.Time) Step { return WindowLimit("five_hour", resets) }

// WindowLimit is UsageLimit for any window, such as "seven_day_opus".
func WindowLimit(window string, resets time.Time) Step {
	return func(r *Reply) {
		r.w.Header().Set("Retry-After", "3600")
		PlanHeaders(map[string]any{"status": "rejected", "reset": resets.Unix(), "representative-claim": window})(r)
		Fail(http.StatusTooManyRequests, "rate_limit_error", "This request would exceed your account's rate limit.")(r)
	}
}

// PlanHeaders reports on a subscription's usage, with names such as "5h-utilization". It must come first in a reply.
func PlanHeaders(values map[string]any) Step {
	return func(r *Reply) {
		for name, value := range values {
			r.w.Header().Set("Anthropic-Ratelimit-Unified-"+name, fmt.Sprint(value))
		}
	}
}

// Reply is the answer being written to a Request.
type Reply struct {
	Request
	Body         []byte // the request as it was sent
	w            http.ResponseWriter
	gone, closed <-chan struct{}

	blocks []object
	inText bool
	stop   string
	failed bool
	tokens int
}

func (r *Reply) message(content []object) object {
	return object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": r.Model,
		"content": content, "usage": object{"input_tokens": cmp.Or(r.tokens, 1000), "output_tokens": 50},
	}
}

func (r *Reply) begin(block object) {
	r.endBlock()
	r.event("content_block_start", object{"index": len(r.blocks), "content_block": block})
	r.blocks, r.inText = append(r.blocks, block), false
}

// endBlock closes the last block or, before the first, opens the message.
func (r *Reply) endBlock() {
	if len(r.blocks) == 0 {
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.event("message_start", object{"message": r.message([]object{})})
		return
	}
	r.event("content_block_stop", object{"index": len(r.blocks) - 1})
}

func (r *Reply) delta(delta object) {
	r.event("content_block_delta", object{"index": len(r.blocks) - 1, "delta": delta})
}

func (r *Reply) event(kind string, fields object) {
	if !r.streams {
		return
	}
	fields["type"] = kind
	data, _ := json.Marshal(fields)
	fmt.Fprintf(r.w, "event: %s\ndata: %s\n\n", kind, data)
	_ = http.NewResponseController(r.w).Flush() // fails only if the child has gone
}

func (r *Reply) finish() {
	stop := cmp.Or(r.stop, "end_turn")
	switch {
	case r.failed:
	case r.streams:
		r.endBlock()
		r.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": 50}})
		r.event("message_stop", object{})
	default:
		whole := r.message(append([]object{}, r.blocks...))
		whole["stop_reason"] = stop
		writeJSON(r.w, http.StatusOK, whole)
	}
}
