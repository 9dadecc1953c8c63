package email

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// listed is how many mails or events a digest names, of each kind.
const listed = 15

type defusal struct {
	pattern *regexp.Regexp
	with    string
}

// defusals break what a chat or calendar app would make tappable in plain text.
var defusals = sync.OnceValue(func() []defusal {
	return []defusal{
		{regexp.MustCompile(`[A-Za-z][\w+.-]*://\S*`), "[link]"},
		{regexp.MustCompile(`[.．](\pL[\pL\pN\pM-])`), "[.]$1"},
		{regexp.MustCompile(`[。｡]([A-Za-z]{2})`), "[.]$1"},
		{regexp.MustCompile(`(\d\.\d+\.\d+)\.(\d)`), "$1[.]$2"},
		{regexp.MustCompile(`(^|\W)/(\w)`), "$1／$2"}, // a tap would send it as the owner's command
		{regexp.MustCompile(`(^|\W)@(\w)`), "$1＠$2"},
	}
})

// defang is text from a mail on one line, with no link and no invisible character.
func defang(r *md.Renderer, text string, limit int) string {
	// Invisible characters go first, as a secret may only show without them.
	text = strings.Map(func(c rune) rune {
		if !unicode.IsSpace(c) && unicode.In(c, unicode.Cc, unicode.Cf) {
			return -1
		}
		return c
	}, text)
	text = r.Plain(md.Line(text, 4*limit))
	for _, d := range defusals() {
		text = d.pattern.ReplaceAllString(text, d.with)
	}
	return r.Plain(md.Line(text, limit))
}

func sender(m store.Mail) md.Doc  { return md.Text(cmp.Or(m.From, "an unknown sender")) }
func subject(m store.Mail) md.Doc { return md.Bold(cmp.Or(m.Subject, "(no subject)")) }

func about(m store.Mail) store.ReplyTarget {
	return store.ReplyTarget{Route: outbox.Route(replyRoute, m.ID)}
}

// alert is for a mail that needs the owner, or that could not be judged.
func (t *Triage) alert(m store.Mail) outbox.Message {
	text := md.Paragraphs(md.Format("📬 Mail from %s\n%s", sender(m), subject(m)), md.Quote(m.Alert))
	if m.Failure != "" {
		text = md.Paragraphs(md.Format("⚠️ A mail could not be triaged, so look at it yourself. Its label is %s.", md.Code(t.label(labelUnclassified))),
			md.Format("From %s\n%s", sender(m), subject(m)), md.Quote(m.Failure))
	}
	return outbox.Message{Text: text, Reply: about(m)}
}

func (t *Triage) eventLine(a *store.Appointment) md.Doc {
	return md.Join(", ", md.Bold(a.Title), t.whenAndWhere(a))
}

func (t *Triage) whenAndWhere(a *store.Appointment) md.Doc {
	return md.Join(", ", md.Text(t.span(a).String()), md.Line(a.Place, 200))
}

func noticeOf(m store.Mail, text md.Doc) outbox.Message {
	return outbox.Message{Text: md.Format("%s\nFrom a mail by %s", text, sender(m)), Silent: true, Tag: "mail-event:" + m.ID, Reply: about(m)}
}

// eventNotice says what a mail has done to the calendar, or rings to ask what it would do.
func (t *Triage) eventNotice(m store.Mail) outbox.Message {
	a, line := m.Event, t.eventLine(m.Event)
	var text md.Doc
	button := outbox.NewButton("↩️ Undo", undoButton, m.ID)
	switch {
	case a.Was == nil:
		text = md.Format("Added to your calendar: %s", line)
	case a.Cancelled && a.Added:
		text = md.Format("Removed from your calendar: %s", line)
	case a.Cancelled:
		text = md.Format("Remove from your calendar? %s", line)
		button = outbox.NewButton("🗑 Remove", amendButton, m.ID)
	case a.Added:
		text = md.Format("Changed in your calendar: %s (was %s)", line, t.whenAndWhere(a.Was))
	default:
		text = md.Format("Change in your calendar? %s (instead of %s)", line, t.whenAndWhere(a.Was))
		button = outbox.NewButton("✅ Change", amendButton, m.ID)
	}
	notice := noticeOf(m, md.Format("📅 %s", text))
	notice.Buttons, notice.Silent = outbox.Row(button), a.Added
	return notice
}

