package memory

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	searchButton     = "search"
	exchangeButton   = "exchange"
	exchangesPerPage = 6
	maxSide          = 32_000 // characters kept of what was asked, and of the answer
)

// record keeps a turn for searching. It runs before the answer is sent, so it only adds a row.
func (m *memory) record(tx *store.Tx, e *conduit.Ending) error {
	errand, outcome := errandOf(e.Inputs), e.Turn.Outcome
	switch {
	case e.Conversation.Shared, errand.SkipMemoryHooks:
		return nil
	case errand.Feature != "" && errand.Task == "" && e.Reply.Text == "": // a feature's own business
		return nil
	case outcome != store.Answered && outcome != store.Stopped && e.Turn.LastTool == "": // Retry runs the same inputs
		return nil
	}
	x := store.PastExchange{
		Source: m.router.Name(e.Conversation), ByTask: errand.Task != "", BeganAt: e.Turn.StartedAt,
		Asked: asked(e.Inputs), Answer: md.Head(strings.TrimSpace(m.router.Hide(e.Turn.Answer)), maxSide),
	}
	if x.Asked == "" && x.Answer == "" {
		return nil
	}
	return tx.AddExchange(&x)
}

// asked is what the owner sent, forwards and files' names included, or a task's prompt.
func asked(inputs []store.Input) string {
	var pieces []string
	for _, in := range inputs {
		if in.Continuation {
			continue
		}
		pieces = append(pieces, md.Head(in.Text, maxSide))
		if in.Errand != nil { // its material was never in the chat
			continue
		}
		for _, file := range in.Attachments {
			pieces = append(pieces, "["+strings.TrimSpace(file.Kind+" "+file.Name)+"]")
		}
		for _, material := range in.Material {
			pieces = append(pieces, "["+material.Source+"] "+md.Head(material.Text, maxSide))
		}
	}
	return md.Head(md.Paragraphs(pieces...), maxSide)
}

func findExchanges(tx *store.Tx, words []string, below int64) (page, []store.PastExchange, error) {
	if err := tx.IndexExchanges(); err != nil {
		return page{}, nil, err
	}
	found, err := find(tx.Reader, store.ExchangeIndex, words, below, exchangesPerPage)
	if err != nil {
		return page{}, nil, err
	}
	exchanges, err := tx.Exchanges(found.ids)
	return found, exchanges, err
}

// excerpter cuts texts to length characters, around the first place that has one of the words.
func excerpter(words []string, length int) func(string) string {
	stems := make([]string, len(words))
	for i, word := range words {
		letters := []rune(word) // the index has matched it whatever its ending
		stems[i] = regexp.QuoteMeta(string(letters[:min(len(letters), max(4, len(letters)-3))]))
	}
	anyWord := regexp.MustCompile("(?i)" + strings.Join(stems, "|"))
	return func(text string) string {
		text = strings.Join(strings.Fields(text), " ")
		if at := anyWord.FindStringIndex(text); at != nil && md.Head(text, length) != text {
			text = md.Tail(text[:at[0]], length/4) + text[at[0]:]
		}
		return md.Head(text, length)
	}
}

func (m *memory) whenAndWhere(x store.PastExchange) string {
	return x.BeganAt.In(m.router.Config.Timezone).Format("2006-01-02 15:04") + " · " + md.Line(x.Source, 60)
}

func asker(x store.PastExchange, owner string) string {
	if x.ByTask {
		return "Task"
	}
	return owner
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + text
}

func (m *memory) searchCommand(_ context.Context, a *conduit.Action) error {
	if a.Args == "" {
		return errors.New("say what to look for, as in `/search boiler quote`")
	}
	return a.Update(func(tx *store.Tx) error {
		l, err := newListing(tx, a.Args)
		if err != nil {
			return err
		}
		return m.showExchanges(tx, a, l)
	})
}

func (m *memory) pressSearch(_ context.Context, a *conduit.Action) error {
	search, below, _ := buttonArgs(a.Args)
	return a.Update(func(tx *store.Tx) error {
		l, err := oldListing(tx, search, below)
		if err != nil {
			return err
		}
		return m.showExchanges(tx, a, l)
	})
}

