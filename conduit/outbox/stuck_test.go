package outbox_test

import (
	"errors"
	"testing"
	"time"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestAMessageThatAlwaysFailsIsSetAsideBehindRetry(t *testing.T) {
	withRig(t, func(g *rig) {
		g.setFailure(func(d outbox.Delivery) error {
			if d.Part.Body == "x" {
				return errors.New("status 500")
			}
			return nil
		})
		g.say(home, "a", "x", "b")
		g.shows(time.Minute, "home a")
		g.shows(5*time.Minute, "home a", "home ⚠️", "home b")
		// The owner's next message must not put it back in everybody's way.
		g.must(g.db.Update(func(tx *store.Tx) error { return g.RetryRefused(tx, home) }))
		g.say(home, "c")
		g.shows(time.Second, "home a", "home ⚠️", "home b", "home c")
		g.setFailure(nil)
		for _, d := range g.after(0) {
			if d.Part.Buttons != nil {
				_, params := outbox.ParseRoute(d.Part.Buttons[0][0].Data)
				g.must(g.db.Update(func(tx *store.Tx) error {
					_, err := g.Resend(tx, home, params.ID(0))
					return err
				}))
			}
		}
		g.shows(time.Second, "home a", "home ⚠️", "home b", "home c", "home x")
	})
}

func TestAnOutageOfAnyLengthSetsNothingAside(t *testing.T) {
	for name, fails := range map[string]func(outbox.Delivery) bool{
		"of all calls":     func(outbox.Delivery) bool { return true },
		"of messages only": func(d outbox.Delivery) bool { return d.Op == outbox.Show },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(g *rig) {
				g.setFailure(func(d outbox.Delivery) error {
					if fails(d) {
						return errors.New("status 500")
					}
					return nil
				})
				g.say(home, "a", "b")
				g.shows(20 * time.Minute)
				g.setFailure(nil)
				g.shows(time.Minute, "home a", "home b")
			})
		})
	}
}
