package config

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// zoneAreas are the beginnings of the zones' names that end in a city.
var zoneAreas = []string{
	"Europe", "America", "Asia", "Africa", "Australia", "Pacific", "Atlantic", "Indian", "America/Argentina", "America/Indiana", "America/Kentucky",
}

// zonePlaces lists, for a zone, large cities that its name does not give, and countries that it covers.
var zonePlaces = map[string]string{
	"Africa/Johannesburg": "cape town, south africa",
	"America/Chicago":     "austin, dallas, houston, minneapolis, nashville, new orleans",
	"America/Denver":      "salt lake city",
	"America/Edmonton":    "calgary",
	"America/Los_Angeles": "las vegas, san diego, san francisco, seattle, sf",
	"America/New_York":    "atlanta, boston, miami, new york city, nyc, philadelphia, washington dc",
	"America/Sao_Paulo":   "brasilia, rio de janeiro",
	"America/Toronto":     "ottawa",
	"Asia/Dubai":          "abu dhabi, uae",
	"Asia/Ho_Chi_Minh":    "hanoi, ho chi minh city, vietnam",
	"Asia/Jerusalem":      "israel",
	"Asia/Karachi":        "islamabad, lahore, pakistan",
	"Asia/Kolkata":        "bangalore, bengaluru, chennai, delhi, hyderabad, india, mumbai, new delhi, pune",
	"Asia/Seoul":          "south korea",
	"Asia/Shanghai":       "beijing, china, guangzhou, hangzhou, shenzhen",
	"Asia/Tokyo":          "japan, kyoto, osaka",
	"Europe/Amsterdam":    "netherlands, rotterdam",
	"Europe/Berlin":       "cologne, frankfurt, germany, hamburg, koln, munchen, munich",
	"Europe/Dublin":       "ireland",
	"Europe/Istanbul":     "ankara, turkey",
	"Europe/London":       "edinburgh, england, glasgow, manchester, scotland, uk",
	"Europe/Madrid":       "barcelona",
	"Europe/Paris":        "france, lyon, marseille",
	"Europe/Rome":         "italy, milan",
	"Europe/Stockholm":    "sweden",
	"Europe/Vienna":       "austria, wien",
	"Europe/Warsaw":       "krakow, poland",
	"Europe/Zurich":       "bern, geneva, switzerland",
	"Pacific/Auckland":    "new zealand, wellington",
	"Pacific/Honolulu":    "hawaii",
}

// FindZone reads the name of a zone, or of a place that is known to lie in one.
func FindZone(text string) (*time.Location, error) {
	plain := plainPlaceName(text)
	names := []string{text, plain}
	for zone, places := range zonePlaces {
		if strings.Contains(", "+places+",", ", "+plain+",") {
			names = append(names, zone)
		}
	}
	for _, area := range zoneAreas {
		names = append(names, area+"/"+plain)
	}
	for _, name := range names {
		if zone, err := parseZone(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("the time zone %q is unknown: give one such as Europe/London, America/New_York or UTC", text)
}

// plainPlaceName makes "sao paulo" of "São Paulo.".
func plainPlaceName(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsMark(r) || strings.ContainsRune(`.,!"'“”’`, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
	return strings.Join(strings.Fields(text), " ")
}
