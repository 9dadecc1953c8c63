package scheduler

import (
	"strings"
	"testing"
	"time"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	now := moment(t, "2027-01-01T10:00:00-05:00").In(zoneNamed(t, "America/New_York")) // a Friday
	for want, spellings := range map[string][]string{
		"2027-01-05T08:00:00-05:00": {
			"2027-01-05 08:00", "2027-01-05T08:00", " 2027/1/5  8:00:00\r\n", "2027-01-05T13:00:00Z", "2027-01-05t13:00:00.000z", "2027-01-05 14:00 +0100",
			"2027-01-05T08:00:00-05:00", "2027-01-05 13:00 UTC", "1799154000000", "5 Jan 2027 08:00", "January 5th, at 8 AM", "8am on the 5th of jan", "Tue 08.00",
			"Tue 5 Jan 2027 08:00",
		},
		"2027-01-01T10:20:00-05:00": {"in 20m", "In 20 Minutes", "10:20", "today at 10:20am", "friday 10:20"},
		"2027-01-01T11:00:00-05:00": {"in an hour"},
		"2027-01-01T12:00:00-05:00": {"noon", "12pm"},
		"2027-01-02T00:00:00-05:00": {"midnight", "12 am"},
		"2027-01-02T09:00:00-05:00": {"9:00", "tomorrow 9am", "9:00 tomorrow"},
		"2027-01-08T09:00:00-05:00": {"friday 9:00"},
		"2028-01-01T09:00:00-05:00": {"1 jan 9:00"},
		"2027-03-14T03:00:00-04:00": {"2027-03-14 02:30"}, // skipped
		"2027-11-07T01:30:00-04:00": {"2027-11-07 01:30"}, // shown twice
	} {
		for _, text := range spellings {
			if got, err := parseFuture(text, now); err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("%q gave %s, %v; want %s", text, got.Format(time.RFC3339), err, want)
			}
		}
	}
	for text, reason := range map[string]string{
		"2027-02-30 08:00": "no such date", "2027-13-01 08:00": "no such date", "31 april 8am": "no such date",
		"25:00": "no such time", "13pm": "no such time", "2027-01-05": "no time of day", "": "no time of day",
		"01/05/2027 08:00": "either way round", "mon 5 jan 8am": "is a Tuesday", "someday 8am": "not a date",
		"2026-12-31 08:00": "in the past", "today 9:59": "in the past", "in 20": "no unit", "in -5m": "length of time", "in 999999 weeks": "100 years",
		strings.Repeat("9", 101): "at most",
	} {
		if _, err := parseFuture(text, now); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q gave %v, want %q", text, err, reason)
		}
	}
}
