package scheduler

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/scheduler/fingerprint"
)

const (
	longestCommand = 10_000
	// protectedKey holds, in a fingerprint, why the rules would ask about the command.
	protectedKey = "what it touches that is protected"
)

// watcherPlan is what the owner approves along with a watcher's command.
type watcherPlan struct {
	files   fingerprint.Fingerprint
	covers  []string
	newText bool // the command or its folder is new, so earlier output cannot be compared
}

// applyWatcher looks at the command's files if it has been typed, or is to run in another folder.
// No other change to a task approves them.
func (ts *TaskStore) applyWatcher(db store.Reader, p *Plan, was store.Task, d Draft) error {
	if meansNone(orEmpty(d.WhenChanged)) {
		p.WhenChanged = ""
	} else if given(d.WhenChanged) {
		p.WhenChanged = strings.TrimSpace(strings.ReplaceAll(*d.WhenChanged, "\r\n", "\n"))
	}
	if p.WhenChanged == "" || !given(d.WhenChanged) && p.Folder == was.Folder {
		return nil
	}
	if p.MadeIn.Audience() == store.Group {
		return errors.New("others can read this task's chat, so it cannot watch a command, which would run with the owner's rights")
	}
	if err := checkLength("a watcher's command", p.WhenChanged, longestCommand); err != nil {
		return err
	}
	watcher, err := ts.inspectCommand(db, p.Task)
	watcher.newText = p.WhenChanged != was.WhenChanged || p.Folder != was.Folder
	p.watcher = &watcher
	return err
}

// inspectCommand applies the deny rules to a watcher's command, and takes its fingerprint.
func (ts *TaskStore) inspectCommand(db store.Reader, t store.Task) (watcherPlan, error) {
	folder := ts.folder(t.TaskSettings)
	reason, err := ts.CheckCommand(db, t.WhenChanged, folder, t.ID)
	if err != nil {
		return watcherPlan{}, err
	}
	var lookupErr error
	files, covers, err := fingerprint.Take(fingerprint.Command{
		Text: t.WhenChanged, Folder: disk.RealPath(folder), Home: disk.RealPath(ts.Home), SearchPath: ts.SearchPath,
		IsProject: func(folder string) bool {
			trusted, err := db.Trusts(folder, ts.Settings.Claude.Workdir)
			lookupErr = cmp.Or(lookupErr, err)
			return trusted
		},
	})
	if err := cmp.Or(err, lookupErr); err != nil {
		return watcherPlan{}, err
	}
	if reason != "" {
		files[protectedKey] = reason
	}
	return watcherPlan{files: files, covers: covers}, nil
}

// saveWatcher has a new command run at once, for the output that later ones are compared with.
func saveWatcher(tx *store.Tx, p Plan) error {
	if p.WhenChanged == "" {
		return tx.DeleteWatcher(p.Serial)
	}
	if p.watcher == nil {
		return nil
	}
	w, err := tx.Watcher(p.Serial)
	if err := unlessMissing(err); err != nil {
		return err
	}
	if p.watcher.newText {
		w = store.Watcher{Task: p.Serial, Due: &store.TaskRun{}}
	}
	w.Approved, w.Offered, w.Offer = p.watcher.files, nil, ""
	return tx.PutWatcher(w)
}

// details say on a card what approving the command means.
func (w watcherPlan) details() []conduit.Detail {
	details := []conduit.Detail{{Label: "The command runs", Text: "with your full rights, outside any sandbox"}}
	if reason := w.files[protectedKey]; reason != "" {
		details = append(details, conduit.Detail{Label: "Warning", Text: reason})
	}
	// A file inside a folder that is listed needs no line of its own.
	outermost := slices.DeleteFunc(slices.Clone(w.covers), func(path string) bool {
		return slices.ContainsFunc(w.covers, func(folder string) bool { return strings.HasPrefix(path, folder+"/") })
	})
	if len(outermost) > 0 {
		details = append(details, conduit.Detail{Label: "Asks again after a change to", Text: firstFew(outermost)})
	}
	return details
}
