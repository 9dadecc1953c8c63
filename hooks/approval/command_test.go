package approval

import (
	"fmt"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestARuleIsReadAsAPhoneTypesItAndShownWhenSaved(t *testing.T) {
	t.Parallel()
	r := conduittest.NewRouter(t, conduittest.Options{})
	Wire(r, NewRuleStore(r.Paths.Home, nil))
	var chat conduittest.Chat
	r.AddChannel("test", &chat, outbox.Pace{})
	conduittest.Run(t, r)
	conduittest.Must(t, r.Update(func(tx *store.Tx) (err error) {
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
		conduittest.Must(t, r.Receive(t.Context(), conduit.Inbound{Origin: origin, Message: store.NewID(), Text: "/rules " + c.typed}))
		conduittest.Find(t, chat.Sent, "deny "+c.saved, "Rules")
	}
}
