package location

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	defaultRadius  = 100
	smallestRadius = 10
	largestRadius  = 100_000
	longestName    = 60
	longestText    = 1900 // with the place's name, it fits a reminder
	mostPlaces     = 500
	mostTriggers   = 100 // for each place

	// A phone that lies still may report nothing all night, so a fix this old still says
	// which side of a new place the owner starts on.
	presenceLasts = 12 * time.Hour
)

// Draft is a place as somebody asked for it.
type Draft struct {
	Name   string
	Centre *store.Point // nil for where the owner is; with a Radius, an existing place stays put
	Radius float64      // zero to keep it, or for the default
}

func sameName(a, b string) bool { return strings.EqualFold(cleanName(a), cleanName(b)) }

func cleanName(name string) string {
	return norm.NFC.String(strings.ReplaceAll(collapseSpaces(name), "’", "'"))
}

// Find looks a place up by its name, whatever the case and spacing.
func Find(db store.Reader, name string) (store.Place, error) {
	places, err := db.Places()
	if err != nil {
		return store.Place{}, err
	}
	if i := slices.IndexFunc(places, func(p store.Place) bool { return sameName(p.Name, name) }); i >= 0 {
		return places[i], nil
	}
	// Only whole names are listed, since a part of one could not be blanked.
	const mostListed = 20
	known := "there are no places yet"
	if len(places) > 0 {
		known = "there are " + names(places[:min(len(places), mostListed)])
	}
	if len(places) > mostListed {
		known += "…"
	}
	return store.Place{}, fmt.Errorf("the place %q was %w: %s", md.Line(name, longestName).Unredacted(), store.ErrNotFound, known)
}

// Plan checks a draft. It gives the place as it would be, and as it was, which is zero for a new one.
func Plan(db store.Reader, d Draft, now time.Time) (p, was store.Place, err error) {
	places, err := db.Places()
	if err != nil {
		return p, was, err
	}
	if i := slices.IndexFunc(places, func(p store.Place) bool { return sameName(p.Name, d.Name) }); i >= 0 {
		was = places[i]
	} else if len(places) >= mostPlaces {
		return p, was, fmt.Errorf("there can be at most %d places: remove some", mostPlaces)
	}
	p = was
	p.Name = cleanName(d.Name)
	p.Radius = cmp.Or(d.Radius, was.Radius, defaultRadius)
	if err := cmp.Or(checkName(p.Name), checkRadius(p.Radius)); err != nil {
		return p, was, err
	}
	switch {
	case d.Centre != nil:
		p.Point, err = *d.Centre, checkPoint(*d.Centre)
	case was.ID == 0 || d.Radius == 0:
		p.Point, err = here(db, p, now)
	}
	return p, was, err
}

// checkName is strict because names reach Claude among Conduit's own words.
func checkName(name string) error {
	joinless := strings.NewReplacer("\u200c", "", "\u200d", "", "\ufe0f", "").Replace(name) // emoji and Persian need these
	if joinless == "" || utf8.RuneCountInString(name) > longestName || md.Visible(joinless) != joinless || strings.ContainsAny(name, "<>") {
		return fmt.Errorf("a place's name has 1 to %d visible characters, without < or >", longestName)
	}
	return nil
}

func checkRadius(metres float64) error {
	if metres >= smallestRadius && metres <= largestRadius {
		return nil
	}
	return fmt.Errorf("a radius is from %s to %s, not %g m", length(smallestRadius), length(largestRadius), metres)
}

// here is what "this place" means: a pin that was just sent, else the owner's position.
func here(db store.Reader, p store.Place, now time.Time) (store.Point, error) {
	w, err := Locate(db, now)
	switch {
	case err != nil:
		return store.Point{}, err
	case w.Pin != nil:
		return w.Pin.Point, nil
	case !w.Fresh:
		return store.Point{}, errors.New("there is no recent position: share a location in Telegram, or give the latitude and longitude")
	case w.Fix.Accuracy > outerEdge(p):
		return store.Point{}, fmt.Errorf("the last position may be off by %s: share a better one in Telegram, or give the latitude and longitude", length(w.Fix.Accuracy))
	}
	return w.Fix.Point, nil
}

// Save adds or changes a place, and says so. That is never an arrival or a departure.
func Save(tx *store.Tx, d Draft, now time.Time) (string, error) {
	p, was, err := Plan(tx.Reader, d, now)
	if err != nil {
		return "", err
	}
	last, err := tx.LastFix(false)
	if err != nil {
		return "", err
	}
	if p.Point != was.Point || p.Radius != was.Radius {
		p.Presence = store.Unplaced
		if now.Sub(last.At) <= presenceLasts {
			p.Presence = side(p, last)
		}
	}
	said := fmt.Sprintf("Added %q, with a radius of %s.", p.Name, length(p.Radius))
	if p.Point == was.Point {
		said = fmt.Sprintf("%q stays where it was, with a radius of %s.", p.Name, length(p.Radius))
	} else if was.ID != 0 {
		said = fmt.Sprintf("Moved %q by %s. Its radius is %s.", p.Name, length(distance(was.Point, p.Point)), length(p.Radius))
	}
	return said, tx.SavePlace(&p)
}

