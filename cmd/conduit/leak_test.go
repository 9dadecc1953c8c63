package main

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"conduit/conduit"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// leakRow is one thing that makes the daemon speak. Each has a daemon of its own.
type leakRow struct {
	name    string
	prepare func(*leakRig) // before the daemon starts; it may be nil
	play    func(*leakRig) // it may be nil
	shows   string         // what some delivery must hold, so that the row cannot pass by saying nothing
}

// TestNothingLeaks plays every command and notice in a shared chat and in the owner's own, and presses
// each button that comes up. No chat, page or logged decision may have five bytes of the secret,
// and no shared chat may have the marker. Commands and buttons are taken from the router, so a new one is
// covered at once. A new notice needs a row.
func TestNothingLeaks(t *testing.T) {
	wired := newLeakRig(t, scene{})
	wired.start()
	rows := slices.Concat(commandRows(wired.router.Commands()), forgedButtonRows(wired.router.Buttons()), turnRows(), failureRows(), answerRows(), cardRows(), stepRows(), boardRows(), undoRows(), storageRows(), directRows(), scheduleRows(), featureRows(), trustRows(), workRows(), voiceRows(), welcomeRows(), mailRows(), mailAccountRows(), terminalRows())
	scenes := []scene{{true, 0}, {true, len(secret) / 2}, {false, 0}, {false, len(secret) / 2}}

	var mu sync.Mutex
	var pressed []string
	played := 0
	t.Run("rows", func(t *testing.T) {
		for _, row := range rows {
			for _, s := range scenes {
				t.Run(fmt.Sprintf("%s/shared=%t,offset=%d", row.name, s.shared, s.offset), func(t *testing.T) {
					t.Parallel()
					names := row.run(t, s)
					mu.Lock()
					defer mu.Unlock()
					pressed, played = append(pressed, names...), played+1
				})
			}
		}
	})
	if played < len(rows)*len(scenes) { // some were left out with -run, or have failed
		return
	}
	for _, b := range wired.router.Buttons() {
		// The outbox's own comes only after minutes of failures, and has a forged row like the others.
		if !slices.Contains(pressed, b.Name) && b.Name != outbox.ResendButton {
			t.Errorf("no row brings up the button %q: add one that does", b.Name)
		}
	}
}

// run returns the names of the buttons that came up.
func (row leakRow) run(t *testing.T, s scene) []string {
	g := newLeakRig(t, s)
	if row.prepare != nil {
		row.prepare(g)
	}
	g.start()
	if row.play != nil {
		row.play(g)
	}
	g.see(row.shows)
	return g.pressAll()
}

// commandRows give every command the arguments that any of them understands.
func commandRows(commands []conduit.Command) (rows []leakRow) {
	for _, c := range commands {
		prepare := func(g *leakRig) {
			switch c.Name { // these are too slow to seed for every row
			case "diff":
				g.seedChanges(g.folder(), g.words)
				g.seedChanges(g.privateFolder(projectName), g.privateText)
			case "views":
				g.seedMorePages()
			case "search":
				g.seedMoreExchanges()
			}
		}
		rows = append(rows, leakRow{name: "command " + c.Name, prepare: prepare, play: func(g *leakRig) {
			for _, args := range []string{
				"", "1", "list", privateTaskID, "earlier", localTaskID, projectName, transcriptID, searchWord, "done 1", "delete 3", "on " + terminalSessionName,
				g.words(long), g.words(200), "add " + g.words(400), "add milk @ " + g.words(400), "allow Bash(" + g.words(400) + ")", "deny " + g.words(400),
				"preset " + g.words(400), "on " + g.words(400), terminalSessionName + " " + g.words(long), "",
			} {
				before := len(g.chat.Sent())
				g.say("/" + c.Name + " " + args)
				g.awaitDelivery(before)
			}
		}})
	}
	return rows
}

// forgedButtonRows press every button with parameters that it never sent. The first rows of
// each table are the owner's, so small numbers name what is private.
func forgedButtonRows(buttons []conduit.Button) []leakRow {
	return []leakRow{{name: "forged buttons", play: func(g *leakRig) {
		for _, b := range buttons {
			for _, params := range [][]any{{}, {1}, {1, 1}, {1, 1, 1}, {"show", 1, -1}, {"confirm", 2, 0}, {3, "done"}, {g.words(200), g.words(200)}} {
				g.press(g.at, store.NewID(), outbox.Route(b.Name, params...))
			}
		}
	}}}
}
