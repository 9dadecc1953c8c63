package location

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"conduit/conduit/store"
)

const largestReport = 1 << 20

// ServeOwnTracks takes one message of the app's HTTP mode. The app resends whatever gets
// no 2xx, ahead of all that is newer, so what can never be used is accepted and dropped.
func (t *Tracker) ServeOwnTracks(w http.ResponseWriter, req *http.Request) {
	if t.password == nil {
		http.NotFound(w, req)
		return
	}
	if !t.password.admit(w, req, t.now()) {
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, largestReport))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "A message may have at most 1 MiB.", http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil {
		http.Error(w, "The message was cut short.", http.StatusBadRequest)
		return
	}
	f, err := readReport(body)
	if f != nil {
		if err = t.DB.Update(func(tx *store.Tx) error { return t.record(tx, f) }); err != nil && !errors.Is(err, errImpossible) {
			t.Log.Error("store a fix", "error", err)
			http.Error(w, "The position could not be stored. Send it again.", http.StatusServiceUnavailable)
			return
		}
	}
	if err != nil {
		t.Log.Warn("drop a message from OwnTracks", "reason", err)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "[]") // fails only if the phone has gone, and a repeat is harmless
}

// readReport gives nil for a message that is not about the phone's position.
func readReport(body []byte) (*store.Fix, error) {
	if strings.TrimSpace(string(body)) == "" {
		return nil, nil
	}
	var report struct {
		Type                          string      `json:"_type"`
		Lat, Lon, Tst, Acc, Vel, Batt json.Number // which also takes a number in quotes
	}
	if json.Unmarshal(body, &report) != nil {
		return nil, errors.New("it is not a JSON object in the app's format")
	}
	if report.Type == "encrypted" {
		return nil, errors.New("it is encrypted: clear the encryption key in the app")
	}
	// A transition's position is the phone's. A waypoint's is that of a region.
	if report.Type != "location" && (report.Type != "transition" || report.Lat == "") {
		return nil, nil
	}
	if report.Lat == "" || report.Lon == "" {
		return nil, fmt.Errorf("%w: it lacks a coordinate", errImpossible)
	}
	within := func(n json.Number, most float64) (float64, bool) {
		if value, err := n.Float64(); err == nil && value >= 0 && value <= most {
			return value, true
		}
		return 0, false
	}
	seconds, _ := within(report.Tst, 1e15)
	f := &store.Fix{
		At: time.Unix(int64(seconds), 0), Accuracy: decimal(string(report.Acc)), Source: store.FromOwnTracks,
		Point: store.Point{Latitude: decimal(string(report.Lat)), Longitude: decimal(string(report.Lon))},
	}
	f.Speed, _ = within(report.Vel, 5000)
	if percent, ok := within(report.Batt, 100); ok {
		f.Battery = new(int(percent))
	}
	return f, nil
}
