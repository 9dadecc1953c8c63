package store

import "time"

// FixSource is where a fix came from.
type FixSource string

// The kinds of FixSource.
const (
	FromOwnTracks FixSource = "owntracks"
	FromTelegram  FixSource = "telegram"
	// FromPin is a spot marked on a map, which need not be where the owner is.
	FromPin FixSource = "pin"
)

// Fix is a position at a time, as in "a GPS fix".
type Fix struct {
	ID int64     `json:"-"`
	At time.Time `json:"at"`
	Point
	Accuracy float64   `json:"accuracy_m,omitempty"` // zero if it was not given
	Speed    float64   `json:"speed_kmh,omitempty"`
	Battery  *int      `json:"battery_percent,omitempty"`
	Source   FixSource `json:"source"`
}

const (
	fixColumns  = `id, at, latitude, longitude, accuracy, speed, battery, source`
	newestFixes = ` ORDER BY at DESC, id DESC `
)

func (f *Fix) fields() []any {
	return []any{&f.ID, millis{&f.At}, &f.Latitude, &f.Longitude, &f.Accuracy, &f.Speed, &f.Battery, &f.Source}
}

// Fix finds one by id.
func (r Reader) Fix(id int64) (Fix, error) {
	return one(r, "load a fix", (*Fix).fields, `SELECT `+fixColumns+` FROM fixes WHERE id = ?`, id)
}

// Fixes lists the newest, pins included, newest first.
func (r Reader) Fixes(limit int) ([]Fix, error) {
	return all(r, "list the fixes", (*Fix).fields, `SELECT `+fixColumns+` FROM fixes`+newestFixes+`LIMIT ?`, limit)
}

// LastFix is the newest pin, or the newest fix that is not one. It is zero if there is none.
func (r Reader) LastFix(pin bool) (Fix, error) {
	found, err := all(r, "load the last fix", (*Fix).fields, `SELECT `+fixColumns+` FROM fixes WHERE (source = ?) = ?`+newestFixes+`LIMIT 1`, FromPin, pin)
	if len(found) == 0 {
		return Fix{}, err
	}
	return found[0], nil
}

// AddFix stores f and sets its id, unless it is there already. Only the newest keep fixes stay.
func (tx *Tx) AddFix(f *Fix, keep int) (added bool, err error) {
	ids, err := all(tx.Reader, "store a fix", scalar[int64], `
		INSERT INTO fixes (at, latitude, longitude, accuracy, speed, battery, source) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO NOTHING RETURNING id`, f.fields()[1:]...)
	if len(ids) == 0 {
		return false, err
	}
	f.ID = ids[0]
	return true, tx.exec("trim the fixes", `DELETE FROM fixes WHERE id IN (SELECT id FROM fixes`+newestFixes+`LIMIT -1 OFFSET ?)`, keep)
}

// PruneFixes deletes those taken before cutoff.
func (tx *Tx) PruneFixes(cutoff time.Time) error {
	return tx.exec("prune the fixes", `DELETE FROM fixes WHERE at < ?`, millis{&cutoff})
}

// ForgetFixes deletes them all, and what was concluded from them.
func (tx *Tx) ForgetFixes() error {
	if err := tx.exec("forget the fixes", `DELETE FROM fixes`); err != nil {
		return err
	}
	return tx.exec("forget the fixes", `UPDATE places SET presence = ?`, Unplaced)
}
