package views

import (
	"net/http"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
	"conduit/views/form"
)

const submitProposal = "Submit the page's answer"

// proposed returns a survey that was begun in the chat, and then answered otherwise on its page.
// The form's message is as it was before that.
func proposed(t *testing.T) (g *rig, m, proposal message, id string) {
	t.Parallel()
	g, m, id = surveyed(t)
	g.tap(m, "Staging")
	m = g.latest(m)
	proposal = g.during(func() { g.post(id, "", form.Answer{"env": {"Production"}, "note": {"newer <words>"}}) })[0]
	return g, m, proposal, id
}

func (g *rig) page(id string) string { return g.request(http.MethodGet, "/view/"+id, "").Body.String() }

func TestSubmitSendsTheLatestAnswerOnceItsButtonsShowIt(t *testing.T) {
	g, m, proposal, id := proposed(t)
	g.holds(g.page(id), `value="Production" checked`, "newer &lt;words&gt;</textarea>", "waits for “Send now”")
	if _, toast := g.tap(m, "Submit"); toast == "" || g.latest(proposal).id == "" {
		t.Errorf("a stale Submit flashed %q, and the chat is %+v", toast, g.shown())
	}
	g.unanswered()
	g.button(g.latest(m), "● Production")
	g.tap(g.latest(m), submitProposal)
	g.answered(`"Production"`, "newer <words>")
}

func TestSubmitDoesNotSendAProposalThatTookThePlaceOfTheOneShown(t *testing.T) {
	g, m, _, id := proposed(t)
	shown := g.latest(m)
	g.post(id, "", form.Answer{"note": {"swapped"}})
	g.tap(shown, submitProposal)
	g.unanswered()
	g.tap(shown, "Not today")
	conduittest.Lacks(t, g.answered("Not today").Text, "swapped")
}

func TestATapInTheChatChangesThePagesAnswerAndKeepsTheRestOfIt(t *testing.T) {
	g, m, proposal, id := proposed(t)
	g.tap(g.latest(m), "Tag the commit")
	g.holds(g.latest(proposal).Body, "Production", "Tag the commit", "newer <words>")
	g.holds(g.page(id), `value="Tag the commit" checked`)
	g.tap(proposal, "Send now")
	g.answered(`"Production"`, `"Tag the commit"`, "newer <words>")
}

func TestDiscardBringsTheChatsDraftBack(t *testing.T) {
	g, m, proposal, id := proposed(t)
	g.tap(proposal, "Discard")
	g.holds(g.page(id), `value="Staging" checked`)
	conduittest.Lacks(t, g.page(id), "newer")
	g.tap(g.latest(m), "Submit")
	g.answered(`"Staging"`, "note: I left it empty")
}

func TestAPageThatIsGoneNamesAStepThatExists(t *testing.T) {
	g, _, formID := surveyed(t)
	longID := g.viewID(g.reply(longReply(40))[0])
	g.ahead.Store(int64(8 * day))
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PruneViews(g.now(), g.now().Add(-30*day)) }))
	g.holds(g.page(longID), "Show the rest")
	g.holds(g.page(formID), "write to Claude")
	conduittest.Lacks(t, g.page(formID), "Show the rest")
	g.holds(g.page("unknown"), "<code>/views</code>")
}
