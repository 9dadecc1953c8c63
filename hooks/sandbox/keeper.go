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
	// wasInUse means that the latest command began beside another in the sandbox, which could plant something.
	wasInUse bool
}

// recordFile holds a record in a project's state folder.
const recordFile = "untidy.json"

// record says what there is to tidy. It is on the disk before any command runs, and so outlasts a crash.
type record struct {
	Folder string `json:"folder"`
	// To and Audience are of the latest turn there.
	To       store.Address  `json:"to"`
	Audience store.Audience `json:"audience"`
	Dirs     []string       `json:"dirs"` // where commands have started
	// Skipped are tracked files that git has been told not to look at.
	Skipped []string `json:"skipped,omitempty"`
	// Missing are the read-only paths that get a placeholder, and Links are the links that lead to any.
	Missing []string          `json:"missing,omitempty"`
	Links   map[string]string `json:"links,omitempty"`
	// HasRepository is false while a .git in the folder could only be a sandboxed command's.
	HasRepository bool `json:"has_repository"`
}

// accept takes the folder as it now is for the owner's doing.
func (r *record) accept(readOnly []string) {
	r.HasRepository, r.Links = exists(filepath.Join(r.Folder, ".git")), linksOn(r.Folder, readOnly)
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
		if err := k.makeReady(ctx, f, w, call.Cwd); err != nil {
			k.Log.Error("make a folder ready for the sandbox", "folder", path, "error", err)
		}
	})
}

func (k *keeper) makeReady(ctx context.Context, f *folder, w conduit.Work, cwd string) error {
	path := disk.RealPath(w.Folder)
	// A command in the background may have planted something since the last check. If this one runs
	// outside the sandbox, it would obey that, and the folder would then pass for the owner's doing.
	if f.record != nil {
		k.disarm(ctx, f.record)
	}
	p, err := k.sandboxes.planFor(path)
	if err != nil {
		return err
	}
	deny, err := k.denyRules(path)
	if err != nil {
		return err
	}
	unreadable, _ := p.deniedPaths(deny)
	readOnly := k.sandboxes.readOnly(path)
	if f.record == nil {
		f.record = &record{Folder: path, Dirs: []string{path}}
		f.record.accept(readOnly)
	}
	f.wasInUse = (!f.record.HasRepository || len(f.record.Links) > 0) && isInUse(path)
	f.record.To, f.record.Audience = w.To, w.Conversation.Audience()
	for _, protected := range readOnly {
		if (!exists(protected) || claude.HasPlaceholder(protected)) && !slices.Contains(f.record.Missing, protected) {
			f.record.Missing = append(f.record.Missing, protected)
		}
	}
	if dir := disk.RealPath(cwd); disk.IsWithin(path, dir) && !slices.Contains(f.record.Dirs, dir) {
		f.record.Dirs = append(f.record.Dirs, dir)
	}
	r := k.sandboxes.repositories(ctx, path, deny)
	f.head = r.position(p.gitDir(), f.head)
	toSkip, err := r.trackedAmong(unreadable)
	f.record.Skipped = slices.Compact(slices.Sorted(slices.Values(append(f.record.Skipped, toSkip...))))
	if err := errors.Join(err, p.makePlaces(), p.writeExcludes(readOnly, unreadable), k.save(f.record)); err != nil {
		return err
	}
	return errors.Join(r.markSkipped(toSkip, true), r.standInForIncludes(p.includes()))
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
		if !wasInside && !isInUse(path) {
			// It may have changed git's settings, and with them what must be protected.
			k.sandboxes.expirePlan(path)
			if !f.wasInUse {
				f.record.accept(k.sandboxes.readOnly(path))
			}
		}
		if undone := k.disarm(ctx, f.record); len(undone) > 0 {
			notes = append(notes, fmt.Sprintf("Conduit undid the change to %s, since a sandboxed command may not set up what runs or is fetched later. To do that, run the command outside the sandbox.",
				strings.Join(undone, ", ")))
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

func (k *keeper) reportUndone(r *record, undone []string) {
	text := md.Format("⚠️ While a command ran in the sandbox, %s changed in %s. That could run or fetch something with your rights later, so Conduit undid it. "+
		"If the change was yours, what was there has been kept under a name that ends in %s.",
		md.Line(md.Visible(strings.Join(undone, ", ")), 300), md.Code(filepath.Base(r.Folder)), md.Code(setAsideSuffix))
	message := outbox.Message{Text: text, Audience: r.Audience, Silent: true}
	if err := k.DB.Update(func(tx *store.Tx) error { return k.Outbox.Send(tx, r.To, message) }); err != nil {
		k.Log.Error("report what a command planted", "error", err)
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
	k.disarm(ctx, r)
	if isInUse(r.Folder) {
		return
	}
	repositories := k.sandboxes.repositories(ctx, r.Folder, nil)
	err := errors.Join(repositories.markSkipped(r.Skipped, false), repositories.removeLitter(r))
	if err == nil || !exists(r.Folder) {
		f.record, err = nil, os.Remove(filepath.Join(k.sandboxes.placesOf(r.Folder).state, recordFile))
	}
	if err != nil && ctx.Err() == nil {
		k.Log.Warn("tidy a folder after the sandbox", "folder", r.Folder, "error", err)
	}
}

// disarm takes back what a command may have planted, tells the owner, and names it.
func (k *keeper) disarm(ctx context.Context, r *record) []string {
	repositories := k.sandboxes.repositories(ctx, r.Folder, nil)
	redirection, redirectionErr := repositories.removeRedirection()
	links, linksErr := repositories.restoreLinks(r.Links)
	undone := append(redirection, links...)
	var newErr error
	if !r.HasRepository && exists(filepath.Join(r.Folder, ".git")) && ctx.Err() == nil {
		newErr = repositories.inFolder(func(root *os.Root) error {
			names, err := repositories.disarmNew(root)
			undone = append(undone, names...)
			return err
		})
		// The sandbox protects it from the next command on.
		r.HasRepository = newErr == nil && exists(filepath.Join(r.Folder, ".git")) && !isInUse(r.Folder)
		k.sandboxes.expirePlan(r.Folder)
	}
	if err := errors.Join(redirectionErr, linksErr, newErr, k.save(r)); err != nil {
		k.Log.Error("check a folder after a command", "folder", r.Folder, "error", err)
	}
	if len(undone) > 0 {
		k.reportUndone(r, undone)
	}
	return undone
}
