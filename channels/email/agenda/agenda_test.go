package agenda

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func zone(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestParseSpan(t *testing.T) {
	for _, c := range [][4]string{
		{"Europe/London", " 2027-07-09 9:05 ", "", "Fri 9 Jul 2027, 09:05–09:35 BST"},
		{"Europe/London", "2027-07-09t23:00:00.000z", "2027-07-10T01:00-04:00", "Sat 10 Jul 2027, 00:00–06:00 BST"},
		{"Europe/London", "2027-03-27", "2027-03-28", "Sat 27 Mar 2027 to Sun 28 Mar 2027, all day"},
		{"America/Santiago", "2024-09-08", "", "Sun 8 Sep 2024, all day"},
		{"Europe/London", "2027-03-28T01:30", "", "does not exist"},
		{"Europe/London", "2027-10-31T01:30", "", "happens twice"},
		{"Europe/London", "2027-10-31T01:30+00:00", "", "01:30–02:00 GMT"},
		{"UTC", "03/04/2027", "", "is not a date"},
		{"UTC", "2027-02-30T10:00", "", "is not a date"},
		{"UTC", "2027-03-04", "2027-03-04T10:00", "both be dates"},
		{"UTC", "2027-03-04", "2027-03-03", "after the start"},
	} {
		span, err := ParseSpan(c[1], c[2], zone(t, c[0]))
		got := span.String()
		if err != nil {
			got = err.Error()
		} else if start, end := span.Texts(); fmt.Sprint(ParseSpan(start, end, zone(t, c[0]))) != fmt.Sprint(span, nil) {
			t.Errorf("%q does not survive being spelt as %s and %s", c, start, end)
		}
		if !strings.Contains(got, c[3]) {
			t.Errorf("%q gives %q", c, got)
		}
	}
}

// Across a change of the clocks, each quarter of an hour is in a slot exactly if it is free.
func TestFreeAgreesWithCountingQuarters(t *testing.T) {
	const quarter = 15 * time.Minute
	random, start := rand.New(rand.NewPCG(1, 2)), Day(2027, 3, 27, zone(t, "Europe/Berlin"))
	at := func(n int) time.Time { return start.Add(time.Duration(n) * quarter) }
	covers := func(spans []Span, t time.Time) bool {
		return slices.ContainsFunc(spans, func(s Span) bool { return !t.Before(s.Start) && t.Before(s.End) })
	}
	for range 200 {
		var busy []Span
		for range random.IntN(8) {
			n := random.IntN(300)
			busy = append(busy, Span{Start: at(n).UTC(), End: at(n + 1 + random.IntN(40)).UTC()})
		}
		within := Span{Start: at(random.IntN(60)), End: at(200 + random.IntN(80))}
		free := Free(within, Hours{8 * time.Hour, 18 * time.Hour}, busy, quarter)
		for n := range 300 {
			if want := at(n).Hour() >= 8 && at(n).Hour() < 18 && covers([]Span{within}, at(n)) && !covers(busy, at(n)); covers(free, at(n)) != want {
				t.Fatalf("%v should be free: %v; busy %v, free %v", at(n), want, busy, free)
			}
		}
	}
}
