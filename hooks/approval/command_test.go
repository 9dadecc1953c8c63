package approval

import (
	"fmt"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestARuleIsReadAsAPhoneTypesItAndShownWhenSaved(t *testing.T) {
	g := newRig(t)
	chat := g.serve()
	g.must(g.DB.Update(func(tx *store.Tx) (err error) {
		for i := 0; i < rulesPerPage && err == nil; i++ {
			err = AddRule(tx, &store.Rule{Effect: store.Deny, Text: fmt.Sprintf("Bash(tool%d)", i)})
		}
		return err
	}))
	for _, c := range []struct{ typed, saved string }{
		{"deny Bash(git push —force *)", "Bash(git push --force *)"},
		{"Deny\nBash(git commit -m “a — b”)", "Bash(git commit -m 'a — b')"},
		{"deny\u00a0Bash(rm\u00a0‘x y’)", "Bash(rm 'x y')"},
		{"deny Read(Bob’s —notes/**)", "Read(Bob’s —notes/**)"},
	} {
		origin := conduittest.From(store.Address{Channel: "test", Chat: "1"})
		g.must(g.router.Receive(t.Context(), conduit.Inbound{Origin: origin, Message: store.NewID(), Text: "/rules " + c.typed}))
		conduittest.Find(t, chat.Sent, "deny "+c.saved, "Rules")
	}
}

func TestTheRulesAreListedInPagesWithNoPartOfASecret(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets(token)
	chat := g.serve()
	for i := range rulesPerPage + 1 {
		g.save(store.Rule{Effect: store.Deny, Text: "Bash(tool " + strings.Repeat("x", 15*i) + token + ")"})
	}
	g.press("rules:0:page:")
	first, _ := chat.Next(t, "page 1 of 2")
	next, _ := conduittest.Button(first.Part, "Next")
	g.press(next.Data)
	last, _ := chat.Next(t, "page 2 of 2")
	g.showsNoPart(fmt.Sprint(first.Part, last.Part), token)
	remove, _ := conduittest.Button(last.Part, "…")
	g.press(remove.Data)
	only, _ := chat.Next(t, "Rules")
	conduittest.Lacks(t, only.Body, "page")
	if saved := g.saved(); len(saved) != rulesPerPage {
		t.Errorf("%d rules are left", len(saved))
	}
}

func TestASharedChatIsListedOnlyTheRulesThatWereSavedForIt(t *testing.T) {
	g := newRig(t)
	chat, origin := g.serve(), conduittest.From(store.Address{Channel: "test", Chat: "2"})
	origin.Audience = store.Group
	chat.Share(origin.From)
	g.save(store.Rule{Effect: store.Deny, Text: "Read(~/clients/acme/**)"})
	g.save(store.Rule{Effect: store.Allow, Text: "Bash(deploy acme)"})
	g.must(g.router.Receive(t.Context(), conduit.Inbound{Origin: origin, Message: store.NewID(), Text: "/rules allow Bash(make)"}))
	list, _ := chat.Next(t, "Rules")
	conduittest.Holds(t, list.Body, "Bash(make)", "You have 1 such rule.")
	conduittest.Lacks(t, fmt.Sprint(list.Part), "acme")
}

func TestASharedChatRemovesOnlyTheRulesThatItIsListed(t *testing.T) {
	g := newRig(t)
	chat, origin := g.serve(), conduittest.From(store.Address{Channel: "test", Chat: "2"})
	origin.Audience = store.Group
	chat.Share(origin.From)
	g.save(store.Rule{Effect: store.Deny, Text: "Read(~/clients/**)"}, store.Rule{Effect: store.Deny, Text: "Bash(rm *)", Scope: g.project})
	g.must(g.router.Receive(t.Context(), conduit.Inbound{Origin: origin, Message: store.NewID(), Text: "/rules allow Bash(make)"}))
	chat.Next(t, "Rules")
	for _, rule := range g.saved() {
		origin = conduittest.From(origin.From)
		origin.Audience = store.Group
		_, err := g.router.Press(t.Context(), conduit.Tap{Origin: origin, Data: fmt.Sprint("rules:0:remove:", rule.ID)})
		g.must(err)
	}
	if left := g.saved(); len(left) != 2 || left[0].Effect != store.Deny || left[1].Effect != store.Deny {
		t.Errorf("these are left: %+v", left)
	}
}
