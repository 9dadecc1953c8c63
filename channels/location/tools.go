package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const longestListing = 40_000 // characters

type whereInput struct {
	History int `json:"history,omitempty" jsonschema:"Also list this many of the latest fixes, up to 200."`
}

type listInput struct {
	Name        string `json:"name,omitempty" jsonschema:"List only this place."`
	Coordinates bool   `json:"coordinates,omitempty" jsonschema:"Include the coordinates."`
}

type placeKey struct {
	Name string `json:"name" jsonschema:"The place's name, such as home."`
}

type placeInput struct {
	placeKey
	Latitude  *float64 `json:"lat,omitempty" jsonschema:"Degrees north. Never guess it."`
	Longitude *float64 `json:"lon,omitempty" jsonschema:"Degrees east."`
	Radius    float64  `json:"radius,omitempty" jsonschema:"In metres; 100 by default. Given alone, it resizes an existing place."`
}

type crossing struct {
	Place   string `json:"place" jsonschema:"A name from list_places."`
	Leaving bool   `json:"leaving,omitempty" jsonschema:"On leaving, not on arriving."`
}

type reminderInput struct {
	crossing
	Text  string `json:"text,omitempty" jsonschema:"The words that the owner will read."`
	Todo  int64  `json:"todo,omitempty" jsonschema:"In place of text, a to-do's number. It comes up on each visit until it is done."`
	Every bool   `json:"every_time,omitempty" jsonschema:"Each time, not only the next."`
}

type taskInput struct {
	crossing
	Task string `json:"task" jsonschema:"The task's id or name."`
	Once bool   `json:"once,omitempty" jsonschema:"Only the next time, not each time."`
}

type triggerKey struct {
	ID int64 `json:"id" jsonschema:"Its number, from list_places."`
}

func (t *Tracker) addTools(r *conduit.Router) {
	conduit.AddTool(r, conduit.Tool[whereInput]{
		Name: "where_am_i", Offered: t.inUse.Load, Check: checkWhere, Run: t.where,
		Description: "Give the owner's last known position, with its coordinates, age and named place, and any pin that they have just sent.",
	})
	conduit.AddTool(r, conduit.Tool[listInput]{
		Name: "list_places", Offered: t.inUse.Load, Check: checkList, Run: t.list,
		Description: "List the owner's named places, with the reminders and tasks on each.",
	})
	conduit.AddTool(r, conduit.Tool[placeInput]{
		Name: "add_place", Offered: t.inUse.Load, Check: t.checkPlace,
		Description: `Name a place, or move or resize one. For "call this place home", leave out lat and lon: it takes the pin just sent, else the owner's position.`,
		Run: writing(t, func(tx *store.Tx, in placeInput) (string, error) {
			return Save(tx, in.draft(), t.now())
		}),
	})
	conduit.AddTool(r, conduit.Tool[placeKey]{
		Name: "remove_place", Offered: t.inUse.Load, Check: t.checkRemoval,
		Description: "Remove a place, with its reminders and task triggers.",
		Run:         writing(t, func(tx *store.Tx, in placeKey) (string, error) { return Remove(tx, in.Name) }),
	})
	conduit.AddTool(r, conduit.Tool[reminderInput]{
		Name: "remind_at_place", Offered: t.inUse.Load, Access: conduit.Free,
		Description: "Remind the owner when they arrive at a named place, or leave it. No model runs then.",
		Run: writing(t, func(tx *store.Tx, in reminderInput) (string, error) {
			return AddTrigger(tx, in.Place, store.PlaceTrigger{Text: in.Text, Todo: in.Todo, Leaving: in.Leaving, Repeats: in.Every})
		}),
	})
	conduit.AddTool(r, conduit.Tool[taskInput]{
		Name: "run_task_at_place", Offered: t.inUse.Load, Check: t.checkTask,
		Description: "Run a task when the owner arrives at a named place, or leaves it. Make the task first, with create_task and on_demand. The owner approves it on a card.",
		Run: writing(t, func(tx *store.Tx, in taskInput) (string, error) {
			task, err := t.tasks.Find(tx.Reader, in.Task)
			if err != nil {
				return "", err
			}
			return AddTrigger(tx, in.Place, in.trigger(task))
		}),
	})
	conduit.AddTool(r, conduit.Tool[triggerKey]{
		Name: "cancel_at_place", Offered: t.inUse.Load, Check: t.checkCancel,
		Description: "Take a reminder or a task trigger off a place.",
		Run:         writing(t, func(tx *store.Tx, in triggerKey) (string, error) { return Cancel(tx, in.ID) }),
	})
}

// writing makes a tool of a transaction.
func writing[In any](t *Tracker, change func(*store.Tx, In) (string, error)) func(context.Context, conduit.Caller, In) (string, error) {
	return func(_ context.Context, _ conduit.Caller, in In) (said string, err error) {
		err = t.DB.Update(func(tx *store.Tx) (err error) {
			said, err = change(tx, in)
			return err
		})
		return said, err
	}
}

// freeUnless is for what runs unasked, except when somebody else's text may be behind the call.
func freeUnless(steered bool) conduit.Access {
	if steered {
		return conduit.Asks
	}
	return conduit.Free
}

func checkWhere(caller conduit.Caller, _ whereInput) (conduit.CheckResult, error) {
	return conduit.CheckResult{Access: freeUnless(caller.HasMaterial), Title: "Give Claude your position"}, nil
}

