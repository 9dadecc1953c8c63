package location

import (
	"fmt"
	"math"

	"conduit/conduit/store"
)

const earthRadius = 6_371_008.8 // the mean, in metres

// distance is along the great circle, in metres.
func distance(a, b store.Point) float64 {
	const radians = math.Pi / 180
	north, east := math.Sin((b.Latitude-a.Latitude)*radians/2), math.Sin((b.Longitude-a.Longitude)*radians/2)
	h := north*north + math.Cos(a.Latitude*radians)*math.Cos(b.Latitude*radians)*east*east
	return 2 * earthRadius * math.Asin(math.Sqrt(min(h, 1)))
}

// checkPoint is written so that NaN fails too.
func checkPoint(p store.Point) error {
	switch {
	case !(math.Abs(p.Latitude) <= 90):
		return fmt.Errorf("a latitude is between -90 and 90, not %g: it may be swapped with the longitude", p.Latitude)
	case !(math.Abs(p.Longitude) <= 180):
		return fmt.Errorf("a longitude is between -180 and 180, not %g", p.Longitude)
	case p == store.Point{}:
		return fmt.Errorf("%s is what a device gives when it has no position", coordinates(p))
	}
	return nil
}

// outerEdge is how far from the centre one must be to have left. Between the radius and
// there nothing changes, so jitter at the edge fires once.
func outerEdge(p store.Place) float64 { return p.Radius + min(max(p.Radius/4, 50), 500) }

// side is Unplaced unless the fix's whole circle of accuracy is on one side of the outer edge.
func side(p store.Place, f store.Fix) store.Presence {
	switch d := distance(p.Point, f.Point); {
	case d <= p.Radius && d+f.Accuracy <= outerEdge(p):
		return store.Inside
	case d-f.Accuracy > outerEdge(p):
		return store.Outside
	}
	return store.Unplaced
}

// nextPresence gives the presence after a fix, and whether that is an arrival or a departure.
// A late fix fires nothing and uses nothing up: the next timely one fires what still holds.
func nextPresence(was, seen store.Presence, late bool) (now store.Presence, fires bool) {
	switch {
	case late && was == store.Inside && seen == store.Outside:
		return store.SlippedOut, false
	case late, seen == store.Unplaced, seen == was:
		return was, false
	}
	return seen, seen == store.Inside || was != store.Unplaced
}

// isAt lets a fix near the edge keep the owner inside, but not one too vague to tell.
func isAt(p store.Place, f store.Fix) bool {
	seen := side(p, f)
	return seen == store.Inside || seen == store.Unplaced && p.Presence == store.Inside && f.Accuracy <= outerEdge(p)
}
