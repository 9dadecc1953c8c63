package claude

import "encoding/json"

// ElicitationTool is Conduit's name for an MCP server's question, as a call whose input is an Elicitation.
const ElicitationTool = "McpElicitation"

// Elicitation is an MCP server's question: a form to fill in, or else a page to visit.
type Elicitation struct {
	Server string          `json:"name"`
	Text   string          `json:"text"`
	URL    string          `json:"page,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"` // of an object whose properties are the form's fields
	Order  []string        `json:"order,omitempty"`  // of those properties
}

// ServerAsked is an event that waits for AnswerServer. AskWithdrawn takes it back.
type ServerAsked struct {
	Elicitation
	RequestID string
}

// The actions of an AnswerServer.
const (
	Accept  = "accept"
	Decline = "decline"
	Cancel  = "cancel" // the owner made no choice
)

// AnswerServer answers a ServerAsked event.
type AnswerServer struct {
	RequestID string
	Action    string
	Content   json.RawMessage // the fields of a form that is accepted
}

func (a AnswerServer) sendTo(c *Child) {
	body := object{"action": a.Action}
	if len(a.Content) > 0 {
		body["content"] = a.Content
	}
	c.respond(a.RequestID, body)
}

// serverAsked decodes the line again, since other requests give its fields' names to other things.
func serverAsked(data []byte) Event {
	var line struct {
		RequestID string `json:"request_id"`
		Request   struct {
			Server  string          `json:"mcp_server_name"`
			Message string          `json:"message"`
			URL     string          `json:"url"`
			Schema  json.RawMessage `json:"requested_schema"`
			Order   []string        `json:"property_order"`
		} `json:"request"`
	}
	if json.Unmarshal(data, &line) != nil {
		return nil
	}
	r := line.Request
	return ServerAsked{Elicitation{r.Server, r.Message, r.URL, r.Schema, r.Order}, line.RequestID}
}
