package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has /memory, and the paging that it shares with /search.

const (
	factsButton  = "facts"
	factsPerPage = 8
)

var deletion = lazy.Regexp(`(?i)^(?:delete|forget|remove)\s+(?:fact\s+)?#?(\d{1,18})\.?$`)

// Find lists the facts that match a query, or all of them, newest first, for an empty one.
func Find(db store.Reader, query string) ([]store.Fact, error) {
	const most = 100
	words, err := optionalWords(query)
	if err != nil {
		return nil, err
	}
	if len(words) == 0 {
		facts, err := db.AllFacts()
		slices.Reverse(facts)
		return facts, err
	}
	found, err := find(db, store.FactIndex, words, 0, most)
	if err != nil {
		return nil, err
	}
	return db.Facts(found.ids)
}

// listing is a page of a search, which its buttons can draw again.
type listing struct {
	search string // the id that its words are kept under
	words  []string
	below  int64
}

// optionalWords gives no words for an empty query, which matches everything.
func optionalWords(query string) ([]string, error) {
	words := queryWords(query)
	if len(words) == 0 && strings.TrimSpace(query) != "" {
		return nil, errors.New("a search needs letters or digits: punctuation and emoji are ignored")
	}
	return words, nil
}

func newListing(tx *store.Tx, query string) (listing, error) {
	words, err := optionalWords(query)
	if len(words) == 0 {
		return listing{}, err
	}
	l := listing{search: store.NewID(), words: words}
	return l, tx.PutSearch(l.search, words)
}

func oldListing(tx *store.Tx, search string, below int64) (l listing, err error) {
	l = listing{search: search, below: below}
	if search != "" {
		l.words, err = tx.Search(search)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = errors.New("that list is out of date: search again")
	}
	return l, err
}

// keyboard puts the buttons that turn the page under those of its entries.
func (l listing) keyboard(db store.Reader, name string, in store.Index, perPage int, found page, entries []outbox.Button) ([][]outbox.Button, error) {
	var previous, next string
	if l.below != 0 {
		newer, err := newerPage(db, in, l.words, l.below, perPage)
		if err != nil {
			return nil, err
		}
		previous = outbox.Route(name, l.search, newer)
	}
	if found.older != 0 {
		next = outbox.Route(name, l.search, found.older)
	}
	return append(slices.Collect(slices.Chunk(entries, 4)), outbox.PageButtons(previous, next)...), nil
}

func (p page) caveat() string {
	if p.loose {
		return "These come closest, and may lack some of the words."
	}
	return ""
}

// hint tells Claude what a page leaves out.
func (p page) hint() string {
	if p.older != 0 {
		return fmt.Sprintf("There are older matches: pass before=%d.", p.older)
	}
	return p.caveat()
}

// memoryCommand is /memory, /memory WORDS and /memory delete NUMBER.
func (m *memory) memoryCommand(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		if match := deletion().FindStringSubmatch(a.Args); match != nil {
			id, _ := strconv.ParseInt(match[1], 10, 64) // the pattern has checked it
			f, err := Forget(tx, id)
			a.Say(change{forgot: f}.notice())
			return err
		}
		query := a.Args
		if strings.EqualFold(query, "list") {
			query = ""
		}
		l, err := newListing(tx, query)
		if err != nil {
			return err
		}
		return m.showFacts(tx, a, l)
	})
}

// pressFacts draws a page again, after forgetting the fact that the button names, if any.
func (m *memory) pressFacts(_ context.Context, a *conduit.Action) error {
	search, below, id := a.Params.Text(0), a.Params.ID(1), a.Params.ID(2)
	return a.Update(func(tx *store.Tx) error {
		l, err := oldListing(tx, search, below)
		if err != nil {
			return err
		}
		switch f, err := tx.Fact(id); {
		case err == nil && f.ForgottenAt.IsZero():
			if err := tx.ForgetFact(id); err != nil {
				return err
			}
			a.Say(change{forgot: f}.notice())
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		}
		return m.showFacts(tx, a, l)
	})
}

func (m *memory) showFacts(tx *store.Tx, a *conduit.Action, l listing) error {
	found, err := find(tx.Reader, store.FactIndex, l.words, l.below, factsPerPage)
	if err != nil {
		return err
	}
	facts, err := tx.Facts(found.ids)
	if err != nil {
		return err
	}
	text := []md.Doc{md.Format("🧠 **Saved facts**"), md.Text(found.caveat())}
	var buttons []outbox.Button
	for _, f := range facts {
		const room = 1760 // fits one message, even if each character counts double
		text = append(text, md.Format("**%d** · %s\n%s", f.ID, m.date(f.SavedAt), md.Head(md.Visible(f.Text), room/len(facts))))
		buttons = append(buttons, outbox.NewButton(fmt.Sprint("🗑 ", f.ID), factsButton, l.search, l.below, f.ID))
	}
	switch {
	case len(facts) > 0:
	case l.below != 0:
		text = []md.Doc{md.Format("There are no older facts.")}
	case len(l.words) > 0:
		text = []md.Doc{md.Format("No saved fact matches. `/search` looks through past exchanges.")}
	default:
		text = []md.Doc{md.Format("Nothing is saved. Tell Claude to remember something, and it shows up here.")}
	}
	keyboard, err := l.keyboard(tx.Reader, factsButton, store.FactIndex, factsPerPage, found, buttons)
	if err != nil {
		return err
	}
	a.Revise(outbox.Message{Text: md.Paragraphs(text...), Buttons: keyboard})
	return nil
}
