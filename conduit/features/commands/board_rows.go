package commands

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// conversationRow is a conversation's row of the board, with what its buttons need.
type conversationRow struct {
	conduit.BoardRow
	conversation store.Conversation
	now          conduit.Snapshot
	held         string // the id under which its last turn's work waits for Continue or Retry
}

// mayKnow says whether an action's audience may hear of a conversation. A shared group knows only its own.
func mayKnow(a *conduit.Action, c store.Conversation) bool {
	return a.Audience() == store.Owner || c.Shared && c.Address.SameChat(a.Conversation.Address)
}

// conversationRows has the conversations that have been used, and each task's latest run.
func (f *feature) conversationRows(a *conduit.Action) (rows []conversationRow, _ error) {
	conversations, err1 := f.DB.Conversations()
	snapshots, err2 := f.router.Conversations.Snapshots()
	pending, err3 := f.DB.Requests(store.Pending)
	lapsed, err4 := f.DB.Requests(store.Lapsed)
	runs, err5 := f.DB.LatestRuns()
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return nil, err
	}
	prompts, requests := map[int64]string{}, map[int64][]store.Request{}
	for _, run := range runs {
		prompts[run.Conversation] = run.Prompt
	}
	for _, q := range append(pending, lapsed...) {
		if q.Audience >= a.Audience() {
			requests[q.Conversation] = append(requests[q.Conversation], q)
		}
	}
	for _, c := range conversations {
		now := snapshots[c.ID]
		prompt, isLatestRun := prompts[c.ID]
		if !mayKnow(a, c) || !c.Bound && !isLatestRun && now.IsIdle() {
			continue
		}
		row := conversationRow{conversation: c, now: now}
		last, err := f.describeLastTurn(a, &row, prompt)
		if err == nil {
			err = f.setStage(&row, last, requests[c.ID])
		}
		if err != nil {
			return nil, err
		}
		if c.ID == a.Conversation.ID {
			row.Name += " (here)"
		}
		// A topic in which only a command was typed has nothing to show.
		if row.Stage != conduit.Done || last.ID != "" || c.Session != "" {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// describeLastTurn fills in a row's name, what was asked and its result. It returns the last turn, which may be zero.
func (f *feature) describeLastTurn(a *conduit.Action, row *conversationRow, taskPrompt string) (store.Turn, error) {
	c := row.conversation
	row.Name, row.Folder = f.Name(c), f.Folder(c)
	if !c.Bound {
		row.Name = "Task " + row.Name
	}
	last, turnErr := f.DB.LastTurn(c.ID)
	asked, askedErr := f.DB.LastAsked(c.ID)
	for _, err := range []error{turnErr, askedErr} {
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return last, err
		}
	}
	row.Since = cmp.Or(last.StartedAt, c.ActiveAt)
	// The words of an earlier session may have been private, and a group does not see those of an attached terminal.
	isOfSession := last.Outcome == "" || c.Session != "" && !c.Fork
	if a.Audience() == store.Group && (!isOfSession || !last.To.SameChat(c.Address) || !asked.From.SameChat(c.Address)) {
		return last, nil
	}
	switch {
	case taskPrompt != "":
		row.Asked = taskPrompt
	case asked.ID != 0 && asked.Job == nil:
		row.Asked = cmp.Or(strings.TrimSpace(asked.Text), "(a file or a forward)")
	}
	row.Result = f.router.Output.Hide(f.Renderer.Redact(last.Answer))
	if f.options.WithoutTags != nil {
		row.Result = f.options.WithoutTags(row.Result)
	}
	row.Result = strings.TrimSpace(row.Result)
	return last, nil
}

// setStage gives a row its stage, its state and its button.
func (f *feature) setStage(row *conversationRow, last store.Turn, requests []store.Request) error {
	id, now := row.conversation.ID, row.now
	held, err := f.DB.Inputs(id, store.Held)
	if err != nil {
		return err
	}
	// What the owner has left behind for a later turn no longer needs them.
	request := slices.IndexFunc(requests, func(q store.Request) bool { return q.State == store.Pending || !q.CreatedAt.Before(last.StartedAt) })
	input := slices.IndexFunc(held, func(in store.Input) bool { return in.Turn == last.ID || !in.ReceivedAt.Before(last.StartedAt) })
	row.Button = outbox.NewButton("Open", openButton, id)
	switch {
	case request >= 0:
		q := requests[request]
		row.Stage, row.Request, row.Since = conduit.NeedsYou, q.ID, q.CreatedAt
		row.State = conduit.DescribeAsk(f.Renderer, q.Call)
	case now.Turn != "":
		row.Stage, row.State, row.Button = conduit.Running, md.Text(now.State), outbox.NewButton("Stop", stopTurnButton, id, now.Turn)
	case now.Queued > 0:
		row.Stage, row.State = conduit.Running, md.Format("%d queued", now.Queued)
	case input >= 0:
		row.Stage, row.held = conduit.NeedsYou, held[input].Turn
		row.State = md.Join(" · ", describeOutcome(last.Outcome), md.Format("Waits for you to continue"))
	case !now.IsIdle() && len(now.Jobs) > 0:
		row.Stage, row.State = conduit.Running, md.Text(md.Count(len(now.Jobs), "background job"))
		row.Button = outbox.NewButton("Jobs", jobsButton, id)
	default:
		row.Stage, row.State = conduit.Done, describeOutcome(last.Outcome)
	}
	return nil
}

// describeOutcome is empty for an answer, which speaks for itself.
func describeOutcome(outcome store.Outcome) md.Doc {
	switch outcome {
	case store.Stopped:
		return md.Format("Stopped")
	case store.Interrupted:
		return md.Format("Interrupted")
	case store.Failed:
		return md.Format("Failed")
	}
	return md.Doc{}
}
