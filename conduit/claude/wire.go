package claude

import (
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// wireLine holds the fields that are read from any line of output. A rare kind of line that has
// fields of its own is decoded again, which spares all the others.
type wireLine struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Parent  string `json:"parent_tool_use_id"`
	UUID    string `json:"uuid"`

	Session    string           `json:"session_id"`
	Model      string           `json:"model"`
	Cwd        string           `json:"cwd"`
	Mode       string           `json:"permissionMode"`
	Status     string           `json:"status"`
	Background []BackgroundTask `json:"tasks"`
	Attempt    int              `json:"attempt"`
	MaxRetries int              `json:"max_retries"`
	// The delay has jitter, so it need not be whole.
	RetryDelay  float64 `json:"retry_delay_ms"`
	ErrorStatus int     `json:"error_status"`

	Task         string `json:"task_id"`
	TaskType     string `json:"task_type"`
	TaskCall     string `json:"tool_use_id"`
	Backgrounded bool   `json:"is_backgrounded"`
	Summary      string `json:"summary"`
	OutputFile   string `json:"output_file"`

	Compaction struct {
		Trigger string `json:"trigger"`
	} `json:"compact_metadata"`

	Command string `json:"command_uuid"`
	State   string `json:"state"`

	Stream struct {
		Type  string `json:"type"`
		Block Block  `json:"content_block"`
		Delta Block  `json:"delta"`
	} `json:"event"`
	Message struct {
		Model   string      `json:"model"`
		Content []wireBlock `json:"content"`
	} `json:"message"`
	Error      string `json:"error"`
	ToolResult struct {
		Task struct {
			ID string `json:"id"`
		} `json:"task"`
		Stdout         *string `json:"stdout"`
		ExitMeaning    string  `json:"returnCodeInterpretation"`
		BackgroundTask string  `json:"backgroundTaskId"`
		OutputFile     string  `json:"persistedOutputPath"`
	} `json:"tool_use_result"`
	ToolMeta []struct {
		ID         string `json:"id"`
		Permission struct {
			Decision string `json:"decision"`
		} `json:"permission_decision"`
		NotRun string `json:"non_execution_kind"`
		Ended  string `json:"call_ended"`
	} `json:"tool_result_meta"`

	RequestID string       `json:"request_id"`
	Request   wireRequest  `json:"request"`
	Response  wireResponse `json:"response"`

	Result   string               `json:"result"`
	IsError  bool                 `json:"is_error"`
	Errors   []string             `json:"errors"`
	Reason   string               `json:"terminal_reason"`
	Inputs   []string             `json:"user_message_uuids"`
	PerModel map[string]wireUsage `json:"model_usage_since_last_result"`

	Structured json.RawMessage `json:"structured_output"`
}

type wireBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   wireText        `json:"content"`
	IsError   bool            `json:"is_error"`
}

// wireText is content that comes as a string or as blocks.
type wireText string

func (t *wireText) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) == nil {
		return nil
	}
	var blocks []Block
	_ = json.Unmarshal(data, &blocks) // any other shape holds no text
	for _, block := range blocks {
		*t += wireText(block.Text)
	}
	return nil
}

