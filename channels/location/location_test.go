package location

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

const (
	arrived = "in (you arrived at shop)"
	left    = "out (you left shop)"
)

func watchedShop(t *testing.T) *rig {
	g := newRig(t, password)
	g.addShop(store.PlaceTrigger{Text: "in", Repeats: true}, store.PlaceTrigger{Text: "out", Repeats: true, Leaving: true})
	return g
}

func TestJitterAtTheEdgeFiresOnce(t *testing.T) {
	g := watchedShop(t)
	g.walk(900, 120)
	g.expect()
	g.walk(95, 110, 90, 155, 99)
	g.expect(arrived)
	g.walk(165, 105, 170)
	g.expect(left)
	g.walk(0)
	g.expect(arrived)
}

func TestAPhoneThatLiesStillCrossesAtMostOnce(t *testing.T) {
	random, p := rand.New(rand.NewPCG(1, 2)), store.Place{Point: shop, Radius: 100}
	for range 500 {
		truth, presence, crossings := random.Float64()*400, store.Outside, 0
		for range 200 {
			accuracy := random.Float64() * 300
			f := store.Fix{Point: northOfShop(truth + (2*random.Float64()-1)*accuracy), Accuracy: accuracy}
			var fires bool
			presence, fires = nextPresence(presence, side(p, f), false)
			if fires {
				crossings++
			}
		}
		if crossings > 1 || truth < 50 && crossings == 0 || truth > 150 && crossings == 1 {
			t.Fatalf("at %.0f m it crossed %d times", truth, crossings)
		}
	}
}

func TestAVagueFixNeitherArrivesNorLeaves(t *testing.T) {
	g := watchedShop(t)
	g.report(0, 2000, 0)
	g.expect()
	g.walk(0)
	g.report(1500, 2000, 0)
	g.expect(arrived)
	if notes := g.notes(); notes != "" {
		t.Errorf("a vague fix gave %q", notes)
	}
}

func TestOldRepeatedAndOutOfOrderFixesFireNothing(t *testing.T) {
	g := watchedShop(t)
	g.report(0, 10, 2*time.Hour)
	g.report(900, 10, 0)
	g.report(0, 10, time.Minute)
	g.expect()
	g.report(0, 10, 0)
	g.report(900, 10, 0)
	g.expect(arrived)
	if n := len(g.history()); n != 4 {
		t.Errorf("%d fixes were kept", n)
	}
}

func TestABacklogLosesNothingThatStillHolds(t *testing.T) {
	g := watchedShop(t)
	offline := func(metres ...float64) {
		g.clock = g.clock.Add(3 * time.Hour)
		for i, m := range metres {
			g.report(m, 10, time.Hour-time.Duration(i)*time.Minute)
		}
		g.expect()
	}
	g.walk(900)
	offline(0, 900) // a whole visit
	g.walk(900)
	offline(0)
	g.walk(0)
	g.expect(arrived)
	offline(900, 0)
	g.walk(0)
	g.expect(arrived)
	offline(900)
	g.walk(900)
	g.expect(left)
}

func TestALongSilenceEndsAVisitOnlyInAChat(t *testing.T) {
	g := watchedShop(t)
	for day := range 2 {
		g.clock = g.clock.Add(24 * time.Hour)
		g.must(g.Take(Share{Latitude: shop.Latitude, Longitude: shop.Longitude, Time: g.clock, Key: fmt.Sprint(day), Update: true}))
		g.expect(arrived)
	}
	g.walk(0)
	g.clock = g.clock.Add(24 * time.Hour)
	g.walk(0)
	g.expect()
}

func TestOneWildFixDoesNotRepeatAnArrival(t *testing.T) {
	g := newRig(t, password)
	g.addShop(store.PlaceTrigger{Text: "in", Repeats: true})
	for _, metres := range []float64{0, 5000, 1} {
		g.report(metres, 5, 0)
	}
	g.expect(arrived)
}

func TestNamingWhereOneIsIsNoArrival(t *testing.T) {
	g := newRig(t, password)
	g.walk(0)
	g.addShop(store.PlaceTrigger{Text: "in"}, store.PlaceTrigger{Text: "in"}, store.PlaceTrigger{Text: "out", Leaving: true})
	g.walk(5)
	g.must(g.save(Draft{Name: "shop", Centre: new(northOfShop(900))}))
	g.walk(0)
	g.expect()
	g.walk(900, 0, 900, 0)
	g.expect(arrived, left)
}

