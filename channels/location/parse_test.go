package location

import (
	"math"
	"testing"

	"conduit/conduit/store"
)

func TestCoordinatesAsPeopleWriteThem(t *testing.T) {
	want := store.Point{Latitude: -33.8568, Longitude: -70.6483}
	for _, text := range []string{
		"-33.8568, -70.6483", "-33.8568,-70.6483", " (−33.8568 −70.6483)\r\n", "-33,8568 -70,6483", "-33,8568; -70,6483", "geo:-33.8568,-70.6483",
		"33.8568° S, 70.6483° W", "s 33.8568 w 70.6483", `33°51'24.5"S 70°38'53.9"W`, "33° 51′ 24.5″ S, 70° 38′ 53.9″ W", "33°51.408'S 70°38.898'W",
	} {
		if got, err := ParsePair(text); err != nil || distance(got, want) > 2 {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "48.1", "1,2,3", "NaN, 1", "151.2, -33.8", "0, 0", "11E, 48N", "-33S, 70W", "48°61'N, 11E"} {
		if got, err := ParsePair(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestRadiiAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]float64{"150": 150, " 150 M ": 150, "150 metres": 150, "1.5km": 1500, "1,5 km": 1500, ".5km": 500, "500ft": 152, "2 miles": 3219} {
		if got, err := ParseRadius(text); err != nil || got != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "km", "0", "-50", "1,500 km", "101km", "50 paces"} {
		if got, err := ParseRadius(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestDistanceGoesTheShortWayRound(t *testing.T) {
	const degree = 111_195
	for _, c := range [][5]float64{{0, 179.5, 0, -179.5, degree}, {89.5, 0, 89.5, 180, degree}, {60, 10, 60, 10.01, degree / 200.0}, {10, 20, -10, -160, 180 * degree}} {
		if got := distance(store.Point{Latitude: c[0], Longitude: c[1]}, store.Point{Latitude: c[2], Longitude: c[3]}); !(math.Abs(got/c[4]-1) < 1e-4) {
			t.Errorf("%v gave %v", c, got)
		}
	}
}
