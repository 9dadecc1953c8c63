package store

import "time"

// Point is a spot on the Earth, in degrees.
type Point struct {
	Latitude  float64 `json:"lat"`
	Longitude float64 `json:"lon"`
}

// Presence is where the owner was last known to be, with respect to a place.
type Presence string

// The kinds of Presence.
const (
	Unplaced Presence = "unknown"
	Inside   Presence = "inside"
	Outside  Presence = "outside"
	// SlippedOut follows Inside when a departure may have gone by without firing anything.
	SlippedOut Presence = "slipped_out"
)

// Place is a circle with a name.
type Place struct {
	ID   int64  `json:"-"`
	Name string `json:"name"`
	Point
	Radius   float64  `json:"radius_m"`
	Presence Presence `json:"-"`
}

const placeColumns = `id, name, latitude, longitude, radius, presence`

func (p *Place) fields() []any {
	return []any{&p.ID, &p.Name, &p.Latitude, &p.Longitude, &p.Radius, &p.Presence}
}

// Places lists them by name.
func (r Reader) Places() ([]Place, error) {
	return all(r, "list the places", (*Place).fields, `SELECT `+placeColumns+` FROM places ORDER BY name COLLATE NOCASE`)
}

// HasPlacesOrFixes says whether there is any of either.
func (r Reader) HasPlacesOrFixes() (bool, error) {
	return one(r, "look for places", scalar[bool], `SELECT EXISTS (SELECT 1 FROM places) OR EXISTS (SELECT 1 FROM fixes)`)
}

// SavePlace writes p, and gives a new one its id.
func (tx *Tx) SavePlace(p *Place) error {
	if p.ID == 0 {
		return tx.insert("add a place", "places", placeColumns, p.fields())
	}
	return tx.rewrite("save a place", "places", placeColumns, p.fields())
}

// DeletePlace deletes one, with its triggers.
func (tx *Tx) DeletePlace(id int64) error {
	return tx.exec("delete a place", `DELETE FROM places WHERE id = ?`, id)
}

// PlaceTrigger is what happens on arriving at a place, or on leaving it.
type PlaceTrigger struct {
	ID      int64     `json:"id"`
	Place   int64     `json:"-"`
	Leaving bool      `json:"leaving"`
	Repeats bool      `json:"repeats"`
	Text    string    `json:"text,omitempty"` // of a reminder; for a to-do, its present words
	Task    string    `json:"task,omitempty"`
	Todo    int64     `json:"todo,omitempty"`
	FiredAt time.Time `json:"fired_at,omitzero"`
}

func (t *PlaceTrigger) fields() []any {
	return []any{&t.ID, &t.Place, &t.Leaving, &t.Repeats, &t.Text, &t.Task, &t.Todo, millis{&t.FiredAt}}
}

// PlaceTriggers lists those of a place, or of all if place is zero, oldest first. It leaves
// out any whose to-do is done.
func (r Reader) PlaceTriggers(place int64) ([]PlaceTrigger, error) {
	return all(r, "list a place's triggers", (*PlaceTrigger).fields, `
		SELECT t.id, place, leaving, repeats, coalesce(m.text, t.text), coalesce(task, ''), coalesce(t.todo, 0), fired_at
		FROM place_triggers t LEFT JOIN reminders m ON m.id = t.todo
		WHERE ? IN (0, place) AND m.done IS NOT 1 ORDER BY t.id`, place)
}

// AddPlaceTrigger stores t and sets its id.
func (tx *Tx) AddPlaceTrigger(t *PlaceTrigger) (err error) {
	t.ID, err = one(tx.Reader, "add a place's trigger", scalar[int64], `
		INSERT INTO place_triggers (place, leaving, repeats, text, task, todo, fired_at)
		VALUES (?, ?, ?, ?, nullif(?, ''), nullif(?, 0), ?) RETURNING id`, t.fields()[1:]...)
	return err
}

// MarkPlaceTriggerFired records when one last fired.
func (tx *Tx) MarkPlaceTriggerFired(id int64, at time.Time) error {
	return tx.exec("save a place's trigger", `UPDATE place_triggers SET fired_at = ? WHERE id = ?`, millis{&at}, id)
}

// DeletePlaceTrigger deletes one.
func (tx *Tx) DeletePlaceTrigger(id int64) error {
	return tx.exec("delete a place's trigger", `DELETE FROM place_triggers WHERE id = ?`, id)
}
