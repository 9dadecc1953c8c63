package views

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/views/form"
	"conduit/views/patch"
	"conduit/views/worktree"
)

const (
	gitLimit    = 10 * time.Second
	listedFiles = 10
)

// Diff makes a view of a folder's uncommitted changes, and returns the messages that show it
// at an address, for the owner alone. There are none if nothing has changed, or if the folder is in no repository.
// It writes to the database, so it must not be called inside a transaction.
func (vs *Views) Diff(ctx context.Context, folder string, to store.Address) ([]outbox.Message, error) {
	messages, err := vs.diff(ctx, folder, to, store.Owner)
	if errors.Is(err, worktree.ErrNoRepository) {
		return nil, nil
	}
	return messages, err
}

func (vs *Views) diffCommand(ctx context.Context, a *conduit.Action) error {
	folder := vs.Folder(a.Conversation)
	name := md.Code(filepath.Base(folder))
	messages, err := vs.diff(ctx, folder, a.From, a.Audience())
	switch {
	case errors.Is(err, worktree.ErrNoRepository):
		a.Say(outbox.Message{Text: md.Format("%s is not in a git repository, so there are no changes to show.", name)})
	case err != nil:
		return err
	case len(messages) == 0:
		a.Say(outbox.Message{Text: md.Format("Nothing is uncommitted in %s.", name)})
	}
	for _, m := range messages {
		a.Say(m)
	}
	return nil
}

// ShowRange returns the messages that show a range at an address, for a conversation's audience.
// There are none if nothing differs. It must not be called inside a transaction.
func (vs *Views) ShowRange(ctx context.Context, r git.Range, folder string, title md.Doc, to store.Address, conversation store.Conversation) ([]outbox.Message, error) {
	return vs.show(ctx, folder, title, to, conversation.Audience(), func(ctx context.Context, isDenied func(string) bool) (string, error) {
		return worktree.Between(ctx, r, folder, isDenied)
	})
}

func (vs *Views) diff(ctx context.Context, folder string, to store.Address, audience store.Audience) ([]outbox.Message, error) {
	return vs.show(ctx, folder, md.Line("Changes in "+filepath.Base(folder), 80), to, audience, func(ctx context.Context, isDenied func(string) bool) (string, error) {
		return worktree.Changes(ctx, folder, vs.ChildEnv, isDenied)
	})
}

func (vs *Views) show(ctx context.Context, folder string, title md.Doc, to store.Address, audience store.Audience, read func(context.Context, func(string) bool) (string, error)) (messages []outbox.Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	changes, err := read(ctx, func(name string) bool {
		return ctx.Err() != nil || !vs.options.MayRead(folder, filepath.Join(folder, name))
	})
	if err == nil {
		err = ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("git took more than %s to list the changes", md.Elapsed(gitLimit))
	}
	if err != nil || changes == "" {
		return nil, err
	}
	// A changed line end must show, but need not be spelled out on every line.
	changes = strings.ReplaceAll(vs.Renderer.Redact(changes), "\r\n", "␍\n")
	files, block := patch.Parse(changes), md.Block("diff", changes)
	m := outbox.Message{Text: md.Paragraphs(md.Lines(md.Bold(title), totals(files)), fileList(files)), Audience: audience}
	if !vs.hasPages(to) {
		m.Text = md.Paragraphs(m.Text, block)
		return []outbox.Message{m}, nil
	}
	source := vs.Renderer.Markdown(md.Paragraphs(md.Format("# %s", title), totals(files), block))
	err = vs.DB.Update(func(tx *store.Tx) error {
		v, err := vs.newView(tx, to, m, source)
		if err != nil {
			return err
		}
		v.Title, v.Rest = vs.Renderer.Plain(title), vs.Renderer.Markdown(block)
		messages, err = vs.withPage(tx, v, m, form.Form{})
		return err
	})
	return messages, err
}

func totals(files []patch.File) md.Doc {
	var all patch.File
	for _, f := range files {
		all.Added, all.Removed = all.Added+f.Added, all.Removed+f.Removed
	}
	return md.Text(md.Count(len(files), "file") + counts(all))
}

func counts(f patch.File) (text string) {
	if f.Added > 0 {
		text += fmt.Sprint(" +", f.Added)
	}
	if f.Removed > 0 {
		text += fmt.Sprint(" −", f.Removed)
	}
	if text == "" {
		return ""
	}
	return " ·" + text
}

func fileList(files []patch.File) md.Doc {
	var lines []md.Doc
	for _, f := range files[:min(len(files), listedFiles)] {
		lines = append(lines, md.Format("- %s%s", md.Join(" ", md.Code(md.Tail(f.Name, 80)), md.Text(f.State)), counts(f)))
	}
	if more := len(files) - listedFiles; more > 0 {
		lines = append(lines, md.Format("- and %d more", more))
	}
	return md.Lines(lines...)
}
