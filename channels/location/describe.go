package location

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

func coordinates(p store.Point) string { return fmt.Sprintf("%.5f, %.5f", p.Latitude, p.Longitude) }

func length(metres float64) string {
	if metres < 1000 {
		return fmt.Sprintf("%.0f m", metres)
	}
	return fmt.Sprintf("%g km", math.Round(metres)/1000)
}

func circle(p store.Place) string { return length(p.Radius) + " around " + coordinates(p.Point) }

func ago(t, now time.Time) string {
	switch d := now.Sub(t); {
	case d < time.Minute:
		return "just now"
	case d < 2*time.Hour:
		return md.Count(int(d.Minutes()), "minute") + " ago"
	case d < 48*time.Hour:
		return md.Count(int(d.Hours()), "hour") + " ago"
	default:
		return md.Count(int(d.Hours()/24), "day") + " ago"
	}
}

func names(places []store.Place) string {
	var quoted []string
	for _, p := range places {
		quoted = append(quoted, strconv.Quote(p.Name))
	}
	return strings.Join(quoted, ", ")
}

func occasion(p store.Place, t store.PlaceTrigger) string {
	when, event := "the next time you", "arrive at"
	if t.Repeats {
		when = "each time you"
	}
	if t.Leaving {
		event = "leave"
	}
	return fmt.Sprintf("%s %s %q", when, event, p.Name)
}

func describeTrigger(p store.Place, t store.PlaceTrigger) string {
	action := fmt.Sprintf("remind %q", t.Text)
	switch {
	case t.Task != "":
		action = "run the task " + t.Task
	case t.Todo != 0:
		action += fmt.Sprintf(" until to-do %d is done", t.Todo)
	}
	return fmt.Sprintf("#%d: %s, %s", t.ID, occasion(p, t), action)
}

// Describe is a line for the place, and one for each of its triggers.
func (e Entry) Describe(withCoordinates bool) string {
	text := e.Name + ": " + length(e.Radius)
	if withCoordinates {
		text = e.Name + ": " + circle(e.Place)
	}
	for _, t := range e.Triggers {
		text += "\n  " + describeTrigger(e.Place, t)
	}
	return text
}

// DescribeFix is a fix on one line, with its time in now's zone.
func DescribeFix(f store.Fix, now time.Time) string {
	text := fmt.Sprintf("%s (%s): %s", f.At.In(now.Location()).Format("2006-01-02 15:04 MST"), ago(f.At, now), coordinates(f.Point))
	if f.Accuracy > 0 {
		text += " ±" + length(f.Accuracy)
	}
	if f.Speed > 0 {
		text += fmt.Sprintf(", %.0f km/h", f.Speed)
	}
	if f.Battery != nil {
		text += fmt.Sprintf(", battery %d%%", *f.Battery)
	}
	return fmt.Sprintf("%s [%s]", text, f.Source)
}

// Describe gives the position, with its coordinates.
func (w Whereabouts) Describe(now time.Time) string {
	text := "No position is known. Share a location in Telegram, or set up OwnTracks."
	if w.Fix != nil {
		text = "At no named place"
		if len(w.Places) > 0 {
			text = "At " + names(w.Places)
		}
		if !w.Fresh {
			text += " when last seen, which is too long ago to go by"
		}
		text += ".\n" + DescribeFix(*w.Fix, now)
	}
	if w.Pin != nil {
		text += "\nA pin on the map, which need not be the position: " + DescribeFix(*w.Pin, now)
	}
	return text
}
