package work

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

var errPruned = errors.New("that work has ended, and is no longer kept")

// doneCommand is /done, for the work whose worktree the conversation is in, or else whose topic this is.
func (f *Feature) doneCommand(ctx context.Context, a *conduit.Action) error {
	all, err := f.DB.Works()
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(w store.Work) bool { return w.State == store.WorkStarting })
	for _, isMeant := range []func(store.Work) bool{
		func(w store.Work) bool { return w.State != store.WorkClosed && f.isIn(w, a.Conversation) },
		func(w store.Work) bool { return w.State != store.WorkClosed && w.Conversation == a.Conversation.ID },
		func(w store.Work) bool { return w.Conversation == a.Conversation.ID },
	} {
		if i := slices.IndexFunc(all, isMeant); i >= 0 {
			return f.withWork(ctx, all[i].ID, func(p *piece) error { return p.report(ctx, a) })
		}
	}
	return f.sayWithList(a, md.Format("There is nothing to finish here. /done is for a topic that /work has started."))
}

// withWork runs a step while no other can in that repository.
func (f *Feature) withWork(ctx context.Context, id string, step func(*piece) error) error {
	w, err := f.DB.Work(id)
	if err == nil {
		defer f.lockRepository(w)()
		w, err = f.DB.Work(id)
	}
	if errors.Is(err, store.ErrNotFound) {
		return errPruned
	}
	if err != nil {
		return err
	}
	p, err := f.take(ctx, w)
	if err != nil {
		return err
	}
	defer p.release()
	if err := p.settleFastForward(ctx); err != nil {
		return err
	}
	return step(p)
}

// report shows where the work stands. It first completes any step that has failed half way.
func (p *piece) report(ctx context.Context, a *conduit.Action) error {
	switch {
	case p.State == store.WorkClosed:
		return p.showClosed(a, nil)
	case p.State == store.WorkReopening:
		return p.reopen(ctx, a)
	case p.State == store.WorkClosing, !hasWorktree(p.Work):
		return p.close(ctx, a, p.Outcome)
	}
	s, err := p.survey(ctx)
	if ctx.Err() != nil {
		return err
	}
	if err != nil {
		text := md.Paragraphs(p.heading(), md.Format("⚠️ %s cannot be merged or published from here. %s", md.Code(p.Branch), md.Sentence(err.Error())))
		return p.show(a, text, [][]choice{discardOrKeep()}, nil)
	}
	var warning md.Doc
	if err := p.checkIdle(); err != nil {
		warning = md.Format("⏳ %s", md.Sentence(err.Error()))
	}
	return p.showReceipt(a, s, warning)
}

func (f *Feature) pressCard(ctx context.Context, a *conduit.Action) error {
	card, verb := a.Params.Text(1), a.Params.Text(2)
	return f.withWork(ctx, a.Params.Text(0), func(p *piece) error {
		switch {
		case card == "" || card != p.Card:
			return requests.ErrSettled
		case p.State == store.WorkClosed && verb == reopenVerb && p.canReopen():
			return p.reopen(ctx, a)
		case p.State != store.WorkOpen:
			return p.report(ctx, a)
		}
		switch verb {
		case diffVerb:
			return p.showDiff(ctx, a)
		case mergeVerb, publishVerb:
			return p.deliver(ctx, a, verb)
		case discardVerb:
			if err := p.checkIdle(); err != nil {
				return err
			}
			return p.close(ctx, a, store.Discarded)
		case resolveVerb:
			return p.askToResolve(a)
		case keepVerb:
			return p.show(a, md.Paragraphs(p.heading(), md.Format("Kept as it is, in %s. Send /done when it is ready.", md.Code(f.short(folderOf(p.Work))))), nil, nil)
		}
		return requests.ErrSettled
	})
}

// checkIdle says why the worktree cannot go yet. No turn of the action's own conversation starts while it runs.
func (p *piece) checkIdle() error {
	found, err := p.f.busyIn(p.Worktree.Top)
	if err != nil {
		return err
	}
	if len(found) > 0 {
		b, where := found[0], "here"
		if b.ID != p.Conversation {
			where = "in “" + b.Name + "”"
		}
		if b.hasTurn {
			return fmt.Errorf("this work cannot end while Claude is at work %s: wait for its answer, or send /stop", where)
		}
		return fmt.Errorf("this work cannot end while a command runs in the background %s: stop it in /jobs", where)
	}
	c, err := p.f.DB.Conversation(p.Conversation)
	if err == nil && p.f.isIn(p.Work, c) && p.f.Folder(c) != p.f.StartFolder(c) {
		return fmt.Errorf("this work cannot end while Claude is in another worktree, `%s`: ask it to bring its changes back and leave that", p.f.short(c.Worktree))
	}
	return err
}

