package projects

import (
	"context"
	"errors"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const trustButton = "trust"

// addAgreed gives a child those of its folder's items that are as the owner allowed them.
func (f *feature) addAgreed(_ store.Conversation, folder string, extras *claude.Extras) error {
	project, agreement, err := f.readProject(folder)
	project.Items = slices.DeleteFunc(project.Items, func(item claude.ProjectItem) bool {
		return !slices.Contains(agreement.Allowed, item.Digest())
	})
	extras.Project = project
	return err
}

// readProject gives what a folder holds, and what the owner has said of that. A folder that is
// trusted but has never been looked at adopts what it holds.
func (f *feature) readProject(folder string) (claude.Project, store.Agreement, error) {
	project, err := f.reader.Read(folder, f.ChildEnv)
	if err != nil {
		return claude.Project{}, store.Agreement{}, err
	}
	agreement, found, err := f.DB.Agreement(project.Folder)
	if found || err != nil {
		return project, agreement, err
	}
	// A worktree may differ from its project, and only what the project holds is adopted.
	adopted := project
	origin, err := f.DB.Project(project.Folder)
	if err == nil && origin != project.Folder {
		adopted, err = f.reader.Read(origin, f.ChildEnv)
	}
	if err != nil {
		return claude.Project{}, store.Agreement{}, err
	}
	err = f.DB.Update(func(tx *store.Tx) error {
		_, found, err := tx.Agreement(project.Folder)
		trusted, trustErr := tx.Trusts(project.Folder, f.Config.Claude.Workdir)
		return errors.Join(err, trustErr, tx.ChangeAgreement(project.Folder, func(a *store.Agreement) {
			if trusted && !found {
				a.Allowed = digests(adopted.Items)
			}
			agreement = *a
		}))
	})
	return project, agreement, err
}

// reviewBeforeTurn asks only when there is work, so that editing a hook in a terminal sends no notification.
func (f *feature) reviewBeforeTurn(_ context.Context, p *conduit.Prompt) error {
	return f.review(f.StartFolder(p.Conversation), p.Inputs[0].From)
}

// review tells the owner of what a folder holds that they have not been shown.
func (f *feature) review(folder string, to store.Address) error {
	project, agreement, err := f.readProject(folder)
	if err != nil {
		return err
	}
	news := without(project, slices.Concat(agreement.Allowed, agreement.Denied))
	if len(news.Items)+len(news.Omissions) == 0 {
		return nil
	}
	cards, err := f.DB.TrustCards()
	if err != nil || isOnACard(news, cards) {
		return err
	}
	id, name := store.NewID(), md.Code(f.withTilde(project.Folder))
	head := md.Format("📁 **This folder's settings have changed**\n%s", name)
	before, card := f.drawCard(head, news, md.Format("Claude works without these until you allow them."))
	card.Buttons = answerButtons(trustButton, id)
	card.Tag = cardTag(id)
	card.Silent = !f.QuietUntil(time.Now()).IsZero()
	if len(news.Items) == 0 {
		before, card = f.drawCard(md.Format("📁 Some settings of %s have no effect here.", name), news, md.Doc{})
		card.Silent = true
	}
	return f.DB.Update(func(tx *store.Tx) error {
		// Another conversation in the folder may have got here first.
		cards, err := tx.TrustCards()
		if err != nil || isOnACard(news, cards) {
			return err
		}
		for _, m := range append(before, card) {
			err = errors.Join(err, f.Outbox.Send(tx, to, m))
		}
		if len(news.Items) == 0 { // there is nothing to answer, and it is said only once
			return errors.Join(err, deny(tx, project.Folder, digests(news.Omissions)))
		}
		return errors.Join(err, f.withdrawCards(tx, project.Folder), tx.PutTrustCard(id, newTrustCard(project.Folder, news)))
	})
}

// reviewAgain is review for an owner who wants to think again about what they denied, or has lost the card.
func (f *feature) reviewAgain(a *conduit.Action, folder string) error {
	if a.Conversation.Shared {
		return nil
	}
	project, _, err := f.readProject(folder)
	if err != nil {
		return err
	}
	err = a.Update(func(tx *store.Tx) error {
		return errors.Join(f.withdrawCards(tx, project.Folder), tx.ChangeAgreement(project.Folder, func(a *store.Agreement) { a.Denied = nil }))
	})
	if err != nil {
		return err
	}
	return f.review(folder, a.From)
}

func (f *feature) withdrawCards(tx *store.Tx, folder string) error {
	cards, err := tx.TrustCards()
	for id, card := range cards {
		if card.Folder == folder {
			_, _, takeErr := tx.TakeTrustCard(id)
			err = errors.Join(err, takeErr, f.Outbox.Disarm(tx, cardTag(id)))
		}
	}
	return err
}

// answerChanges allows or denies what a card showed, whatever the files hold by now.
func (f *feature) answerChanges(_ context.Context, a *conduit.Action) error {
	id, isAllowed := a.Params.Text(0), a.Params.Text(1) == "allow"
	return a.Update(func(tx *store.Tx) error {
		card, found, err := tx.TakeTrustCard(id)
		switch name := md.Code(f.withTilde(card.Folder)); {
		case err != nil:
			return err
		case !found:
			a.Toast(md.Format("This is out of date. To be asked again, send: /cd ."))
			a.Disarm()
			return nil
		case isAllowed:
			a.Revise(outbox.Message{Text: md.Format("✅ **Allowed** the changed settings of %s. They apply from your next message.", name)})
			return tx.Trust(card.Folder, card.Shown...)
		default:
			a.Revise(outbox.Message{Text: md.Format("❌ **Denied** the changed settings of %s. To see them again, send `/cd .` there.", name)})
			return deny(tx, card.Folder, card.Shown)
		}
	})
}

func deny(tx *store.Tx, folder string, shown []string) error {
	return tx.ChangeAgreement(folder, func(a *store.Agreement) { a.Denied = append(a.Denied, shown...) })
}

func isOnACard(p claude.Project, cards map[string]store.TrustCard) bool {
	for _, card := range cards {
		if rest := without(p, card.Shown); card.Folder == p.Folder && len(rest.Items) == 0 && (len(p.Items) > 0 || len(rest.Omissions) == 0) {
			return true
		}
	}
	return false
}

// without takes out the items and omissions that have these digests.
func without(p claude.Project, known []string) claude.Project {
	p.Items = slices.DeleteFunc(slices.Clone(p.Items), func(item claude.ProjectItem) bool { return slices.Contains(known, item.Digest()) })
	p.Omissions = slices.DeleteFunc(slices.Clone(p.Omissions), func(o claude.Omission) bool { return slices.Contains(known, o.Digest()) })
	return p
}

func digests[T interface{ Digest() string }](parts []T) (list []string) {
	for _, part := range parts {
		list = append(list, part.Digest())
	}
	return list
}

func newTrustCard(folder string, shown claude.Project) store.TrustCard {
	return store.TrustCard{Folder: folder, Shown: append(digests(shown.Items), digests(shown.Omissions)...), SentAt: time.Now()}
}

func cardTag(id string) string { return "trust:" + id }

func answerButtons(name, id string) [][]outbox.Button {
	return outbox.Row(outbox.NewButton("✅ Allow", name, id, "allow"), outbox.NewButton("❌ Deny", name, id, "deny"))
}
