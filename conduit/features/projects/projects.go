// Package projects moves a conversation: /cd to another folder, and /resume to a copy of one of
// the owner's Claude Code sessions. It also decides which of a folder's own hooks, servers and
// settings a child is given, by what the owner has agreed to.
package projects

import (
	"cmp"
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	goButton   = "go"
	mostListed = 8 // buttons in a list
)

// Guard says why the owner's rules would not let Claude read a folder unasked, or gives "".
type Guard func(folder string) (reason string, err error)

// Entered is told of a private conversation that has just moved to a folder, at the word of the owner at an address.
type Entered func(ctx context.Context, conversation int64, folder string, at store.Address)

type feature struct {
	*conduit.Deps
	conversations *conduit.Conversations
	guard         Guard
	entered       Entered
	history       history
	reader        claude.ProjectReader
	// Listings open many transcripts, so they run in the background. A move does not, since the
	// owner's next message must go to the new folder.
	slowListFolders, slowListSessions conduit.Handler
}

// Wire hands the router /cd, /resume, the trust cards and their buttons. A shared group has no
// /resume, and its children are given nothing of their folder's.
func Wire(r *conduit.Router, d *conduit.Deps, guard Guard, entered Entered) {
	f := &feature{Deps: d, conversations: r.Conversations, guard: guard, entered: entered, history: findHistory(d.Paths.Home, d.ChildEnv)}
	f.slowListFolders, f.slowListSessions = r.Slow("cd", f.listFolders), r.Slow("resume", f.listSessions)
	r.AddCommand(conduit.Command{Name: "cd", Help: "Work in another folder", InShared: true, Run: f.cd})
	r.AddCommand(conduit.Command{Name: "resume", Help: "Continue a recent Claude Code session", Run: f.resume})
	r.AddButton(conduit.Button{Name: goButton, InShared: true, Run: f.press})
	r.AddPruner((*store.Tx).PruneDestinations)
	r.AddLaunchHook(conduit.LaunchHook{Prepare: f.addAgreed})
	r.AddPromptSource(conduit.PromptSource{Prepare: f.reviewBeforeTurn})
	r.AddButton(conduit.Button{Name: trustButton, Run: f.answerChanges})
	r.AddPruner((*store.Tx).PruneTrustCards)
}

// putDestination records where one of the buttons that answer an action leads.
func putDestination(tx *store.Tx, a *conduit.Action, d store.Destination) error {
	d.Conversation, d.Audience, d.OfferedAt = a.Conversation.ID, a.Audience(), time.Now()
	return tx.PutDestination(d)
}

// offerList has a button for each destination, one to a row.
func (f *feature) offerList(a *conduit.Action, text md.Doc, destinations []store.Destination, label func(int) md.Doc) error {
	m := outbox.Message{Text: text}
	for i := range destinations {
		destinations[i].ID = store.NewID()
		m.Buttons = append(m.Buttons, []outbox.Button{outbox.NewButton(label(i), goButton, destinations[i].ID)})
	}
	a.Say(m)
	return a.Update(func(tx *store.Tx) (err error) {
		for _, d := range destinations {
			err = errors.Join(err, putDestination(tx, a, d))
		}
		return err
	})
}

func (f *feature) press(ctx context.Context, a *conduit.Action) error {
	id, answer := a.Params.Text(0), a.Params.Text(1)
	d, err := f.DB.Destination(id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// What was offered in private must not be taken up once others can read the chat.
	if err != nil || d.Conversation != a.Conversation.ID || d.Audience != a.Audience() {
		a.Toast(md.Format("This button is out of date. Send the command again."))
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
		card, _, err := tx.TakeTrustCard(id)
		if err == nil && answer == "allow" {
			err = tx.Trust(d.Folder, card.Shown...)
		}
		return errors.Join(err, tx.DeleteDestination(id))
	})
	if err != nil || answer == "deny" {
		return err
	}
	return f.goTo(ctx, a, d, answer == "allow")
}

// goTo moves a conversation, unless the owner must first agree to the folder.
func (f *feature) goTo(ctx context.Context, a *conduit.Action, d store.Destination, agreed bool) error {
	var aside md.Doc
	if d.Folder != "" {
		real, err := f.checkFolder(a.Conversation, d.Folder)
		if err != nil && d.Session == "" {
			return err
		}
		d.Folder = real
		if err != nil {
			aside = md.Format("Its own folder cannot be used, so it continues in the default folder. %s", md.Sentence(err.Error()))
		}
	}
	folder := cmp.Or(d.Folder, f.defaultFolder(a.Conversation))
	if d.Session == "" && disk.RealPath(folder) == disk.RealPath(f.Folder(a.Conversation)) {
		a.Say(outbox.Message{Text: md.Format("Already working in %s.", md.Code(f.withTilde(folder)))})
		return f.reviewAgain(a, folder)
	}
	if d.Folder != "" && !agreed {
		if asked, err := f.askIfNeeded(a, d); asked || err != nil {
			return err
		}
	}
	notice := md.Format("Working in %s, in a new session.", md.Code(f.withTilde(folder)))
	if d.Session != "" {
		notice = md.Paragraphs(md.Format("Continuing %s in %s. This is a copy, so the original is left as it is.", md.Bold(d.Title), md.Code(f.withTilde(folder))), aside)
		notice = md.Paragraphs(notice, f.history.lastExchange(d.Session))
	}
	err := f.conversations.Clear(a, notice, func(c *store.Conversation) {
		c.Folder, c.Session = d.Folder, d.Session
		c.Fork, c.Answered = d.Session != "", d.Session != ""
	})
	if err != nil || a.Conversation.Shared {
		return err
	}
	f.entered(ctx, a.Conversation.ID, folder, a.From)
	return f.review(folder, a.From)
}

// askIfNeeded has the owner agree to a folder that is not trusted yet, and to any that a group is to work in.
func (f *feature) askIfNeeded(a *conduit.Action, d store.Destination) (asked bool, err error) {
	trusted, err := f.DB.Trusts(d.Folder, f.Config.Claude.Workdir)
	if err != nil || trusted && !a.Conversation.Shared {
		return false, err
	}
	// A group's child runs nothing of the folder's, and its members are not to read what there is.
	var project claude.Project
	text := md.Format("⚠️ Others can read this chat, so they will see whatever Claude says about the folder.")
	if !a.Conversation.Shared {
		project, err = f.reader.Read(d.Folder, f.ChildEnv)
		text = md.Format("If hooks or MCP servers are added or changed, you will be asked again.")
	}
	if err != nil {
		return false, err
	}
	d.ID = store.NewID()
	head := md.Format("📁 **Trust this folder?**\n%s\n\nClaude will read its files without asking you.", md.Code(d.Folder))
	before, card := f.drawCard(head, project, text)
	card.Buttons = answerButtons(goButton, d.ID)
	for _, m := range before {
		a.Say(m)
	}
	a.Say(card)
	return true, a.Update(func(tx *store.Tx) error {
		return errors.Join(putDestination(tx, a, d), tx.PutTrustCard(d.ID, newTrustCard(d.Folder, project)))
	})
}

func (f *feature) defaultFolder(c store.Conversation) string {
	c.Folder = ""
	return f.StartFolder(c)
}
