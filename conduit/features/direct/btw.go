package direct

import (
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// asideLimit is longer than Claude Code's own retries, so that an outage is reported as one.
const asideLimit = 5 * time.Minute

var errNoHistory = errors.New("this conversation has no history yet, so there is nothing to answer from: send your question as an ordinary message")

func (f *feature) btw(ctx context.Context, a *conduit.Action) error {
	switch {
	case a.Args == "":
		a.Say(outbox.Message{Text: md.Format("Send a question after it, such as `/btw which files have you changed?` " +
			"Claude answers from the history, even while it works, and remembers neither the question nor its answer.")})
		return nil
	case a.Conversation.Session == "":
		return errNoHistory
	}
	return f.runs.start(ctx, a, newCommand(a, store.DirectAsking, a.Args), f.runAside)
}

func (f *feature) runAside(ctx context.Context, c store.DirectCommand) {
	ctx, cancel := context.WithTimeoutCause(ctx, asideLimit, errTimeLimit)
	defer cancel()
	aside := claude.Aside{Question: c.Text}
	asked := make(chan error)
	go func() { asked <- f.ask(ctx, c.Conversation, &aside) }()
	var err error
	select {
	case err = <-asked:
	case <-time.After(statusAfter):
		f.runs.showStatus(c, md.Format("⏳ **Aside** · %s", shortQuestion(c)))
		err = <-asked
	}

	// The answer is no store.Answer, which a client would take for the end of the running turn's text.
	m := outbox.Message{Text: md.Paragraphs(md.Format("💬 **Aside** · %s", shortQuestion(c)), f.output.Doc(aside.Answer))}
	switch cause := context.Cause(ctx); {
	case err == nil:
	case errors.Is(cause, errStopped):
		m = outbox.Message{Text: md.Format("⏹ **Aside** · %s\n\nStopped.", shortQuestion(c)), Kind: store.Cancelled, Silent: true}
	case errors.Is(cause, errShutdown):
		m = asideFailure(c, md.Format("Conduit was stopped. Ask again."))
	case errors.Is(cause, errTimeLimit):
		m = asideFailure(c, md.Format("Claude took longer than %s.", md.Length(asideLimit)))
	case errors.Is(err, claude.ErrExited):
		m = asideFailure(c, md.Format("The Claude Code process ended first. Ask again."))
	default:
		m = asideFailure(c, md.Sentence(err.Error()))
	}
	f.endAside(c, m)
}

func (f *feature) ask(ctx context.Context, conversation int64, aside *claude.Aside) error {
	// Only starting the child shows whether Claude Code still has the session.
	if err := f.conversations.Ask(ctx, conversation, new(claude.Info)); err != nil {
		return err
	}
	row, err := f.DB.Conversation(conversation)
	if err != nil {
		return err
	}
	if row.Session == "" {
		return errNoHistory
	}
	return f.conversations.Ask(ctx, conversation, aside)
}

func shortQuestion(c store.DirectCommand) md.Doc { return md.Line(c.Text, 80) }

func asideFailure(c store.DirectCommand, why md.Doc) outbox.Message {
	return outbox.Message{Text: md.Format("⚠️ **Aside** · %s\n\nThere is no answer. %s", shortQuestion(c), why), Kind: store.Failure}
}

func (f *feature) endAside(c store.DirectCommand, m outbox.Message) {
	f.runs.write(func(tx *store.Tx) error { return errors.Join(f.runs.forget(tx, c), f.sendResult(tx, c, m)) })
}
