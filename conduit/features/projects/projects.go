// Package projects moves a conversation: /cd to another folder, and /resume to a copy of one of
// the owner's Claude Code sessions.
package projects

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	button = "go"
	listed = 8 // buttons in a list
)

// Guard says why the owner's rules would not let Claude read a folder unasked, or gives "".
type Guard func(folder string) (reason string, err error)

type feature struct {
	router  *conduit.Router
	guard   Guard
	history history
	// Listings open many transcripts, so they run beside intake. A move does not: what the
	// owner writes next must find it made.
	foldersSlowly, sessionsSlowly conduit.Handler
}

// Wire hands the router /cd, /resume and their buttons.
func Wire(r *conduit.Router, guard Guard) {
	f := &feature{router: r, guard: guard, history: findHistory(r.Paths.Home, r.ChildEnv)}
	f.foldersSlowly, f.sessionsSlowly = r.Slow("cd", f.listFolders), r.Slow("resume", f.listSessions)
	r.AddCommand(conduit.Command{Name: "cd", Help: "Work in another folder", Run: f.cd})
	r.AddCommand(conduit.Command{Name: "resume", Help: "Continue a recent Claude Code session", Run: f.resume})
	r.AddButton(button, f.press)
	r.AddPruner((*store.Tx).PruneDestinations)
}

// offer sends a message whose buttons stand for destinations.
func (f *feature) offer(a *conduit.Action, m conduit.Message, destinations ...store.Destination) error {
	a.Say(m)
	return a.Update(func(tx *store.Tx) error {
		for _, d := range destinations {
			d.Conversation, d.Shared, d.OfferedAt = a.Conversation.ID, a.Conversation.Shared, time.Now()
			if err := tx.PutDestination(d); err != nil {
				return err
			}
		}
		return nil
	})
}

// offerList has a button for each destination, one to a row.
func (f *feature) offerList(a *conduit.Action, text string, destinations []store.Destination, label func(int) string) error {
	m := conduit.Message{Text: text}
	for i := range destinations {
		destinations[i].ID = conduit.NewID()
		m.Buttons = append(m.Buttons, []store.Button{conduit.Button(label(i), button, destinations[i].ID)})
	}
	return f.offer(a, m, destinations...)
}

func (f *feature) press(_ context.Context, a *conduit.Action) error {
	id, answer, _ := strings.Cut(a.Args, ":")
	d, err := f.router.DB.Destination(id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// What was offered in private must not be taken up once others can read the chat.
	if err != nil || d.Conversation != a.Conversation.ID || d.Shared != a.Conversation.Shared {
		a.Toast("This is out of date. Send the command again.")
		a.Disarm()
		return nil
	}
	switch answer {
	case "allow":
		a.Revise(conduit.Message{Text: "✅ **Trusted** " + md.Code(d.Folder)})
	case "deny":
		a.Revise(conduit.Message{Text: "❌ **Not trusted** " + md.Code(d.Folder)})
	default:
		a.Disarm()
	}
	err = a.Update(func(tx *store.Tx) error {
		if err := tx.DeleteDestination(id); err != nil || answer != "allow" {
			return err
		}
		return conduit.Trust(tx, d.Folder)
	})
	if err != nil || answer == "deny" {
		return err
	}
	return f.goTo(a, d, answer == "allow")
}

// goTo moves a conversation, unless the owner must first agree to the folder.
func (f *feature) goTo(a *conduit.Action, d store.Destination, agreed bool) error {
	var aside string
	if d.Folder != "" {
		real, err := f.check(a.Conversation, d.Folder)
		if err != nil && d.Session == "" {
			return err
		}
		d.Folder = real
		if err != nil {
			aside = "It goes on in the default folder, not in its own. " + conduit.Sentence(err)
		}
	}
	folder := cmp.Or(d.Folder, f.defaultFolder(a.Conversation))
	if d.Session == "" && disk.RealPath(folder) == disk.RealPath(f.router.Folder(a.Conversation)) {
		a.Say(conduit.Message{Text: "Already working in " + md.Code(f.short(folder)) + "."})
		return nil
	}
	if d.Folder != "" && !agreed {
		trusted, err := f.router.Trusts(d.Folder)
		if err != nil {
			return err
		}
		if !trusted || a.Conversation.Shared {
			return f.ask(a, d)
		}
	}
	notice := "Working in " + md.Code(f.short(folder)) + ", in a new session."
	if d.Session != "" {
		notice = md.Paragraphs("Continuing "+md.Bold(d.Title)+" in "+md.Code(f.short(folder))+". This is a copy, so the original is left as it is.", aside)
	}
	return f.router.Clear(a, notice, func(c *store.Conversation) {
		c.Folder, c.Session = d.Folder, d.Session
		c.Fork, c.Answered = d.Session != "", d.Session != ""
	})
}

// ask shows what agreeing to a folder means.
func (f *feature) ask(a *conduit.Action, d store.Destination) error {
	text := "📁 **Trust this folder?**\n" + md.Code(d.Folder) +
		"\n\nClaude reads its files unasked, and any hooks and MCP servers that it sets up run on your machine."
	setUp := slices.DeleteFunc([]string{".claude/settings.json", ".claude/settings.local.json", ".mcp.json"}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(d.Folder, name))
		return err != nil
	})
	if len(setUp) > 0 {
		text += " It has `" + strings.Join(setUp, "`, `") + "`."
	}
	if a.Conversation.Shared {
		text += "\n\n⚠️ Others can read this chat, and so whatever Claude says about the folder."
	}
	d.ID = conduit.NewID()
	buttons := conduit.Row(conduit.Button("✅ Allow", button, d.ID+":allow"), conduit.Button("❌ Deny", button, d.ID+":deny"))
	return f.offer(a, conduit.Message{Text: text, Buttons: buttons}, d)
}

func (f *feature) defaultFolder(c store.Conversation) string {
	c.Folder = ""
	return f.router.Folder(c)
}
