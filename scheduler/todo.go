package scheduler

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	todoButton   = "todo"
	todosPerPage = 15
	todoUsage    = "`/todo add milk @ tomorrow 9:00`, `/todo done 3`, `/todo remind 3 in 2h` or `/todo delete 3`"
)

var (
	firstWord = regexp.MustCompile(`(?s)^(\S*)\s*(.*)$`)
	// An address such as a@b.example has no space before its sign.
	withTime    = regexp.MustCompile(`(?s)^(.*\S)\s+@\s*(.+)$`)
	remindMe    = regexp.MustCompile(`(?i)^remind\s+me\b`)
	todoNumbers = regexp.MustCompile(`^#?\d+([\s,]+#?\d+)*$`)
	digits      = regexp.MustCompile(`\d+`)
)

func cutWord(text string) (word, rest string) {
	match := firstWord.FindStringSubmatch(text)
	return match[1], match[2]
}

func (s *Scheduler) todoCommand(_ context.Context, a *conduit.Action) error {
	args := s.Renderer.Redact(a.Args) // before it is split, or quoted in part by an error
	verb, rest := cutWord(args)
	verb = strings.ToLower(verb)
	return a.Update(func(tx *store.Tx) error {
		switch {
		case verb == "", verb == "list" && rest == "":
			return s.showTodos(tx, a, 0)
		case verb == "help" && rest == "":
			a.Say(outbox.Message{Text: md.Format("/todo shows the list. Write " + todoUsage + ".")})
			return nil
		case verb == "add":
			return s.addTodo(tx, a, rest)
		case verb == "done":
			return s.eachTodo(tx, a, rest, "✅", func(m store.Reminder) error { return s.finish(tx, m) })
		case verb == "delete", verb == "remove" && todoNumbers.MatchString(rest):
			return s.eachTodo(tx, a, rest, "🗑", func(m store.Reminder) error { return tx.DeleteReminder(m.ID) })
		case verb == "remind":
			if id, when := cutWord(rest); todoNumbers.MatchString(id) {
				return s.remindOfTodo(tx, a, id, when)
			}
		}
		return s.addTodo(tx, a, args)
	})
}

func (s *Scheduler) addTodo(tx *store.Tx, a *conduit.Action, text string) error {
	m, d, caveat := store.Reminder{Todo: true, MadeIn: chatOf(a)}, reminderDraft{Text: text}, md.Doc{}
	// What follows the sign may be a place or a person, so the item is kept either way.
	if match := withTime.FindStringSubmatch(text); match != nil {
		if _, err := parseFuture(match[2], s.localNow()); err != nil {
			caveat = md.Format("It has no reminder. %s", md.Sentence(err.Error()))
		} else {
			d = reminderDraft{Text: match[1], At: match[2]}
		}
	} else if remindMe.MatchString(text) {
		caveat = md.Format("It has no reminder. A time goes after an @, as in `/todo call Sam @ 5pm`.")
	}
	if err := s.applyReminder(&m, d); err != nil {
		return err
	}
	err := s.saveReminder(tx, &m)
	a.Say(outbox.Message{Text: md.Paragraphs(md.Format("Added %s", s.todoLine(m)), caveat)})
	return err
}

func (s *Scheduler) eachTodo(tx *store.Tx, a *conduit.Action, ids, mark string, act func(store.Reminder) error) error {
	if !todoNumbers.MatchString(ids) {
		return errors.New("give the item's number from /todo, as in " + todoUsage)
	}
	var said []md.Doc
	for _, id := range slices.Compact(digits.FindAllString(ids, -1)) {
		m, err := findReminder(tx.Reader, int64(number(id)), chatOf(a))
		if err == nil {
			err = act(m)
		}
		if err != nil {
			return err
		}
		said = append(said, md.Format("%s %s", mark, md.Line(m.Text, 200)))
	}
	a.Say(outbox.Message{Text: md.Lines(said...)})
	return nil
}

func (s *Scheduler) remindOfTodo(tx *store.Tx, a *conduit.Action, id, when string) error {
	m, err := findReminder(tx.Reader, int64(number(digits.FindString(id))), chatOf(a))
	when = strings.TrimSpace(strings.TrimPrefix(when, "@"))
	if err == nil && when == "" {
		err = errors.New("say when, as in `/todo remind 3 in 2h`")
	}
	if err == nil {
		err = s.applyReminder(&m, reminderDraft{At: when})
	}
	if err != nil {
		return err
	}
	a.Say(outbox.Message{Text: s.todoLine(m)})
	return s.saveReminder(tx, &m)
}

func (s *Scheduler) todoLine(m store.Reminder) md.Doc {
	line := md.Format("**#%d** %s", m.ID, md.Line(m.Text, 150))
	if timing := s.timing(m); timing != "" {
		return md.Format("%s · 🔔 %s", line, md.Head(timing, 80))
	}
	return line
}

func (s *Scheduler) showTodos(tx *store.Tx, a *conduit.Action, page int) error {
	open, err := remindersSeen(tx.Reader, chatOf(a))
	if err != nil {
		return err
	}
	if len(open) == 0 {
		a.Revise(outbox.Message{Text: md.Format("There is nothing to do. Write " + todoUsage + ".")})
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
			mark, reminders = "🔕", append(reminders, s.todoLine(m))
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
		m, err := findReminder(tx.Reader, a.Params.ID(0), chatOf(a))
		if err == nil {
			a.Toast(md.Format("Done: %s", md.Line(m.Text, 80)))
			err = s.finish(tx, m)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return s.showTodos(tx, a, a.Params.Int(1))
	})
}
