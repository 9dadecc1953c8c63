package conduit

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// seams are what features have handed the router. The methods in this file are for wiring, before Run.
type seams struct {
	commands   []Command
	buttons    map[string]Handler
	replies    map[string]Handler
	wordsOnly  []string // the reply routes that AddWordsReply added
	intercepts []Handler
	services   []func(context.Context) error
	gate       Gate
	tools      []agentTool

	help       []string
	listings   []func() []string
	briefs     []func(store.Conversation) string
	preparers  []func(context.Context, *Prompt) error
	hiders     []func(string) string
	drafters   []func(string) string
	turnEnded  []func(*store.Tx, *Ending) error
	chargers   []func(*store.Tx, store.Errand, float64) error
	filters    []ReplyFilter
	pruners    []func(*store.Tx, time.Time) error
	quietUntil func(time.Time) time.Time
}

// AddChannel adds a way in and out. Its name is the Channel of its addresses.
func (r *Router) AddChannel(name string, ch Channel, pace Pace) {
	r.Outbox.channels[name] = pacedChannel{ch, pace}
	r.AddService(ch.Receive)
}

// AddService runs serve from the end of recovery until intake stops. Its error ends the daemon.
func (r *Router) AddService(serve func(context.Context) error) {
	r.services = append(r.services, serve)
}

// AddCommand adds a chat command on every channel.
func (r *Router) AddCommand(c Command) { r.commands = append(r.commands, c) }

// ArrangeCommands moves those of the named commands that exist to the end of the menu, and puts them under a heading in /help.
func (r *Router) ArrangeCommands(heading string, names ...string) {
	for _, name := range names {
		if i := slices.IndexFunc(r.commands, func(c Command) bool { return c.Name == name }); i >= 0 {
			c := r.commands[i]
			c.section = heading
			r.commands = append(slices.Delete(r.commands, i, i+1), c)
		}
	}
}

// AddButton handles the buttons made under name. Their arguments may be forged or stale.
func (r *Router) AddButton(name string, h Handler) { r.buttons[name] = h }

// AddReply handles replies to messages whose route has this name.
func (r *Router) AddReply(name string, h Handler) { r.replies[name] = h }

// AddWordsReply is AddReply for messages that are from somebody other than the chat's own Claude.
// A reply with a file or a voice note still goes to that Claude, and the owner is told so.
func (r *Router) AddWordsReply(name string, h Handler) {
	r.AddReply(name, h)
	r.wordsOnly = append(r.wordsOnly, name)
}

// AddIntercept offers h each message that is only typed words, and no command or reply.
// The words are in Action.Words. It returns ErrPass for those that it does not want.
func (r *Router) AddIntercept(h Handler) { r.intercepts = append(r.intercepts, h) }

// SetGate sets the policy for tool calls. Run needs one.
func (r *Router) SetGate(g Gate) { r.gate = g }

// AddHelp adds a paragraph of Markdown to /help.
func (r *Router) AddHelp(markdown string) { r.help = append(r.help, markdown) }

// AddListing adds lines of Markdown to /sessions, except where others can read it.
func (r *Router) AddListing(lines func() []string) { r.listings = append(r.listings, lines) }

// AddBrief adds to a child's system prompt. What changes from turn to turn belongs in a Prompt.
func (r *Router) AddBrief(brief func(store.Conversation) string) { r.briefs = append(r.briefs, brief) }

// Prompt is what Claude is about to be given.
type Prompt struct {
	Conversation store.Conversation
	Folder       string
	// Inputs may have their Content changed, and are then saved, so that a retry need not redo the work.
	Inputs []store.Input
	// Blocks holds more for an input, such as its pictures, by its id.
	Blocks map[int64][]claude.Block
	Notes  []string // Conduit's own words, such as where the owner is
	// Recalled is marked as material, but does not count as such for Caller.HasMaterial.
	Recalled []store.Material
}

// AddPreparer has prepare see each prompt before it is sent, unless that is a command.
// It runs outside the conversation's loop, and may take its time until ctx ends. Its error
// is shown to the owner, with Retry.
func (r *Router) AddPreparer(prepare func(context.Context, *Prompt) error) {
	r.preparers = append(r.preparers, prepare)
}

// AddHider has hide take a feature's own markup out of all that Claude writes, before
// anybody sees it. It also gets text that is still being written, so it must be quick,
// and hide a block that is not closed yet.
func (r *Router) AddHider(hide func(string) string) { r.hiders = append(r.hiders, hide) }

// AddDraftHider is AddHider for the status alone. It is for markup that a reply filter needs to see.
func (r *Router) AddDraftHider(hide func(string) string) { r.drafters = append(r.drafters, hide) }

// Ending is a turn that has ended, and will not be run again by itself.
type Ending struct {
	Conversation store.Conversation
	Turn         store.Turn // its Answer is as Claude wrote it, with nothing hidden
	Inputs       []store.Input
	// Reply is what will be sent: the answer, or the notice of a failure. It may be changed,
	// or emptied. A stopped turn has none.
	Reply Message
}