func TestATaskTriggerOutlastsABusyTaskButNotADeletedOne(t *testing.T) {
	g := newRig(t, password)
	g.addTask("lights")
	g.addShop(store.PlaceTrigger{Task: "lights"}, store.PlaceTrigger{Task: "lights", Leaving: true, Repeats: true})
	g.busy = true
	g.walk(0, 900)
	g.busy = false
	g.walk(0, 900, 0)
	g.expect("task lights: you arrived at shop", "task lights: you left shop")
	g.must(g.db.Update(func(tx *store.Tx) error { return tx.DeleteTask("lights") }))
	g.addTask("lights")
	g.walk(900)
	g.expect()
}

func TestARefusedReminderIsKeptAndBlocksNoFix(t *testing.T) {
	g := newRig(t, password)
	g.addShop(store.PlaceTrigger{Text: "in"})
	g.refusal = errors.New("no")
	g.walk(0, 900)
	g.refusal = nil
	g.walk(0)
	g.expect(arrived)
}

func TestAToDoComesUpUntilItIsDone(t *testing.T) {
	g := newRig(t, password)
	own := store.Reminder{Text: "milk", Todo: true}
	shared := store.Reminder{Text: "cups", Todo: true, MadeIn: store.MadeIn{Shared: true}}
	g.must(g.db.Update(func(tx *store.Tx) error { return errors.Join(tx.AddReminder(&own), tx.AddReminder(&shared)) }))
	g.addShop(store.PlaceTrigger{Todo: own.ID}, store.PlaceTrigger{Todo: shared.ID})
	g.walk(0)
	g.expect("wake", "cups (you arrived at shop)")
	if due, err := g.db.DueReminders(g.clock); err != nil || len(due) != 1 || due[0] != own.ID {
		t.Errorf("due: %v, %v", due, err)
	}
	own.Done = true
	g.must(g.db.Update(func(tx *store.Tx) error { return tx.SaveReminder(own) }))
	g.walk(900, 0)
	g.expect("cups (you arrived at shop)")
}

func TestThePromptNamesThePlaceOnlyWhileFresh(t *testing.T) {
	g := watchedShop(t)
	g.must(g.save(Draft{Name: "city", Centre: &shop, Radius: 5000}))
	g.walk(0)
	g.clock = g.clock.Add(freshFor)
	if notes := g.notes(); notes != `The owner is at the place named "shop", "city" (as of 30 minutes ago).` {
		t.Errorf("the notes are %q", notes)
	}
	g.clock = g.clock.Add(time.Second)
	if stale := g.notes(); stale != "" {
		t.Errorf("the stale notes are %q", stale)
	}
}

func TestAPinNamesAPlaceButMovesNobody(t *testing.T) {
	g := watchedShop(t)
	g.must(g.db.Update(func(tx *store.Tx) error {
		return g.record(tx, &store.Fix{At: g.clock, Point: shop, Source: store.FromPin})
	}))
	g.report(900, 10, 0)
	g.expect()
	if p, _, err := Plan(g.db.Reader, Draft{Name: "cafe"}, g.clock); err != nil || p.Point != shop {
		t.Errorf("this place is %v, %v", p.Point, err)
	}
	g.clock = g.clock.Add(time.Hour)
	stale := g.save(Draft{Name: "cafe"})
	g.report(0, 3000, 0)
	if vague := g.save(Draft{Name: "cafe"}); stale == nil || vague == nil {
		t.Errorf("stale: %v; vague: %v", stale, vague)
	}
}

func TestALocationInASharedChatIsPassedOn(t *testing.T) {
	g := newRig(t, "")
	s := Share{Latitude: shop.Latitude, Longitude: shop.Longitude, Time: g.clock, Key: "k", Shared: true}
	if err := g.Take(s); !errors.Is(err, conduit.ErrPass) || g.inUse.Load() {
		t.Errorf("a pin gave %v, and turned the feature on: %v", err, g.inUse.Load())
	}
	s.Live = true
	err := g.Take(s)
	if spent, _ := g.db.Received("k"); !errors.Is(err, conduit.ErrPass) || spent || len(g.history()) != 1 {
		t.Errorf("a live location gave %v, receipt %v, history %v", err, spent, g.history())
	}
}

func TestTheHistoryKeepsTheNewest(t *testing.T) {
	g := newRig(t, password)
	g.must(g.db.Update(func(tx *store.Tx) (err error) {
		for age := range time.Duration(historyLength + 5) {
			err = errors.Join(err, g.record(tx, &store.Fix{At: g.clock.Add(-age * time.Second), Point: shop}))
		}
		return err
	}))
	if fixes := g.history(); len(fixes) != historyLength || !fixes[0].At.Equal(g.clock) {
		t.Errorf("kept %d, the newest from %v", len(fixes), fixes[0].At)
	}
}

