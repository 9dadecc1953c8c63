package location

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// ParsePoint reads a latitude and a longitude as maps print them: -33.8568, 48,1372,
// 33.8568° S or 48°08'14"N.
func ParsePoint(latitude, longitude string) (store.Point, error) {
	lat, err1 := parseAngle(latitude, "latitude", "N", "S")
	lon, err2 := parseAngle(longitude, "longitude", "E", "W")
	p := store.Point{Latitude: lat, Longitude: lon}
	return p, cmp.Or(err1, err2, checkPoint(p))
}

// ParsePair reads both at once, such as "48.1372, 11.5756".
func ParsePair(text string) (store.Point, error) {
	pair := strings.Trim(strings.TrimPrefix(strings.ToLower(collapseSpaces(text)), "geo:"), "()[]@ ")
	// Commas and spaces also occur within a coordinate, so every cut is tried.
	found := map[store.Point]bool{}
	var p store.Point
	const longest = 200 // bytes in which a cut is looked for
	for i, c := range pair[:min(len(pair), longest)] {
		if !strings.ContainsRune(",;/ ", c) {
			continue
		}
		if reading, err := ParsePoint(pair[:i], pair[i+1:]); err == nil {
			p, found[reading] = reading, true
		}
	}
	if len(found) != 1 {
		return p, fmt.Errorf("%q has no single reading as a latitude and then a longitude: write it like 48.1372, 11.5756", md.Line(text, 60).Unredacted())
	}
	return p, nil
}

const unsigned = `(\d+(?:\.\d+)?|\.\d+)`

// anglePattern captures a letter, a sign, the degrees, minutes and seconds, and a letter after them.
var anglePattern = lazy.Regexp(`^([NSEW])? ?([+-])?` + unsigned + `(?: ?°(?: ?` + unsigned + ` ?'(?: ?` + unsigned + ` ?")?)?)? ?([NSEW])?$`)

func parseAngle(text, name, positive, negative string) (float64, error) {
	plain := strings.NewReplacer(",", ".", "−", "-", "–", "-", "º", "°", "˚", "°", "''", `"`, "″", `"`, "”", `"`, "′", "'", "’", "'")
	match := anglePattern().FindStringSubmatch(plain.Replace(strings.ToUpper(strings.TrimRight(collapseSpaces(text), ",; "))))
	if match == nil {
		return 0, fmt.Errorf("%q is not a %s: write degrees, such as -33.8568 or 33°51'24\"%s", md.Line(text, 40).Unredacted(), name, negative)
	}
	letter, sign := match[1]+match[6], match[2]
	degrees, minutes, seconds := decimal(match[3]), decimal(match[4]), decimal(match[5])
	switch {
	case letter != "" && letter != positive && letter != negative:
		return 0, fmt.Errorf("a %s is %s or %s, not %s", name, positive, negative, letter)
	case letter != "" && sign != "":
		return 0, fmt.Errorf("give the %s a sign or a letter, not both", name)
	case minutes >= 60 || seconds >= 60:
		return 0, fmt.Errorf("the minutes and seconds of a %s are below 60", name)
	}
	degrees += minutes/60 + seconds/3600
	if sign == "-" || letter == negative {
		return -degrees, nil
	}
	return degrees, nil
}

// decimal reads digits that a pattern has passed. None are zero, and too many are infinity.
func decimal(digits string) float64 {
	n, _ := strconv.ParseFloat(digits, 64)
	return n
}

var radiusPattern = lazy.Regexp(`^(\d*)(?:([.,])(\d+))? ?([a-z]*?)s?$`)

// ParseRadius reads a length, such as 150, 150 m, 1.5km or 500 ft, as metres.
func ParseRadius(text string) (float64, error) {
	metres := map[string]float64{
		"": 1, "m": 1, "meter": 1, "metre": 1, "km": 1000, "kilometer": 1000, "kilometre": 1000,
		"ft": 0.3048, "feet": 0.3048, "yd": 0.9144, "yard": 0.9144, "mi": 1609.344, "mile": 1609.344,
	}
	match := radiusPattern().FindStringSubmatch(strings.ToLower(collapseSpaces(text)))
	if match == nil || match[1]+match[3] == "" || metres[match[4]] == 0 {
		return 0, fmt.Errorf("%q is not a radius: write it like 150, 150m, 1.5km or 500ft", md.Line(text, 40).Unredacted())
	}
	if match[2] == "," && len(match[3]) == 3 {
		return 0, errors.New("the comma in the radius may mark thousands or decimals: leave it out, or write a point")
	}
	radius := math.Round(decimal(match[1]+"."+match[3]) * metres[match[4]])
	return radius, checkRadius(radius)
}

func collapseSpaces(s string) string { return strings.Join(strings.Fields(s), " ") }
