package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// workCommand is /work TASK.
func (f *Feature) workCommand(ctx context.Context, a *conduit.Action) error {
	if a.Args == "" {
		return f.sayWithList(a, md.Format("Send `/work fix the cart total` to start that task beside your other work. It gets a topic, a branch and a copy of the files (a git worktree) of its own."))
	}
	topics, ok := f.options.Topics[a.From.Channel]
	if !ok {
		return errors.New("no topic can be made here: send that in Telegram or in `conduit chat`")
	}
	p, err := f.plan(ctx, a, f.titleOf(a.Args))
	if err != nil {
		return err
	}
	defer p.release()
	var started outbox.Message
	if p.Topic == (store.Address{}) {
		p.Topic, started, err = topics.OpenTopic(ctx, a.From, p.Title, nameOf(p.Title))
		if err == nil {
			err = p.save()
		}
	}
	var remarks md.Doc
	if err == nil && hasWorktree(p.Work) {
		remarks, err = p.makeFirstWorktree(ctx)
	}
	if err != nil {
		return p.abandon(ctx, err)
	}
	started.Text = md.Join(" ", md.Format("🌿 Started %s.", md.Bold(p.Title)), started.Text)
	a.Say(started)
	return a.Update(func(tx *store.Tx) error { return p.begin(tx, a, remarks) })
}

// plan stores what an action is going to make, or finds what it stored before a crash.
func (f *Feature) plan(ctx context.Context, a *conduit.Action, title string) (*piece, error) {
	f.naming.Lock()
	w, err := f.findOrPlan(ctx, a, title)
	f.naming.Unlock()
	if err != nil {
		return nil, err
	}
	return f.take(ctx, w)
}

func (f *Feature) findOrPlan(ctx context.Context, a *conduit.Action, title string) (store.Work, error) {
	w := store.Work{ID: store.NewID(), State: store.WorkStarting, Request: fmt.Sprint(a.From, cmp.Or(a.Own, a.Message)), Title: title}
	all, err := f.DB.Works()
	if err != nil {
		return w, err
	}
	if i := slices.IndexFunc(all, func(other store.Work) bool { return other.State == w.State && other.Request == w.Request }); i >= 0 {
		return all[i], nil
	}
	folder, err := f.MakeFolder(a.Conversation)
	if err != nil {
		return w, err
	}
	origin, isFound, err := f.findRepository(ctx, disk.RealPath(folder))
	if err == nil && isFound {
		err = f.planWorktree(ctx, &w, origin, disk.RealPath(folder))
	}
	if err != nil {
		return w, err
	}
	return w, f.DB.Update(func(tx *store.Tx) error { return tx.PutWork(w) })
}

// findRepository finds none for a folder of which nothing is committed, and passes over a
// repository of the whole home folder, such as one of dotfiles.
func (f *Feature) findRepository(ctx context.Context, folder string) (r repository, isFound bool, err error) {
	r.Repo, err = git.Open(ctx, folder, f.ChildEnv)
	if errors.Is(err, git.ErrNoRepository) || errors.Is(err, git.ErrNotInstalled) {
		return r, false, nil
	}
	if err != nil {
		return r, false, err
	}
	layout, err := git.Inspect(ctx, folder, f.ChildEnv)
	if err != nil || disk.IsWithin(layout.Top, disk.RealPath(f.Paths.Home)) {
		return r, false, err
	}
	r.Tree = layout.Tree
	committed, err := r.lookUp(ctx, "rev-parse", "--verify", "--quiet", "HEAD:./")
	return r, committed != "", err
}

func (f *Feature) planWorktree(ctx context.Context, w *store.Work, origin repository, folder string) (err error) {
	isTrusted, err := f.DB.Trusts(folder, f.Config.Claude.Workdir)
	if err != nil {
		return err
	}
	if !isTrusted {
		return errors.New("you have not trusted this folder: leave it with /cd, and come back")
	}
	if reason := f.options.CheckSettings(ctx, folder); reason != "" {
		return errPlanted(reason)
	}
	for _, taken := range []string{origin.Top, f.Paths.StateDir, f.Paths.ConfigDir} {
		if disk.IsWithin(disk.RealPath(taken), disk.RealPath(f.Paths.Worktrees())) {
			return fmt.Errorf("worktrees go in `%s`, which must not lie inside `%s`: make it a link to a folder elsewhere", f.Paths.Worktrees(), taken)
		}
	}
	w.Origin = origin.Tree
	prefix, prefixErr := filepath.Rel(origin.Top, folder)
	base, baseErr := origin.currentBranch(ctx)
	start, startErr := origin.commitOf(ctx, "HEAD")
	if err := errors.Join(prefixErr, baseErr, startErr); err != nil {
		return err
	}
	w.Prefix, w.Base, w.Start = prefix, base, start
	return f.chooseNames(ctx, w, origin)
}

