package work

import (
	"cmp"
	"errors"
	"path/filepath"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// What a button of a card asks for.
const (
	diffVerb    = "diff"
	mergeVerb   = "merge"
	publishVerb = "publish"
	discardVerb = "discard"
	keepVerb    = "keep"
	resolveVerb = "resolve"
	reopenVerb  = "reopen"
)

// choice is a button that has no card yet.
type choice struct{ label, verb string }

func discardOrKeep() []choice { return []choice{{"🗑 Discard", discardVerb}, {"Keep", keepVerb}} }

// show answers with a card, whose buttons are then the only ones that count. So the second of two
// taps finds its card out of date. Any change goes into the same transaction.
func (p *piece) show(a *conduit.Action, text md.Doc, rows [][]choice, change func(*store.Tx) error) error {
	earlier := p.Card
	p.Card = store.NewID()
	card := outbox.Message{Text: text, Tag: cardTag(p.Card)}
	for _, row := range rows {
		var buttons []outbox.Button
		for _, c := range row {
			buttons = append(buttons, outbox.NewButton(c.label, cardButton, p.ID, p.Card, c.verb))
		}
		card.Buttons = append(card.Buttons, buttons)
	}
	a.Revise(card)
	return a.Update(func(tx *store.Tx) error {
		if change != nil {
			if err := change(tx); err != nil {
				return err
			}
		}
		if a.Message != "" || earlier == "" {
			return tx.PutWork(p.Work)
		}
		return errors.Join(tx.PutWork(p.Work), p.f.Outbox.Disarm(tx, cardTag(earlier)))
	})
}

func cardTag(card string) string { return "work:" + card }

func (p *piece) heading() md.Doc { return md.Format("🌿 %s", md.Bold(p.Title)) }

// showReceipt draws what /done offers.
func (p *piece) showReceipt(a *conduit.Action, s survey, warning md.Doc) error {
	p.Shown = []string{s.digest()}
	head := md.Paragraphs(warning, md.Lines(p.heading(), s.receipt(p.Branch), listCommits(s.commits)), s.describeUncommitted())
	switch {
	case s.obstacle != "":
		text := md.Paragraphs(head, md.Format("⚠️ It cannot be merged or published yet, because %s.", s.obstacle))
		return p.show(a, text, [][]choice{{{"📄 Diff", diffVerb}, {"Ask Claude to resolve it", resolveVerb}}, discardOrKeep()}, nil)
	case !s.hasChanges():
		return p.show(a, md.Paragraphs(head, md.Format("There is nothing to merge.")), [][]choice{discardOrKeep()}, nil)
	}
	merge := md.Format("**Merge** brings it into %s.", md.Code(p.Base))
	if p.Base == "" {
		merge = md.Format("**Merge** has no branch to bring it into, as it began on none.")
	}
	text := md.Paragraphs(head, merge, s.describePublication(),
		md.Format("Both then delete this task's folder, with any files in it that git ignores. **Discard** can be taken back for %s.", md.Length(p.f.Config.Checkpoints.Keep)))
	return p.show(a, text, [][]choice{{{"📄 Diff", diffVerb}, {"🔀 Merge", mergeVerb}, {"⬆️ Open PR", publishVerb}}, discardOrKeep()}, nil)
}

// receipt is a line such as "work/cart · 10 files +30 −30 · 1 commit".
func (s survey) receipt(ownBranch string) md.Doc {
	return md.Format("%s · %s +%d −%d · %s", md.Code(md.Line(cmp.Or(s.branch, ownBranch), 100)), md.Count(s.files, "file"), s.added, s.removed, md.Count(s.commits.count, "commit"))
}

func listCommits(c commits) md.Doc {
	var lines []md.Doc
	for _, each := range c.newest {
		lines = append(lines, md.Format("- %s %s", md.Code(each.id), md.Line(md.Visible(each.subject), 60)))
	}
	if more := c.count - len(c.newest); more > 0 {
		lines = append(lines, md.Format("- and %d more", more))
	}
	return md.Lines(lines...)
}

func listFiles(names []string) md.Doc {
	var shown []md.Doc
	for _, name := range names[:min(len(names), listed)] {
		shown = append(shown, md.Code(md.Tail(name, 60)))
	}
	if len(names) > listed {
		shown = append(shown, md.Format("and %d more", len(names)-listed))
	}
	return md.Join(", ", shown...)
}

func (s survey) describeUncommitted() md.Doc {
	var lines []md.Doc
	if len(s.uncommitted) > 0 {
		lines = append(lines, md.Format("Still to be committed: %s.", listFiles(s.uncommitted)))
	}
	var secrets []string
	for _, name := range s.uncommitted {
		if disk.IsSecretName(filepath.Base(name)) && exists(filepath.Join(s.Top, name)) {
			secrets = append(secrets, name)
		}
	}
	if len(secrets) > 0 {
		lines = append(lines, md.Format("⚠️ Such a file usually holds secrets: %s.", listFiles(secrets)))
	}
	if len(s.repositories) > 0 {
		lines = append(lines, md.Format("These are repositories of their own, whose contents are left out, so the worktree will be kept: %s.", listFiles(s.repositories)))
	}
	return md.Lines(lines...)
}

func (s survey) describePublication() md.Doc {
	to := s.publication
	if to.remote == "" {
		return md.Format("**Open PR** needs a remote, and this repository has none.")
	}
	text := md.Format("**Open PR** publishes all this on %s (%s).", md.Code(md.Line(to.remote, 60)), md.Code(md.Line(to.address, 200)))
	if to.earlier.count == 0 {
		return text
	}
	return md.Lines(md.Format("%s ⚠️ That also publishes %s that you have not pushed there:", text, md.Count(to.earlier.count, "earlier commit")), listCommits(to.earlier))
}

func (p *piece) showConflict(a *conduit.Action, conflict *conflictError) error {
	text := md.Paragraphs(p.heading(), md.Format("⚠️ Nothing was merged, because this work conflicts with %s in %s.", md.Code(p.Base), listFiles(conflict.files).Or(md.Format("a folder's name"))))
	return p.show(a, text, [][]choice{{{"Ask Claude to resolve it", resolveVerb}}, discardOrKeep()}, nil)
}

// describe says what has become of a branch.
func (p *piece) describe(outcome store.WorkOutcome, branch string) md.Doc {
	switch outcome {
	case store.Merged:
		return md.Format("✅ **Merged** %s into %s.", md.Code(branch), md.Code(p.Base))
	case store.Published:
		return md.Format("✅ **Pull request** %s\nThe branch %s stays.", p.Link, md.Code(branch))
	case store.Discarded:
		return md.Format("🗑 **Discarded** %s. For %s, Reopen brings it back as it was.", md.Code(branch), md.Length(p.f.Config.Checkpoints.Keep))
	}
	return md.Format("✅ **Done.**")
}

// showClosed draws the card of work that has ended. See show for change.
func (p *piece) showClosed(a *conduit.Action, change func(*store.Tx) error) error {
	text := md.Paragraphs(p.heading(), p.describe(p.Outcome, p.Branch))
	if hasWorktree(p.Work) {
		text = md.Paragraphs(text, md.Format("The task's folder is removed. Its conversation is back in %s, in a new session.", md.Code(p.f.short(originOf(p.Work)))))
	}
	var rows [][]choice
	if p.canReopen() {
		rows = [][]choice{{{"↩️ Reopen", reopenVerb}}}
	}
	return p.show(a, text, rows, change)
}