func (p *piece) showDiff(ctx context.Context, a *conduit.Action) error {
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	r, err := p.diff(ctx, s)
	if err != nil {
		return err
	}
	reader := a.Conversation
	reader.Folder = folderOf(p.Work) // Its rules apply, though the worktree may begin above it.
	messages, err := p.f.options.ShowDiff(ctx, r, s.Top, md.Format("Changes for: %s", p.Title), a.From, reader)
	if len(messages) == 0 {
		messages = []outbox.Message{{Text: md.Format("Taken together, this work changes no file.")}}
	}
	for _, m := range messages {
		a.Say(m)
	}
	return err
}

// deliver merges or publishes what the card showed, and nothing else.
func (p *piece) deliver(ctx context.Context, a *conduit.Action, verb string) error {
	if err := p.checkIdle(); err != nil {
		return err
	}
	if reason := p.f.options.Planted(p.Worktree.Top); reason != "" {
		return errPlanted(reason)
	}
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	if !slices.Contains(p.Shown, s.digest()) || s.obstacle != "" {
		return p.showReceipt(a, s, md.Format("⚠️ The work has changed since you were asked, so nothing was done. Check it, and tap again."))
	}
	if verb == publishVerb && s.publication.remote == "" {
		return errors.New("this repository has no remote: add one with `git remote add origin ADDRESS`, and send /done again")
	}
	if err := p.commitRest(ctx, &s); err != nil {
		return err
	}
	outcome := store.Merged
	if verb == mergeVerb {
		err = p.merge(ctx, s)
	} else {
		outcome = store.Published
		p.Link, err = p.publish(ctx, s)
	}
	if conflict, ok := errors.AsType[*conflictError](err); ok {
		return p.showConflict(a, conflict)
	}
	if errors.Is(err, errNoGH) {
		return p.stayOpen(a, md.Format("⬆️ **Pushed** %s to %s. GitHub's `gh` is not installed, so open the pull request on the remote's site.", md.Code(s.branch), md.Code(s.publication.remote)), "")
	}
	if err != nil {
		return err
	}
	return p.closeIfAllWent(ctx, a, s, outcome)
}

// closeIfAllWent keeps a worktree that holds anything which has not been merged or published.
func (p *piece) closeIfAllWent(ctx context.Context, a *conduit.Action, went survey, outcome store.WorkOutcome) error {
	now, err := p.survey(ctx)
	if err != nil {
		return err
	}
	done := p.describe(outcome, went.branch)
	switch {
	case len(now.repositories) > 0:
		return p.stayOpen(a, done, "a repository of its own")
	case now.digest() != went.digest():
		return p.stayOpen(a, done, "changes that have been made meanwhile")
	}
	// If Claude has moved to another branch, the first goes only if it holds nothing more.
	if went.branch != p.Branch {
		own, err := went.commitOf(ctx, branchPrefix+p.Branch)
		isContained := own == ""
		if err == nil && own != "" {
			isContained, err = went.isAncestor(ctx, own, went.head)
		}
		if err == nil && isContained {
			err = p.deleteBranch(ctx)
		}
		if err != nil {
			return err
		}
		p.Branch, p.IsBranchBorrowed = went.branch, true
	}
	return p.close(ctx, a, outcome)
}

// stayOpen says what has been done, and what the worktree holds that keeps it from being removed, if anything.
func (p *piece) stayOpen(a *conduit.Action, done md.Doc, holds string) error {
	stays := md.Format("The worktree stays until you send /done again.")
	if holds != "" {
		stays = md.Format("The worktree stays, because it holds %s. Send /done again to finish.", holds)
	}
	return p.show(a, md.Paragraphs(p.heading(), done, stays), nil, nil)
}

// askToResolve has the work's Claude clear the way for a merge, in the worktree.
func (p *piece) askToResolve(a *conduit.Action) error {
	if !p.f.isIn(p.Work, a.Conversation) {
		return fmt.Errorf("this conversation has left the worktree: send `/cd %s`, and tap again", p.f.short(folderOf(p.Work)))
	}
	task := fmt.Sprintf("Make this work ready to merge. Finish any merge or rebase that is under way in this worktree, and have the work on a branch of its own, such as %q.", p.Branch)
	if p.Base != "" {
		task += fmt.Sprintf(" Then merge the local branch %q into it, and resolve any conflicts so that the intent of both sides is kept. Do not change %[1]q itself.", p.Base)
	}
	task += " Check the result, commit it, and tell me what you decided."
	return p.show(a, md.Paragraphs(p.heading(), md.Format("Claude is resolving it in the worktree. Send /done again after its answer.")), nil, func(tx *store.Tx) error {
		return p.f.conversations.Enqueue(tx, store.Input{Conversation: a.Conversation.ID, From: a.From, Content: store.Content{Text: task}})
	})
}
