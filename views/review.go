package views

import (
	"errors"
	"fmt"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/views/changes"
)

const listedFiles = 10

// showReview stores a comparison's page, and returns the messages that show it. Where there are no
// pages, the one message has the whole diff.
func (vs *Views) showReview(c comparison, to store.Address, conversation store.Conversation) ([]outbox.Message, error) {
	if c.Count == 0 {
		return nil, nil
	}
	title := md.Line(c.title, 80)
	summary := md.Lines(md.Text(md.Count(c.Count, "file")+counts(c.Added, c.Removed)), c.about)
	m := outbox.Message{Text: md.Paragraphs(md.Lines(md.Bold(title), summary), fileList(c.Set)), Audience: conversation.Audience()}
	if !vs.hasPages(to) {
		m.Text = md.Paragraphs(m.Text, diffBlock(c.Set))
		return []outbox.Message{m}, nil
	}
	encoded, err := c.Encode()
	if err != nil {
		return nil, err
	}
	v := vs.newView(conversation.ID, to, m.Audience, vs.Renderer.Markdown(md.Paragraphs(md.Format("# %s", title), summary)))
	v.Title, v.Page, v.Cut = vs.Renderer.Plain(title), true, true
	if fitsOneScreen(c.String()) {
		m.Text = md.Paragraphs(m.Text, diffBlock(c.Set))
	} else {
		v.Rest = vs.Renderer.Markdown(diffBlock(c.Set))
	}
	messages, err := vs.pageMessages(v, &c.Set, m)
	if err != nil {
		return nil, err
	}
	return messages, vs.DB.Update(func(tx *store.Tx) error {
		if err := tx.PutView(v); err != nil {
			return err
		}
		return tx.PutReview(v.ID, encoded)
	})
}

// changesOf loads the diff that a view shows. It is nil for any other view.
func changesOf(db store.Reader, v store.View) (*changes.Set, error) {
	encoded, err := db.Review(v.ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	set, err := changes.Decode(encoded)
	return &set, err
}

func diffBlock(set changes.Set) md.Doc { return md.Block("diff", set.String()) }

// fitsOneScreen is true of a diff that is quicker to read in the chat than on its page.
func fitsOneScreen(diff string) bool {
	const mostLines, mostBytes = 20, 800
	return len(diff) <= mostBytes && strings.Count(diff, "\n") <= mostLines
}

func counts(added, removed int) (text string) {
	if added > 0 {
		text += fmt.Sprint(" +", added)
	}
	if removed > 0 {
		text += fmt.Sprint(" −", removed)
	}
	if text == "" {
		return ""
	}
	return " ·" + text
}

func fileList(set changes.Set) md.Doc {
	var lines []md.Doc
	for _, f := range set.Files[:min(len(set.Files), listedFiles)] {
		lines = append(lines, md.Format("- %s%s", md.Join(" ", md.Code(md.Tail(f.Name, 80)), md.Text(f.State)), counts(f.Added, f.Removed)))
	}
	if more := set.Count - listedFiles; more > 0 {
		lines = append(lines, md.Format("- and %d more", more))
	}
	return md.Lines(lines...)
}
