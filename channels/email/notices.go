package email

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// tappable lists what a chat or calendar app would make a link of in plain text, and how to break each.
var tappable = []struct {
	pattern func() *regexp.Regexp
	with    string
}{
	{lazy.Regexp(`[A-Za-z][\w+.-]*://\S*`), "[link]"},
	{lazy.Regexp(`[.．](\pL[\pL\pN\pM-])`), "[.]$1"},
	{lazy.Regexp(`[。｡]([A-Za-z]{2})`), "[.]$1"},
	{lazy.Regexp(`(\d\.\d+\.\d+)\.(\d)`), "$1[.]$2"},
	{lazy.Regexp(`(^|\W)/(\w)`), "$1／$2"}, // a tap would send it as the owner's command
	{lazy.Regexp(`(^|\W)@(\w)`), "$1＠$2"},
}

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
	for _, link := range tappable {
		text = link.pattern().ReplaceAllString(text, link.with)
	}
	return r.Plain(md.Line(text, limit))
}

func sender(m store.Mail) md.Doc  { return md.Text(cmp.Or(m.From, "an unknown sender")) }
func subject(m store.Mail) md.Doc { return md.Bold(cmp.Or(m.Subject, "(no subject)")) }

func replyTarget(m store.Mail) store.ReplyTarget {
	return store.ReplyTarget{Route: outbox.Route(replyRoute, m.ID)}
}

func (t *Triage) eventLine(a *store.Appointment) md.Doc {
	return md.Join(", ", md.Bold(a.Title), t.whenAndWhere(a))
}

func (t *Triage) whenAndWhere(a *store.Appointment) md.Doc {
	return md.Join(", ", md.Text(t.span(a).String()), md.Line(a.Place, 200))
}

func noticeOf(m store.Mail, text md.Doc) outbox.Message {
	return outbox.Message{Text: md.Format("%s\nFrom a mail by %s", text, sender(m)), Silent: true, Tag: "mail-event:" + m.ID, Reply: replyTarget(m)}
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
	notice.Buttons = outbox.Row(button)
	notice.Silent = a.Added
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
