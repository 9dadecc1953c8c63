package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	todoButton   = "todo"
	todosPerPage = 15
	todoUsage    = "`/todo milk`, `/todo call Sam tomorrow 9`, `/todo done 3`, `/todo remind 3 in 2h` or `/todo delete 3`"
	seriesUsage  = "For one that repeats, there are `/todo skip 3`, `/todo pause 3 until 5 Jan` and `/todo resume 3`. `/todo nag 3 15m` makes it ring every 15 minutes until you tap Done."
)

var (
	firstWord   = lazy.Regexp(`(?s)^(\S*)\s*(.*)$`)
	todoNumbers = lazy.Regexp(`^#?\d+([\s,]+#?\d+)*$`)
	digits      = lazy.Regexp(`\d+`)
	beforeTime  = lazy.Regexp(`(?i)^(@\s*|(until|till)\s+)`)
)

func cutWord(text string) (word, rest string) {
	match := firstWord().FindStringSubmatch(text)
	return match[1], match[2]
}

// sentAt is what a command's "tomorrow" counts from. The message may have waited while the daemon was down.
func (s *Scheduler) sentAt(a *conduit.Action) time.Time {
	if now := s.Now(); a.SentAt.IsZero() || now.Sub(a.SentAt) < justNow {
		return s.localNow()
	}
	return a.SentAt.In(s.Settings.Timezone.Location())
}

// handToClaude makes an ordinary message of a command that Conduit cannot read.
func (s *Scheduler) handToClaude(tx *store.Tx, a *conduit.Action, text string) error {
	return s.conversations.Enqueue(tx, store.Input{
		Conversation: a.Conversation.ID, From: a.From, Message: a.Own, Content: store.Content{Text: text, SentAt: a.SentAt},
	})
}

func (s *Scheduler) remindCommand(_ context.Context, a *conduit.Action) error {
	sentence := s.Renderer.Redact(a.Args) // before it is split
	if sentence == "" {
		a.Say(outbox.Message{Text: md.Format("Say what and when, as in `/remind call Sam tomorrow 9` or `/remind bins every other Monday`. /todo lists your reminders.")})
		return nil
	}
	return a.Update(func(tx *store.Tx) error {
		text, when, found := s.SplitSentence(sentence, s.sentAt(a))
		if !found {
			return s.handToClaude(tx, a, "Add a reminder: "+sentence)
		}
		tx.OnCommit(s.Wake)
		m, err := s.AddReminder(tx, chatOf(a), false, ReminderDraft{Text: text, At: when}, s.sentAt(a))
		a.Say(outbox.Message{Text: md.Format("Added %s", s.todoLine(m))})
		return err
	})
}

func (s *Scheduler) todoCommand(_ context.Context, a *conduit.Action) error {
	args := s.Renderer.Redact(a.Args) // before it is split, or quoted in part by an error
	verb, rest := cutWord(args)
	verb = strings.ToLower(verb)
	id, value := cutWord(rest)
	return a.Update(func(tx *store.Tx) error {
		tx.OnCommit(s.Wake)
		switch {
		case verb == "", verb == "list" && rest == "":
			return s.showTodos(tx, a, 0)
		case verb == "help" && rest == "":
			a.Say(outbox.Message{Text: md.Format("/todo shows the list. You can also send " + todoUsage + ".\n\n" + seriesUsage)})
			return nil
		case verb == "add":
			return s.addTodo(tx, a, rest)
		case verb == "done", verb == "delete", slices.Contains([]string{"remove", "skip", "resume"}, verb) && todoNumbers().MatchString(rest):
			return s.eachTodo(tx, a, verb, rest)
		case slices.Contains([]string{"remind", "pause", "nag"}, verb) && todoNumbers().MatchString(id):
			return s.timeTodo(tx, a, verb, int64(number(digits().FindString(id))), beforeTime().ReplaceAllString(value, ""))
		}
		return s.addTodo(tx, a, args)
	})
}

// addTodo keeps the item even if its time cannot be read, as what looks like one may be a place or a name.
func (s *Scheduler) addTodo(tx *store.Tx, a *conduit.Action, sentence string) error {
	text, when, found := s.SplitSentence(sentence, s.sentAt(a))
	m, err := s.AddReminder(tx, chatOf(a), true, ReminderDraft{Text: text, At: when}, s.sentAt(a))
	if err != nil {
		return err
	}
	if found || !mayNameTime(sentence) {
		a.Say(outbox.Message{Text: md.Format("Added %s", s.todoLine(m))})
		return nil
	}
	a.Say(outbox.Message{Text: md.Format("Added %s\n\nThat may name a time, so Claude is checking whether to add a reminder.", s.todoLine(m))})
	return s.handToClaude(tx, a, fmt.Sprintf("I have added this as to-do %d. If it names a time, give that to-do a reminder: %s", m.ID, sentence))
}

