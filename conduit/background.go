package conduit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// BackgroundJob is work that runs on after its tool call: a task of Claude Code's, or a process
// that a command has detached, as nohup does.
type BackgroundJob struct {
	ID          string
	Description string
	Since       time.Time // zero if it is not known
	HasLog      bool
	IsDetached  bool
}

// ErrJobEnded means that a BackgroundJob is no longer running.
var ErrJobEnded = errors.New("that job has ended")

// shellTask is a task that runs a command.
type shellTask struct {
	request store.Request // its call, as the gate saw it
	since   time.Time
}

// noteShellTask remembers a task's call, by which the gate judges what it prints.
func (ch *child) noteShellTask(e claude.TaskStarted) {
	if use := ch.calls[e.Call]; use != nil && e.Shell {
		ch.shellTasks[e.ID] = shellTask{use.Request, time.Now()}
	}
}

func (ch *child) forgetEndedTasks() {
	maps.DeleteFunc(ch.shellTasks, func(id string, _ shellTask) bool { return !ch.runsTask(id) })
}

func (ch *child) runsTask(id string) bool {
	return slices.ContainsFunc(ch.background, func(task claude.BackgroundTask) bool { return task.ID == id })
}

func detachedID(p claude.Detached) string { return fmt.Sprint("p", p.PID, "-", p.Started) }

// jobs lists the child's tasks, and its detached processes as they were last counted.
func (ch *child) jobs() (jobs []BackgroundJob) {
	for _, task := range ch.background {
		shell, isShell := ch.shellTasks[task.ID]
		jobs = append(jobs, BackgroundJob{ID: task.ID, Description: task.Description, Since: shell.since, HasLog: isShell})
	}
	for _, p := range ch.family.Detached {
		job := BackgroundJob{ID: detachedID(p), Description: p.Command, IsDetached: true}
		if ch.audience == store.Group { // Its arguments may hold what the command's variables stood for.
			job.Description = p.Program
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// StopJob ends one of a conversation's background jobs, and describes it.
func (cs *Conversations) StopJob(in int64, id string) (job BackgroundJob, err error) {
	err = cs.call(in, func(c *conversation) error {
		if !c.hasLiveChild() {
			return ErrJobEnded
		}
		c.recount()
		jobs := c.child.jobs()
		i := slices.IndexFunc(jobs, func(job BackgroundJob) bool { return job.ID == id })
		if i < 0 {
			return ErrJobEnded
		}
		job = jobs[i]
		if !job.IsDetached {
			c.stopTask(id)
		}
		for _, p := range c.child.family.Detached {
			if detachedID(p) == id {
				c.runOffLoop(c.child.family.Branch(p).End, c.recount)
			}
		}
		return nil
	})
	return job, err
}

// JobLog is the end of what a background job has printed, or else the reason why that is withheld.
type JobLog struct {
	Description      string
	Output, Withheld string
}

// JobLog reads the end of a job's output. It waits for the child, so a handler that uses it must be
// Slow. A job that was started in private is unknown to a wider audience.
func (cs *Conversations) JobLog(ctx context.Context, in int64, id string, audience store.Audience) (log JobLog, _ error) {
	var ch Child
	var task shellTask
	err := cs.call(in, func(c *conversation) error {
		if !c.hasLiveChild() || c.child.audience < audience {
			return ErrJobEnded
		}
		for _, job := range c.child.jobs() {
			if job.ID == id && job.HasLog {
				ch, task, log.Description = c.child.Child, c.child.shellTasks[id], job.Description
				return nil
			}
		}
		return ErrJobEnded
	})
	if err != nil {
		return log, err
	}
	tail := claude.TaskOutput{Task: id}
	if err := ch.Ask(ctx, &tail); err != nil {
		return log, fmt.Errorf("read the job's output: %w", err)
	}
	output := OutputPiece(cs.deps.Renderer, tail.Output, md.Cut{Start: tail.Truncated, End: true})
	log.Withheld = cs.tools.gate.ReasonToWithhold(task.request, output)
	if log.Withheld == "" {
		log.Output = output
	}
	return log, nil
}
