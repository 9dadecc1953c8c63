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

	"conduit/conduit"
	"conduit/conduit/md"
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

// inert is text from a mail on one line, with no link and no invisible character.
func inert(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Cf) {
			return -1
		}
		return r
	}, md.Line(text, 4*limit))
	for _, d := range defusals() {
		text = d.pattern.ReplaceAllString(text, d.with)
	}
	return md.Line(text, limit)
}

func sender(m store.Mail) string  { return md.Text(cmp.Or(m.From, "an unknown sender")) }
func subject(m store.Mail) string { return md.Bold(cmp.Or(m.Subject, "(no subject)")) }

func about(m store.Mail) store.ReplyTarget {
	return store.ReplyTarget{Route: conduit.Route(replyRoute, m.ID)}
}

// alert is for a mail that needs the owner, or that could not be judged.
func (t *Triage) alert(m store.Mail) conduit.Message {
	text := md.Paragraphs("📬 Mail from "+sender(m)+"\n"+subject(m), md.Quote(m.Alert))
	if m.Failure != "" {
		text = md.Paragraphs("⚠️ A mail could not be triaged, so look at it yourself. Its label is "+md.Code(t.label(labelUnclassified))+".",
			"From "+sender(m)+"\n"+subject(m), md.Quote(m.Failure))
	}
	return conduit.Message{Text: text, Reply: about(m)}
}

func (t *Triage) eventLine(a *store.Appointment) string {
	return md.Bold(a.Title) + ", " + t.whenAndWhere(a)
}

func (t *Triage) whenAndWhere(a *store.Appointment) string {
	if a.Place == "" {
		return t.span(a).String()
	}
	return t.span(a).String() + ", " + md.Text(md.Line(a.Place, 200))
}

func noticeOf(m store.Mail, text string) conduit.Message {
	return conduit.Message{Text: text + "\nFrom a mail by " + sender(m), Silent: true, Tag: "mail-event:" + m.ID, Reply: about(m)}
}

// eventNotice says what a mail has done to the calendar, or rings to ask what it would do.
func (t *Triage) eventNotice(m store.Mail) conduit.Message {
	a, line := m.Event, t.eventLine(m.Event)
	var text string
	button := conduit.Button("↩️ Undo", undoButton, m.ID)
	switch {
	case a.Was == nil:
		text = "Added to your calendar: " + line
	case a.Cancelled && a.Added:
		text = "Removed from your calendar: " + line
	case a.Cancelled:
		text, button = "Remove from your calendar? "+line, conduit.Button("🗑 Remove", amendButton, m.ID)
	case a.Added:
		text = "Changed in your calendar: " + line + " (was " + t.whenAndWhere(a.Was) + ")"
	default:
		text, button = "Change in your calendar? "+line+" (instead of "+t.whenAndWhere(a.Was)+")", conduit.Button("✅ Change", amendButton, m.ID)
	}
	notice := noticeOf(m, "📅 "+text)
	notice.Buttons, notice.Silent = conduit.Row(button), a.Added
	return notice
}

func (t *Triage) undoneNotice(m store.Mail) conduit.Message {
	if m.Event.Was != nil {
		return noticeOf(m, "↩️ Back in your calendar: "+t.eventLine(m.Event.Was))
	}
	return noticeOf(m, "🗑 Removed from your calendar: "+t.eventLine(m.Event))
}

// failedNotice is for a tap that came to nothing. It has the same button, for another try.
func (t *Triage) failedNotice(m store.Mail, cause error) conduit.Message {
	notice := t.eventNotice(m)
	notice.Tag, notice.Silent = "", false
	notice.Text = md.Paragraphs("⚠️ That did not work. "+conduit.Sentence(cause), notice.Text)
	return notice
}

// inDigest leaves out an amendment, which asks in a notice of its own.
func inDigest(m store.Mail) bool { return m.Batch != "" && m.Event.Was == nil }

func isAddition(a *store.Appointment) bool { return a.Added && a.Was == nil }

// sendDigest reports a backlog, once all of it is done.
func (t *Triage) sendDigest() error {
	var batch string
	if err := t.router.DB.Var(batchVar, &batch); err != nil || batch == "" {
		return err
	}
	if waiting, err := t.router.DB.HasOpenMail(batch); err != nil || waiting {
		return err
	}
	return t.router.Update(func(tx *store.Tx) error {
		mails, err := tx.MailsInBatch(batch)
		if err == nil {
			err = t.router.Outbox.Tell(tx, t.digest(batch, mails))
		}
		if err != nil {
			return err
		}
		return tx.SetVar(batchVar, "")
	})
}

func (t *Triage) digest(batch string, mails []store.Mail) conduit.Message {
	var alerts, failures, events, tally []string
	var buttons []store.Button
	counts := map[string]int{}
	for _, m := range mails {
		if len(m.Labels) == 0 {
			counts["deleted or spam"]++
			continue
		}
		counts[m.Labels[0]]++
		switch line := "- " + subject(m) + " from " + sender(m); {
		case m.Alert != "":
			alerts = append(alerts, line+": "+md.Text(m.Alert))
		case m.Failure != "":
			failures = append(failures, line)
		}
		if m.Event != nil && isAddition(m.Event) {
			events = append(events, fmt.Sprint(len(events)+1, ". ", t.eventLine(m.Event)))
			if len(events) <= listed {
				buttons = append(buttons, conduit.Button(fmt.Sprint("↩️ Undo ", len(events)), undoButton, m.ID))
			}
		}
	}
	if len(events) > 1 {
		buttons = append(buttons, conduit.Button("↩️ Undo all", undoAllButton, batch))
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		tally = append(tally, fmt.Sprint(counts[name], " ", name))
	}
	return conduit.Message{
		Text: md.Paragraphs(
			"📬 Caught up on "+md.Count(len(mails), "mail")+": "+strings.Join(tally, ", ")+".",
			section("These need you:", alerts, "under "+md.Code(t.label(labelActionable))),
			section("These could not be triaged:", failures, "under "+md.Code(t.label(labelUnclassified))),
			section("Added to your calendar:", events, "with "+md.Code("Added by Conduit")+" in their notes"),
		),
		Buttons: slices.Collect(slices.Chunk(buttons, 4)), Silent: len(alerts)+len(failures) == 0,
		Reply: store.ReplyTarget{Route: conduit.Route(digestRoute, batch)},
	}
}

func section(heading string, lines []string, whereElse string) string {
	if len(lines) == 0 {
		return ""
	}
	text := md.Paragraphs("**"+heading+"**", strings.Join(lines[:min(len(lines), listed)], "\n"))
	if len(lines) > listed {
		text += fmt.Sprintf("\n\nAnd %d more, %s.", len(lines)-listed, whereElse)
	}
	return text
}
