package conduit

import (
	"context"
	"errors"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// Question is something that a chat has been asked, and has not answered yet.
type Question struct {
	Text    string
	AskedAt time.Time
	// Answer takes the words of the Action that the question was listed for. It is nil if they cannot answer it.
	Answer func(*store.Tx) error
	// Next tells the owner what is left to do once it is answered, if anything is.
	Next md.Doc
	// StartsTurn says that Answer makes an input of the owner's message, which that turn then ends.
	StartsTurn bool
}

// QuestionSource lists a feature's open questions that are shown where an action comes from. It
// is also asked in a shared chat, and must then leave out those that are private.
type QuestionSource func(*Action) ([]Question, error)

// AddQuestionSource adds a source. If all sources together list exactly one question, then words
// that reply to nothing answer it.
func (r *Router) AddQuestionSource(s QuestionSource) { r.questions = append(r.questions, s) }

// answerOnlyQuestion gives typed words to the one question that is open in their chat, and says so.
func (r *Router) answerOnlyQuestion(_ context.Context, a *Action) error {
	var open []Question
	for _, source := range r.questions {
		questions, err := source(a)
		if err != nil {
			return err
		}
		open = append(open, questions...)
	}
	if len(open) != 1 || open[0].Answer == nil {
		return ErrPass
	}
	question := open[0]
	// A message that has waited at its source may be older than the question. The two clocks may differ a little.
	const skew = time.Minute
	if !a.SentAt.IsZero() && a.SentAt.Add(skew).Before(question.AskedAt) {
		return ErrPass
	}
	taken := md.Format("↪️ Taken as your answer to: %s", md.Line(question.Text, 200))
	notice := a.answer(outbox.Message{Text: md.Paragraphs(taken, question.Next), Silent: true})
	if question.StartsTurn {
		notice.Ends = nil
	}
	err := a.Update(func(tx *store.Tx) error {
		if err := question.Answer(tx); err != nil {
			return err
		}
		return r.deps.Outbox.Send(tx, a.From, notice)
	})
	if errors.Is(err, requests.ErrSettled) {
		return ErrPass // It has been settled meanwhile, so the words are an ordinary message.
	}
	return err
}
