package scheduler

import (
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// zoneRoute names the handlers of the buttons and replies that concern the zone.
const zoneRoute = "zone"

// What those buttons do.
const (
	zoneIsRight   = "right"
	zoneIsWrong   = "wrong"
	zoneKeepClock = "clock"
	zoneKeepAsIs  = "as-is"
)

type zoneProposal struct {
	Zone string `json:"timezone" jsonschema:"An IANA zone."`
}

func (s *Scheduler) addZoneParts(r *conduit.Router) {
	r.AddCommand(conduit.Command{Name: "timezone", Aliases: []string{"tz"}, Help: "Show or change your time zone", Run: s.timezoneCommand})
	r.AddButton(conduit.Button{Name: zoneRoute, Run: s.pressZone})
	r.AddReply(conduit.Reply{Name: zoneRoute, Run: func(_ context.Context, a *conduit.Action) error { return s.takeZone(a, a.Words) }})
	conduit.AddTool(r, conduit.Tool[zoneProposal]{
		Name: "set_timezone", Check: s.checkZoneProposal, Run: s.acceptZoneProposal,
		Description: "Propose a new time zone for the owner, on a card.",
	})
}

// ZoneQuestion asks whether the owner's zone is right. The scheduler handles its buttons, and any reply to it.
func (s *Scheduler) ZoneQuestion() outbox.Message {
	return outbox.Message{
		Text:    md.Format("🌍 Your time zone is %s. Is that right?", s.zoneWithTime()),
		Buttons: outbox.Row(outbox.NewButton("✅ Yes", zoneRoute, zoneIsRight), outbox.NewButton("Change it", zoneRoute, zoneIsWrong)),
		Reply:   store.ReplyTarget{Route: outbox.Route(zoneRoute)},
	}
}

func (s *Scheduler) zoneWithTime() md.Doc {
	now := s.localNow()
	return md.Format("%s, where it is %s", md.Bold(now.Location().String()), now.Format("15:04 on Monday"))
}

func (s *Scheduler) timezoneCommand(_ context.Context, a *conduit.Action) error {
	if a.Args == "" {
		a.Say(s.ZoneQuestion())
		return nil
	}
	return s.takeZone(a, a.Args)
}

// takeZone leaves a place that it does not know to Claude.
func (s *Scheduler) takeZone(a *conduit.Action, place string) error {
	return a.Update(func(tx *store.Tx) error {
		zone, err := config.FindZone(place)
		if err != nil {
			return s.handToClaude(tx, a, "Set my time zone to: "+place)
		}
		messages, err := s.setZone(tx, zone)
		for _, m := range messages {
			a.Say(m)
		}
		return err
	})
}

// setZone changes the owner's zone for good, and gives what to tell them. If the transaction
// is then lost, the next tick finds the new zone and moves the schedules.
func (s *Scheduler) setZone(tx *store.Tx, zone *time.Location) ([]outbox.Message, error) {
	if err := config.Set(s.Paths, "timezone", zone.String()); err != nil {
		return nil, err
	}
	s.Settings.Timezone.Set(zone)
	tx.OnCommit(s.Wake)
	change, err := s.followZone(tx, s.Now())
	return s.zoneMessages(change), err
}

func (s *Scheduler) pressZone(_ context.Context, a *conduit.Action) error {
	switch a.Params.Text(0) {
	case zoneIsRight:
		a.Revise(outbox.Message{Text: md.Format("🌍 Your time zone is %s. /timezone changes it.", s.zoneWithTime())})
		return nil
	case zoneIsWrong:
		a.Disarm()
		a.Say(outbox.Message{
			Text: md.Format("Reply with your city or zone, such as Lisbon or America/Chicago."), WantsReply: true, Silent: true,
			Reply: store.ReplyTarget{Route: outbox.Route(zoneRoute)},
		})
		return nil
	}
	return a.Update(func(tx *store.Tx) error { return s.answerOneOffs(tx, a) })
}

func (s *Scheduler) checkZoneProposal(_ conduit.Caller, in zoneProposal) (conduit.CheckResult, error) {
	zone, err := config.FindZone(in.Zone)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	describe := func(t time.Time) string { return t.Location().String() + t.Format(", where it is 15:04") }
	return conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "Change your time zone", Details: []conduit.Detail{
		{Label: "From", Text: describe(s.localNow())}, {Label: "To", Text: describe(s.Now().In(zone))},
	}}, nil
}

func (s *Scheduler) acceptZoneProposal(_ context.Context, caller conduit.Caller, in zoneProposal) (string, error) {
	zone, err := config.FindZone(in.Zone)
	if err != nil {
		return "", err
	}
	here, err := s.callersChat(caller)
	if err != nil {
		return "", err
	}
	err = s.DB.Update(func(tx *store.Tx) error {
		messages, err := s.setZone(tx, zone)
		for _, m := range messages {
			err = errors.Join(err, s.notify(tx, here, m))
		}
		return err
	})
	return "It is now " + s.localNow().Format(fullLayout) + " for the owner, who has been told what this moves.", err
}