type wireRequest struct {
	Subtype   string          `json:"subtype"`
	Tool      string          `json:"tool_name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Message   json.RawMessage `json:"message"`
}

type wireResponse struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Response  json.RawMessage `json:"response"`
	Error     string          `json:"error"`
}

type wireUsage struct {
	Input        int64   `json:"inputTokens"`
	Output       int64   `json:"outputTokens"`
	CacheRead    int64   `json:"cacheReadInputTokens"`
	CacheCreated int64   `json:"cacheCreationInputTokens"`
	Cost         float64 `json:"costUSD"`
}

// decode turns a line into events. What we do not know yields none: the CLI adds
// events and fields with most releases.
func (c *Child) decode(data []byte) []Event {
	var line wireLine
	// Events reuse field names with other types; the decoder skips those and fills in the rest.
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(data, &line); err != nil && !errors.As(err, &mismatch) {
		return nil
	}
	c.transcript.note(&line)
	switch line.Type {
	case "control_response":
		c.noteCommands(line.Response.Response)
		c.answered(line.Response)
	case "control_request":
		if line.Request.Subtype == "hook_callback" {
			c.noteCwd(line.Request.Input)
		}
		if line.Request.Subtype == "mcp_message" && c.tools != nil {
			c.tools.receive(line.RequestID, line.Request.Message)
			return nil
		}
		if event := line.control(data); event != nil {
			return []Event{event}
		}
		c.refuse(line.RequestID, "Conduit cannot answer this request")
	case "control_cancel_request":
		return []Event{AskWithdrawn{line.RequestID}}
	case "command_lifecycle":
		return line.lifecycle()
	case "system":
		switch line.Subtype {
		case "commands_changed":
			c.noteCommands(data)
		case "hook_response":
			return hookHalted(data)
		}
		return line.system()
	case "stream_event":
		return line.stream()
	case "assistant", "user":
		if line.Error != "" && line.Parent == "" {
			return []Event{c.readFailure(line.Error, data)}
		}
		return line.blocks()
	case "rate_limit_event":
		return []Event{readPlanUsage(data)}
	case "result":
		return []Event{line.result()}
	}
	return nil
}

func (l *wireLine) control(data []byte) Event {
	switch r := l.Request; r.Subtype {
	case "elicitation":
		return serverAsked(data)
	case "can_use_tool":
		return PermissionAsked{Call{r.ToolUseID, r.Tool, r.Input}, l.RequestID}
	case "hook_callback":
		var hook struct {
			Event string          `json:"hook_event_name"`
			Tool  string          `json:"tool_name"`
			Input json.RawMessage `json:"tool_input"`
			ID    string          `json:"tool_use_id"`
			Cwd   string          `json:"cwd"`
			Agent string          `json:"agent_id"`
		}
		if json.Unmarshal(r.Input, &hook) != nil {
			return nil
		}
		switch hook.Event {
		case inlineHook:
			return InlineStarting{ToolStarting{Call{hook.ID, InlineTool, hook.Input}, l.RequestID, hook.Cwd}}
		case successHook, failureHook:
			finishing := CommandFinishing{ID: hook.ID, RequestID: l.RequestID, hook: hook.Event}
			switch {
			case !ChangesWorktree(hook.Tool), hook.Agent != "": // A subagent does not move the session.
				return finishing
			case hook.Tool == exitWorktree:
				return WorktreeChanged{CommandFinishing: finishing}
			}
			return WorktreeChanged{finishing, hook.Cwd}
		}
		return ToolStarting{Call{hook.ID, hook.Tool, hook.Input}, l.RequestID, hook.Cwd}
	}
	return nil
}

func (l *wireLine) lifecycle() []Event {
	switch l.State {
	case "started":
		return []Event{InputTaken{l.Command}}
	case "cancelled":
		return []Event{InputCancelled{l.Command}}
	}
	return nil
}

func (l *wireLine) system() []Event {
	switch l.Subtype {
	case "init":
		return []Event{TurnBegan{l.Session, l.Model, l.Cwd}}
	case "status":
		if l.Mode != "" {
			return []Event{ModeChanged{l.Mode}}
		}
		return []Event{Compacting{l.Status == "compacting"}}
	case compactBoundary:
		if l.Parent == "" {
			return []Event{Compacted{IsManual: l.Compaction.Trigger == "manual"}}
		}
	case "api_retry":
		return []Event{Retrying{l.Attempt, l.MaxRetries, l.ErrorStatus, time.Duration(l.RetryDelay) * time.Millisecond}}
	case "background_tasks_changed":
		return []Event{BackgroundChanged{l.Background}}
	case "task_started":
		return []Event{TaskStarted{ID: l.Task, Call: l.TaskCall, Shell: l.TaskType == "local_bash", Background: l.Backgrounded}}
	case "task_notification":
		return []Event{TaskEnded{Call: l.TaskCall, Status: l.Status, Summary: l.Summary, ExitCode: backgroundExitCode(l.Summary), OutputFile: l.OutputFile}}
	}
	return nil
}

func (l *wireLine) stream() []Event {
	switch {
	case l.Parent != "":
	case l.Stream.Type == "content_block_start" && l.Stream.Block.Type == "text":
		return []Event{TextBegan{}}
	case l.Stream.Delta.Type == "text_delta":
		return []Event{TextDelta{l.Stream.Delta.Text}}
	}
	return nil
}

func (l *wireLine) blocks() []Event {
	// Synthetic text is a local command's reply: the result repeats it, and so may a compaction.
	ownWords := l.Type == "assistant" && l.Parent == "" && l.Message.Model != syntheticModel
	var events []Event
	for _, b := range l.Message.Content {
		switch {
		case b.Type == "text" && ownWords:
			events = append(events, Text{b.Text})
		case b.Type == "tool_use":
			events = append(events, ToolCalled{Call{b.ID, b.Name, b.Input}, l.Parent != "", l.Parent})
		case b.Type == "tool_result":
			events = append(events, l.toolEnded(b))
		}
	}
	return events
}

func (l *wireLine) toolEnded(b wireBlock) ToolEnded {
	result := l.ToolResult
	e := ToolEnded{ID: b.ToolUseID, Output: string(b.Content), Failed: b.IsError, TodoID: result.Task.ID, OutputFile: result.OutputFile}
	for _, meta := range l.ToolMeta {
		if meta.ID == e.ID {
			e.Permission, e.Interrupted = meta.Permission.Decision, meta.Ended == "stopped_during_run"
			e.Refused = !e.Interrupted && (e.Permission == "reject" || meta.NotRun == "permission-rule" || meta.NotRun == "user-rejected")
		}
	}
	switch {
	case e.Failed:
		e.ExitCode, _ = CutExitCode(e.Output)
	case result.Stdout == nil, result.BackgroundTask != "":
	case result.ExitMeaning != "": // Claude Code takes status 1 of grep, diff and their kin for a success.
		e.ExitCode = "1"
	default:
		e.ExitCode = "0"
	}
	return e
}

func (l *wireLine) result() Result {
	r := Result{Inputs: l.Inputs, Text: l.Result, Failed: l.IsError, Reason: l.Reason, Structured: l.Structured}
	r.OutOfTurns = l.Subtype == "error_max_turns"
	if r.Failed && r.Text == "" {
		r.Text = strings.Join(l.Errors, "\n")
		r.NoSession = strings.Contains(r.Text, "No conversation found") || strings.Contains(r.Text, "No message found with message.uuid")
	}
	for _, u := range l.PerModel {
		r.Usage.Input += u.Input + u.CacheCreated
		r.Usage.Cached += u.CacheRead
		r.Usage.Output += u.Output
		r.Usage.Cost += u.Cost
	}
	return r
}
