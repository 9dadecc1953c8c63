package work

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file offers a worktree to a conversation that comes into a folder where another is at work.

const (
	// atWorkFor is how long a conversation that has changed files still counts as at work between its turns.
	atWorkFor = 12 * time.Hour
	// offeredVar and a conversation's id name the folder in which it has had an offer.
	offeredVar = "work.offered:"
)

// offerAtFirstTurn is for a conversation that begins in such a folder, as a new topic does. Its turn goes on.
func (f *Feature) offerAtFirstTurn(ctx context.Context, p *conduit.Prompt) error {
	if p.Conversation.Session != "" || !p.Conversation.Bound || p.Inputs[0].Job != nil {
		return nil
	}
	var offeredIn string
	err := f.DB.Var(fmt.Sprint(offeredVar, p.Conversation.ID), &offeredIn)
	if err == nil && offeredIn != disk.RealPath(p.Folder) {
		f.Offer(ctx, p.Conversation.ID, p.Folder, p.Inputs[0].From)
	}
	return err
}

// Offer is for a conversation that has just entered a folder. It sends nothing unless the folder
// is in a repository, and another conversation is at work in that checkout.
func (f *Feature) Offer(ctx context.Context, conversation int64, folder string, to store.Address) {
	if err := f.offer(ctx, conversation, disk.RealPath(folder), to); err != nil && ctx.Err() == nil {
		f.Log.Warn("offer a worktree", "folder", folder, "error", err)
	}
}

func (f *Feature) offer(ctx context.Context, conversation int64, folder string, to store.Address) error {
	if f.options.IsScript(to) {
		return nil
	}
	other, err := f.otherAtWork(conversation, folder)
	if other == "" {
		return err
	}
	if _, isFound, err := f.findRepository(ctx, folder); !isFound {
		return err
	}
	return f.DB.Update(func(tx *store.Tx) error {
		return errors.Join(tx.SetVar(fmt.Sprint(offeredVar, conversation), folder), f.Outbox.Send(tx, to, outbox.Message{
			Text: md.Format("%s is at work in this folder too. One of the two could switch the branch under the other, or commit its half-finished edits. "+
				"A git worktree gives this conversation files and a branch of its own, until /done.", md.Bold(other)),
			Buttons: outbox.Row(outbox.NewButton("🌿 Use a worktree", offerButton, conversation, digestOf(folder))),
			Silent:  true,
		}))
	})
}

// otherAtWork names a conversation that is busy in the same checkout, or has lately changed files there.
func (f *Feature) otherAtWork(conversation int64, folder string) (string, error) {
	report, err := f.conversations.Report()
	if err != nil {
		return "", err
	}
	for _, other := range report.Conversations {
		theirs := disk.RealPath(other.Folder)
		if other.ID == conversation || !shareCheckout(folder, theirs) {
			continue
		}
		now, err := f.conversations.Snapshot(other.ID)
		if err != nil {
			return "", err
		}
		changed, err := f.DB.StandingCheckpoints(store.Conversation{ID: other.ID})
		if err != nil {
			return "", err
		}
		if !now.IsIdle() || len(changed) > 0 && disk.RealPath(changed[0].Folder) == theirs && time.Since(changed[0].EndedAt) < atWorkFor {
			return other.Name, nil
		}
	}
	return "", nil
}

// shareCheckout goes by the nearest .git above each folder, which spares running git for every conversation.
func shareCheckout(a, b string) bool {
	top := func(folder string) string {
		for ; !exists(filepath.Join(folder, ".git")); folder = filepath.Dir(folder) {
			if folder == filepath.Dir(folder) {
				return ""
			}
		}
		return folder
	}
	return top(a) != "" && top(a) == top(b)
}

// digestOf is short enough for a button.
func digestOf(folder string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(folder))) }

// latestTask is what the owner last asked in a conversation's session, or else the conversation's title, or the date.
func (f *Feature) latestTask(c store.Conversation) (string, error) {
	inputs, err := f.DB.Inputs(c.ID, store.Done)
	for _, in := range slices.Backward(inputs) {
		if c.Session != "" && in.Job == nil && !in.Continuation && strings.TrimSpace(in.Text) != "" {
			return in.Text, nil
		}
	}
	return cmp.Or(c.Title, "Changes of "+f.Midnight().Format("2 January")), err
}

// acceptOffer moves the conversation into a new worktree, with its session.
func (f *Feature) acceptOffer(ctx context.Context, a *conduit.Action) error {
	c := a.Conversation
	if c.ID != a.Params.ID(0) || digestOf(disk.RealPath(f.StartFolder(c))) != a.Params.Text(1) || c.Worktree != "" {
		a.Disarm()
		return nil
	}
	now, err := f.conversations.Snapshot(c.ID)
	if err != nil {
		return err
	}
	if isBusy(now) {
		return errors.New("this conversation cannot move while Claude is at work in it: wait for its answer or send /stop, and tap again")
	}
	task, err := f.latestTask(c)
	if err != nil {
		return err
	}
	p, err := f.plan(ctx, a, f.titleOf(task))
	if err != nil {
		return err
	}
	defer p.release()
	if !hasWorktree(p.Work) {
		return p.abandon(ctx, errors.New("this folder is no longer in a git repository"))
	}
	remarks, err := p.makeFirstWorktree(ctx)
	if err != nil {
		return p.abandon(ctx, err)
	}
	p.Conversation = c.ID
	a.Revise(outbox.Message{Text: p.describePlace(remarks)})
	return a.Update(func(tx *store.Tx) error {
		_, err := f.conversations.Change(tx, c.ID, func(row *store.Conversation) {
			if !row.Shared { // Others may have joined meanwhile.
				row.Folder = folderOf(p.Work)
			}
		})
		return errors.Join(err, p.markOpen(tx))
	})
}
