package outbox_test

import (
	"fmt"
	"slices"
	"testing"

	"conduit/conduit/outbox"
)

func TestARoutesParametersComeBackAsTheyWent(t *testing.T) {
	name, params := outbox.ParseRoute(outbox.Route("model", "arn:aws:v1:0", "", "100%3A", int64(7)))
	if want := (outbox.Params{"arn:aws:v1:0", "", "100%3A", "7"}); name != "model" || !slices.Equal(params, want) {
		t.Errorf("got %q and %q", name, params)
	}
	_, forged := outbox.ParseRoute("stop:x:99999999999999999999")
	if params.ID(3) != 7 || forged.ID(0) != 0 || forged.Int(1) != 0 || forged.Text(2) != "" {
		t.Errorf("the numbers of %q or %q were misread", params, forged)
	}
}

func TestAStalePageNumberLandsOnAPageThatExists(t *testing.T) {
	for _, c := range []struct {
		items, number int
		want          string
	}{
		{0, 3, "0-0 []"},
		{10, -1, "0-4 [1]"},
		{10, 1, "4-8 [0 2]"},
		{10, 9, "8-10 [1]"},
		{8, 2, "4-8 [0]"},
	} {
		page := outbox.Paginate(c.items, 4, c.number)
		var routes []string
		for _, b := range slices.Concat(page.Buttons(func(n int) string { return fmt.Sprint(n) })...) {
			routes = append(routes, b.Route)
		}
		if got := fmt.Sprint(page.From, "-", page.To, " ", routes); got != c.want {
			t.Errorf("page %d of %d items is %s, not %s", c.number, c.items, got, c.want)
		}
	}
}
