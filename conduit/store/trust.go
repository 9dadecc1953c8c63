package store

import (
	"errors"
	"maps"
	"slices"
	"time"

	"conduit/conduit/disk"
)

const (
	trustedVar    = "trusted_folders"
	agreementVar  = "trust:" // and the folder's Project
	trustCardsVar = "trust_cards"
	// keptDigests lets the owner go to and fro between branches without being asked again.
	keptDigests = 2000
)

// Trusts says whether the owner has agreed to Claude Code working in a folder. The default folder
// needs no agreement. Trust does not pass to the folders inside, since a repository cloned there
// brings its own hooks. It does pass from a Project to its worktrees.
func (r Reader) Trusts(folder, defaultFolder string) (bool, error) {
	var trusted []string
	project, projectErr := r.Project(folder)
	err := errors.Join(projectErr, r.Var(trustedVar, &trusted))
	trusted = append(trusted, disk.RealPath(defaultFolder))
	return slices.Contains(trusted, disk.RealPath(folder)) || slices.Contains(trusted, project), err
}

// Trust records that agreement, which covers only the hooks, servers and settings that the owner
// was shown. They are given by their digests.
func (tx *Tx) Trust(folder string, shown ...string) error {
	var trusted []string
	project, err := tx.Project(folder)
	if err := errors.Join(err, tx.Var(trustedVar, &trusted)); err != nil {
		return err
	}
	isNew := !slices.Contains(trusted, project)
	if isNew {
		if err := tx.SetVar(trustedVar, append(trusted, project)); err != nil {
			return err
		}
	}
	if !isNew && len(shown) == 0 {
		return nil
	}
	return tx.ChangeAgreement(folder, func(a *Agreement) { a.Allowed = append(a.Allowed, shown...) })
}

// Agreement is what the owner has said of a folder's own hooks, servers and settings. It holds
// their digests, since they may hold secrets.
type Agreement struct {
	Allowed []string `json:"allowed,omitempty"`
	Denied  []string `json:"denied,omitempty"`
}

// Agreement is not found for a folder that has never been looked at. The default folder and those
// that release 0.1.0 trusted begin so. A worktree shares that of its Project.
func (r Reader) Agreement(folder string) (a Agreement, found bool, err error) {
	project, err := r.Project(folder)
	if err != nil {
		return Agreement{}, false, err
	}
	var stored *Agreement
	err = r.Var(agreementVar+project, &stored)
	if stored == nil {
		return Agreement{}, false, err
	}
	return *stored, true, err
}

// ChangeAgreement applies change to a folder's agreement, or to an empty one.
func (tx *Tx) ChangeAgreement(folder string, change func(*Agreement)) error {
	project, err := tx.Project(folder)
	if err != nil {
		return err
	}
	a, _, err := tx.Agreement(project)
	if err != nil {
		return err
	}
	change(&a)
	a.Allowed = a.Allowed[max(0, len(a.Allowed)-keptDigests):]
	a.Denied = a.Denied[max(0, len(a.Denied)-keptDigests):]
	return tx.SetVar(agreementVar+project, a)
}

// TrustCard is an unanswered card about what a folder would run.
type TrustCard struct {
	Folder string    `json:"folder"` // its real path
	Shown  []string  `json:"shown"`  // digests, as in Agreement
	SentAt time.Time `json:"sent_at"`
}

// TrustCards gives them all, by id.
func (r Reader) TrustCards() (map[string]TrustCard, error) {
	cards := map[string]TrustCard{}
	return cards, r.Var(trustCardsVar, &cards)
}

// PutTrustCard records a card.
func (tx *Tx) PutTrustCard(id string, card TrustCard) error {
	return tx.changeTrustCards(func(cards map[string]TrustCard) { cards[id] = card })
}

// TakeTrustCard finds a card, and makes its buttons stale.
func (tx *Tx) TakeTrustCard(id string) (card TrustCard, found bool, err error) {
	err = tx.changeTrustCards(func(cards map[string]TrustCard) {
		card, found = cards[id]
		delete(cards, id)
	})
	return card, found, err
}

// PruneTrustCards forgets those that were sent before cutoff.
func (tx *Tx) PruneTrustCards(cutoff time.Time) error {
	return tx.changeTrustCards(func(cards map[string]TrustCard) {
		maps.DeleteFunc(cards, func(_ string, card TrustCard) bool { return card.SentAt.Before(cutoff) })
	})
}

func (tx *Tx) changeTrustCards(change func(map[string]TrustCard)) error {
	cards, err := tx.TrustCards()
	if err != nil {
		return err
	}
	change(cards)
	return tx.SetVar(trustCardsVar, cards)
}