func (m *memory) showExchanges(tx *store.Tx, a *conduit.Action, l listing) error {
	found, exchanges, err := findExchanges(tx, l.words, l.below)
	if err != nil {
		return err
	}
	text, excerpt := []string{"🔎 **Past exchanges**", found.caveat()}, excerpter(l.words, 120)
	var buttons []store.Button
	for i, x := range exchanges {
		sides := labelled(asker(x, "You"), excerpt(x.Asked)) + "\n" + labelled("Claude", excerpt(x.Answer))
		text = append(text, fmt.Sprintf("**%d** · %s\n%s", i+1, md.Text(m.whenAndWhere(x)), md.Quote(strings.TrimSpace(sides))))
		buttons = append(buttons, button(fmt.Sprint("Open ", i+1), exchangeButton, "open", x.ID, 0))
	}
	if len(exchanges) == 0 {
		text = []string{"No past exchange matches. `/memory` lists the saved facts."}
	}
	a.Revise(conduit.Message{Text: md.Paragraphs(text...), Buttons: l.keyboard(searchButton, found, buttons)})
	return nil
}

func (m *memory) pressExchange(_ context.Context, a *conduit.Action) error {
	verb, id, _ := buttonArgs(a.Args)
	if verb == "delete" {
		a.Revise(conduit.Message{Text: "🗑 That exchange is deleted from the search history."})
		return a.Update(func(tx *store.Tx) error { return tx.DeleteExchange(id) })
	}
	exchanges, err := m.router.DB.Exchanges([]int64{id})
	if err != nil || len(exchanges) == 0 {
		a.Toast("That exchange is no longer kept.")
		return err
	}
	// It is quoted as text, so that nothing in it can pass for a card or a new answer.
	x := exchanges[0]
	whole := md.Paragraphs(labelled(asker(x, "You"), x.Asked), labelled("Claude", x.Answer))
	shown := conduit.Message{Text: md.Bold(m.whenAndWhere(x)), Buttons: conduit.Row(button("🗑 Delete from history", exchangeButton, "delete", id, 0))}
	const fitsChat = 1900
	head := md.Head(whole, fitsChat)
	if head != whole {
		a.Say(conduit.Message{File: &store.File{Name: "exchange.txt", Data: []byte(whole)}, Silent: true})
	}
	shown.Text += "\n" + md.Quote(head)
	a.Say(shown)
	return nil
}

type historyInput struct {
	Query  string `json:"query,omitempty" jsonschema:"A few words that the exchange would hold. Leave it out to list the newest exchanges."`
	Before int64  `json:"before,omitempty" jsonschema:"List only exchanges with a lower number than this."`
	Open   int64  `json:"open,omitempty" jsonschema:"The number of one exchange to read whole, in place of a search."`
}

func (m *memory) addHistoryTool() {
	conduit.AddTool(m.router, conduit.Tool[historyInput]{
		Name:        "search_history",
		Description: "Find what the owner and Claude said in past conversations and task runs, from any of Conduit's channels. It gives excerpts, newest first.",
		Access:      conduit.Free, Material: "past exchanges", Run: m.searchHistory,
	})
}

func (m *memory) searchHistory(_ context.Context, _ conduit.Caller, in historyInput) (string, error) {
	words, err := optionalWords(in.Query)
	if err != nil {
		return "", err
	}
	var found page
	var exchanges []store.PastExchange
	excerpt := excerpter(words, 600)
	if in.Open != 0 {
		exchanges, err = m.router.DB.Exchanges([]int64{in.Open})
		excerpt = strings.TrimSpace
	} else {
		err = m.router.Update(func(tx *store.Tx) (err error) {
			found, exchanges, err = findExchanges(tx, words, in.Before)
			return err
		})
	}
	if err != nil || len(exchanges) == 0 {
		return "No past exchange matches.", err
	}
	var text []string
	for _, x := range exchanges {
		text = append(text, fmt.Sprintf("Exchange %d · %s", x.ID, m.whenAndWhere(x)),
			labelled(asker(x, "Owner"), excerpt(x.Asked)), labelled("Claude", excerpt(x.Answer)))
	}
	return md.Paragraphs(append(text, found.hint())...), nil
}
