package checkpoints

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/features/checkpoints/snapshot"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// workLimit bounds the planning or applying of one undo, which may need longer than a handler has.
const workLimit = 2 * time.Minute

// offer is what an undo would do if it were applied now.
type offer struct {
	undo    store.Undo
	turns   []store.Checkpoint // oldest first
	plan    snapshot.Plan
	earlier int64 // the chat's checkpoint before these, if it has one
	// rewind takes the turns out of the history. If that cannot be done, it is nil and noRewind may say why.
	rewind   *store.Rewind
	noRewind error
}

// undoCommand is /undo, or /undo 3 for the last three turns that changed anything.
func (cs *Checkpoints) undoCommand(ctx context.Context, a *conduit.Action) error {
	count := 1
	if words := strings.Fields(a.Args); len(words) > 0 {
		var err error
		if count, err = strconv.Atoi(words[0]); err != nil || count < 1 {
			return errors.New("send /undo for the last turn, or a number such as /undo 3 for the last three")
		}
	}
	if err := cs.checkIdle(a.Conversation.ID, cs.Folder(a.Conversation)); err != nil {
		return err
	}
	if err := cs.endLate(ctx, cs.Folder(a.Conversation)); err != nil {
		return err
	}
	standing, err := cs.standing(a.Conversation)
	if err != nil {
		return err
	}
	if count > len(standing) {
		return fmt.Errorf("only %s here can be undone", md.Count(len(standing), "turn"))
	}
	return cs.offerAnew(ctx, a, standing[count-1].ID)
}

func (cs *Checkpoints) offerFromReceipt(ctx context.Context, a *conduit.Action) error {
	return cs.offerAnew(ctx, a, a.Params.ID(0))
}

func (cs *Checkpoints) offerAnew(ctx context.Context, a *conduit.Action, checkpoint int64) error {
	return cs.showOffer(ctx, a, store.Undo{ID: store.NewID(), To: a.From, Audience: a.Audience()}, checkpoint)
}

// offerEarlier redraws a card so that it reaches further back.
func (cs *Checkpoints) offerEarlier(ctx context.Context, a *conduit.Action) error {
	return cs.withUndo(a, func(u store.Undo) error {
		if u.State != store.UndoOffered {
			return requests.ErrSettled
		}
		return cs.showOffer(ctx, a, u, a.Params.ID(1))
	})
}

func (cs *Checkpoints) cancel(_ context.Context, a *conduit.Action) error {
	return cs.withUndo(a, func(u store.Undo) error {
		if u.State != store.UndoOffered {
			return requests.ErrSettled
		}
		u.State = store.UndoClosed
		a.Say(outbox.Message{Text: md.Format("Nothing was undone."), Tag: cardTag(u)})
		return a.Update(func(tx *store.Tx) error { return tx.PutUndo(u) })
	})
}

// withUndo runs act on the undo that a button names, while no other handler can change it.
func (cs *Checkpoints) withUndo(a *conduit.Action, act func(store.Undo) error) error {
	cs.undoing.Lock()
	defer cs.undoing.Unlock()
	u, err := cs.DB.Undo(a.Params.Text(0))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return errPruned
	case err != nil:
		return err
	case !mayShow(a, u.Audience, u.To):
		return errPrivate
	}
	return act(u)
}

func cardTag(u store.Undo) string { return "undo:" + u.ID }

func (cs *Checkpoints) showOffer(ctx context.Context, a *conduit.Action, u store.Undo, checkpoint int64) error {
	o, err := cs.makeOffer(ctx, a, u, checkpoint)
	if err != nil {
		return err
	}
	return cs.postOffer(a, o, md.Doc{})
}

func (cs *Checkpoints) postOffer(a *conduit.Action, o offer, warning md.Doc) error {
	card := o.card()
	card.Text = md.Paragraphs(warning, card.Text)
	a.Say(card)
	return a.Update(func(tx *store.Tx) error { return tx.PutUndo(o.undo) })
}

// makeOffer plans how to take back a turn, and each later one of its conversation in that folder.
func (cs *Checkpoints) makeOffer(ctx context.Context, a *conduit.Action, u store.Undo, checkpoint int64) (offer, error) {
	first, err := cs.checkpointFor(a, checkpoint)
	if err != nil {
		return offer{}, err
	}
	if first.Undone {
		return offer{}, errors.New("that turn is undone already")
	}
	if err := cs.checkIdle(first.Conversation, first.Folder); err != nil {
		return offer{}, err
	}
	standing, err := cs.DB.StandingCheckpoints(a.Conversation)
	if err != nil {
		return offer{}, err
	}
	o := offer{undo: u, turns: []store.Checkpoint{first}}
	for _, c := range slices.Backward(standing) {
		if c.ID < first.ID {
			o.earlier = c.ID
		} else if c.ID > first.ID && c.Conversation == first.Conversation && c.Folder == first.Folder {
			o.turns = append(o.turns, c)
		}
	}
	var spans []snapshot.Span
	o.undo.Checkpoints = nil
	for _, c := range o.turns {
		spans = append(spans, spanOf(c))
		o.undo.Checkpoints = append(o.undo.Checkpoints, c.ID)
	}
	if o.plan, err = cs.plan(ctx, first.Folder, spans...); err != nil {
		return offer{}, err
	}
	o.undo.Folder, o.undo.State, o.undo.OfferedAt = first.Folder, store.UndoOffered, time.Now()
	if first.Conversation == a.Conversation.ID {
		o.rewind, o.noRewind = cs.findRewind(a.Conversation, first)
	}
	return o, nil
}

func (cs *Checkpoints) plan(ctx context.Context, folder string, spans ...snapshot.Span) (snapshot.Plan, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), workLimit)
	defer cancel()
	return cs.snapshots.Plan(ctx, folder, spans)
}

// checkIdle refuses while Claude could write to the same files, or would count the undo as its own work.
func (cs *Checkpoints) checkIdle(conversation int64, folder string) error {
	now, err := cs.conversations.Snapshot(conversation)
	if err == nil && (now.State != "" || cs.isRecording(folder)) {
		err = errors.New("a turn is still at work in that folder: let it end or /stop it, and then try again")
	}
	return err
}

// findRewind works out the history that a conversation had before a turn.
func (cs *Checkpoints) findRewind(conversation store.Conversation, first store.Checkpoint) (*store.Rewind, error) {
	if first.InputUUID == "" || conversation.Session == "" {
		return nil, nil
	}
	last, err := claude.MessageBefore(claude.TranscriptFolder(cs.Paths.Home, cs.ChildEnv), conversation.Session, first.InputUUID)
	if errors.Is(err, claude.ErrNotInSession) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	rewind := &store.Rewind{From: conversation.History()}
	if last != "" { // a copy leaves the old session whole, for Redo
		rewind.To = store.History{Session: conversation.Session, Answered: true, Fork: true, ResumeAt: last}
	}
	return rewind, nil
}
