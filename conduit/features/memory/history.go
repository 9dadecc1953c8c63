package memory

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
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
	job, outcome := jobOf(e.Inputs), e.Turn.Outcome
	switch {
	case job.SkipMemoryHooks:
		return nil
	case job.Feature != "" && !job.Unattended() && e.Reply.Text.IsEmpty(): // a feature's hidden turn, which the owner never saw
		return nil
	case outcome != store.Answered && outcome != store.Stopped && e.Turn.LastTool == "": // Retry runs the same inputs
		return nil
	}
	x := store.PastExchange{
		Source: m.Name(e.Conversation), ByTask: job.Unattended(), BeganAt: e.Turn.StartedAt,
		Asked:  m.Renderer.Plain(md.Head(asked(e.Inputs), maxSide)),
		Answer: m.Renderer.Plain(md.Head(m.output.Doc(e.Turn.Answer), maxSide)),
	}
	if x.Asked == "" && x.Answer == "" {
		return nil
	}
	return tx.AddExchange(&x)
}

// asked is what the owner sent, forwards and files' names included, or a task's prompt.
func asked(inputs []store.Input) md.Doc {
	var pieces []md.Doc
	for _, in := range inputs {
		if in.Continuation {
			continue
		}
		pieces = append(pieces, md.Text(in.Text))
		if in.Job != nil { // its material was never in the chat
			continue
		}
		for _, file := range in.Attachments {
			pieces = append(pieces, md.Text("["+strings.TrimSpace(file.Kind+" "+file.Name)+"]"))
		}
		for _, material := range in.Material {
			pieces = append(pieces, md.Text("["+material.Source+"] "+material.Text))
		}
	}
	return md.Paragraphs(pieces...)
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
func (m *memory) excerpter(words []string, length int) func(string) md.Doc {
	stems := make([]string, len(words))
	for i, word := range words {
		stems[i] = regexp.QuoteMeta(stemOf(word)) // the index has matched it whatever its ending
	}
	anyWord := regexp.MustCompile("(?i)" + strings.Join(stems, "|"))
	return func(text string) md.Doc {
		// The match may lie inside a secret, so blanking comes before the text is divided there.
		text = strings.Join(strings.Fields(m.Renderer.Redact(text)), " ")
		at := anyWord.FindStringIndex(text)
		if at == nil || utf8.RuneCountInString(text) <= length {
			return md.Head(text, length)
		}
		return md.Head(md.Join("", md.Tail(text[:at[0]], length/4), md.Text(text[at[0]:])), length)
	}
}

func (m *memory) whenAndWhere(x store.PastExchange) md.Doc {
	return md.Format("%s · %s", x.BeganAt.In(m.Config.Timezone.Location()).Format("2006-01-02 15:04"), md.Line(x.Source, 60))
}

func asker(x store.PastExchange, owner string) string {
	if x.ByTask {
		return "Task"
	}
	return owner
}

func labelled(label string, text md.Doc) md.Doc {
	if text.IsEmpty() {
		return text
	}
	return md.Format("%s: %s", label, text)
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
	search, below := a.Params.Text(0), a.Params.ID(1)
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
	text := []md.Doc{md.Format("🔎 **Past exchanges**"), md.Text(found.caveat())}
	excerpt := m.excerpter(l.words, 120)
	var buttons []outbox.Button
	for i, x := range exchanges {
		sides := md.Lines(labelled(asker(x, "You"), excerpt(x.Asked)), labelled("Claude", excerpt(x.Answer)))
		text = append(text, md.Format("**%d** · %s\n%s", i+1, m.whenAndWhere(x), md.Quote(sides)))
		buttons = append(buttons, outbox.NewButton(fmt.Sprint("Open ", i+1), exchangeButton, "open", x.ID))
	}
	if len(exchanges) == 0 {
		text = []md.Doc{md.Format("No past exchange matches. `/memory` lists the saved facts.")}
	}
	keyboard, err := l.keyboard(tx.Reader, searchButton, store.ExchangeIndex, exchangesPerPage, found, buttons)
	if err != nil {
		return err
	}
	a.Revise(outbox.Message{Text: md.Paragraphs(text...), Buttons: keyboard})
	return nil
}

func (m *memory) pressExchange(_ context.Context, a *conduit.Action) error {
	verb, id := a.Params.Text(0), a.Params.ID(1)
	if verb == "delete" {
		a.Revise(outbox.Message{Text: md.Format("🗑 That exchange is deleted from the search history.")})
		return a.Update(func(tx *store.Tx) error { return tx.DeleteExchange(id) })
	}
	exchanges, err := m.DB.Exchanges([]int64{id})
	if err != nil || len(exchanges) == 0 {
		a.Toast(md.Format("That exchange is no longer kept."))
		return err
	}
	// It is quoted as text, so that nothing in it can pass for a card or a new answer.
	x := exchanges[0]
	whole := md.Paragraphs(labelled(asker(x, "You"), md.Text(x.Asked)), labelled("Claude", md.Text(x.Answer)))
	const fitsChat = 1900
	if text := m.Renderer.Plain(whole); utf8.RuneCountInString(text) > fitsChat {
		a.Say(outbox.Message{File: &store.File{Name: "exchange.txt", Data: []byte(text)}})
	}
	a.Say(outbox.Message{
		Text:    md.Lines(md.Bold(m.whenAndWhere(x)), md.Quote(md.Head(whole, fitsChat))),
		Buttons: outbox.Row(outbox.NewButton("🗑 Delete from history", exchangeButton, "delete", id)),
	})
	return nil
}

type historyInput struct {
	Query  string `json:"query,omitempty" jsonschema:"A few words that the exchange would hold. Leave it out to list the newest exchanges."`
	Before int64  `json:"before,omitempty" jsonschema:"List only exchanges with a lower number than this."`
	Open   int64  `json:"open,omitempty" jsonschema:"The number of one exchange to read whole, in place of a search."`
}

func (m *memory) addHistoryTool(r *conduit.Router) {
	conduit.AddTool(r, conduit.Tool[historyInput]{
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
	excerpt := m.excerpter(words, 600)
	if in.Open != 0 {
		exchanges, err = m.DB.Exchanges([]int64{in.Open})
		excerpt = md.Text
	} else {
		err = m.DB.Update(func(tx *store.Tx) (err error) {
			found, exchanges, err = findExchanges(tx, words, in.Before)
			return err
		})
	}
	if err != nil || len(exchanges) == 0 {
		return "No past exchange matches.", err
	}
	var text []md.Doc
	for _, x := range exchanges {
		text = append(text, md.Format("Exchange %d · %s", x.ID, m.whenAndWhere(x)),
			labelled(asker(x, "Owner"), excerpt(x.Asked)), labelled("Claude", excerpt(x.Answer)))
	}
	return m.Renderer.Plain(md.Paragraphs(append(text, md.Text(found.hint()))...)), nil
}
