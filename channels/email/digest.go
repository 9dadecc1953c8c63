package email

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// maxInDigest is how many mails or events a digest names, of each kind.
const maxInDigest = 15

// inDigest says whether a mail's event is reported in a digest. An amendment has a notice of its own.
func inDigest(m store.Mail) bool { return m.Batch != "" && m.Event.Was == nil }

func isAddition(a *store.Appointment) bool { return a.Added && a.Was == nil }

// sendDigests reports a backlog, and the mail whose alerts have been held for long enough.
func (t *Triage) sendDigests() error {
	var batch string
	backlog := t.account.variable(batchVar)
	if err := t.DB.Var(backlog, &batch); err != nil {
		return err
	}
	if err := t.sendDigest(batch, md.Format("Caught up on"), func(tx *store.Tx) error { return tx.SetVar(backlog, "") }); err != nil {
		return err
	}
	var quota alertQuota
	if err := t.DB.Var(t.account.variable(quotaVar), &quota); err != nil || t.now().Before(quota.HeldUntil) {
		return err
	}
	return t.sendDigest(quota.Held, md.Format("So as not to flood the chat, Conduit held back"), func(tx *store.Tx) error {
		return tx.SetVar(t.account.variable(quotaVar), alertQuota{Recent: quota.Recent})
	})
}

// sendDigest reports a batch once all of it is done, and has forget run in the same commit.
func (t *Triage) sendDigest(batch string, opening md.Doc, forget func(*store.Tx) error) error {
	if batch == "" {
		return nil
	}
	if waiting, err := t.DB.HasOpenMail(t.account.key, batch); err != nil || waiting {
		return err
	}
	return t.DB.Update(func(tx *store.Tx) error {
		mails, err := tx.MailsInBatch(batch)
		if err == nil {
			err = t.Outbox.Tell(tx, t.digest(batch, opening, mails))
		}
		if err != nil {
			return err
		}
		return forget(tx)
	})
}

// interleaveSenders puts each sender's first alert before anybody's second, so that a flood cannot crowd out the others.
func interleaveSenders(mails []store.Mail) []store.Mail {
	alerts, turn := map[string]int{}, map[string]int{}
	for _, m := range mails {
		if m.Alert != "" {
			turn[m.ID] = alerts[m.Sender]
			alerts[m.Sender]++
		}
	}
	return slices.SortedStableFunc(slices.Values(mails), func(a, b store.Mail) int { return turn[a.ID] - turn[b.ID] })
}

func (t *Triage) digest(batch string, opening md.Doc, mails []store.Mail) outbox.Message {
	var alerts, failures, events []md.Doc
	var tally []string
	var buttons []outbox.Button
	counts := map[string]int{}
	for _, m := range interleaveSenders(mails) {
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
			if len(events) <= maxInDigest {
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
			md.Lines(md.Format("📬 %s %s: %s.", opening, md.Count(len(mails), "mail"), strings.Join(tally, ", ")), t.accountLine()),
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
	text := md.Paragraphs(md.Bold(heading), md.Lines(lines[:min(len(lines), maxInDigest)]...))
	if len(lines) > maxInDigest {
		return md.Paragraphs(text, md.Format("And %d more, %s.", len(lines)-maxInDigest, whereElse))
	}
	return text
}
