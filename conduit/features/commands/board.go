package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file draws /sessions, and board_rows.go finds out what it lists.

const (
	boardButton = "board"
	cardButton  = "board-card"
	boardPage   = 8 // rows
)

// showBoard serves the command, and the buttons that turn its pages.
func (f *feature) showBoard(ctx context.Context, a *conduit.Action) error {
	rows, err := f.boardRows(a)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		a.Revise(outbox.Message{Text: md.Format("Nothing has been asked yet. Each conversation, task and terminal session will have a row here.")})
		return nil
	}
	page := outbox.Paginate(len(rows), boardPage, a.Params.Int(0))
	paragraphs := []md.Doc{md.Format("**Sessions**%s", page.Label())}
	var buttons []outbox.Button
	branches := map[string]string{"": ""} // by folder
	for i := page.From; i < page.To; i++ {
		row := rows[i]
		if i == page.From || row.Stage != rows[i-1].Stage {
			paragraphs = append(paragraphs, stageHeading(row.Stage))
		}
		if _, isKnown := branches[row.Folder]; !isKnown {
			branches[row.Folder] = f.branch(ctx, row.Folder)
		}
		paragraphs = append(paragraphs, describeRow(i+1, row, branches[row.Folder]))
		buttons = append(buttons, rowButton(i+1, row))
	}
	keyboard := slices.Concat(
		slices.Collect(slices.Chunk(buttons, 2)),
		page.Buttons(func(number int) string { return outbox.Route(boardButton, number) }),
		outbox.Row(outbox.NewButton("🔄 Refresh", boardButton, page.Number)),
	)
	a.Revise(outbox.Message{Text: md.Paragraphs(paragraphs...), Buttons: keyboard})
	return nil
}

// boardRows lists all that an action's audience may know of, in the board's order.
func (f *feature) boardRows(a *conduit.Action) ([]conduit.BoardRow, error) {
	conversations, err := f.conversationRows(a)
	if err != nil {
		return nil, err
	}
	var rows []conduit.BoardRow
	for _, row := range conversations {
		rows = append(rows, row.BoardRow)
	}
	if f.options.OtherSessions != nil && a.Audience() == store.Owner {
		others, err := f.options.OtherSessions()
		if err != nil {
			return nil, err
		}
		rows = append(rows, others...)
	}
	slices.SortStableFunc(rows, func(x, y conduit.BoardRow) int {
		return cmp.Or(cmp.Compare(x.Stage, y.Stage), y.Since.Compare(x.Since))
	})
	return rows, nil
}

func stageHeading(stage conduit.Stage) md.Doc {
	switch stage {
	case conduit.NeedsYou:
		return md.Format("🔔 **Needs you**")
	case conduit.Running:
		return md.Format("⏳ **Running**")
	}
	return md.Format("✅ **Done**")
}

func describeRow(number int, row conduit.BoardRow, branch string) md.Doc {
	heading := md.Format(`%d\. %s`, number, md.Bold(md.Line(row.Name, 60)))
	if branch != "" {
		heading = md.Join(" · ", heading, md.Code(md.Line(branch, 40)))
	}
	lines := []md.Doc{md.Join(" · ", heading, md.Text(md.Elapsed(max(time.Since(row.Since), 0))))}
	if row.Asked != "" {
		lines = append(lines, md.Format("“%s”", md.Line(row.Asked, 80)))
	}
	if result := md.Join(" · ", row.State, md.Preview(row.Result, 100)); !result.IsEmpty() {
		lines = append(lines, md.Format("└ %s", result))
	}
	return md.Lines(lines...)
}

func rowButton(number int, row conduit.BoardRow) outbox.Button {
	button := row.Button
	if row.Request != "" {
		button = outbox.NewButton("Answer", cardButton, row.Request)
	}
	button.Label = md.Format("%d. %s", number, button.Label)
	return button
}

// branch is empty outside a repository, and where git cannot tell in time.
func (f *feature) branch(ctx context.Context, folder string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	repo, err := git.Open(ctx, folder, f.ChildEnv)
	if err != nil {
		return ""
	}
	name, _ := repo.Run(ctx, "branch", "--show-current")
	return strings.TrimSpace(name)
}

// bringUpCard shows a request where the board is.
func (f *feature) bringUpCard(_ context.Context, a *conduit.Action) error {
	q, err := f.DB.Request(a.Params.Text(0))
	isOpen := err == nil && q.State.Open()
	if isOpen && a.Audience() == store.Group {
		c, err := f.DB.Conversation(q.Conversation)
		isOpen = err == nil && mayKnow(a, c) && q.Audience == store.Group
	}
	if !isOpen {
		a.Toast(md.Format("That is already settled."))
		return nil
	}
	return a.Update(func(tx *store.Tx) error { return f.Requests.Repost(tx, q.ID, a.From) })
}
