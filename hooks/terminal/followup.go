package terminal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// kindFollowUp is the request of a session that waits for its next instruction.
const kindFollowUp = "next"

// mostFollowUps is how often Claude Code lets a Stop hook continue a turn with no tool call between.
const mostFollowUps = 8

// Last words that would crowd their card go before it, in the chat or as a file.
const (
	fitsCard = 2500
	fitsChat = 12_000
)

// canWait is false for a headless session, since the program that runs it is waiting for it to exit.
func (c *call) canWait() bool { return c.mode == Remote && !c.Headless }

// lastWords blanks before it filters, since a filter takes pieces out.
func (s *Service) lastWords(e Event) string {
	return strings.TrimSpace(s.output.Hide(s.Renderer.Redact(e.LastWords)))
}

func (s *Service) finished(ctx context.Context, c *call) (Output, error) {
	s.withdraw(c.session.ID, errTerminal, func(w *wait) bool { return w.Agent == "" })
	var isAtLimit bool
	s.withTurn(c.session.ID, func(t *turn) {
		if !c.Continued {
			t.followUps = 0
		}
		isAtLimit = t.followUps >= mostFollowUps
	})
	card := followUpCard{Icon: "🏁", Title: "Finished", Words: s.lastWords(c.Event)}
	var note md.Doc
	switch {
	case c.mode == Remote && isAtLimit:
		note = md.Format("Claude Code takes no more instructions from this chat until somebody types at its terminal.")
	case s.settings.WaitAtStop && c.canWait():
		out, err := s.awaitFollowUp(ctx, c, card, s.sendDiff)
		if out.Decision == "" {
			s.forgetTurn(c.session.ID)
		}
		return out, err
	default:
		if out, err := s.messagesAsInstruction(c); err != nil || out.Decision != "" {
			return out, err
		}
	}
	s.forgetTurn(c.session.ID)
	if c.mode == Local || !s.settings.NotifyFinish && !isAtLimit {
		return Output{}, nil
	}
	s.sendDiff(ctx, c)
	return Output{}, s.notify(c, true, card.messages(c.label(s.Renderer), note)...)
}

// sendDiff only logs a failure, since the notice matters more. Another machine's folder is not ours to read.
func (s *Service) sendDiff(ctx context.Context, c *call) {
	home, paired := s.Outbox.Home()
	if !s.settings.ShowDiff || !paired || c.Host != "" || c.Folder == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	messages, err := s.diff(ctx, c.Folder, home)
	for i := range messages {
		messages[i].Silent = true
	}
	if err == nil {
		err = s.notify(c, true, messages...)
	}
	if err != nil {
		s.Log.Debug("show a terminal session's diff", "error", err)
	}
}

// awaitFollowUp shows a card until the owner writes or lets the session go. before, if set, runs ahead of the card.
func (s *Service) awaitFollowUp(ctx context.Context, c *call, card followUpCard, before func(context.Context, *call)) (out Output, err error) {
	err = s.waitFor(ctx, c, func(ctx context.Context) (err error) {
		// From here on a message ends this wait, so one look for earlier ones misses none.
		if out, err = s.messagesAsInstruction(c); err != nil || out.Decision != "" {
			return err
		}
		if before != nil {
			before(ctx, c)
		}
		q := s.request(c)
		q.Kind, q.Call.Tool, q.Deadline = kindFollowUp, c.Name, time.Now().Add(s.settings.FollowUp)
		if q.Card, err = json.Marshal(card); err != nil {
			return err
		}
		if _, err = s.ask(ctx, q); err == nil && errors.Is(context.Cause(ctx), errFollowUp) {
			out, err = s.messagesAsInstruction(c)
		}
		return err
	})
	return out, err
}

// followUpCard is the state of a kindFollowUp request.
type followUpCard struct {
	Icon   string `json:"icon"`
	Title  string `json:"title"`
	Words  string `json:"words,omitempty"`  // Claude's own Markdown
	Typing bool   `json:"typing,omitempty"` // the owner has asked for the reply box
}

// messages ends with the card itself. Claude's words come last in it, so that they cannot swallow or imitate the rest.
func (c followUpCard) messages(source string, state md.Doc) []outbox.Message {
	head, words := approval.Heading(c.Icon, c.Title, source), md.Markdown(c.Words)
	var messages []outbox.Message
	switch size := utf8.RuneCountInString(c.Words); {
	case size > fitsChat:
		messages = append(messages, outbox.Message{File: &store.File{Name: "last-words.md", Data: []byte(c.Words)}, Silent: true})
		words = md.Paragraphs(md.Format("All that it said is in `last-words.md`, above. It ends:"), md.Quote(md.Tail(c.Words, 600)))
	case size > fitsCard:
		messages = append(messages, outbox.Message{Text: md.Paragraphs(head, words), Silent: true})
		words = md.Format("What it said is above.")
	}
	return append(messages, outbox.Message{Text: md.Paragraphs(head, state, words)})
}

type followUpPresenter struct{}

func (followUpPresenter) Draw(q store.Request) []outbox.Message {
	var card followUpCard
	_ = json.Unmarshal(q.Card, &card) // awaitFollowUp wrote it
	var state md.Doc
	switch {
	case q.State.Open():
		state = md.Format("Reply with its next instruction.")
	case q.Decision.By == requests.ByOwner:
		state = md.Format("✅ You let it finish.")
	case q.Decision.By == errFollowUp.Error():
		state = md.Format("↪️ It goes on with your message.")
	default:
		state = md.Format("No longer waiting: withdrawn by %s.", q.Decision.By)
	}
	messages, prompt := card.messages(q.Source, state), outbox.Message{}
	if q.State.Open() {
		messages[len(messages)-1].Buttons = outbox.Row(
			outbox.NewButton("✏️ Reply", kindFollowUp, q.ID, "reply"), outbox.NewButton("🏁 Finish", kindFollowUp, q.ID, "finish"))
		if card.Typing {
			prompt = outbox.Message{Text: md.Format("Reply with the next instruction for %s", q.Source), WantsReply: true, Silent: true}
		}
	}
	return append(messages, prompt)
}

// Reply leaves the words to repliedToCard, which stores them until a hook has taken them.
func (followUpPresenter) Reply(*store.Request, int, string) error { return requests.ErrSettled }

func (followUpPresenter) Resume(store.Request) string { return "" }

func (s *Service) pressFollowUp(_ context.Context, a *conduit.Action) error {
	id, verb := a.Params.Text(0), a.Params.Text(1)
	return a.Update(func(tx *store.Tx) error {
		return s.Requests.Change(tx, id, func(q *store.Request) (err error) {
			switch {
			case q.Kind != kindFollowUp:
			case verb == "finish":
				q.State, q.Decision = store.Allowed, store.Decision{By: requests.ByOwner}
			case verb == "reply":
				var card followUpCard
				if err := json.Unmarshal(q.Card, &card); err != nil {
					return fmt.Errorf("read a card: %w", err)
				}
				card.Typing = true
				q.Card, err = json.Marshal(card)
			}
			return err
		})
	})
}
