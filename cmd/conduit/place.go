package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"conduit/channels/location"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const placesChanged = "/places/changed" // the first place gives Claude its tools

type placeCommand struct {
	List   placeList   `cmd:"" default:"withargs" aliases:"ls" help:"List the places, with their reminders and tasks."`
	Add    placeAdd    `cmd:"" help:"Name a place, or move or resize one."`
	Remove placeRemove `cmd:"" aliases:"rm,delete" help:"Remove a place, with its reminders and task triggers."`
	Where  placeWhere  `cmd:"" help:"Show your last known position."`
	Remind placeRemind `cmd:"" help:"Be reminded on arriving at a place, or on leaving it."`
	Run    placeRun    `cmd:"" help:"Run a task on arriving at a place, or on leaving it."`
	Cancel placeCancel `cmd:"" help:"Take a reminder or a task off a place."`
	Forget placeForget `cmd:"" help:"Delete the history of your positions."`
}

// signedText is a flag's value that may start with a minus, which kong would take for another flag.
type signedText string

// Decode implements kong.MapperValue.
func (s *signedText) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() || strings.HasPrefix(token.String(), "--") {
		return errors.New("it needs a value")
	}
	*s = signedText(token.String())
	// Unquoted, the end of "70.6 W" or "2 km" would become part of the name.
	if slices.Contains([]string{"n", "s", "e", "w", "m", "km", "ft", "mi"}, strings.ToLower(ctx.Scan.Peek().String())) {
		*s += signedText(ctx.Scan.Pop().String())
	}
	return nil
}

type placeAdd struct {
	Name   []string   `arg:"" help:"Such as home. With no coordinates, it is where you are now."`
	Lat    signedText `aliases:"latitude" placeholder:"DEGREES" help:"The latitude, such as -33.8568 or 33.8568S."`
	Lon    signedText `aliases:"lng,long,longitude" placeholder:"DEGREES" help:"The longitude."`
	At     signedText `placeholder:"LAT,LON" help:"Both at once, as copied from a map."`
	Radius signedText `placeholder:"LENGTH" help:"Such as 150, 1.5km or 500ft. A new place has 100 m."`
}

func (c placeAdd) Run(ctx context.Context, m *cli.Machine) (err error) {
	d := location.Draft{Name: strings.Join(c.Name, " ")}
	var centre store.Point
	switch {
	case (c.Lat == "") != (c.Lon == ""), c.At != "" && c.Lat != "":
		return errors.New("give both --lat and --lon, or --at alone")
	case c.At != "":
		centre, err = location.ParsePair(string(c.At))
		d.Centre = &centre
	case c.Lat != "":
		centre, err = location.ParsePoint(string(c.Lat), string(c.Lon))
		d.Centre = &centre
	default:
		// Else `add home 48.1 11.5` would give that whole name to where the owner is.
		if _, err := location.ParsePair(strings.Join(c.Name[1:], " ")); err == nil {
			return errors.New("put the coordinates after --lat and --lon, or in quotes after --at")
		}
	}
	if err == nil && c.Radius != "" {
		d.Radius, err = location.ParseRadius(string(c.Radius))
	}
	if err != nil {
		return err
	}
	return m.Change(ctx, placesChanged, func(tx *store.Tx) (string, error) { return location.Save(tx, d, time.Now()) })
}

type placeList struct {
	JSON bool `help:"Print JSON."`
}

func (c placeList) Run(m *cli.Machine) error {
	return m.WithStore(func(db *store.DB) error {
		entries, err := location.List(db.Reader)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return cli.PrintList(m, entries)
		case len(entries) == 0:
			fmt.Fprintln(m.Out, "There are no places. Start with `conduit place add home --lat 48.1372 --lon 11.5756`.")
		}
		for _, e := range entries {
			fmt.Fprintln(m.Out, md.Visible(e.Describe(true)))
		}
		return nil
	})
}

type placeRemove struct {
	Name []string `arg:"" help:"The place."`
}

func (c placeRemove) Run(ctx context.Context, m *cli.Machine) error {
	return m.Change(ctx, placesChanged, func(tx *store.Tx) (string, error) { return location.Remove(tx, strings.Join(c.Name, " ")) })
}

type placeWhere struct {
	History uint16 `short:"n" placeholder:"COUNT" help:"List this many of the latest positions instead."`
	JSON    bool   `help:"Print JSON."`
}

func (c placeWhere) Run(m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	now := time.Now().In(settings.Timezone.Location())
	return m.WithStore(func(db *store.DB) error {
		w, err1 := location.Locate(db.Reader, now)
		history, err2 := db.Fixes(int(c.History))
		switch err := errors.Join(err1, err2); {
		case err != nil:
			return err
		case c.JSON && c.History > 0:
			return cli.PrintList(m, history)
		case c.JSON:
			return m.PrintJSON(w)
		case len(history) == 0:
			fmt.Fprintln(m.Out, md.Visible(w.Describe(now)))
		}
		for _, f := range history {
			fmt.Fprintln(m.Out, location.DescribeFix(f, now))
		}
		return nil
	})
}

type placeRemind struct {
	Name    string   `arg:"" help:"The place."`
	Text    []string `arg:"" optional:"" help:"The words that you will read."`
	Leaving bool     `help:"On leaving, not on arriving."`
	Every   bool     `help:"Each time, not only the next."`
	Todo    int64    `placeholder:"NUMBER" help:"In place of words, an item of /todo. It comes up each time until it is done."`
}

func (c placeRemind) Run(ctx context.Context, m *cli.Machine) error {
	trigger := store.PlaceTrigger{Text: strings.Join(c.Text, " "), Todo: c.Todo, Leaving: c.Leaving, Repeats: c.Every}
	return m.Change(ctx, placesChanged, func(tx *store.Tx) (string, error) { return location.AddTrigger(tx, c.Name, trigger) })
}

type placeRun struct {
	Name    string   `arg:"" help:"The place."`
	Task    []string `arg:"" help:"The task's id or name."`
	Leaving bool     `help:"On leaving, not on arriving."`
	Once    bool     `help:"Only the next time, not each time."`
}

func (c placeRun) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	return m.Change(ctx, placesChanged, func(tx *store.Tx) (string, error) {
		task, err := newTaskStore(m, settings).Find(tx.Reader, strings.Join(c.Task, " "))
		if err != nil {
			return "", err
		}
		return location.AddTrigger(tx, c.Name, store.PlaceTrigger{Task: task.ID, Leaving: c.Leaving, Repeats: !c.Once})
	})
}

type placeCancel struct {
	Number string `arg:"" help:"Its number in the list."`
}

func (c placeCancel) Run(ctx context.Context, m *cli.Machine) error {
	id, err := strconv.ParseInt(strings.Trim(c.Number, "#: "), 10, 64)
	if err != nil {
		return errors.New("give a number from `conduit place list`")
	}
	return m.Change(ctx, placesChanged, func(tx *store.Tx) (string, error) { return location.Cancel(tx, id) })
}

type placeForget struct{}

func (placeForget) Run(ctx context.Context, m *cli.Machine) error {
	return m.Change(ctx, placesChanged, func(tx *store.Tx) (string, error) {
		return "The history of your positions is deleted. The places stay.", tx.ForgetFixes()
	})
}
