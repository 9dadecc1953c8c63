package claudetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is one call of the model, flattened to text.
type Request struct {
	Model    string
	Effort   string
	System   string
	Tools    []string
	Whole    string   // the conversation, tool results included
	Latest   string   // what follows the model's last message
	Said     string   // all that the model has said
	Marks    []string // the names in the prompts, in order, once each
	Images   int      // how many the conversation holds
	Subagent bool
	Login    string // the API key, or else the Authorization header

	streams bool
}

// Offers says whether the model has a tool, or has been told that a tool search would load it.
func (r Request) Offers(tool string) bool {
	return slices.Contains(r.Tools, tool) || strings.Contains(r.Whole, "\n"+tool+"\n")
}

var markPattern = regexp.MustCompile(`\{\{(\w+)\}\}`)

type block struct {
	Type      string
	Text      string
	ID        string
	ToolUseID string `json:"tool_use_id"`
	Content   content
}

// content comes as a string or as blocks.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) text() string {
	var out strings.Builder
	for _, b := range c {
		out.WriteString(b.Text + b.Content.text() + "\n")
	}
	return out.String()
}

type message struct {
	Role    string
	Content content
}

func parseRequest(header http.Header, data []byte) (Request, error) {
	var body struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Stream    bool
		System    content
		Tools     []struct{ Name string }
		Messages  []message
		Output    struct{ Effort string } `json:"output_config"`
	}
	if err := json.Unmarshal(data, &body); err != nil {
		return Request{}, err
	}
	if header.Get("Anthropic-Version") == "" || body.MaxTokens < 1 || len(body.Messages) == 0 {
		return Request{}, errors.New("the anthropic-version header, max_tokens and messages are required")
	}
	r := Request{Model: body.Model, Effort: body.Output.Effort, System: body.System.text(), Subagent: header.Get("X-Claude-Code-Agent-Id") != "", streams: body.Stream}
	r.Login = cmp.Or(header.Get("X-Api-Key"), header.Get("Authorization"))
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	var whole, latest, said strings.Builder
	for _, m := range body.Messages {
		whole.WriteString(m.Content.text())
		if m.Role == "assistant" {
			said.WriteString(m.Content.text())
			latest.Reset()
			continue
		}
		latest.WriteString(m.Content.text())
		r.notePrompt(m.Content)
	}
	r.Whole, r.Latest, r.Said = whole.String(), latest.String(), said.String()
	return r, check(body.Messages)
}

func (r *Request) notePrompt(c content) {
	for _, b := range c {
		if b.Type == "image" {
			r.Images++
		}
	}
	for _, match := range markPattern.FindAllStringSubmatch(c.text(), -1) {
		if !slices.Contains(r.Marks, match[1]) {
			r.Marks = append(r.Marks, match[1])
		}
	}
}

// check refuses the conversations that the real API refuses.
func check(messages []message) error {
	open := map[string]bool{}
	for i, m := range messages {
		if m.Role == "assistant" && len(open) > 0 {
			break
		}
		for _, b := range m.Content {
			switch {
			case b.Type == "text" && m.Role == "user" && strings.TrimSpace(b.Text) == "":
				return fmt.Errorf("messages.%d: text content blocks must contain non-whitespace text", i)
			case b.Type == "tool_use":
				open[b.ID] = true
			case b.Type == "tool_result" && !open[b.ToolUseID]:
				return fmt.Errorf("messages.%d: unexpected tool_use_id in a tool_result block", i)
			case b.Type == "tool_result":
				delete(open, b.ToolUseID)
			}
		}
	}
	if len(open) > 0 {
		return errors.New("tool_use ids were found without tool_result blocks immediately after")
	}
	return nil
}