func (s *Scheduler) eachTodo(tx *store.Tx, a *conduit.Action, verb, ids string) error {
	if !todoNumbers().MatchString(ids) {
		return errors.New("give the item's number from /todo, as in " + todoUsage)
	}
	var said []md.Doc
	for _, id := range slices.Compact(digits().FindAllString(ids, -1)) {
		line, err := s.actOnTodo(tx, a, verb, int64(number(id)))
		if err != nil {
			return err
		}
		said = append(said, line)
	}
	a.Say(outbox.Message{Text: md.Lines(said...)})
	return nil
}

func (s *Scheduler) actOnTodo(tx *store.Tx, a *conduit.Action, verb string, id int64) (md.Doc, error) {
	change := ReminderChange{ReminderKey: ReminderKey{id}}
	switch verb {
	case "delete", "remove":
		m, err := s.DeleteReminder(tx, chatOf(a), id)
		return md.Format("🗑 %s", md.Line(m.Text, 200)), err
	case "done":
		change.Done = new(true)
	case "skip":
		change.SkipNext = true
	case "resume":
		change.PauseUntil = "now"
	}
	m, err := s.ChangeReminder(tx, chatOf(a), change, s.Now())
	if verb == "done" {
		return s.tickedOff(m, md.Line(m.Text, 200)), err
	}
	return s.todoLine(m), err
}

// timeTodo serves the verbs that take a time.
func (s *Scheduler) timeTodo(tx *store.Tx, a *conduit.Action, verb string, id int64, when string) error {
	if _, err := findReminder(tx.Reader, id, chatOf(a)); err != nil {
		return err
	}
	change, now := ReminderChange{ReminderKey: ReminderKey{id}}, s.sentAt(a)
	_, unreadable := parsePhrase(when, now)
	switch {
	case verb == "nag":
		change.Nag = cmp.Or(when, "15m")
	case verb == "pause" && when == "":
		change.Silent = true
	case when == "":
		return errors.New("say when, as in `/todo remind 3 in 2h`")
	case unreadable != nil && verb == "pause":
		return s.handToClaude(tx, a, fmt.Sprintf("Pause reminder %d until: %s", id, when))
	case unreadable != nil:
		return s.handToClaude(tx, a, fmt.Sprintf("Remind me of to-do %d: %s", id, when))
	case verb == "pause":
		change.PauseUntil = when
	default:
		change.At = when
	}
	m, err := s.ChangeReminder(tx, chatOf(a), change, now)
	a.Say(outbox.Message{Text: s.todoLine(m)})
	return err
}

func (s *Scheduler) todoLine(m store.Reminder) md.Doc {
	line := md.Format("**#%d** %s", m.ID, md.Line(m.Text, 150))
	if timing := s.Timing(m); timing != "" {
		return md.Format("%s · 🔔 %s", line, md.Head(timing, 160))
	}
	return line
}

func (s *Scheduler) showTodos(tx *store.Tx, a *conduit.Action, page int) error {
	open, err := remindersSeen(tx.Reader, chatOf(a))
	if err != nil {
		return err
	}
	if len(open) == 0 {
		a.Revise(outbox.Message{Text: md.Format("There is nothing to do. You can send " + todoUsage + ".")})
		return nil
	}
	p := outbox.Paginate(len(open), todosPerPage, page)
	var todos, reminders []md.Doc
	var buttons []outbox.Button
	for _, m := range open[p.From:p.To] {
		mark := "✅"
		if m.Todo {
			todos = append(todos, s.todoLine(m))
		} else {
			reminders = append(reminders, s.todoLine(m))
		}
		if !m.Todo && !m.Repeats() {
			mark = "🔕"
		}
		buttons = append(buttons, outbox.NewButton(fmt.Sprint(mark, " #", m.ID), todoButton, m.ID, p.Number))
	}
	text := md.Lines(md.Format("**To do**%s", p.Label()), md.Lines(todos...))
	if len(reminders) > 0 {
		text = md.Paragraphs(text, md.Lines(md.Format("**Reminders**"), md.Lines(reminders...)))
	}
	pager := p.Buttons(func(page int) string { return outbox.Route(todoButton, 0, page) })
	a.Revise(outbox.Message{Text: text, Buttons: append(slices.Collect(slices.Chunk(buttons, 4)), pager...)})
	return nil
}

// pressTodo ticks an item off, if the button names one, and shows a page of the list.
func (s *Scheduler) pressTodo(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		tx.OnCommit(s.Wake)
		line, err := s.actOnTodo(tx, a, "done", a.Params.ID(0))
		if err == nil {
			a.Toast(md.Tail(line, 150))
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return s.showTodos(tx, a, a.Params.Int(1))
	})
}
