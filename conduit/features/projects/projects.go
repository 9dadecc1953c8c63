// Package projects moves a conversation: /cd to another folder, and /resume to a copy of one of
// the owner's Claude Code sessions.
package projects

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	goButton = "go"
	listed   = 8 // buttons in a list
)

// Guard says why the owner's rules would not let Claude read a folder unasked, or gives "".
type Guard func(folder string) (reason string, err error)

type feature struct {
	*conduit.Deps
	conversations *conduit.Conversations
	guard         Guard
	history       history
	// Listings open many transcripts, so they run beside intake. A move does not: what the
	// owner writes next must find it made.
	slowListFolders, slowListSessions conduit.Handler
}

// Wire hands the router /cd, /resume and their buttons. A shared group has no /resume.
func Wire(r *conduit.Router, d *conduit.Deps, guard Guard) {
	f := &feature{Deps: d, conversations: r.Conversations, guard: guard, history: findHistory(d.Paths.Home, d.ChildEnv)}
	f.slowListFolders, f.slowListSessions = r.Slow("cd", f.listFolders), r.Slow("resume", f.listSessions)
	r.AddCommand(conduit.Command{Name: "cd", Help: "Work in another folder", InShared: true, Run: f.cd})
	r.AddCommand(conduit.Command{Name: "resume", Help: "Continue a recent Claude Code session", Run: f.resume})
	r.AddButton(conduit.Button{Name: goButton, InShared: true, Run: f.press})
	r.AddPruner((*store.Tx).PruneDestinations)
}

// offer sends a message whose buttons stand for destinations.
func (f *feature) offer(a *conduit.Action, m outbox.Message, destinations ...store.Destination) error {
	a.Say(m)
	return a.Update(func(tx *store.Tx) error {
		for _, d := range destinations {
			d.Conversation, d.Audience, d.OfferedAt = a.Conversation.ID, a.Audience(), time.Now()
			if err := tx.PutDestination(d); err != nil {
				return err
			}
		}
		return nil
	})
}

// offerList has a button for each destination, one to a row.
func (f *feature) offerList(a *conduit.Action, text md.Doc, destinations []store.Destination, label func(int) md.Doc) error {
	m := outbox.Message{Text: text}
	for i := range destinations {
		destinations[i].ID = store.NewID()
		m.Buttons = append(m.Buttons, []outbox.Button{outbox.NewButton(label(i), goButton, destinations[i].ID)})
	}
	return f.offer(a, m, destinations...)
}

func (f *feature) press(_ context.Context, a *conduit.Action) error {
	id, answer := a.Params.Text(0), a.Params.Text(1)
	d, err := f.DB.Destination(id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// What was offered in private must not be taken up once others can read the chat.
	if err != nil || d.Conversation != a.Conversation.ID || d.Audience != a.Audience() {
		a.Toast(md.Format("This is out of date. Send the command again."))
		a.Disarm()
		return nil
	}
	switch answer {
	case "allow":
		a.Revise(outbox.Message{Text: md.Format("✅ **Trusted** %s", md.Code(d.Folder))})
	case "deny":
		a.Revise(outbox.Message{Text: md.Format("❌ **Not trusted** %s", md.Code(d.Folder))})
	default:
		a.Disarm()
	}
	err = a.Update(func(tx *store.Tx) error {
		if err := tx.DeleteDestination(id); err != nil || answer != "allow" {
			return err
		}
		return tx.Trust(d.Folder)
	})
	if err != nil || answer == "deny" {
		return err
	}
	return f.goTo(a, d, answer == "allow")
}

// goTo moves a conversation, unless the owner must first agree to the folder.
func (f *feature) goTo(a *conduit.Action, d store.Destination, agreed bool) error {
	var aside md.Doc
	if d.Folder != "" {
		real, err := f.checkFolder(a.Conversation, d.Folder)
		if err != nil && d.Session == "" {
			return err
		}
		d.Folder = real
		if err != nil {
			aside = md.Format("It goes on in the default folder, not in its own. %s", md.Sentence(err.Error()))
		}
	}
	folder := cmp.Or(d.Folder, f.defaultFolder(a.Conversation))
	if d.Session == "" && disk.RealPath(folder) == disk.RealPath(f.Folder(a.Conversation)) {
		a.Say(outbox.Message{Text: md.Format("Already working in %s.", md.Code(f.short(folder)))})
		return nil
	}
	if d.Folder != "" && !agreed {
		if asked, err := f.askIfNeeded(a, d); asked || err != nil {
			return err
		}
	}
	notice := md.Format("Working in %s, in a new session.", md.Code(f.short(folder)))
	if d.Session != "" {
		notice = md.Paragraphs(md.Format("Continuing %s in %s. This is a copy, so the original is left as it is.", md.Bold(d.Title), md.Code(f.short(folder))), aside)
	}
	return f.conversations.Clear(a, notice, func(c *store.Conversation) {
		c.Folder, c.Session = d.Folder, d.Session
		c.Fork, c.Answered = d.Session != "", d.Session != ""
	})
}

// askIfNeeded has the owner agree to a folder that is not trusted yet, and to any that a group is to work in.
func (f *feature) askIfNeeded(a *conduit.Action, d store.Destination) (asked bool, err error) {
	trusted, err := f.DB.Trusts(d.Folder, f.Config.Claude.Workdir)
	if err != nil {
		return false, err
	}
	text := trustQuestion(d.Folder)
	switch {
	case a.Conversation.Shared:
		text = md.Paragraphs(text, md.Format("⚠️ Others can read this chat, and so whatever Claude says about the folder."))
	case trusted:
		return false, nil
	}
	d.ID = store.NewID()
	buttons := outbox.Row(outbox.NewButton("✅ Allow", goButton, d.ID, "allow"), outbox.NewButton("❌ Deny", goButton, d.ID, "deny"))
	return true, f.offer(a, outbox.Message{Text: text, Buttons: buttons}, d)
}

// trustQuestion says what agreeing to a folder means.
func trustQuestion(folder string) md.Doc {
	question := md.Format("📁 **Trust this folder?**\n%s\n\nClaude reads its files unasked, and any hooks and MCP servers that it sets up run on your machine.", md.Code(folder))
	var present []md.Doc
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json", ".mcp.json"} {
		if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
			present = append(present, md.Code(name))
		}
	}
	if len(present) == 0 {
		return question
	}
	return md.Format("%s It has %s.", question, md.Join(", ", present...))
}

func (f *feature) defaultFolder(c store.Conversation) string {
	c.Folder = ""
	return f.Folder(c)
}
