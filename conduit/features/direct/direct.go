// Package direct has the commands that are answered at once, with no turn, even while Claude
// works: /sh, /file and /btw. None of them works in a shared group.
package direct

import (
	"errors"
	"strings"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

// The names of button handlers.
const (
	stopButton   = "sh-stop"
	chooseButton = "sh-run"
	fileButton   = "file"
)

// Options are what the feature needs besides its Deps.
type Options struct {
	// Terminal names the channel that hands on text exactly as it was typed, and shows a message
	// of any length whole. Any other is taken for a phone.
	Terminal string
	// Guard judges a caller's reading of a path by the owner's rules. It gives the reason if the
	// owner must decide, and an error if the rules forbid it.
	Guard func(caller conduit.Caller, path string) (reason string, err error)
}

type feature struct {
	Options
	*conduit.Deps
	conversations *conduit.Conversations
	output        *conduit.Output
	runs          *runs
}

// Wire adds the three commands, their buttons, and the service in which /sh and /btw run. It
// returns a function that stops those of a conversation, and counts them.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) (stop func(conversation int64) int) {
	f := &feature{Options: o, Deps: d, conversations: r.Conversations, output: r.Output, runs: newRuns(d)}
	r.AddCommand(conduit.Command{Name: "sh", Help: "Run a shell command in this folder", Run: f.sh})
	r.AddCommand(conduit.Command{Name: "file", Help: "Show a file, or list a folder", Run: r.Slow("file", f.file)})
	r.AddCommand(conduit.Command{Name: "btw", Help: "Ask a side question, even while Claude works", Run: f.btw})
	r.AddButton(conduit.Button{Name: stopButton, Run: f.runs.stop})
	r.AddButton(conduit.Button{Name: chooseButton, Run: f.chooseReading})
	r.AddButton(conduit.Button{Name: fileButton, Run: r.Slow("file button", f.openOffered)})
	r.AddService(f.serve)
	r.AddPruner((*store.Tx).PruneDirectOffers)
	return f.runs.stopIn
}

func (f *feature) isTerminal(at store.Address) bool { return at.Channel == f.Terminal }

// short writes the home folder as ~.
func (f *feature) short(path string) string { return config.MovePath(path, f.Paths.Home, "~") }

// lastLines is the end of text that has been blanked already.
func lastLines(text string, count int) string {
	start := len(text)
	for ; count > 0 && start >= 0; count-- {
		start = strings.LastIndexByte(text[:start], '\n')
	}
	return text[start+1:]
}

var errTooOld = errors.New("that button is too old: send the command again")