// Remove deletes a place with its triggers, and says so.
func Remove(tx *store.Tx, name string) (string, error) {
	p, err := Find(tx.Reader, name)
	if err != nil {
		return "", err
	}
	triggers, err := tx.PlaceTriggers(p.ID)
	if err != nil {
		return "", err
	}
	said := fmt.Sprintf("Removed %q.", p.Name)
	for _, t := range triggers {
		said += "\nRemoved " + describeTrigger(p, t)
	}
	return said, tx.DeletePlace(p.ID)
}

// AddTrigger puts a reminder, a to-do or a task on a place, and says so. Asking twice adds one.
func AddTrigger(tx *store.Tx, place string, t store.PlaceTrigger) (string, error) {
	p, err := Find(tx.Reader, place)
	if err != nil {
		return "", err
	}
	t.Place, t.Text = p.ID, strings.TrimSpace(t.Text)
	if t.Task == "" {
		if err := completeReminder(tx.Reader, &t); err != nil {
			return "", err
		}
	}
	others, err := tx.PlaceTriggers(p.ID)
	if err != nil {
		return "", err
	}
	for _, other := range others {
		other.ID, other.FiredAt = 0, (time.Time{})
		if other == t {
			return fmt.Sprintf("%q has that already.", p.Name), nil
		}
	}
	if len(others) >= mostTriggers {
		return "", fmt.Errorf("a place can have at most %d reminders and tasks: cancel some", mostTriggers)
	}
	err = tx.AddPlaceTrigger(&t)
	said := "Saved " + describeTrigger(p, t)
	if p.Presence == store.Inside && !t.Leaving {
		said += "\nThe last position is inside it, so this waits for the next visit."
	}
	return said, err
}

func completeReminder(db store.Reader, t *store.PlaceTrigger) error {
	switch {
	case (t.Text == "") == (t.Todo == 0):
		return errors.New("give either the reminder's words or the number of a to-do")
	case utf8.RuneCountInString(t.Text) > longestText:
		return fmt.Errorf("a place's reminder has at most %d characters", longestText)
	case t.Todo == 0:
		return nil
	}
	m, err := db.Reminder(t.Todo)
	if errors.Is(err, store.ErrNotFound) || err == nil && (!m.Todo || m.Done) {
		return fmt.Errorf("there is no open to-do with the number %d", t.Todo)
	}
	t.Text, t.Repeats = m.Text, true // until it is done
	return err
}

func findTrigger(db store.Reader, id int64) (store.Place, store.PlaceTrigger, error) {
	entries, err := List(db)
	for _, e := range entries {
		if i := slices.IndexFunc(e.Triggers, func(t store.PlaceTrigger) bool { return t.ID == id }); i >= 0 {
			return e.Place, e.Triggers[i], nil
		}
	}
	return store.Place{}, store.PlaceTrigger{}, cmp.Or(err, fmt.Errorf("no place has a reminder or task with the number %d", id))
}

// Cancel takes a trigger off its place, and says so.
func Cancel(tx *store.Tx, id int64) (string, error) {
	p, t, err := findTrigger(tx.Reader, id)
	if err != nil {
		return "", err
	}
	return "Cancelled " + describeTrigger(p, t), tx.DeletePlaceTrigger(id)
}

// Entry is a place with what happens there.
type Entry struct {
	store.Place
	Triggers []store.PlaceTrigger `json:"triggers"`
}

// List gives every place, by name.
func List(db store.Reader) ([]Entry, error) {
	places, err1 := db.Places()
	triggers, err2 := db.PlaceTriggers(0)
	byPlace := map[int64][]store.PlaceTrigger{}
	for _, t := range triggers {
		byPlace[t.Place] = append(byPlace[t.Place], t)
	}
	var entries []Entry
	for _, p := range places {
		entries = append(entries, Entry{p, append([]store.PlaceTrigger{}, byPlace[p.ID]...)})
	}
	return entries, errors.Join(err1, err2)
}

// Whereabouts is what is known of where the owner is.
type Whereabouts struct {
	Fix    *store.Fix    `json:"fix"`           // the newest, however old; nil if there is none
	Fresh  bool          `json:"fresh"`         // whether it can stand for now
	Places []store.Place `json:"places"`        // those that it lies in, smallest first
	Pin    *store.Fix    `json:"pin,omitempty"` // one sent in the last minutes, and no location since
}

// Locate says where the owner last was.
func Locate(db store.Reader, now time.Time) (Whereabouts, error) {
	w := Whereabouts{Places: []store.Place{}}
	last, err1 := db.LastFix(false)
	pin, err2 := db.LastFix(true)
	places, err3 := db.Places()
	// OwnTracks reports by itself, so its fixes do not mean that the owner has done with the pin.
	if now.Sub(pin.At) <= firesWithin && (last.Source != store.FromTelegram || last.ID < pin.ID) {
		w.Pin = &pin
	}
	if last.ID != 0 {
		w.Fix, w.Fresh = &last, now.Sub(last.At) <= freshFor
		w.Places = append(w.Places, slices.DeleteFunc(places, func(p store.Place) bool { return !isAt(p, last) })...)
		slices.SortStableFunc(w.Places, func(a, b store.Place) int { return cmp.Compare(a.Radius, b.Radius) })
	}
	return w, errors.Join(err1, err2, err3)
}