// AddTurnEnded has ended run in the transaction that closes each turn, also in recovery.
// The transaction may be retried, so anything outside it belongs in tx.OnCommit.
// If ended fails, what it did is undone, and the turn closes without it.
func (r *Router) AddTurnEnded(ended func(*store.Tx, *Ending) error) {
	r.turnEnded = append(r.turnEnded, ended)
}

// AddCharger has charge see what each turn of an errand has cost, as the turn closes and before
// any Ending. It also sees those that give none then: a turn that a usage limit holds back, and
// a stopped one, whose cost is known only after its Ending.
func (r *Router) AddCharger(charge func(tx *store.Tx, errand store.Errand, dollars float64) error) {
	r.chargers = append(r.chargers, charge)
}

func (r *Router) charge(tx *store.Tx, errand *store.Errand, dollars float64) error {
	if errand == nil || dollars == 0 {
		return nil
	}
	for _, charge := range r.chargers {
		if _, err := r.tryFeature(tx, "charge an errand", func() error { return charge(tx, *errand, dollars) }); err != nil {
			return err
		}
	}
	return nil
}

// ReplyFilter turns something that Claude wrote into the messages that show it at an address.
type ReplyFilter func(tx *store.Tx, to store.Address, m Message) ([]Message, error)

// AddReplyFilter has filter see Claude's answers and remarks, and never a card.
// If it fails, the message goes as it is.
func (r *Router) AddReplyFilter(filter ReplyFilter) { r.filters = append(r.filters, filter) }

// AddPruner has prune run at the start and hourly. It is given the time before which
// finished things are no longer kept.
func (r *Router) AddPruner(prune func(tx *store.Tx, cutoff time.Time) error) {
	r.pruners = append(r.pruners, prune)
}

// SetQuietHours takes a function that says when the quiet hours around a time end, or
// gives zero outside them. A task's cards are silent until then, and their time-out starts then.
func (r *Router) SetQuietHours(until func(time.Time) time.Time) { r.quietUntil = until }

// contain turns a feature's panic into an error. Whatever caused it would be delivered
// again after a crash, and so end every later daemon too.
func (r *Router) contain(feature func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			r.Log.Error("a feature failed", "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("this met a bug in Conduit: see `conduit service logs`")
		}
	}()
	return feature()
}

// quietNow says when the present quiet hours end, or gives zero.
func (r *Router) quietNow() time.Time {
	if r.quietUntil == nil {
		return time.Time{}
	}
	return r.quietUntil(time.Now())
}

// Hide takes the features' own markup out of something that Claude wrote.
func (r *Router) Hide(text string) string {
	for _, hide := range r.hiders {
		text = hide(text)
	}
	return text
}

// hideInDraft is Hide for text that is still being written.
func (r *Router) hideInDraft(text string) string {
	text = r.Hide(text)
	for _, hide := range r.drafters {
		text = hide(text)
	}
	return text
}

// SendWords queues something that Claude wrote, through the reply filters.
func (r *Router) SendWords(tx *store.Tx, to store.Address, m Message) error {
	if m.Text == "" {
		return nil
	}
	messages := []Message{m}
	for _, filter := range r.filters {
		var filtered []Message
		for _, m := range messages {
			var out []Message
			done, err := r.tryFeature(tx, "filter a reply", func() (err error) {
				out, err = filter(tx, to, m)
				return err
			})
			if err != nil {
				return err
			}
			if !done {
				out = []Message{m}
			}
			filtered = append(filtered, out...)
		}
		messages = filtered
	}
	for _, m := range messages {
		if err := r.Outbox.Send(tx, to, m); err != nil {
			return err
		}
	}
	return nil
}

// conclude shows an ending to the features, and queues what is left of its reply.
func (r *Router) conclude(tx *store.Tx, t store.Turn, inputs []store.Input, reply Message) error {
	conversation, err := tx.Conversation(t.Conversation)
	if err != nil {
		return err
	}
	reply.Reply.Conversation, reply.Ends = t.Conversation, messageIDs(inputs)
	e := Ending{conversation, t, inputs, reply}
	for _, ended := range r.turnEnded {
		before := e
		done, err := r.tryFeature(tx, "tell a feature that a turn has ended", func() error { return ended(tx, &e) })
		if err != nil {
			return err
		}
		if !done {
			e = before
		}
	}
	to := r.safeAddress(tx.Reader, conversation, t.To)
	if t.Outcome == store.Answered {
		return r.SendWords(tx, to, e.Reply)
	}
	return r.Outbox.Send(tx, to, e.Reply)
}

// tryFeature undoes and logs a step that fails by a fault of its own. That would otherwise
// lose an answer, and then fail again in the recovery of each start.
func (r *Router) tryFeature(tx *store.Tx, action string, step func() error) (done bool, err error) {
	if err = tx.Try(func() error { return r.contain(step) }); err == nil || store.IsFault(err) {
		return err == nil, err
	}
	r.Log.Error(action, "error", err)
	return false, nil
}

func messageIDs(inputs []store.Input) (ids []string) {
	for _, in := range inputs {
		if in.Message != "" {
			ids = append(ids, in.Message)
		}
	}
	return ids
}
