package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const systemPrompt = `For anything that is to happen later or repeatedly, use Conduit's tools, never sleep, cron or at. If the owner only needs to be told something at a time, add a reminder: it is free. If there is work to do at that time, create a task. For "tell me only if…", set notify to auto and keep the condition in the prompt.`

// A listing for Claude stops here, and says how many more there are.
const longestListing = 100

type newTask struct {
	Draft
	Trial bool `json:"trial_run,omitempty" jsonschema:"Also run it once now. The card offers this anyway."`
}

type taskKey struct {
	ID string `json:"id" jsonschema:"The task's id, or its name."`
}

type taskChange struct {
	taskKey
	newTask
	Skip  bool   `json:"skip_next,omitempty"`
	Until string `json:"pause_until,omitempty"`
}

func (c taskChange) draft() newTask {
	c.SkipNext, c.PauseUntil = c.Skip, c.Until
	return c.newTask
}

type search struct {
	Matching string `json:"matching,omitempty" jsonschema:"List only those that hold these words."`
}

func (q search) finds(text string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(oneLine(q.Matching)))
}

func (s *Scheduler) addTaskTools(r *conduit.Router) {
	conduit.AddTool(r, conduit.Tool[newTask]{
		Name: "create_task", InShared: true,
		Description: "Schedule work for Claude to do later or repeatedly, unattended. Its output comes back to this chat. " +
			"Give a name, a prompt, and one of cron, rrule, at and on_demand. The owner approves it on a card, so do not ask first.",
		Check: func(caller conduit.Caller, in newTask) (conduit.CheckResult, error) {
			trial := in
			trial.Trial = true
			return s.checkPlan(caller, nil, in, trial)
		},
		Run: func(_ context.Context, caller conduit.Caller, in newTask) (string, error) {
			return s.savePlan(caller, nil, in)
		},
	})
	conduit.AddTool(r, conduit.Tool[taskChange]{
		Name: "change_task", InShared: true,
		Description: "Change, pause or resume a task. Give only what changes. The owner approves it on a card.",
		Check: func(caller conduit.Caller, in taskChange) (conduit.CheckResult, error) {
			trial := in
			trial.Trial = true
			return s.checkPlan(caller, &in.taskKey, in.draft(), trial)
		},
		Run: func(_ context.Context, caller conduit.Caller, in taskChange) (string, error) {
			return s.savePlan(caller, &in.taskKey, in.draft())
		},
	})
	conduit.AddTool(r, conduit.Tool[search]{
		Name: "list_tasks", InShared: true, Access: conduit.Free, Run: s.listTasks,
		Description: "List the scheduled tasks, with their ids, next runs, last results and costs.",
	})
	conduit.AddTool(r, conduit.Tool[taskKey]{
		Name: "show_task", InShared: true, Access: conduit.Free, Material: "a task's record", Run: s.reportTask,
		Description: "Show a task's settings, and the output of its latest runs.",
	})
	conduit.AddTool(r, conduit.Tool[taskKey]{
		Name: "delete_task", InShared: true, Check: s.checkDeletion, Run: s.deleteTask,
		Description: "Delete a task, with its rules and the record of its runs.",
	})
}

func (s *Scheduler) callersTask(db store.Reader, caller conduit.Caller, key taskKey) (store.Task, error) {
	here, err := s.callersChat(caller)
	if err != nil {
		return store.Task{}, err
	}
	return find(db, key.ID, here)
}

// plan applies Claude's draft to a task, or to a new one if key is nil. It also gives the task as it was.
func (s *Scheduler) plan(db store.Reader, caller conduit.Caller, key *taskKey, d Draft) (was store.Task, p Plan, err error) {
	if key != nil {
		was, err = s.callersTask(db, caller, *key)
	} else {
		was = s.Blank()
		was.MadeIn, err = s.callersChat(caller)
	}
	if err != nil {
		return was, p, err
	}
	if !given(d.Folder) {
		// A terminal session's folder may be one that Conduit has never been told to trust.
		d.Folder = nil
		if key == nil && s.checkTrust(caller, caller.Folder) == nil {
			d.Folder = &caller.Folder
		}
	} else {
		d.Folder = new(s.FullPath(*d.Folder, caller.Folder))
		if err := s.checkTrust(caller, *d.Folder); err != nil {
			return was, p, err
		}
	}
	if p, err = s.Apply(db, was, d); err != nil {
		return was, p, err
	}
	zone, err := s.zone(p.Zone)
	for _, typed := range []string{orEmpty(d.At), orEmpty(d.Starts), orEmpty(d.Ends), d.PauseUntil} {
		if err == nil {
			err = checkDated(typed, s.Now().In(zone))
		}
	}
	return was, p, err
}