func (t *Triage) undoneNotice(m store.Mail) outbox.Message {
	if m.Event.Was != nil {
		return noticeOf(m, md.Format("↩️ Back in your calendar: %s", t.eventLine(m.Event.Was)))
	}
	return noticeOf(m, md.Format("🗑 Removed from your calendar: %s", t.eventLine(m.Event)))
}

// failedNotice is for a tap that came to nothing. It has the same button, for another try.
func (t *Triage) failedNotice(m store.Mail, cause error) outbox.Message {
	notice := t.eventNotice(m)
	notice.Tag, notice.Silent = "", false
	notice.Text = md.Paragraphs(md.Format("⚠️ That did not work. %s", md.Sentence(cause.Error())), notice.Text)
	return notice
}

// inDigest leaves out an amendment, which asks in a notice of its own.
func inDigest(m store.Mail) bool { return m.Batch != "" && m.Event.Was == nil }

func isAddition(a *store.Appointment) bool { return a.Added && a.Was == nil }

// sendDigest reports a backlog, once all of it is done.
func (t *Triage) sendDigest() error {
	var batch string
	if err := t.DB.Var(batchVar, &batch); err != nil || batch == "" {
		return err
	}
	if waiting, err := t.DB.HasOpenMail(batch); err != nil || waiting {
		return err
	}
	return t.DB.Update(func(tx *store.Tx) error {
		mails, err := tx.MailsInBatch(batch)
		if err == nil {
			err = t.Outbox.Tell(tx, t.digest(batch, mails))
		}
		if err != nil {
			return err
		}
		return tx.SetVar(batchVar, "")
	})
}

func (t *Triage) digest(batch string, mails []store.Mail) outbox.Message {
	var alerts, failures, events []md.Doc
	var tally []string
	var buttons []outbox.Button
	counts := map[string]int{}
	for _, m := range mails {
		if len(m.Labels) == 0 {
			counts["deleted or spam"]++
			continue
		}
		counts[m.Labels[0]]++
		line := md.Format("- %s from %s", subject(m), sender(m))
		switch {
		case m.Alert != "":
			alerts = append(alerts, md.Format("%s: %s", line, m.Alert))
		case m.Failure != "":
			failures = append(failures, line)
		}
		if m.Event != nil && isAddition(m.Event) {
			events = append(events, md.Format("%d. %s", len(events)+1, t.eventLine(m.Event)))
			if len(events) <= listed {
				buttons = append(buttons, outbox.NewButton(fmt.Sprint("↩️ Undo ", len(events)), undoButton, m.ID))
			}
		}
	}
	if len(events) > 1 {
		buttons = append(buttons, outbox.NewButton("↩️ Undo all", undoAllButton, batch))
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		tally = append(tally, fmt.Sprint(counts[name], " ", name))
	}
	return outbox.Message{
		Text: md.Paragraphs(
			md.Format("📬 Caught up on %s: %s.", md.Count(len(mails), "mail"), strings.Join(tally, ", ")),
			section("These need you:", alerts, md.Format("under %s", md.Code(t.label(labelActionable)))),
			section("These could not be triaged:", failures, md.Format("under %s", md.Code(t.label(labelUnclassified)))),
			section("Added to your calendar:", events, md.Format("with `Added by Conduit` in their notes")),
		),
		Buttons: slices.Collect(slices.Chunk(buttons, 4)), Silent: len(alerts)+len(failures) == 0,
		Reply: store.ReplyTarget{Route: outbox.Route(digestRoute, batch)},
	}
}

func section(heading string, lines []md.Doc, whereElse md.Doc) md.Doc {
	if len(lines) == 0 {
		return md.Doc{}
	}
	text := md.Paragraphs(md.Bold(heading), md.Lines(lines[:min(len(lines), listed)]...))
	if len(lines) > listed {
		return md.Paragraphs(text, md.Format("And %d more, %s.", len(lines)-listed, whereElse))
	}
	return text
}
