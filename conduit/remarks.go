package conduit

import (
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// A remark is what Claude writes before a tool call. A long one is sent at once. A brief one is
// usually "Let me check", but may be the very answer, so it is kept until the turn ends.

// mostFolded is the size, in bytes, up to which an answer and its brief remarks share a message.
const mostFolded = 3000

func (c *conversation) sendRemark(t *turn) {
	switch text := t.takeRemark(); {
	case text == "" || t.phase.isStopped():
	case store.JobOf(t.inputs) != nil:
		t.remarks = append(t.remarks, text)
	default:
		t.remarked = true
		c.relay(t.To, text, outbox.Message{Silent: true, Kind: store.Remark})
	}
}

// briefRemarks returns them as they are shown, less those that the turn's answer repeats.
func (c *conversation) briefRemarks(t *turn, answer string) (remarks []string) {
	said := map[string]bool{"": true}
	for line := range strings.Lines(answer) {
		said[strings.TrimSpace(line)] = true
	}
	for _, remark := range t.brief {
		// There are no buttons for a form's tags here, so they are hidden as in the status.
		shown := strings.TrimSpace(c.all.output.hideInDraft(remark))
		if !said[remark] && !said[shown] {
			remarks = append(remarks, shown)
		}
		said[shown] = true
	}
	return remarks
}

func (c *conversation) takeBriefRemarks(t *turn, answer string) []string {
	remarks := c.briefRemarks(t, answer)
	t.brief = nil
	return remarks
}

// recordAnswer makes a turn's answer of a job's long remarks and the closing text.
func (c *conversation) recordAnswer(t *turn, closing ...string) {
	t.Answer = md.JoinParagraphs(append(t.remarks, closing...)...)
	t.earlier = c.briefRemarks(t, t.Answer)
}

// foldBriefRemarks returns the remarks that go under an answer, so that a notification still has
// the answer's words. Those that do not suit its message are left for closeTurn to send apart.
func (c *conversation) foldBriefRemarks(t *turn, answer string) md.Doc {
	remarks := c.takeBriefRemarks(t, answer)
	fits := len(answer)+len(strings.Join(remarks, "\n")) <= mostFolded
	// A job's reply may be withheld, and then nothing of it must be sent.
	if t.chargedJob == nil && (!fits || c.all.output.keepsRemarksApart(t.To)) {
		t.brief = remarks
		return md.Doc{}
	}
	return md.Earlier(remarks)
}

// briefRemarkMessages are silent messages with the remarks that no answer has taken in.
func (c *conversation) briefRemarkMessages(t *turn) (messages []outbox.Message) {
	remarks := c.takeBriefRemarks(t, "")
	if t.chargedJob != nil || len(remarks) == 0 {
		return nil
	}
	texts := []md.Doc{md.Earlier(remarks)}
	if c.all.output.keepsRemarksApart(t.To) {
		texts = nil
		for _, remark := range remarks {
			texts = append(texts, md.Markdown(remark))
		}
	}
	for _, text := range texts {
		messages = append(messages, outbox.Message{Text: text, Audience: t.audience, Kind: store.Remark, Silent: true, Reply: store.ReplyTarget{Conversation: c.id}})
	}
	return messages
}
