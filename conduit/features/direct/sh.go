package direct

import (
	"context"
	"errors"
	"strings"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file takes a /sh from the owner, and run.go runs it.

// The choices between two readings of a command.
const (
	choosePlain   = "plain"
	chooseArrived = "arrived"
	chooseNeither = "neither"
)

func (f *feature) sh(ctx context.Context, a *conduit.Action) error {
	if a.Styled {
		a.Say(outbox.Message{Kind: store.Failure, Text: md.Format("⚠️ This arrived with formatting, which your app may have made of `**`, `__`, `~~` or `||`, "+
			"so it was not run. If you mean %s, send the whole command as code.", shortCommand(a.Args))})
		return nil
	}
	if err := checkCommand(a.Args); err != nil {
		return err
	}
	folder, err := f.MakeFolder(a.Conversation)
	if err != nil {
		return err
	}
	arrived, plain := a.Args, a.Args
	if !f.isTerminal(a.From) {
		if arrived, plain, err = readFromPhone(a.Args); err != nil {
			return err
		}
	}
	c := newCommand(a, store.DirectOffered, arrived)
	c.Folder = folder
	switch {
	case strings.TrimSpace(plain) == "":
		a.Say(outbox.Message{Text: md.Format("Send a command after it, such as `/sh git status`. It runs in %s, with no input, for at most %s. Claude is told at its next turn.",
			md.Code(f.short(folder)), md.Length(f.Config.Shell.TimeLimit))})
		return nil
	case plain != arrived:
		c.Text = a.Args
		return f.offerReadings(a, c, arrived, plain)
	}
	return f.startShell(ctx, a, c)
}

func (f *feature) offerReadings(a *conduit.Action, c store.DirectCommand, arrived, plain string) error {
	a.Say(outbox.Message{
		Text: md.Paragraphs(
			md.Format("Nothing has run yet. This has punctuation or formatting that your app may have put in. Which do you mean to run in %s?", md.Code(f.short(c.Folder))),
			md.Format("**Plain**"), md.Block("sh", plain), md.Format("**As it arrived**"), md.Block("sh", arrived)),
		Buttons: outbox.Row(
			outbox.NewButton("▶️ Plain", chooseButton, c.ID, choosePlain),
			outbox.NewButton("As it arrived", chooseButton, c.ID, chooseArrived),
			outbox.NewButton("Cancel", chooseButton, c.ID, chooseNeither)),
	})
	return a.Update(func(tx *store.Tx) error { return tx.PutDirectCommand(c) })
}

func (f *feature) chooseReading(ctx context.Context, a *conduit.Action) error {
	c, err := f.DB.OfferedDirectCommand(a.Params.Text(0))
	if errors.Is(err, store.ErrNotFound) {
		a.Toast(md.Format("That is already settled."))
		a.Disarm()
		return nil
	}
	if err != nil {
		return err
	}
	arrived, plain, err := readFromPhone(c.Text)
	if err != nil {
		return err
	}
	switch a.Params.Text(1) {
	case choosePlain:
		c.Text = plain
	case chooseArrived:
		c.Text = arrived
	default:
		a.Revise(outbox.Message{Text: md.Format("Cancelled, so %s was not run.", shortCommand(arrived))})
		return a.Update(func(tx *store.Tx) error { return tx.DeleteDirectCommand(c.ID) })
	}
	a.Revise(outbox.Message{Text: md.Format("You chose %s.", shortCommand(c.Text))})
	c.Message = "" // the offer was its end
	return f.startShell(ctx, a, c)
}

func (f *feature) startShell(ctx context.Context, a *conduit.Action, c store.DirectCommand) error {
	if err := conduit.CheckChosenFolder(a.Conversation, c.Folder); err != nil {
		return err
	}
	c.State, c.Family = store.DirectRunning, claude.NewFamily()
	return f.runs.start(ctx, a, c, f.runShell)
}

func shortCommand(text string) md.Doc { return md.Code(md.Head(text, 200)) }
