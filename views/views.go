// Package views shows what does not suit a chat message: long replies and diffs as pages,
// and <action> tags as forms. Its subpackages parse and render; this one stores views,
// and handles their buttons, commands and routes.
package views

import (
	"crypto/rand"
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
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

const brief = `To offer your owner choices, put action tags at the end of a reply, outside code. They become buttons or a form, and the answer arrives as their next message. Use them only where a tap saves typing, with short plain labels.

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
}

// Views is the feature.
type Views struct {
	router  *conduit.Router
	options Options
	redact  *config.Redactor
	now     func() time.Time
}

// Wire adds views to a router. The caller routes ServePage and ServeAction.
func Wire(r *conduit.Router, o Options) *Views {
	vs := &Views{router: r, options: o, redact: r.Redactor, now: time.Now}
	r.AddReplyFilter(vs.filter)
	r.AddDraftHider(form.HideInDraft)
	r.AddBrief(func(store.Conversation) string { return brief })
	r.AddCommand(conduit.Command{Name: "diff", Help: "Show this folder's uncommitted changes", Run: r.Slow("diff", vs.diffCommand)})
	r.AddCommand(conduit.Command{Name: "views", Help: "List recent pages", Run: vs.listCommand})
	r.AddButton(restButton, vs.showRest)
	r.AddButton(pageButton, vs.sendPage)
	r.AddButton(listButton, vs.turnList)
	r.AddButton(formButton, vs.pressForm)
	r.AddButton(confirmButton, vs.confirm)
	r.AddButton(discardButton, vs.discard)
	r.AddReply(textReply, vs.takeText)
	r.AddPruner(func(tx *store.Tx, cutoff time.Time) error { return tx.PruneViews(vs.now(), cutoff) })
	return vs
}

// newView is not yet stored. It belongs to the conversation given, or else to the one at its address.
func (vs *Views) newView(tx *store.Tx, to store.Address, conversation int64, source string) (store.View, error) {
	here, err := tx.ConversationAt(to)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.View{}, err
	}
	if conversation == 0 {
		conversation = here.ID
	}
	now := vs.now()
	return store.View{
		ID: rand.Text(), Conversation: conversation, To: to, Shared: here.Shared, Source: source,
		CreatedAt: now, ExpiresAt: now.Add(vs.router.Config.Views.ExpireAfter),
	}, nil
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

// pageOf is a view as a file. One that is served adds its id, and when it expires.
func (vs *Views) pageOf(v store.View) page.Page {
	return page.Page{
		Title: v.Title, Markdown: v.Source, Sent: v.Answer.Sent, Redact: vs.redact, Highlighting: highlighting,
		Footer: vs.local(v.CreatedAt).Format(timeLayout),
	}
}

func (vs *Views) local(t time.Time) time.Time { return t.In(vs.router.Config.Timezone) }
