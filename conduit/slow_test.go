package conduit_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestOnlyAnAnswerThatKeptTheOwnerWaitingRings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, chat := conduittest.NewCore(t, conduittest.Options{}), new(conduittest.Chat)
		core.AddChannel("test", chat, outbox.Pace{StatusAfter: time.Hour})
		core.AddCommand(conduit.Command{Name: "wait", Run: core.Slow("wait", func(_ context.Context, a *conduit.Action) error {
			length, err := time.ParseDuration(a.Args)
			time.Sleep(length)
			a.Say(outbox.Message{Text: md.Format("Waited %s.", a.Args)})
			return err
		})})
		conduittest.Run(t, core.Router)
		for length, wantsSilent := range map[string]bool{"2s": true, "40s": false} {
			from := conduittest.From(store.Address{Channel: "test", Chat: "1"})
			conduittest.Must(t, core.Receive(t.Context(), conduit.Inbound{Origin: from, Text: "/wait " + length}))
			time.Sleep(time.Minute)
			if answer := conduittest.Find(t, chat.Sent, "", "Waited "+length); answer.Silent != wantsSilent {
				t.Errorf("after %s, Silent is %t", length, answer.Silent)
			}
		}
	})
}
