package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"

	"conduit/cmd/conduit/setup"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/systemd"
)

// This file has what a daemon checks on its machine as it starts. None of it stops the daemon,
// since it can then say so in the chat, and much can be mended while it runs.

const startProblemsVar = "start_problems"

// reportProblems says what would make turns fail. The chat hears of each problem once, and not at every start.
func (d *daemon) reportProblems(ctx context.Context) error {
	if err := checkClaude(d.settings); err != nil { // a turn explains these itself
		fmt.Fprintln(d.machine.Out, "Claude cannot start yet:", err)
	}
	problems := setup.ClaudeProblems(ctx, os.Environ(), d.settings)
	if err := d.tryFolder(ctx, d.settings.Claude.Workdir); err != nil {
		problems = append(problems, err)
	}
	if ctx.Err() != nil {
		return nil
	}
	var found []string
	for _, problem := range problems {
		found = append(found, d.deps.Renderer.Redact(problem.Error()))
		d.deps.Log.Warn("check Claude Code and the default folder", "problem", problem)
	}
	if err := d.deps.DB.UpdateRetrying(ctx, func(tx *store.Tx) error { return d.tellOfProblems(tx, found) }); err != nil {
		d.deps.Log.Error("tell the owner of a problem", "error", err)
	}
	return nil
}

func (d *daemon) tellOfProblems(tx *store.Tx, found []string) error {
	var told []string
	_, hasOwner := d.deps.Outbox.Home()
	if err := tx.Var(startProblemsVar, &told); err != nil || !hasOwner || slices.Equal(told, found) {
		return err
	}
	for _, problem := range found {
		if slices.Contains(told, problem) {
			continue
		}
		if err := d.deps.Outbox.Tell(tx, outbox.Message{Text: md.Format("⚠️ %s", md.Sentence(problem))}); err != nil {
			return err
		}
	}
	return tx.SetVar(startProblemsVar, found)
}

func (d *daemon) tryFolder(ctx context.Context, folder string) error {
	return systemd.Host{OS: runtime.GOOS, Home: d.machine.Paths.Home}.TryFolder(ctx, d.machine.Executable, folder)
}

// tryFolders answers doctor with what keeps the daemon out of the folders of its conversations and tasks.
func (d *daemon) tryFolders(req *http.Request) (any, error) {
	conversations, conversationsErr := d.deps.DB.Conversations()
	tasks, tasksErr := d.deps.DB.Tasks()
	folders := []string{d.settings.Claude.Workdir}
	for _, c := range conversations {
		if c.Bound {
			folders = append(folders, d.deps.Folder(c))
		}
	}
	for _, t := range tasks {
		if t.Folder != "" {
			folders = append(folders, t.Folder)
		}
	}
	slices.Sort(folders)
	var refusals []string
	for _, folder := range slices.Compact(folders) {
		if err := d.tryFolder(req.Context(), folder); err != nil {
			refusals = append(refusals, err.Error())
		}
	}
	return refusals, errors.Join(conversationsErr, tasksErr)
}
