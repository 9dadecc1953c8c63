package websocket

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// feed writes the transcript from cursor on, and the running turn whenever it has caught up.
func (s *session) feed(ctx context.Context, cursor int64) (err error) {
	const batch = 32
	var shown, mirrored liveTurn
	for {
		// Taken first, so that a turn is never seen to end before its answer has been written.
		turn := s.c.turnAt(s.at)
		if mirrored, err = s.mirror(mirrored); err != nil {
			return err
		}
		if turn.Turn == "" {
			turn = mirrored
		}
		entries, err := s.c.DB.EntriesAfter(s.at.Chat, s.at.Thread, cursor, batch)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.Part.Kind == store.Answer || e.Part.Kind == store.Remark {
				if err := s.writeText(ctx, &shown, ""); err != nil {
					return err
				}
			}
			if err := s.writeEntry(ctx, e); err != nil {
				return err
			}
			cursor = e.Seq
		}
		if len(entries) > 0 {
			signal(s.written)
			continue
		}
		if err := s.writeTurn(ctx, &shown, turn); err != nil {
			return err
		}
		select {
		case <-s.news:
		case <-s.nextLook(mirrored):
		case <-s.missed:
			if err := s.recap(); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *session) writeEntry(ctx context.Context, e store.Entry) (err error) {
	out := protocol.Out{
		Type: typeOf(e), ID: e.Message, Seq: e.Seq, At: e.At, Kind: cmp.Or(string(e.Part.Kind), protocol.KindNotice),
		Text: md.JoinParagraphs(e.Part.Body, s.c.Renderer.Markdown(md.Text(e.Part.Note))), Actions: actionsOf(e.Part),
		Ends: e.Part.Ends, WantsReply: e.Part.WantsReply, Silent: e.Part.Silent,
	}
	if file := e.Part.File; file != nil {
		out.File = &protocol.File{Name: file.Name, Size: e.FileSize}
		if e.Part.Kind == store.Card { // it is part of what the owner approves
			if out.File.Data, err = s.c.DB.EntryFile(e.Chat, e.Message); err != nil {
				return err
			}
		}
	}
	if err := s.write(ctx, out); err != nil {
		return err
	}
	s.given.Store(e.Seq)
	return nil
}

func typeOf(e store.Entry) string {
	switch kind := e.Part.Kind; {
	case e.Op == store.Removed:
		return protocol.Remove
	case e.Op == store.Updated:
		return protocol.Update
	case kind == ownKind:
		return protocol.Message
	case kind == store.Remark:
		return protocol.Remark
	case kind == store.Failure:
		return protocol.Error
	case kind == store.Cancelled:
		return protocol.Cancelled
	case kind == store.Card:
		return protocol.Request
	case kind == store.Answer, len(e.Part.Ends) > 0: // a command's answer is a result too
		return protocol.Result
	}
	return protocol.Notice
}

// writeTurn writes how turn differs from what is shown.
func (s *session) writeTurn(ctx context.Context, shown *liveTurn, turn liveTurn) error {
	text := turn.Text
	turn.Text = shown.Text
	if !reflect.DeepEqual(turn, *shown) {
		if err := s.write(ctx, statusOf(turn)); err != nil {
			return err
		}
		*shown = turn
	}
	return s.writeText(ctx, shown, text)
}

// writeText writes only what has been added, so a long answer costs its length and no more.
func (s *session) writeText(ctx context.Context, shown *liveTurn, text string) error {
	added, continues := strings.CutPrefix(text, shown.Text)
	shown.Text = text
	if !continues {
		if err := s.write(ctx, protocol.Out{Type: protocol.TextEnd}); err != nil {
			return err
		}
	}
	if added == "" {
		return nil
	}
	return s.write(ctx, protocol.Out{Type: protocol.Text, Text: added})
}

func statusOf(t liveTurn) protocol.Out {
	if t.Turn == "" {
		return protocol.Out{Type: protocol.Status}
	}
	turn := protocol.Turn{ID: t.Turn, Seconds: int(time.Since(t.Since).Seconds()), Busy: t.Busy, Queued: t.Queued, Actions: t.actions}
	for _, tool := range t.Tools {
		turn.Tools = append(turn.Tools, protocol.Tool{
			ID: tool.ID, Tool: tool.Tool, Subject: tool.Subject, Subagent: tool.Subagent, Ended: tool.Ended, Failed: tool.Failed, Output: tool.Output,
		})
	}
	for _, todo := range t.Todos {
		turn.Todos = append(turn.Todos, protocol.Todo(todo))
	}
	return protocol.Out{Type: protocol.Status, Text: t.State, Turn: &turn}
}

// serveInfo answers twice: at once, and again when Claude has counted its context.
func (s *session) serveInfo(ctx context.Context) error {
	c := s.c
	for {
		select {
		case <-s.infoWanted:
		case <-ctx.Done():
			return nil
		}
		row, err := c.DB.Conversation(s.conversation)
		if err != nil {
			return err
		}
		info := protocol.Conversation{Name: s.at.Chat, Shared: row.Shared, Model: c.Model(row), Mode: c.Mode(row)}
		if s.attached {
			info.Name = c.Renderer.Plain(md.Text(cmp.Or(row.Title, row.Address.Channel)))
		}
		info.Folder = c.Renderer.Plain(md.Text(config.MovePath(c.Folder(row), c.Paths.Home, "~")))
		if err := s.write(ctx, protocol.Out{Type: protocol.Info, Conversation: &info}); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, 15*time.Second)
		var use claude.ContextUse
		var skills claude.Skills
		err = errors.Join(c.router.Conversations.Ask(limited, s.conversation, &use), c.router.Conversations.Ask(limited, s.conversation, &skills))
		cancel()
		if err != nil {
			continue // a turn would meet the same trouble, and explain it
		}
		info.ContextUsed, info.ContextMax = use.Used, use.Max
		for _, skill := range skills.List {
			info.Skills = append(info.Skills, protocol.CommandHelp{Name: c.Renderer.Redact(skill.Name), Help: c.Renderer.Plain(md.Line(skill.Description, 100))})
		}
		if err := s.write(ctx, protocol.Out{Type: protocol.Info, Conversation: &info}); err != nil {
			return err
		}
	}
}
