package conduit

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"conduit/conduit/lazy"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// answerRoute is the route of a turn's answer, and has the turn's id. No reply handler has this name.
const answerRoute = "turn answer"

// questionMark does not match the one in a web address.
var questionMark = lazy.Regexp(`\?(\W|_|$)|[？؟]`)

// Reaction is an emoji that the owner has put on a message. From need not name the message's thread.
type Reaction struct {
	Origin
	Message string
	Emoji   string
	SentAt  time.Time
}

// React passes a reaction to one of Claude's answers on to the conversation that wrote it. If that
// has just asked something, the reaction is the owner's reply, and starts a turn. Otherwise it
// needs no answer, and Claude hears of it at its next turn. Any other reaction does nothing.
func (r *Router) React(reaction Reaction) error {
	answer, err := r.findAnswer(reaction.From, reaction.Message)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	reaction.From = answer.at
	a, err := r.Conversations.newAction(reaction.Origin)
	if a == nil {
		return err
	}
	if answer.author.Audience() != a.Audience() { // private work is not carried on in front of others
		return nil
	}
	return a.Update(func(tx *store.Tx) error {
		isLast, err := tx.IsLatestTurn(answer.turn)
		if err != nil {
			return err
		}
		if isLast && endsInQuestion(r.Output.Hide(answer.turn.Answer)) {
			content := store.Content{Text: "(My reaction to your last answer.) " + reaction.Emoji, SentAt: reaction.SentAt}
			return r.Conversations.Enqueue(tx, store.Input{Conversation: answer.author.ID, From: answer.at, Content: content})
		}
		which := "your last answer"
		if !isLast {
			which = "your answer in the turn that began on " + localTime(answer.turn.StartedAt, r.deps.Config.Timezone.Location())
		}
		note := fmt.Sprintf("The owner reacted with %s to %s.", reaction.Emoji, which)
		return tx.AddNote(store.Note{Conversation: answer.author.ID, Audience: a.Audience(), Text: note})
	})
}

// sentAnswer is the answer of a turn, in a chat.
type sentAnswer struct {
	at     store.Address
	turn   store.Turn
	author store.Conversation
}

// findAnswer fails with store.ErrNotFound for a message that is no answer, or has been pruned.
func (r *Router) findAnswer(chat store.Address, message string) (sentAnswer, error) {
	sent, err := r.deps.Outbox.Sent(chat, message)
	if err != nil {
		return sentAnswer{}, err
	}
	name, params := outbox.ParseRoute(sent.Reply.Route)
	if name != answerRoute {
		return sentAnswer{}, store.ErrNotFound
	}
	turn, err := r.deps.DB.Turn(params.Text(0))
	if err != nil {
		return sentAnswer{}, err
	}
	author, err := r.deps.DB.Conversation(turn.Conversation)
	return sentAnswer{at: sent.At, turn: turn, author: author}, err
}

// endsInQuestion says whether the last paragraph of an answer asks something.
func endsInQuestion(answer string) bool {
	paragraphs := strings.Split(strings.TrimSpace(answer), "\n\n")
	return questionMark().MatchString(paragraphs[len(paragraphs)-1])
}
