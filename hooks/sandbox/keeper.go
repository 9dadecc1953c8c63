package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// keeper makes a folder ready before each command, checks it after, and tidies it once all is quiet.
type keeper struct {
	*conduit.Deps
	sandboxes *Sandboxes
	denyRules DenyRules

	mu      sync.Mutex
	folders map[string]*folder // by real path; one stays for as long as the daemon runs
}

// folder is a project in which commands have run.
type folder struct {
	mu      sync.Mutex
	workers map[int64]bool // the conversations whose present turn has run one
	record  *record        // nil once it is tidy
	head    position       // as of the latest command
}

// recordFile holds a record in a project's state folder.
const recordFile = "untidy.json"

// record says what there is to tidy. It is on the disk before any command runs, and so outlasts a crash.
type record struct {
	Folder string   `json:"folder"`
	Dirs   []string `json:"dirs"` // where commands have started
	// Skipped are tracked files that git has been told not to look at.
	Skipped []string `json:"skipped,omitempty"`
	// HasRepository is false while a .git in the folder could only be a sandboxed command's.
	HasRepository bool `json:"has_repository"`
}

// with calls use while nothing else keeps the folder.
func (k *keeper) with(path string, use func(*folder)) {
	k.mu.Lock()
	f := k.folders[path]
	if f == nil {
		f = &folder{workers: map[int64]bool{}}
		k.folders[path] = f
	}
	k.mu.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.record == nil {
		f.record = readRecord(k.sandboxes.placesOf(path).state)
	}
	use(f)
}

func readRecord(state string) *record {
	var r record
	data, err := os.ReadFile(filepath.Join(state, recordFile))
	if err != nil || json.Unmarshal(data, &r) != nil {
		return nil
	}
	return &r
}

func (k *keeper) save(r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return writeIfChanged(filepath.Join(k.sandboxes.placesOf(r.Folder).state, recordFile), string(data))
}

func (k *keeper) beforeTool(ctx context.Context, w conduit.Work, call store.ToolCall, _ bool) {
	if !call.HasSandbox || !claude.RunsCommand(call.Tool) {
		return
	}
	path := disk.RealPath(w.Folder)
	k.with(path, func(f *folder) {
		f.workers[w.Conversation.ID] = true
		if err := k.makeReady(ctx, f, path, call.Cwd); err != nil {
			k.Log.Error("make a folder ready for the sandbox", "folder", path, "error", err)
		}
	})
}

func (k *keeper) makeReady(ctx context.Context, f *folder, path, cwd string) error {
	p, err := k.sandboxes.planFor(path)
	if err != nil {
		return err
	}
	deny, err := k.denyRules(path)
	if err != nil {
		return err
	}
	unreadable, _ := p.deniedPaths(deny)
	if f.record == nil {
		f.record = &record{Folder: path, Dirs: []string{path}, HasRepository: exists(filepath.Join(path, ".git"))}
	}
	if dir := disk.RealPath(cwd); disk.IsWithin(path, dir) && !slices.Contains(f.record.Dirs, dir) {
		f.record.Dirs = append(f.record.Dirs, dir)
	}
	r := k.sandboxes.repositories(ctx, path, deny)
	f.head = r.position(p.gitDir(), f.head)
	toSkip, err := r.trackedAmong(unreadable)
	f.record.Skipped = slices.Compact(slices.Sorted(slices.Values(append(f.record.Skipped, toSkip...))))
	if err := errors.Join(err, p.makePlaces(), p.writeExcludes(unreadable), k.save(f.record)); err != nil {
		return err
	}
	return r.markSkipped(toSkip, true)
}