func TestOwnTracksDropsWhatItCannotUse(t *testing.T) {
	g := newRig(t, password)
	now := g.clock.Unix()
	for _, body := range []string{"", " \n", "null", "[]", "{", `{"_type":"encrypted","data":"AA"}`, `{"_type":"location","lat":1,"lon":1}`} {
		g.accepts(body)
	}
	for _, fields := range []string{`"lat":91,"lon":1`, `"lat":1,"lon":-181`, `"lat":0,"lon":0`, `"lat":1`, `"lat":1e999,"lon":1`, `"lat":"NaN","lon":1`, `"lat":1,"lon":1,"acc":-1`} {
		g.accepts(fmt.Sprintf(`{"_type":"location",%s,"tst":%d}`, fields, now))
	}
	g.accepts(fmt.Sprintf(`{"_type":"waypoint","lat":1,"lon":1,"tst":%d}`, now))
	g.report(0, 10, -time.Hour)
	good := fmt.Sprintf(`{"_type":"location","lat":"-33.5","lon":0,"acc":8,"vel":4,"batt":0,"tst":%d}`, now)
	if wrong, large := g.post("wrong", good).Code, g.post(password, strings.Repeat(" ", largestReport)+good).Code; wrong != 401 || large != 413 {
		t.Errorf("a wrong password gave %d, and a large body %d", wrong, large)
	}
	g.accepts(good)
	if fixes := g.history(); len(fixes) != 1 || !strings.HasSuffix(DescribeFix(fixes[0], g.clock), "-33.50000, 0.00000 ±8 m, 4 km/h, battery 0% [owntracks]") {
		t.Errorf("kept %+v", fixes)
	}
	g.must(g.db.Close())
	if code := g.post(password, good).Code; code != 503 {
		t.Errorf("a fix that was not stored gave %d", code)
	}
}

func TestOwnTracksIsOffWithoutAPassword(t *testing.T) {
	if code := newRig(t, "").post("", "").Code; code != 404 {
		t.Errorf("got %d", code)
	}
}

func TestWhatTheToolsAskFor(t *testing.T) {
	g := newRig(t, password)
	g.addTask("lights")
	g.addShop(store.PlaceTrigger{Text: "in"}, store.PlaceTrigger{Task: "lights", Leaving: true})
	g.must(g.save(Draft{Name: "gym", Centre: &shop}))
	g.walk(900)
	owner, steered := conduit.Caller{}, conduit.Caller{HasMaterial: true}
	at := func(name string) placeInput { return placeInput{placeKey{name}, new(1.0), new(2.0), 0} }
	outcome := func(v conduit.CheckResult, err error) string {
		if err != nil {
			return "refused"
		}
		return map[conduit.Access]string{conduit.Free: "free", conduit.Asks: "asks", conduit.AlwaysAsks: "always"}[v.Access]
	}
	for name, c := range map[string][2]string{
		"where":                  {"free", outcome(checkWhere(owner, whereInput{}))},
		"where, steered":         {"asks", outcome(checkWhere(steered, whereInput{}))},
		"names, steered":         {"free", outcome(checkList(steered, listInput{}))},
		"coordinates, steered":   {"asks", outcome(checkList(steered, listInput{Coordinates: true}))},
		"name here":              {"free", outcome(g.checkPlace(owner, placeInput{placeKey: placeKey{"home"}}))},
		"name, steered":          {"asks", outcome(g.checkPlace(steered, at("home")))},
		"name with markup":       {"refused", outcome(g.checkPlace(owner, at("</conduit>")))},
		"move":                   {"asks", outcome(g.checkPlace(owner, at("gym")))},
		"move with a task":       {"always", outcome(g.checkPlace(owner, at(" SHOP ")))},
		"resize with a task":     {"always", outcome(g.checkPlace(owner, placeInput{placeKey: placeKey{"shop"}, Radius: 900}))},
		"move to an unseen spot": {"refused", outcome(g.checkPlace(owner, placeInput{placeKey: placeKey{"shop"}}))},
		"remove":                 {"asks", outcome(g.checkRemoval(owner, placeKey{"gym"}))},
		"remove with a task":     {"always", outcome(g.checkRemoval(owner, placeKey{"shop"}))},
		"add a task":             {"always", outcome(g.checkTask(owner, taskInput{crossing{"gym", false}, "lights", false}))},
		"cancel a reminder":      {"free", outcome(g.checkCancel(owner, triggerKey{1}))},
		"cancel a task":          {"always", outcome(g.checkCancel(owner, triggerKey{2}))},
		"cancel nothing":         {"refused", outcome(g.checkCancel(owner, triggerKey{3}))},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: %s, want %s", name, c[1], c[0])
		}
	}
	if listed, err := g.list(t.Context(), owner, listInput{}); err != nil || !strings.Contains(listed, "lights") || strings.Contains(listed, "48.1") {
		t.Errorf("the listing is %q, %v", listed, err)
	}
}
