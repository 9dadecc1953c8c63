package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval/publish"
)

// This file has the part of a card that shows what a push or a pull request would publish.

const (
	publishedButton = "commits"
	// publishLimit is short, as a conversation's loop waits for its card.
	publishLimit = 2 * time.Second
	// publicationsOnCard leaves the command its room.
	publicationsOnCard = 3
)

// findPublications lists what a shell command would publish.
func (p *Policy) findPublications(q store.Request) []publish.Publication {
	var input struct {
		Command string `json:"command"`
	}
	if q.Call.Tool != "Bash" || json.Unmarshal(q.Call.Input, &input) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), p.publishLimit)
	defer cancel()
	place := p.ruleStore.place(q.Call)
	// The command is taken apart, so its secrets are blanked first.
	found := publish.Find(ctx, p.Renderer.Redact(input.Command), publish.Place{
		Cwd: cmp.Or(place.Cwd, place.Folder), Home: place.Home, Env: p.ChildEnv, IsRemote: isRemote(q.Call),
		MayShow: func(worktree string) bool { return p.mayShowRepository(q, worktree) },
	})
	for _, publication := range found {
		for i, commit := range publication.Commits {
			publication.Commits[i].Subject = p.Renderer.Plain(md.Line(md.Visible(commit.Subject), 72))
		}
	}
	return found
}

// mayShowRepository keeps out a protected repository, and from a shared chat any that reaches outside its folder.
func (p *Policy) mayShowRepository(q store.Request, worktree string) bool {
	reason, err := p.checkRead(q, worktree)
	if reason != "" || err != nil {
		return false
	}
	return q.Audience != store.Group || disk.IsWithin(disk.RealPath(q.Call.Folder), worktree)
}

// publicationsText names at most publish.MaxListed commits in all.
func publicationsText(all []publish.Publication) md.Doc {
	shown := all[:min(len(all), publicationsOnCard)]
	var pieces []md.Doc
	for _, p := range shown {
		pieces = append(pieces, publicationText(p, publish.MaxListed/len(shown)))
	}
	if more := len(all) - len(shown); more > 0 {
		pieces = append(pieces, md.Format("It makes %s, not listed here.", md.Count(more, "more update")))
	}
	return md.Paragraphs(pieces...)
}

func publicationText(p publish.Publication, listed int) md.Doc {
	what, target := "Push", md.Code(md.Head(p.Target, 60))
	if p.IsPullRequest {
		what = "Pull request"
	}
	count := md.Count(p.Count, "commit")
	switch {
	case p.Unknown != "":
		return md.Format("**%s**: its commits cannot be listed, as %s.", what, p.Unknown)
	case p.Deletes:
		return md.Format("**Push**: it deletes %s.", target)
	case p.Count == 0:
		count = "no new commits"
	case p.Count == publish.MaxCounted:
		count += " or more"
	}
	if p.Earlier != "" {
		count += " so far"
	}
	lines := []md.Doc{md.Format("**%s** to %s: %s", what, target, count)}
	for _, commit := range p.Commits[:min(len(p.Commits), listed)] {
		lines = append(lines, md.Format("- %s %s", md.Code(commit.ID), commit.Subject))
	}
	if p.Count > listed {
		lines = append(lines, md.Format("- and %d more", p.Count-listed))
	}
	var notes []md.Doc
	if p.Earlier != "" {
		notes = append(notes, md.Format("%s runs first. Any commit that it makes goes too, and cannot be shown yet.", md.Code(md.Head(p.Earlier, 30))))
	}
	if p.Drops > 0 {
		notes = append(notes, md.Format("⚠️ It removes %s from %s.", md.Count(p.Drops, "commit"), target))
	}
	return md.Paragraphs(md.Lines(lines...), md.Lines(notes...))
}

// diffButtons has one for each different diff on the card.
func diffButtons(q store.Request, all []publish.Publication) (row []outbox.Button) {
	var indexes []int
	for i, p := range all[:min(len(all), publicationsOnCard)] {
		isRepeat := slices.ContainsFunc(all[:i], func(other publish.Publication) bool { return other.From == p.From && other.To == p.To })
		if p.To != "" && !isRepeat {
			indexes = append(indexes, i)
		}
	}
	for _, i := range indexes {
		label := md.Format("Diff")
		if len(indexes) > 1 {
			label = md.Format("Diff to %s", md.Tail(md.Visible(all[i].Target), 20))
		}
		row = append(row, outbox.NewButton(label, publishedButton, q.ID, i))
	}
	return row
}

// ShowRange makes the messages that show a range. With the zero conversation they are for the owner alone.
type ShowRange func(ctx context.Context, r git.Range, folder string, title md.Doc, to store.Address, conversation store.Conversation) ([]outbox.Message, error)

// WireDiffs hands the router the Diff button of the card for a push or a pull request.
func (p *Policy) WireDiffs(r *conduit.Router, show ShowRange) {
	press := func(ctx context.Context, a *conduit.Action) error { return p.pressDiff(ctx, a, show) }
	r.AddButton(conduit.Button{Name: publishedButton, InShared: true, Run: r.Slow(publishedButton, press)})
}

func (p *Policy) pressDiff(ctx context.Context, a *conduit.Action, show ShowRange) error {
	q, err := p.DB.Request(a.Params.Text(0))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	publications, index := cardOf[toolCard](q).Publications, a.Params.Int(1)
	if q.Kind != kindTool || !hasIndex(publications, index) || publications[index].To == "" {
		return errors.New("that card is too old, and its commits are no longer kept")
	}
	if a.Conversation.Shared && (q.Audience != store.Group || q.Conversation != a.Conversation.ID) {
		return errors.New("others can read this chat, so send /diff in your private chat")
	}
	// A terminal session has no conversation, and nor does a task that has ended.
	asker, err := p.DB.Conversation(q.Conversation)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if asker.Shared && q.Audience != store.Group { // Others have joined it since.
		asker = store.Conversation{}
	}
	asker.Folder = q.Call.Folder // Its rules apply, though the repository may begin above it.
	publication := publications[index]
	repo, err := git.Open(ctx, publication.Worktree, p.ChildEnv)
	if err != nil {
		return fmt.Errorf("open the repository: %w", err)
	}
	title := md.Format("%s for %s", md.Count(publication.Count, "commit"), publication.Target)
	messages, err := show(ctx, git.Range{Repo: repo, From: publication.From, To: publication.To}, publication.Worktree, title, a.From, asker)
	if len(messages) == 0 {
		messages = []outbox.Message{{Text: md.Format("Taken together, those commits change no file.")}}
	}
	for _, m := range messages {
		a.Say(m)
	}
	return err
}
