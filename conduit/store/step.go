package store

import "time"

// StepList has the tool calls of one turn, or of one stretch between turns.
type StepList struct {
	ID           int64
	Conversation int64
	Turn         string // empty between turns
	To           Address
	Audience     Audience
	Title        string
	StartedAt    time.Time
}

// StepState is how far a tool call has got.
type StepState string

// A call that is StepCutOff was stopped, or lost its child, before it had a result.
const (
	StepRunning    StepState = "running"
	StepBackground StepState = "background"
	StepSucceeded  StepState = "succeeded"
	StepFailed     StepState = "failed"
	StepDenied     StepState = "denied"
	StepCutOff     StepState = "cut off"
)

// Step is a tool call with its result. Its texts have their secrets blanked.
type Step struct {
	ID       int64
	List     int64
	Call     string // Claude Code's id for it
	Tool     string
	Subject  string // one line: the file, command, query or subagent
	IsPath   bool   // whether Subject is a path
	Subagent bool
	State    StepState
	ExitCode string // empty if there is none, or Claude Code did not give it
	Withheld string // why Input and Output are not kept
	Language string // of Input
	Input    string // empty if Subject says it all
	Output   string
}

const (
	stepListColumns = `id, conversation, turn, channel, chat, thread, audience, title, started_at`
	stepColumns     = `id, list, call, tool, subject, is_path, subagent, state, exit_code, withheld, language, input, output`
)

func (l *StepList) fields() []any {
	return []any{&l.ID, &l.Conversation, &l.Turn, &l.To.Channel, &l.To.Chat, &l.To.Thread, &l.Audience, &l.Title, millis{&l.StartedAt}}
}

func (s *Step) fields() []any {
	return []any{&s.ID, &s.List, &s.Call, &s.Tool, &s.Subject, &s.IsPath, &s.Subagent, &s.State, &s.ExitCode, &s.Withheld, &s.Language, &s.Input, &s.Output}
}

// AddStepList stores l, and gives it its id.
func (tx *Tx) AddStepList(l *StepList) error {
	return tx.insert("add a list of steps", "step_lists", stepListColumns, l.fields())
}

// SaveStep stores s, and gives it an id if it has none.
func (tx *Tx) SaveStep(s *Step) error {
	if s.ID == 0 {
		return tx.insert("add a step", "steps", stepColumns, s.fields())
	}
	return tx.rewrite("save a step", "steps", stepColumns, s.fields())
}

// CutOffSteps marks every step that has no result as cut off. It is for a daemon that is starting.
func (tx *Tx) CutOffSteps() error {
	return tx.exec("mark the steps that were cut off", `UPDATE steps SET state = 'cut off' WHERE state IN ('running', 'background')`)
}

// StepList finds one by id.
func (r Reader) StepList(id int64) (StepList, error) {
	return one(r, "read a list of steps", (*StepList).fields, `SELECT `+stepListColumns+` FROM step_lists WHERE id = ?`, id)
}

// StepListOfTurn finds a turn's list. For a turn that made no calls, it finds the last one before it.
func (r Reader) StepListOfTurn(turn string) (StepList, error) {
	return one(r, "find a turn's steps", (*StepList).fields, `SELECT `+stepListColumns+` FROM step_lists WHERE id = ifnull(
		(SELECT id FROM step_lists WHERE turn = ?1 AND turn != ''),
		(SELECT max(l.id) FROM turns t JOIN step_lists l USING (conversation) WHERE t.id = ?1 AND l.started_at <= t.started_at))`, turn)
}

// StepListIDs names a conversation's lists that an audience may read, oldest first.
func (r Reader) StepListIDs(conversation int64, readers Audience) ([]int64, error) {
	return all(r, "list the turns that have steps", scalar[int64],
		`SELECT id FROM step_lists WHERE conversation = ? AND audience >= ? ORDER BY id`, conversation, readers)
}

// Steps reads a list's steps, in the order in which they were called.
func (r Reader) Steps(list int64) ([]Step, error) {
	return all(r, "read the steps", (*Step).fields, `SELECT `+stepColumns+` FROM steps WHERE list = ? ORDER BY id`, list)
}

// PruneSteps deletes the lists that began before cutoff, and those that have none of the newest
// keep steps. A list stays while a call of it runs, or its turn does.
func (tx *Tx) PruneSteps(cutoff time.Time, keep int) error {
	return tx.exec("prune steps", `DELETE FROM step_lists
		WHERE (started_at < ? OR id NOT IN (SELECT list FROM steps WHERE id > (SELECT max(id) FROM steps) - ?))
		AND id NOT IN (SELECT list FROM steps WHERE state IN ('running', 'background'))
		AND turn NOT IN (SELECT id FROM turns WHERE outcome = '')`, cutoff.UnixMilli(), keep)
}
