package terminal

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file follows what each session is doing, for its row of /sessions.

const openButton = "terminal-open"

// The kinds of Notification that say whether a dialog is open.
const (
	permissionPrompt  = "permission_prompt"
	elicitationDialog = "elicitation_dialog"
	idlePrompt        = "idle_prompt"
)

// follow is a session's work after an event. No hook runs when a dialog is answered, so that shows
// only in what the same agent does next.
func (s *Service) follow(e Event, work store.TerminalWork) store.TerminalWork {
	short := func(text string, limit int) string { return s.Renderer.Plain(md.Head(strings.TrimSpace(text), limit)) }
	isSameAgent, closesDialog := e.Agent == work.Agent, false
	switch e.Name {
	case userPromptSubmit:
		closesDialog = true
		// What opens with a tag is Claude Code's own, such as the end of background work.
		if asked := short(e.Prompt, 300); asked != "" && !afkPrompt().MatchString(e.Prompt) && !strings.HasPrefix(asked, "<") {
			work.Asked, work.Result = asked, ""
		}
	case stop:
		work.Result, closesDialog = short(s.lastWords(e), 1000), isSameAgent
	case permissionRequest:
		work.Dialog, work.Agent = s.describeCall(e.Tool, e.Input), e.Agent
	case postToolUse, postToolUseFailure: // Another call may end while this one asks.
		closesDialog = isSameAgent && (work.Dialog == s.describeCall(e.Tool, e.Input) || strings.HasPrefix(e.Tool, "mcp__"))
	case preToolUse, subagentStop:
		closesDialog = isSameAgent
	case sessionStart, sessionEnd:
		closesDialog = e.Source != "compact"
	case notification:
		closesDialog = e.Notification == idlePrompt
		if work.Dialog == "" && (e.Notification == permissionPrompt || e.Notification == elicitationDialog) {
			work.Dialog, work.Agent = short(e.Message, 100), e.Agent
		}
	}
	if closesDialog {
		work.Dialog, work.Agent = "", ""
	}
	return work
}

func (s *Service) describeCall(tool string, input []byte) string {
	return s.Renderer.Plain(md.Join(" ", md.Line(md.Text(claude.ToolName(s.Renderer.Redact(tool))), 60), md.Line(claude.Subject(input), 60)))
}

// closeDialog is for one that the hook's answer closes.
func (s *Service) closeDialog(c *call) error {
	return s.DB.Update(func(tx *store.Tx) error {
		session, err := tx.TerminalSession(c.session.ID)
		if err != nil || session.Doing.Dialog != s.describeCall(c.Tool, c.Input) {
			return err
		}
		session.Doing.Dialog, session.Doing.Agent, session.Doing.Since = "", "", time.Now()
		return tx.PutTerminalSession(&session)
	})
}

// BoardRows has a row for each running session, and for each request of a script or another agent.
func (s *Service) BoardRows() (rows []conduit.BoardRow, _ error) {
	sessions, err1 := s.sessions(s.DB.Reader)
	pending, err2 := s.DB.Requests(store.Pending)
	pending = slices.DeleteFunc(pending, func(q store.Request) bool { return q.Call.Terminal == nil })
	for _, session := range sessions {
		row := s.boardRow(session)
		if i := slices.IndexFunc(pending, func(q store.Request) bool { return q.Call.Terminal.Session == session.ID }); i >= 0 {
			s.showRequest(&row, pending[i])
		}
		rows = append(rows, row)
	}
	for _, q := range pending {
		if q.Call.Terminal.Session == 0 {
			row := conduit.BoardRow{Name: "🖥 " + q.Source}
			s.showRequest(&row, q)
			rows = append(rows, row)
		}
	}
	return rows, errors.Join(err1, err2)
}

func (s *Service) boardRow(session store.TerminalSession) conduit.BoardRow {
	work := session.Doing
	row := conduit.BoardRow{
		Stage: conduit.Done, Name: "🖥 " + sessionLabel(s.Renderer, session), Asked: work.Asked, Result: work.Result, Since: work.Since,
		Button: outbox.NewButton("Open", openButton, session.ID),
	}
	if row.Since.IsZero() {
		row.Since = session.SeenAt
	}
	if session.Host == "" {
		row.Folder = session.Folder
	}
	switch {
	case work.Dialog != "":
		row.Stage, row.State = conduit.NeedsYou, md.Format("Asks at its terminal: %s", work.Dialog)
	case session.State == store.TerminalWorking:
		row.Stage, row.State = conduit.Running, md.Format("Working")
	}
	return row
}

func (s *Service) showRequest(row *conduit.BoardRow, q store.Request) {
	row.Stage, row.Request, row.Since = conduit.NeedsYou, q.ID, q.CreatedAt
	row.State = conduit.DescribeAsk(s.Renderer, q.Call)
	if q.Kind == kindFollowUp {
		row.State = md.Format("Waits for its next instruction")
	}
}

// openSession shows a session's last exchange, and how it can be reached.
func (s *Service) openSession(_ context.Context, a *conduit.Action) error {
	session, err := s.DB.TerminalSession(a.Params.ID(0))
	if errors.Is(err, store.ErrNotFound) {
		a.Toast(md.Format("That session has ended."))
		return nil
	}
	if err != nil {
		return err
	}
	why, err := s.unreachable(s.DB.Reader, session)
	if err != nil {
		return err
	}
	row, next := s.boardRow(session), md.Format("Reply to this to write to it.")
	switch {
	case session.Doing.Dialog != "":
		next = md.Format("This dialog can be answered only at its terminal. After /afk on, its next ones come here.")
	case why != "":
		next = md.Format("It %s, so it cannot be written to from here.", why)
	}
	text := md.Paragraphs(md.Lines(md.Bold(row.Name), md.Code(session.Folder), row.State), conduit.Exchange(row.Asked, row.Result), next)
	a.Say(outbox.Message{Text: text, Reply: replyTo(session.ID)})
	return nil
}
