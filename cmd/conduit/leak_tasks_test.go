package main

import (
	"path/filepath"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
	"conduit/scheduler"
)

// scheduleRows have the notices of watchers, addresses and a new zone.
func scheduleRows() []leakRow {
	// watch makes a watcher of a task that was made in the shared chat before others joined.
	watch := func(g *leakRig, command string) {
		g.update(func(tx *store.Tx) error {
			task, err := tx.Task("earlier")
			if err != nil {
				return err
			}
			return g.tasks.Change(tx, &task, scheduler.Draft{Name: new(g.privateText(100)), WhenChanged: &command})
		})
		g.tasks.Wake()
	}
	return []leakRow{
		{name: "watcher's failure", shows: "could not check", play: func(g *leakRig) {
			watch(g, "echo "+g.privateText(long)+" >&2; false")
		}},
		{name: "watcher's changed files", shows: "has stopped checking", play: func(g *leakRig) {
			watch(g, "sh -c true.sh # "+g.privateText(400))
			g.see("could not check")
			g.write(filepath.Join(g.config.Claude.Workdir, g.privateText(200)), "")
			g.at = g.private
			g.say("/task earlier run")
		}},
		{name: "task's address", shows: "A POST to", play: func(g *leakRig) {
			g.play(func(p *parrot) {
				p.use(claude.ToolPrefix+"create_task", object{"name": g.words(90), "prompt": g.words(long), "on_demand": true, "webhook": true})
			})
			card := conduittest.Find(g.t, g.chat.Sent, "Allow", "New task")
			allow, _ := conduittest.Button(card.Part, "Allow")
			g.press(card.To, card.ID, allow.Data)
		}},
		{name: "new zone", shows: "set for one time in your old zone", play: func(g *leakRig) {
			g.changeTask(privateTaskID, func(task *store.Task) { task.Cron, task.NextAt = "0 9 * * *", time.Now().Add(time.Hour) })
			g.say("/timezone tokyo")
			g.at = g.private
			g.say("/timezone lima")
		}},
	}
}
