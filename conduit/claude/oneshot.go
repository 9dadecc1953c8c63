package claude

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	answerTool = "StructuredOutput"
	// The CLI has the model try again when its answer does not fit the schema.
	oneShotTurns = "4"
)

// OneShot is a single question, for text that may be hostile. It runs with no tools,
// hooks, skills, memory or saved session.
type OneShot struct {
	Model        string
	Instructions string
	Input        string
	Schema       json.RawMessage // of the answer
}

// UnusableError says that a run failed for a cause that has nothing to do with its input.
type UnusableError struct {
	Kind   string // as in a Failure
	Detail string
	Until  time.Time // when a limit resets, if that is known
	Login  LoginSource
}

func (e *UnusableError) Error() string { return "Claude cannot be used: " + e.Detail }

// Ask runs q in dir, and returns its answer once the child has gone.
func (l *Launcher) Ask(ctx context.Context, program, dir string, env []string, q OneShot) (json.RawMessage, error) {
	// The instructions go over the pipe, since any user of the machine can read the arguments.
	child, err := l.Start(Options{Program: program, Dir: dir, Env: env, SystemPrompt: q.Instructions, flags: []string{
		"-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json", "--permission-mode", "dontAsk",
		"--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence",
		// The owner's settings may hold their login or gateway. Safe mode leaves out what else they add.
		"--setting-sources", "user", "--safe-mode",
		"--system-prompt", "Answer once, by calling " + answerTool + ".",
		"--json-schema", string(q.Schema), "--max-turns", oneShotTurns, "--model=" + q.Model,
	}})
	if err != nil {
		return nil, &UnusableError{Kind: FailedStart, Detail: err.Error()}
	}
	defer context.AfterFunc(ctx, child.Stop)()
	child.Send(Input{UUID: rand.Text(), Blocks: []Block{TextBlock(q.Input)}})
	var run oneShotRun
	for event := range child.Events() {
		run.handle(child, event)
	}
	if run.result == nil && ctx.Err() != nil {
		return nil, fmt.Errorf("wait for Claude's answer: %w", ctx.Err())
	}
	return run.outcome()
}

type oneShotRun struct {
	began   bool
	failure Failure
	result  *Result
	exit    Exited
}

func (r *oneShotRun) handle(child *Child, event Event) {
	switch e := event.(type) {
	case TurnBegan:
		r.began = true
	case ToolStarting:
		if e.Tool == answerTool {
			child.Send(Screen{RequestID: e.RequestID, Screening: Pass})
		} else {
			child.Send(Screen{RequestID: e.RequestID, Screening: Forbid, Reason: "There are no tools here."})
		}
	case Failure:
		r.failure = e
	case Result:
		r.result = &e
		child.Stop()
	case Exited:
		r.exit = e
	}
}

func (r *oneShotRun) outcome() (json.RawMessage, error) {
	switch {
	case r.result == nil && !r.began:
		return nil, &UnusableError{Kind: FailedStart, Detail: r.exit.Reason()}
	case r.result == nil:
		return nil, fmt.Errorf("%w: %s", ErrExited, r.exit.Reason())
	case !r.result.Failed && len(r.result.Structured) > 0:
		return r.result.Structured, nil
	case !r.result.Failed:
		return nil, errors.New("the model gave no answer in the form asked for")
	}
	if kind := r.failure.Kind; r.failure.CanBeWaitedOut() || kind == FailedServer || kind == FailedModel {
		return nil, &UnusableError{Kind: kind, Detail: r.result.Text, Until: r.failure.ResetsAt, Login: r.failure.Login}
	}
	return nil, fmt.Errorf("the run failed: %s", cmp.Or(r.result.Text, r.result.Reason))
}
