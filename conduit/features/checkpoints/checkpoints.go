// Package checkpoints records a conversation's folder around each turn that may write. It ends
// the turn's answer with a receipt, and takes turns back on request. Package snapshot does the
// work on the files.
package checkpoints

import (
	"context"
	"errors"
	"sync"

	"conduit/conduit"
	"conduit/conduit/features/checkpoints/snapshot"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// The names of the buttons.
const (
	diffButton    = "turn-diff"
	offerButton   = "turn-undo"
	earlierButton = "turn-earlier"
	cancelButton  = "turn-cancel"
	undoButton    = "turn-apply"
	redoButton    = "turn-redo"
)

var (
	errPruned  = errors.New("that turn's checkpoint is no longer kept")
	errPrivate = errors.New("that turn ran in private, and others can now read this chat")
	errOff     = errors.New("checkpoints are off: run `conduit config set checkpoints.enabled true`, then send /restart")
)

// Options join checkpoints to the features that show a turn.
type Options struct {
	// ShowDiff makes the messages that show a range at an address. There are none if nothing differs.
	ShowDiff func(ctx context.Context, r git.Range, folder string, title md.Doc, to store.Address, c store.Conversation) ([]outbox.Message, error)
	// StepsButton leads to a turn's tool calls.
	StepsButton func(turn string) outbox.Button
	// IsScript is true of an address where a program reads the answer, which then gets no receipt.
	IsScript func(store.Address) bool
}

// Checkpoints is the feature.
type Checkpoints struct {
	*conduit.Deps
	conversations *conduit.Conversations
	snapshots     *snapshot.Store
	options       Options
	recovered     chan struct{} // closed once what the last daemon left has been finished

	mu         sync.Mutex
	recordings map[int64]*recording // by conversation

	undoing    sync.Mutex // held while an undo is read, changed or applied
	endingLate sync.Mutex // keeps a late checkpoint from being ended twice
}

// Wire adds the feature. Its turn hook must come after any that rewrites or silences a reply.
//
// All of it works in a shared group, for the turns that ran in front of that group.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) *Checkpoints {
	cs := &Checkpoints{
		Deps: d, conversations: r.Conversations, options: o, recovered: make(chan struct{}), recordings: map[int64]*recording{},
		snapshots: newStore(d.Paths, d.ChildEnv),
	}
	if d.Config.Checkpoints.Enabled {
		r.AddTurnHook(conduit.TurnHook{InShared: true, BeforeTool: cs.beforeTool, AfterTools: cs.afterTools, Ended: cs.addReceipt})
	}
	r.AddCommand(conduit.Command{Name: "undo", Aliases: []string{"rewind"}, Help: "Take back Claude's last changes", InShared: true, Run: r.Slow("undo", cs.undoCommand)})
	for name, handler := range map[string]conduit.Handler{
		diffButton: cs.showDiff, offerButton: cs.offerFromReceipt, earlierButton: cs.offerEarlier,
		cancelButton: cs.cancel, undoButton: cs.undo, redoButton: cs.redo,
	} {
		r.AddButton(conduit.Button{Name: name, InShared: true, Run: r.Slow(name, handler)})
	}
	r.AddService(cs.serve)
	return cs
}

// serve finishes what the last daemon left, and then prunes until ctx ends.
func (cs *Checkpoints) serve(ctx context.Context) error {
	if err := errors.Join(cs.endOpenCheckpoints(ctx), cs.finishUndos(ctx)); err != nil && ctx.Err() == nil {
		cs.Log.Error("finish the checkpoints that were open when Conduit stopped", "error", err)
	}
	close(cs.recovered)
	cs.pruneHourly(ctx)
	return nil
}

// checkpointFor loads the checkpoint that a button names, if the action's chat may see it.
func (cs *Checkpoints) checkpointFor(a *conduit.Action, id int64) (store.Checkpoint, error) {
	c, err := cs.DB.Checkpoint(id)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && c.After == "":
		return c, errPruned
	case err == nil && !mayShow(a, c.Audience, c.To):
		return c, errPrivate
	}
	return c, err
}

// mayShow keeps from a shared chat whatever was not made in front of it.
func mayShow(a *conduit.Action, madeFor store.Audience, madeAt store.Address) bool {
	return a.Audience() == store.Owner || madeFor == store.Group && madeAt == a.Conversation.Address
}

func spanOf(c store.Checkpoint) snapshot.Span {
	return snapshot.Span{From: snapshot.ID(c.Before), To: snapshot.ID(c.After)}
}

// LastTurn is what a conversation's latest turn that still stands changed, and its folder.
func (cs *Checkpoints) LastTurn(ctx context.Context, conversation store.Conversation) (git.Range, string, error) {
	standing, err := cs.standing(conversation)
	if err != nil {
		return git.Range{}, "", err
	}
	last := standing[0]
	r, err := cs.snapshots.Range(ctx, last.Folder, spanOf(last))
	return r, last.Folder, err
}

// standing lists a chat's turns that can be undone, newest first. It fails if there are none.
func (cs *Checkpoints) standing(conversation store.Conversation) ([]store.Checkpoint, error) {
	standing, err := cs.DB.StandingCheckpoints(conversation)
	switch {
	case err != nil || len(standing) > 0:
		return standing, err
	case !cs.Config.Checkpoints.Enabled:
		return nil, errOff
	}
	return nil, errors.New("no turn here has changes to show or take back")
}

func (cs *Checkpoints) showDiff(ctx context.Context, a *conduit.Action) error {
	c, err := cs.checkpointFor(a, a.Params.ID(0))
	if err != nil {
		return err
	}
	r, err := cs.snapshots.Range(ctx, c.Folder, spanOf(c))
	if err != nil {
		return err
	}
	messages, err := cs.options.ShowDiff(ctx, r, c.Folder, md.Format("Changes for: %s", md.Line(c.Title, 60)), a.From, a.Conversation)
	if err != nil {
		return err
	}
	if len(messages) == 0 {
		a.Say(outbox.Message{Text: md.Format("That turn changed no file's content. Send /diff branch to see the branch's commits.")})
	}
	for _, m := range messages {
		a.Say(m)
	}
	return nil
}
