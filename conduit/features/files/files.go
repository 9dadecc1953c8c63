// Package files moves files between the chat and Claude. It fetches a message's attachments
// before its turn, shows Claude the pictures, has voice notes transcribed, and gives Claude a
// tool that sends a file back.
package files

import (
	"context"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

// Downloader fetches an attachment by its Ref. Its error is outbox.ErrRefused if trying again would not help.
type Downloader func(ctx context.Context, ref string) ([]byte, error)

// Options are what the feature needs besides its Deps.
type Options struct {
	Downloaders map[string]Downloader // by channel
	// Guard judges a caller's reading of a path by the owner's rules. It gives the reason if the
	// owner must decide, and an error if the rules forbid it.
	Guard func(caller conduit.Caller, path string) (reason string, err error)
}

type feature struct {
	Options
	*conduit.Deps
	output     *conduit.Output
	firstRetry time.Duration
}

// Wire hands the router the prompt source, the pruner and the send_file tool. They work in a shared group too.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) {
	f := &feature{Options: o, Deps: d, output: r.Output, firstRetry: 500 * time.Millisecond}
	r.AddPromptSource(conduit.PromptSource{InShared: true, Prepare: f.prepare})
	r.AddPruner(func(tx *store.Tx, _ time.Time) error { return f.prune(tx, time.Now().Add(-d.Config.Storage.KeepFiles)) })
	r.Output.AddAttacher(f.attachImages)
	conduit.AddTool(r, conduit.Tool[sendInput]{
		Name: "send_file",
		Description: "Send a file or picture to the owner's chat, such as a report, a chart or a screenshot. " +
			"They cannot open a path, so use this when they need the file itself. At most 50 MB. A file outside your folder, or one that usually holds secrets, needs their approval.",
		AlwaysLoaded: true, InShared: true, Check: f.checkSend, Run: f.send,
	})
}
