package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestPlacesStartWithASharedLocation(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("before")
	if w.model.WaitSaw(t, claudetest.Mark("before")).Offers("mcp__conduit__add_place") {
		t.Error("the tools are offered before there is any location")
	}
	home := models.Location{Latitude: 51.5007, Longitude: -0.1246, HorizontalAccuracy: 10, LivePeriod: 900}
	live := w.phone.Say("", telegramtest.Location(home))
	w.see("Following your live location")
	w.cli("task", "add", "--name", "lights", "--on-demand", claudetest.Mark("lights"))
	w.ask("name",
		claudetest.Tool("mcp__conduit__add_place", map[string]any{"name": "home"}),
		claudetest.Tool("mcp__conduit__remind_at_place", map[string]any{"place": "Home", "text": "take the *bins* out"}),
		claudetest.Tool("mcp__conduit__run_task_at_place", map[string]any{"place": "home", "task": "lights", "leaving": true}))
	w.press("Allow", `each time you leave "home"`)
	w.answered("name")

	w.chat("after")
	if saw := w.model.WaitSaw(t, claudetest.Mark("after")); !strings.Contains(saw.Latest, `at the place named "home"`) || strings.Contains(saw.Whole, "51.50") {
		t.Errorf("Claude should know the place, and no coordinates:\n%s", saw.Whole)
	}
	w.phone.Move(live, models.Location{Latitude: 51.52, Longitude: -0.1246, HorizontalAccuracy: 10, LivePeriod: 900})
	w.contains(w.answered("lights").Text, "you left home")

	w.phone.Say("", telegramtest.Location(models.Location{Latitude: home.Latitude, Longitude: home.Longitude}))
	w.card("I am here", "Got the pin")
	w.contains(w.cli("place", "where"), "At no named place")
	w.press("I am here", "Got the pin")
	w.card("Done", "take the *bins* out (you arrived at home)")
}

func TestPlacesFromTheCommandLineFireOnceThroughACrash(t *testing.T) {
	w := newWorld(t)
	const password = "made-up-phone-password"
	w.env["OWNTRACKS_PASSWORD"] = password
	w.cli("place", "add", "Corner", "shop", "--lat", "-33.8568", "--lng", "70,6483", "W", "--radius", "0.2", "km")
	w.cli("place", "add", "home", "--at", "-33.9, -70.7")
	w.cli("place", "remind", "corner  SHOP", "Buy", "milk", "--every")
	w.contains(w.cli("place"), "Corner shop: 200 m around -33.85680, -70.64830", `#1: each time you arrive at "Corner shop"`)
	w.contains(w.refused("place", "remind", "shop", "x"), `"Corner shop", "home"`)
	w.contains(w.refused("place", "add", "gym", "48.1", "11.5"), "--lat")
	post := func(lat, lon float64) {
		t.Helper()
		body := fmt.Sprintf(`{"_type":"location","lat":%v,"lon":%v,"tst":%d}`, lat, lon, time.Now().Unix())
		if status, answer := w.fetch(http.MethodPost, "/owntracks", body, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+password))); status != 200 {
			t.Fatalf("a fix was answered %d %s", status, answer)
		}
	}
	w.start()
	w.phone.Say("/todo add water the plants")
	w.see("Added")
	w.cli("place", "remind", "home", "--todo", "1")
	w.waitDelivered()
	outage := w.phone.Outage(telegramtest.Scope{Method: "sendMessage"}, http.StatusBadGateway)
	post(-33.8568, -70.6483)
	w.crash()
	outage.Clear()
	w.start()
	post(-33.8569, -70.6483)
	post(-33.9, -70.7)
	w.press("Done", "🔔 water the plants")
	if n := len(w.shown("Buy milk")); n != 1 {
		t.Errorf("the reminder came %d times", n)
	}
	w.contains(w.cli("place", "where"), `At "home"`)
	w.cli("place", "cancel", "#1")
	w.cli("place", "forget")
	if listed := w.cli("place", "list") + w.cli("place", "where"); strings.Contains(listed, "#") || !strings.Contains(listed, "No position") {
		t.Errorf("something is left:\n%s", listed)
	}
	w.contains(w.cli("place", "remove", "corner shop"), `Removed "Corner shop"`)
}