func (s *Scheduler) checkTrust(caller conduit.Caller, folder string) error {
	switch {
	case caller.Conversation.ID != 0 && folder == caller.Folder: // Claude Code is running there already
		return nil
	case caller.Audience() == store.Group:
		return errors.New("others can read this chat, so its tasks work in its own folder")
	}
	trusted, err := s.DB.Trusts(folder, s.Config.Claude.Workdir)
	if err == nil && !trusted {
		return fmt.Errorf("the folder %s is not trusted yet: the owner must first open it with /cd", folder)
	}
	return err
}

func (s *Scheduler) savePlan(caller conduit.Caller, key *taskKey, in newTask) (said string, err error) {
	err = s.DB.Update(func(tx *store.Tx) error {
		p, err := s.approvedPlan(tx.Reader, caller, key, in.Draft)
		if err == nil {
			err = s.Save(tx, &p)
		}
		if err != nil {
			return err
		}
		tx.OnCommit(s.Wake)
		said = fmt.Sprintf("Saved the task %s: %s.", p.ID, s.Standing(p.Task))
		if p.WebhookURL != "" {
			said += " Its secret address has been sent to the owner."
			if err := s.sendAddress(tx, p); err != nil {
				return err
			}
		}
		if !in.Trial {
			return nil
		}
		if err = s.begin(tx, p.Task, store.TaskRun{Manual: true, Cause: causeTrial}); errors.Is(err, ErrBusy) {
			said += " There is no trial run, as it is running already."
			return nil
		}
		said += " A trial run has started, and reports by itself. On its cards, Always… saves an approval for later runs."
		return err
	})
	return said, err
}

// sendAddress is for the owner alone, whoever can read the task's own chat. It is not marked
// as unprompted, which would pass it on to Claude.
func (s *Scheduler) sendAddress(tx *store.Tx, p Plan) error {
	return s.notify(tx, madeIn(p.MadeIn.Conversation, store.Owner), outbox.Message{Silent: true, Text: md.Format(
		"🔑 A POST to this address runs %s. Claude is given the request's body as information, not as instructions. Keep the address secret, and copy it now: it is not shown again.\n\n%s", md.Bold(p.Name), md.Block("", p.WebhookURL))})
}

func (s *Scheduler) listTasks(_ context.Context, caller conduit.Caller, q search) (string, error) {
	here, err := s.callersChat(caller)
	if err != nil {
		return "", err
	}
	tasks, err := tasksSeen(s.DB.Reader, here)
	if err != nil {
		return "", err
	}
	var found []store.Task
	for _, t := range tasks {
		if q.finds(t.Name + "\n" + t.Prompt) {
			found = append(found, t)
		}
	}
	summaries, err := s.Summarise(s.DB.Reader, found[:min(len(found), longestListing)])
	var rows []string
	for _, t := range summaries {
		rows = append(rows, fmt.Sprintf("%s: %q, %s; last: %s; %s in 7 days", t.ID, t.Name, s.Standing(t.Task), s.History(t), t.Cost()))
	}
	return listing(rows, len(found)), err
}

func listing(rows []string, total int) string {
	if more := total - len(rows); more > 0 {
		rows = append(rows, fmt.Sprintf("There are %d more: narrow the list with matching.", more))
	}
	return cmp.Or(strings.Join(rows, "\n"), "There are none.")
}

func (s *Scheduler) reportTask(_ context.Context, caller conduit.Caller, key taskKey) (string, error) {
	const runs, longestOutput = 3, 4000
	db := s.DB.Reader
	t, err := s.callersTask(db, caller, key)
	if err != nil {
		return "", err
	}
	record, err := s.Record(db, t, runs)
	record.Watcher.Output = s.Renderer.Plain(md.Head(record.Watcher.Output, longestOutput))
	for i, run := range record.Runs {
		run.Output = s.Renderer.Plain(md.Head(run.Output, longestOutput))
		record.Runs[i] = visibleRun(db, run, caller.Audience())
	}
	return s.Report(db, record), err
}

func (s *Scheduler) checkDeletion(caller conduit.Caller, key taskKey) (conduit.CheckResult, error) {
	t, err := s.callersTask(s.DB.Reader, caller, key)
	return conduit.CheckResult{Access: conduit.Asks, Title: "Delete the task " + t.ID, Details: []conduit.Detail{
		{Label: "Name", Text: t.Name}, {Label: "Schedule", Text: s.Schedule(t)},
	}}, err
}

func (s *Scheduler) deleteTask(_ context.Context, caller conduit.Caller, key taskKey) (string, error) {
	return "Deleted.", s.DB.Update(func(tx *store.Tx) error {
		t, err := s.callersTask(tx.Reader, caller, key)
		if err != nil {
			return err
		}
		tx.OnCommit(s.Wake)
		return tx.DeleteTask(t.ID)
	})
}