// abandon takes back all that a start has made, and returns why. A shutdown leaves it for the next daemon.
func (p *piece) abandon(ctx context.Context, why error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return why
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	var failures []error
	if hasWorktree(p.Work) {
		failures = append(failures, p.removeUnfinished(), p.deleteBranch(ctx))
	}
	if topics, ok := p.f.options.Topics[p.Topic.Channel]; ok {
		failures = append(failures, topics.DeleteTopic(ctx, p.Topic))
	}
	if err := errors.Join(failures...); err != nil {
		p.f.Log.Warn("take back a piece of work that could not start", "error", err)
	}
	return errors.Join(why, p.f.DB.Update(func(tx *store.Tx) error { return tx.DeleteWork(p.ID) }))
}

// begin gives the topic a conversation with the settings of the action's own, and queues the task in it.
func (p *piece) begin(tx *store.Tx, a *conduit.Action, remarks md.Doc) error {
	c := a.Conversation
	c.Address, c.Bound, c.Title, c.ActiveAt = p.Topic, true, p.Title, time.Now()
	c.SetHistory(store.History{})
	where := md.Format("%s is in no git repository with a commit, so this task has no branch of its own, and works in that same folder. "+
		"To give a task a branch, /cd to a repository before you send /work. /done closes this topic.", md.Code(p.f.short(p.f.StartFolder(c))))
	if hasWorktree(p.Work) {
		c.Folder, where = folderOf(p.Work), p.describePlace(remarks)
	}
	// The owner may have written in the topic already.
	early, err := tx.ConversationAt(p.Topic)
	if errors.Is(err, store.ErrNotFound) {
		err = tx.AddConversation(&c)
	} else if err == nil {
		c.ID = early.ID
		_, err = p.f.conversations.Change(tx, c.ID, func(row *store.Conversation) { *row = c })
	}
	if err != nil {
		return err
	}
	p.Conversation = c.ID
	return errors.Join(
		p.markOpen(tx),
		p.f.Outbox.Send(tx, p.Topic, outbox.Message{Text: md.Paragraphs(md.Quote(md.Head(a.Args, 1000)), where), Silent: true}),
		p.f.conversations.Enqueue(tx, store.Input{Conversation: c.ID, From: p.Topic, Content: store.Content{Text: a.Args}}),
	)
}

// markOpen gives the worktree the project's trust and rules, and tells its Claude where it is.
func (p *piece) markOpen(tx *store.Tx) error {
	p.State = store.WorkOpen
	if err := tx.PutWork(p.Work); err != nil || !hasWorktree(p.Work) {
		return err
	}
	note := fmt.Sprintf("You are now in %q, a git worktree of your own, on the branch %q. Work and commit here and on this branch, and leave the checkout in %q alone. "+
		"The owner merges or publishes the branch with /done. Ignored files, such as installed dependencies, and the files of submodules may be missing.",
		folderOf(p.Work), p.Branch, p.Origin.Top)
	return errors.Join(tx.AddWorktree(p.Worktree.Top, p.Origin.Top), tx.AddNote(store.Note{Conversation: p.Conversation, Text: note}))
}

func (p *piece) describePlace(remarks md.Doc) md.Doc {
	return md.Paragraphs(
		md.Format("🌿 Working on %s, from %s, in %s. Send /done to merge it, open a pull request or discard it.",
			md.Code(p.Branch), md.Code(cmp.Or(p.Base, p.Start[:7])), md.Code(p.f.short(folderOf(p.Work)))),
		remarks)
}

// sayWithList answers with a sentence, and the work that has not ended.
func (f *Feature) sayWithList(a *conduit.Action, sentence md.Doc) error {
	const most = 20
	all, err := f.DB.Works()
	if err != nil {
		return err
	}
	var lines []md.Doc
	for _, w := range all {
		if hasWorktree(w) && w.State != store.WorkStarting && w.State != store.WorkClosed {
			lines = append(lines, md.Format("- %s in %s", md.Bold(w.Title), md.Code(f.short(folderOf(w)))))
		}
	}
	if len(lines) > most {
		lines = append(lines[:most], md.Format("- and %d older", len(lines)-most))
	}
	if len(lines) > 0 {
		sentence = md.Paragraphs(sentence, md.Format("To finish one of these, send /done in its topic, or after /cd to its folder:"), md.Lines(lines...))
	}
	a.Say(outbox.Message{Text: sentence})
	return nil
}

// short writes the home folder as ~.
func (f *Feature) short(folder string) string { return config.MovePath(folder, f.Paths.Home, "~") }
