package claude

import (
	"context"
)

// Query is something that a child must answer. One that is a pointer is filled in with the answer.
type Query interface {
	ask(context.Context, *Child) error
}

// Ask waits for the child's answer. The child's events must be read meanwhile.
func (c *Child) Ask(ctx context.Context, q Query) error { return q.ask(ctx, c) }

// Model is a model that the CLI offers.
type Model struct {
	Value        string `json:"value"`
	Resolved     string `json:"resolvedModel"`
	Name         string `json:"displayName"`
	Description  string `json:"description"`
	SupportsAuto bool   `json:"supportsAutoMode"`
}

// Info is what a child says of itself on starting. Asking for it waits for that start.
type Info struct {
	Models  []Model `json:"models"`
	Account Account `json:"account"`
}

func (info *Info) ask(ctx context.Context, c *Child) error {
	select {
	case <-c.ready:
	case <-c.exited:
	case <-ctx.Done():
		return errSlowStart
	}
	select {
	case <-c.exited: // It may have been ready once.
		return ErrExited
	default:
		*info = c.info
		return c.infoErr
	}
}

// SetModel switches the model, which the CLI first checks.
type SetModel struct{ Model string }

func (s SetModel) ask(ctx context.Context, c *Child) error {
	return c.call(ctx, object{"subtype": "set_model", "model": s.Model}, nil)
}

// SetMode switches the permission mode.
type SetMode struct{ Mode string }

func (s SetMode) ask(ctx context.Context, c *Child) error {
	return c.call(ctx, object{"subtype": "set_permission_mode", "mode": s.Mode}, nil)
}

// TaskOutput is the last 8 KiB that a command has printed so far.
type TaskOutput struct {
	Task      string `json:"-"` // the ID of its TaskStarted
	Output    string `json:"output"`
	Truncated bool   `json:"truncated"`
}

func (out *TaskOutput) ask(ctx context.Context, c *Child) error {
	return c.call(ctx, object{"subtype": "get_task_output", "task_id": out.Task}, out)
}

// StopTask ends one piece of background work.
type StopTask struct{ ID string }

func (s StopTask) ask(ctx context.Context, c *Child) error {
	return c.call(ctx, object{"subtype": "stop_task", "task_id": s.ID}, nil)
}