// afterCommand returns what Claude must know of a command that may have seemed to succeed.
func (k *keeper) afterCommand(ctx context.Context, w conduit.Work, wasInside bool) string {
	var notes []string
	path := disk.RealPath(w.Folder)
	k.with(path, func(f *folder) {
		p, planErr := k.sandboxes.planFor(path)
		deny, denyErr := k.denyRules(path)
		if err := errors.Join(planErr, denyErr); err != nil || f.record == nil {
			return
		}
		if !wasInside { // The owner has allowed whatever repository it made.
			f.record.HasRepository = f.record.HasRepository || exists(filepath.Join(path, ".git"))
		}
		if undone := k.disarm(ctx, f.record); len(undone) > 0 {
			notes = append(notes, fmt.Sprintf("Conduit removed %s, since a sandboxed command may not change what git runs. To set that up, run the command outside the sandbox.",
				strings.Join(undone, ", ")))
			k.tell(w, md.Format("⚠️ A command in the sandbox set git up to run a program later. Conduit removed %s.", md.Line(md.Visible(strings.Join(undone, ", ")), 300)))
		}
		r := k.sandboxes.repositories(ctx, path, deny)
		before := f.head
		f.head = r.position(p.gitDir(), before)
		if stale := r.staleFiles(before, f.head); wasInside && len(stale) > 0 {
			notes = append(notes, fmt.Sprintf("HEAD has moved, but the sandbox protects these files, so they are as they were: %q. A commit of all changes would revert them. "+
				"Unless you meant to keep them, bring them up to date outside the sandbox first, as with git restore.", stale))
		}
	})
	return strings.Join(notes, "\n")
}

func (k *keeper) tell(w conduit.Work, text md.Doc) {
	message := outbox.Message{Text: text, Audience: w.Conversation.Audience(), Silent: true}
	if err := k.DB.Update(func(tx *store.Tx) error { return k.Outbox.Send(tx, w.To, message) }); err != nil {
		k.Log.Error("report what a command did to git", "error", err)
	}
}

func (k *keeper) afterTools(ctx context.Context, w conduit.Work) {
	k.with(disk.RealPath(w.Folder), func(f *folder) {
		delete(f.workers, w.Conversation.ID)
		k.tidy(ctx, f)
	})
}

func (k *keeper) tidyAll(ctx context.Context) {
	for _, state := range entriesOf(k.sandboxes.roots().state) {
		if r := readRecord(state); r != nil {
			k.with(r.Folder, func(f *folder) { k.tidy(ctx, f) })
		}
	}
}

// tidy leaves placeholders while any sandbox needs them. Removing one would lift its protection.
func (k *keeper) tidy(ctx context.Context, f *folder) {
	if f.record == nil || len(f.workers) > 0 {
		return
	}
	r := f.record
	if undone := k.disarm(ctx, r); len(undone) > 0 {
		k.Log.Warn("a command in the sandbox set git up to run a program", "folder", r.Folder, "removed", undone)
	}
	if isInUse(r.Folder) {
		return
	}
	repositories := k.sandboxes.repositories(ctx, r.Folder, nil)
	err := errors.Join(repositories.markSkipped(r.Skipped, false), repositories.removeLitter(r.Dirs))
	if err == nil || !exists(r.Folder) {
		f.record, err = nil, os.Remove(filepath.Join(k.sandboxes.placesOf(r.Folder).state, recordFile))
	}
	if err != nil && ctx.Err() == nil {
		k.Log.Warn("tidy a folder after the sandbox", "folder", r.Folder, "error", err)
	}
}

// disarm takes back what a command has planted for git, and names that.
func (k *keeper) disarm(ctx context.Context, r *record) []string {
	repositories := k.sandboxes.repositories(ctx, r.Folder, nil)
	undone, err := repositories.removeRedirection()
	if err == nil && !r.HasRepository && exists(filepath.Join(r.Folder, ".git")) {
		var more []string
		more, err = repositories.disarmNew()
		undone = append(undone, more...)
		// The sandbox protects it from the next command on.
		r.HasRepository = err == nil && !isInUse(r.Folder)
		k.sandboxes.forgetPlan(r.Folder)
	}
	if err := errors.Join(err, k.save(r)); err != nil {
		k.Log.Error("check git's settings after a command", "folder", r.Folder, "error", err)
	}
	return undone
}