func checkList(caller conduit.Caller, in listInput) (conduit.CheckResult, error) {
	return conduit.CheckResult{Access: freeUnless(caller.HasMaterial && in.Coordinates), Title: "Give Claude your places"}, nil
}

func (t *Tracker) where(_ context.Context, _ conduit.Caller, in whereInput) (string, error) {
	db, now := t.DB.Reader, t.now()
	w, err1 := Locate(db, now)
	history, err2 := db.Fixes(min(max(in.History, 0), 200))
	lines := []string{w.Describe(now)}
	if len(history) > 0 {
		lines = append(lines, "The latest fixes:")
	}
	for _, f := range history {
		lines = append(lines, DescribeFix(f, now))
	}
	return strings.Join(lines, "\n"), errors.Join(err1, err2)
}

func (t *Tracker) list(_ context.Context, _ conduit.Caller, in listInput) (string, error) {
	entries, err := List(t.DB.Reader)
	var rows []string
	for _, e := range entries {
		if collapseSpaces(in.Name) == "" || sameName(e.Name, in.Name) {
			rows = append(rows, e.Describe(in.Coordinates))
		}
	}
	return cmp.Or(t.Renderer.Plain(md.Head(strings.Join(rows, "\n"), longestListing)), "There are none."), err
}

func (in placeInput) draft() Draft {
	d := Draft{Name: in.Name, Radius: in.Radius}
	if in.Latitude != nil && in.Longitude != nil {
		d.Centre = &store.Point{Latitude: *in.Latitude, Longitude: *in.Longitude}
	}
	return d
}

func (t *Tracker) checkPlace(caller conduit.Caller, in placeInput) (conduit.CheckResult, error) {
	if (in.Latitude == nil) != (in.Longitude == nil) {
		return conduit.CheckResult{}, errors.New("give both lat and lon, or neither")
	}
	p, was, err := Plan(t.DB.Reader, in.draft(), t.now())
	if err != nil {
		return conduit.CheckResult{}, err
	}
	// A name is repeated to Claude on later turns, so outside text must not choose one unseen.
	result := conduit.CheckResult{Access: freeUnless(caller.HasMaterial), Title: "New place"}
	if was.ID != 0 {
		if result, err = t.checkChange("Change a place", was); err != nil {
			return result, err
		}
	} else {
		result.Details = []conduit.Detail{{Label: "Name", Text: p.Name}}
	}
	if in.Latitude == nil && (was.ID == 0 || in.Radius == 0) && result.Access != conduit.Free {
		// The owner may move on before they tap, and must get the spot that the card showed.
		return result, errors.New("this needs the owner's approval of an exact spot: give lat and lon, which where_am_i has")
	}
	result.Details = append(result.Details, conduit.Detail{Label: "Will be", Text: circle(p)})
	return result, nil
}

// checkChange is for moving, resizing or removing a place. Each changes when its tasks run.
func (t *Tracker) checkChange(title string, p store.Place) (conduit.CheckResult, error) {
	result := conduit.CheckResult{Access: conduit.Asks, Title: title, Details: []conduit.Detail{{Label: "Name", Text: p.Name}, {Label: "Is now", Text: circle(p)}}}
	triggers, err := t.DB.PlaceTriggers(p.ID)
	if slices.ContainsFunc(triggers, func(trigger store.PlaceTrigger) bool { return trigger.Task != "" }) {
		result.Access = conduit.AlwaysAsks
	}
	for _, trigger := range triggers {
		result.Details = append(result.Details, conduit.Detail{Label: "Affects", Text: describeTrigger(p, trigger)})
	}
	return result, err
}

func (t *Tracker) checkRemoval(_ conduit.Caller, in placeKey) (conduit.CheckResult, error) {
	p, err := Find(t.DB.Reader, in.Name)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	return t.checkChange("Remove a place", p)
}

func (in taskInput) trigger(task store.Task) store.PlaceTrigger {
	return store.PlaceTrigger{Task: task.ID, Leaving: in.Leaving, Repeats: !in.Once}
}

func (t *Tracker) checkTask(_ conduit.Caller, in taskInput) (conduit.CheckResult, error) {
	db := t.DB.Reader
	p, err1 := Find(db, in.Place)
	task, err2 := t.tasks.Find(db, in.Task)
	result := conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "Run a task at a place", Details: []conduit.Detail{
		{Label: "Task", Text: fmt.Sprintf("%s (%s)", task.Name, task.ID)},
		{Label: "When", Text: occasion(p, in.trigger(task))},
		{Label: "Place", Text: circle(p)},
		{Label: "Prompt", Language: "text", Text: task.Prompt},
	}}
	if task.MadeIn.Audience() == store.Group {
		result.Details = append(result.Details, conduit.Detail{Label: "Seen by others", Text: "It answers in a shared chat, whose members may work out when you come and go."})
	}
	return result, cmp.Or(err1, err2)
}

func (t *Tracker) checkCancel(_ conduit.Caller, in triggerKey) (conduit.CheckResult, error) {
	p, trigger, err := findTrigger(t.DB.Reader, in.ID)
	if trigger.Task == "" {
		return conduit.CheckResult{Access: conduit.Free}, err
	}
	return conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "Take a task off a place", Details: []conduit.Detail{{Label: "Trigger", Text: describeTrigger(p, trigger)}}}, nil
}
