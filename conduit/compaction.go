package conduit

import (
	"context"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file tells the owner when Claude Code shortens a session's history, or soon will.

// tellCompacted tells the owner of a compaction, except in an unattended job. After /compact, that is the command's answer.
func (c *conversation) tellCompacted(e claude.Compacted) {
	c.edit(func(row *store.Conversation) { row.FullSession = "" })
	t := c.current()
	switch {
	case c.child.job != "":
	case e.IsManual && t != nil:
		t.written = append(t.written, "Compacted the history: Claude goes on from a summary of it.")
	default:
		c.tellOfContext(md.Format("🗜 The context was full, so the history has been compacted. Claude goes on from a summary, and may have lost details."))
	}
}

// checkContext warns, once, when a session has used most of the room that it has before compaction.
func (c *conversation) checkContext() {
	// A turn reads all of its context at least once, so one that read little spares the question.
	const little, nearlyFull = 50_000, 85
	ch, session := c.child, c.child.session
	read := ch.tokensRead
	ch.tokensRead = 0
	if read < little || ch.job != "" || c.row.FullSession == session {
		return
	}
	var use claude.ContextUse
	var err error
	c.runOffLoop(func() {
		ctx, cancel := context.WithTimeout(c.all.closing, pollLimit)
		defer cancel()
		err = ch.Ask(ctx, &use)
	}, func() {
		room, compacts := use.Room()
		c.refresh()
		isNearlyFull := err == nil && room > 0 && 100*use.Used >= nearlyFull*room
		isSameSession := c.child == ch && c.row.Session == session
		if !isNearlyFull || !isSameSession || c.row.FullSession == session {
			return
		}
		text := md.Format("⚠️ The context is nearly full: %d%% is used.", 100*use.Used/use.Max)
		if compacts {
			text = md.Format("%s At %d%%, Claude Code replaces the history with a summary.", text, 100*room/use.Max)
		}
		c.edit(func(row *store.Conversation) { row.FullSession = session })
		c.tellOfContext(md.Format("%s Send /compact to make room when it suits you, or /clear to start afresh.", text))
	})
}

func (c *conversation) tellOfContext(text md.Doc) {
	notice := outbox.Message{Text: text, Audience: c.child.audience, Silent: true, Reply: store.ReplyTarget{Conversation: c.id}}
	c.save(func(tx *store.Tx) error { return c.Outbox.Send(tx, c.address(), notice) })
}
