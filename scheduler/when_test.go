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
		"2027-01-02T09:00:00-05:00": {"9:00", "tomorrow 9am", "9:00 tomorrow", "tomorrow 9", "Tomorrow at 9", "tomorrow", "at 9", "9 a.m. tomorrow", "tomorrow morning", "sat 9 o'clock"},
		"2027-01-01T20:00:00-05:00": {"tonight", "tonight at 8", "this evening 8", "8 in the evening", "today 20"},
		"2027-01-04T09:00:00-05:00": {"next monday 9am", "monday", "in 3 days at 9", "the 4th"},
		"2027-01-05T09:00:00-05:00": {"Jan 5", "5 jan", "2027-01-05", "jan 5 9", "5. Jan."},
		"2027-03-25T17:00:00-04:00": {"25/3 5pm", "3/25 5 PM", "25.03. 17:00", "25.03 5pm", "25/03/27 17.00", "25-3-2027 at 17"},
		"2027-02-01T10:00:00-05:00": {"in 1 month", "in a month", "in one month"},
		"2027-04-02T10:00:00-04:00": {"in 13 weeks"},
		"2027-01-01T10:30:00-05:00": {"in half an hour"},
		"2027-01-08T09:00:00-05:00": {"friday 9:00", "friday", "next friday", "next week"},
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
		"25:00": "no such time", "13pm": "no such time", "tomorrow 5": "add am or pm", "": "empty", "in 9999 years": "length of time",
		"01/05/2027 08:00": "either way round", "mon 5 jan 8am": "is a Tuesday", "someday 8am": "not a date",
		"2026-12-31 08:00": "in the past", "today 9:59": "in the past", "in 20": "no unit", "in -5m": "length of time", "in 999999 weeks": "100 years",
		strings.Repeat("9", 101): "at most",
	} {
		if _, err := parseFuture(text, now); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q gave %v, want %q", text, err, reason)
		}
	}
}

func TestAMonthFromItsLastDayEndsInTheNextMonth(t *testing.T) {
	if got, err := parseFuture("in 1 month", moment(t, "2027-01-31T10:00:00Z")); err != nil || !got.Equal(moment(t, "2027-02-28T10:00:00Z")) {
		t.Errorf("it gave %s, %v", got, err)
	}
}
