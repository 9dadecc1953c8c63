package edge

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyALongOutageIsToldOnceAndThenItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []string
		way := NewWays(slog.New(slog.DiscardHandler), func(string) {}, func(s State) { told = append(told, s.Address+s.Problem) }).Add("edge")
		for _, outage := range []time.Duration{longOutage / 2, 3 * longOutage, longOutage / 2, 2 * longOutage} {
			for range outage / time.Minute {
				way.down(errors.New(outage.String()))
				time.Sleep(time.Minute)
			}
			way.up("back")
			way.up("back")
		}
		if want := []string{"45m0s", "back", "30m0s", "back"}; !slices.Equal(told, want) {
			t.Errorf("the owner was told %q, want %q", told, want)
		}
	})
}
