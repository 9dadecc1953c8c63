// Package views shows what does not suit a chat message: long replies and diffs as pages,
// and <action> tags as forms. Its subpackages parse and render; this one stores views,
// and handles their buttons, commands and routes.
package views

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/changes"
	"conduit/views/form"
	"conduit/views/page"
)

// The names of button and reply handlers.
const (
	restButton    = "rest"
	pageButton    = "page"
	listButton    = "pages"
	formButton    = "form"
	confirmButton = "form-ok"
	discardButton = "form-no"
	textReply     = "form"
)

// highlighting leaves most of the second in which the largest reply is to be rendered.
const highlighting = 300 * time.Millisecond

const systemPrompt = `To offer your owner choices, put action tags at the end of a reply, outside code. They become buttons or a form, and the answer arrives as their next message. Use them only where a tap saves typing, with short plain labels.

<action id="go">Label of a button</action>
<action id="env" type="select" label="Question?">
- one option
- to a line
</action>
<action id="note" type="text" placeholder="Hint">Question?</action>

type="checkbox" is like select, but takes several options.`

// Options join views to the channel that has pages.
type Options struct {
	// Channel names it, if there is one. Every other channel gets its text whole.
	Channel string
	// Fits says whether Markdown makes at most one message there.
	Fits func(markdown string) bool
	// Address is where the routes are reached from outside, or empty. It may change.
	Address func() string
	// BotToken checks the signatures of Mini Apps.
	BotToken string
	// MayRead says whether the owner's rules let a diff of a folder show a file's lines.
	MayRead func(folder, path string) bool
	// LastTurn finds what a conversation's last turn changed, and in which folder. Its error is shown to the owner.
	LastTurn func(context.Context, store.Conversation) (r git.Range, folder string, err error)
}

// Views is the feature.
type Views struct {
	*conduit.Deps
	conversations *conduit.Conversations
	options       Options
	now           func() time.Time
}

// Wire adds views to a router. The caller routes ServePage and ServeAction.
//
// All of it works in a shared group, where availableIn keeps out the views that were made elsewhere.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) *Views {
	vs := &Views{Deps: d, conversations: r.Conversations, options: o, now: time.Now}
	r.AddOutputFilter(conduit.OutputFilter{HideInDraft: form.HideInDraft, Present: vs.present})
	r.AddPromptSource(conduit.PromptSource{InShared: true, SystemPrompt: systemPrompt})
	r.AddCommand(conduit.Command{Name: "diff", Help: "Review changes: uncommitted, turn, branch or since a commit", InShared: true, Run: r.Slow("diff", vs.diffCommand)})
	r.AddCommand(conduit.Command{Name: "views", Help: "List recent pages", InShared: true, Run: vs.list})
	r.AddButton(conduit.Button{Name: restButton, InShared: true, Run: vs.showRest})
	r.AddButton(conduit.Button{Name: pageButton, InShared: true, Run: vs.sendPage})
	r.AddButton(conduit.Button{Name: listButton, InShared: true, Run: vs.list})
	r.AddButton(conduit.Button{Name: formButton, InShared: true, Run: vs.pressForm})
	r.AddButton(conduit.Button{Name: confirmButton, InShared: true, Run: vs.confirm})
	r.AddButton(conduit.Button{Name: discardButton, InShared: true, Run: vs.discard})
	r.AddReply(conduit.Reply{Name: textReply, InShared: true, Run: vs.takeText})
	r.AddQuestionSource(vs.openQuestions)
	r.AddPruner(func(tx *store.Tx, cutoff time.Time) error { return tx.PruneViews(vs.now(), cutoff) })
	return vs
}

// newView makes a view, and does not store it yet.
func (vs *Views) newView(conversation int64, to store.Address, audience store.Audience, source string) store.View {
	now := vs.now()
	return store.View{
		ID: rand.Text(), Conversation: conversation, To: to, Audience: audience, Source: source,
		CreatedAt: now, ExpiresAt: now.Add(vs.Config.Views.ExpireAfter),
	}
}

// availableIn says whether a view may be shown or answered in a conversation. One that others
// can read gets only the views that were made for them.
func availableIn(v store.View, c store.Conversation) bool {
	return !c.Shared || v.Audience == store.Group && (v.Conversation == c.ID || v.To == c.Address)
}

func (vs *Views) hasPages(at store.Address) bool {
	return vs.options.Channel != "" && at.Channel == vs.options.Channel
}

func (vs *Views) expired(v store.View) bool { return !vs.now().Before(v.ExpiresAt) }

// link is a page's address, or empty if a phone could not open it.
func (vs *Views) link(id string) string {
	base := vs.options.Address()
	if !reachable(base) {
		return ""
	}
	return strings.TrimRight(base, "/") + "/view/" + id
}

// reachable also turns down a host with no dot, for which Telegram would refuse the whole message.
func reachable(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return false
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().IsGlobalUnicast() // which a private or Tailscale address also is
	}
	isShortIP := strings.Trim(host, "0123456789.") == "" // such as 127.1
	return strings.Contains(host, ".") && !isShortIP && !strings.HasSuffix(host, ".localhost") && host != "localhost.localdomain"
}

const timeLayout = "2 Jan 2006, 15:04"

// pageOf is a view as a file, with its diff if it has one. One that is served adds its id, and when it expires.
func (vs *Views) pageOf(v store.View, diff *changes.Set) page.Page {
	p := page.Page{
		Title: md.Text(v.Title), Source: md.Markdown(v.Source), Sent: v.Answer.Sent, Renderer: vs.Renderer, Highlighting: highlighting,
		Footer: vs.local(v.CreatedAt).Format(timeLayout),
	}
	if diff != nil {
		p.Review = &page.Review{Changes: *diff, Drafts: fmt.Sprintf("%x", sha256.Sum256([]byte(v.ID)))}
	}
	return p
}

func (vs *Views) local(t time.Time) time.Time { return t.In(vs.Config.Timezone.Location()) }
