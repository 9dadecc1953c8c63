package terminal

import (
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestAReplyThatIsNotTypedSaysWhereItWent(t *testing.T) {
	g := newRig(t, "")
	g.hook(sessionStart, fields{"source": "startup"}).wait()
	hook := g.hook(stop, said("Done."))
	for _, to := range []string{g.see("Session started"), g.see("Done.")} {
		g.must(g.router.Receive(g.Context(), conduit.Inbound{
			Origin: conduittest.From(g.home), Message: store.NewID(), ReplyTo: to, Material: []store.Material{{Source: "a forward", Text: "look"}},
		}))
	}
	if chat := g.shown(); strings.Count(chat, "has gone to Claude as a new message instead") != 2 {
		t.Errorf("the chat shows %s", chat)
	}
	g.press("Finish", "Done.")
	g.undecided(hook.wait())
}
