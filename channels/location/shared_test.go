package location

import (
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

func TestASharedGroupIsNeverToldThePlace(t *testing.T) {
	t.Parallel()
	var chat conduittest.Chat
	model := claudetest.New(t)
	core := conduittest.NewCore(t, conduittest.Options{Model: model})
	approval.Wire(core.Router, core.Deps, approval.NewRuleStore(core.Paths.Home, nil))
	core.AddChannel("test", &chat, outbox.Pace{StatusAfter: time.Hour})
	tracker, err := Wire(core.Router, core.Deps, nil, "", time.Now)
	conduittest.Must(t, err)
	conduittest.Run(t, core.Router)
	conduittest.Must(t, core.DB.Update(func(tx *store.Tx) error {
		_, err := Save(tx, Draft{Name: "the-clinic", Centre: &shop}, time.Now())
		return err
	}))
	home, club := store.Address{Channel: "test", Chat: "home"}, store.Address{Channel: "test", Chat: "club"}
	chat.Share(club)
	share := Share{Latitude: shop.Latitude, Longitude: shop.Longitude, Time: time.Now(), Key: "pin", From: home}
	conduittest.Must(t, tracker.Take(share))
	pin := conduittest.Find(t, chat.Sent, "I am here", "")

	from := func(at store.Address) conduit.Origin {
		o := conduittest.From(at)
		if at == club {
			o.Audience = store.Group
		}
		return o
	}
	for _, at := range []store.Address{club, home} {
		_, err = core.Press(t.Context(), conduit.Tap{Origin: from(at), Message: pin.ID, Data: pin.Buttons[0][0].Data})
		conduittest.Must(t, err)
	}
	conduittest.Find(t, chat.Sent, "", "the-clinic")
	for at, check := range map[store.Address]func(testing.TB, string, ...string){home: conduittest.Holds, club: conduittest.Lacks} {
		conduittest.Must(t, core.Receive(t.Context(), conduit.Inbound{Origin: from(at), Text: claudetest.Mark(at.Chat)}))
		saw := model.WaitSaw(t, claudetest.Mark(at.Chat))
		check(t, saw.Whole+strings.Join(saw.Tools, " "), "the-clinic", "where_am_i")
		conduittest.Find(t, chat.Sent, "", claudetest.Answer(at.Chat))
	}
	for _, m := range chat.Sent() {
		if m.To == club {
			conduittest.Lacks(t, m.Body, "the-clinic")
		}
	}
}
