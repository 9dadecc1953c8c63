package config

import (
	"testing"
	"time"
)

func TestQuietHours(t *testing.T) {
	for _, text := range []string{"22:00-07:30", " 22 – 7.30 ", "10 PM to 7:30am"} {
		var tasks Tasks
		if err := tasks.parseQuietHours(text); err != nil || tasks.QuietFrom != 22*time.Hour || tasks.QuietUntil != 450*time.Minute {
			t.Errorf("%q gave %+v, %v", text, tasks, err)
		}
	}
	for _, text := range []string{"22:00", "22:00-22:00", "25:00-07:00", "night", "1-2-3"} {
		if new(Tasks).parseQuietHours(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestParseDollars(t *testing.T) {
	for text, want := range map[string]float64{"2.50": 2.5, " $10 ": 10, ".5": 0.5, "0": 0} {
		if got, err := ParseDollars(text); err != nil || got != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"-1", "NaN", "1,000", "1e9", ""} {
		if _, err := ParseDollars(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
