package location

import (
	"fmt"
	"math"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

const password = "made-up-password"

var shop = store.Point{Latitude: 48.1372, Longitude: 11.5756}

// rig is a tracker on a real database, with a clock that is the test's and a scheduler that records.
type rig struct {
	*testing.T
	*Tracker
	router  *conduit.Router
	db      *store.DB
	clock   time.Time
	fired   []string
	busy    bool  // tasks do not start
	refusal error // of reminders
}

func newRig(t *testing.T, password string) *rig {
	t.Parallel()
	core := conduittest.NewCore(t, conduittest.Options{})
	g := &rig{T: t, db: core.DB, router: core.Router, clock: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)}
	var err error
	g.Tracker, err = Wire(core.Router, core.Deps, g, password, func() time.Time { return g.clock })
	g.must(err)
	return g
}

func (g *rig) Find(db store.Reader, key string) (store.Task, error) { return db.Task(key) }

func (g *rig) Wake() { g.fired = append(g.fired, "wake") }

func (g *rig) RunTask(tx *store.Tx, id, cause string) (bool, error) {
	_, err := tx.Task(id)
	if err != nil || g.busy {
		return false, err
	}
	tx.OnCommit(func() { g.fired = append(g.fired, "task "+id+": "+cause) })
	return true, nil
}

func (g *rig) Remind(tx *store.Tx, _ store.Address, text string) error {
	if g.refusal == nil {
		tx.OnCommit(func() { g.fired = append(g.fired, text) })
	}
	return g.refusal
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

func (g *rig) change(change func(*store.Tx) (string, error)) error {
	return g.db.Update(func(tx *store.Tx) error {
		_, err := change(tx)
		return err
	})
}

func (g *rig) save(d Draft) error {
	return g.change(func(tx *store.Tx) (string, error) { return Save(tx, d, g.clock) })
}

// addShop names the shop, with a radius of 100 m, and puts triggers on it.
func (g *rig) addShop(triggers ...store.PlaceTrigger) {
	g.Helper()
	g.must(g.save(Draft{Name: "shop", Centre: &shop}))
	for _, trigger := range triggers {
		err := g.change(func(tx *store.Tx) (string, error) { return AddTrigger(tx, "shop", trigger) })
		g.must(err)
	}
}

func (g *rig) addTask(id string) {
	g.Helper()
	g.must(g.db.Update(func(tx *store.Tx) error { return tx.AddTask(&store.Task{ID: id}) }))
}

func (g *rig) post(password, body string) *httptest.ResponseRecorder {
	req, w := httptest.NewRequestWithContext(g.Context(), "POST", "/owntracks", strings.NewReader(body)), httptest.NewRecorder()
	req.SetBasicAuth("phone", password)
	g.ServeOwnTracks(w, req)
	return w
}

func (g *rig) accepts(body string) {
	g.Helper()
	if w := g.post(password, body); w.Code != 200 || w.Body.String() != "[]" {
		g.Fatalf("%s was answered %d %s", body, w.Code, w.Body)
	}
}

func northOfShop(metres float64) store.Point {
	return store.Point{Latitude: shop.Latitude + metres/earthRadius*180/math.Pi, Longitude: shop.Longitude}
}

// report posts a fix of some age, so many metres from the shop.
func (g *rig) report(metres, accuracy float64, age time.Duration) {
	g.Helper()
	p := northOfShop(metres)
	g.accepts(fmt.Sprintf(`{"_type":"location","lat":%v,"lon":%v,"acc":%v,"tst":%d}`, p.Latitude, p.Longitude, accuracy, g.clock.Add(-age).Unix()))
}

// walk reports a good fix at each distance, with time enough between them for a trigger to rest.
func (g *rig) walk(metres ...float64) {
	g.Helper()
	for _, m := range metres {
		g.clock = g.clock.Add(refireAfter)
		g.report(m, 10, 0)
	}
}

// expect checks what has fired since it was last called.
func (g *rig) expect(want ...string) {
	g.Helper()
	if !slices.Equal(g.fired, want) {
		g.Errorf("fired %q, want %q", g.fired, want)
	}
	g.fired = nil
}

func (g *rig) history() []store.Fix {
	g.Helper()
	fixes, err := g.db.Fixes(2 * historyLength)
	g.must(err)
	return fixes
}

func (g *rig) notes() string {
	g.Helper()
	var p conduit.Prompt
	g.must(g.prepare(g.Context(), &p))
	return strings.Join(p.Notes, "\n")
}
