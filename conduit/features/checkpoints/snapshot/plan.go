package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// An Action is what an undo does to one path.
type Action string

// The actions.
const (
	Restore  Action = "restore"  // It gets back its earlier content, kind or mode.
	Delete   Action = "delete"   // It did not exist before.
	Recreate Action = "recreate" // It had been deleted.
	Merge    Action = "merge"    // It has changed since, and that change is kept.
)

// A FileChange is one path that an undo changes. The path of a folder ends in a slash.
type FileChange struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
}

// A Commit is one commit on a branch. Branch is empty for a detached HEAD.
type Commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
	Branch  string `json:"branch"`
}

// A Reason says why an undo leaves a commit where it is.
type Reason string

// The reasons.
const (
	Pushed     Reason = "pushed"
	BuiltUpon  Reason = "later commits are on top"
	CheckedOut Reason = "its branch is checked out in another folder"
)

// A KeptCommit is a commit of the spans that stays on its branch.
type KeptCommit struct {
	Commit
	Reason Reason `json:"reason"`
}

// A RefMove moves a branch or a tag, which has its short name. From is empty if the undo creates
// it, and To is empty if the undo deletes it.
type RefMove struct {
	Name  string `json:"name"`
	IsTag bool   `json:"is_tag,omitempty"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// A HeadMove switches HEAD. Each side is a branch's short name, or the hash of a commit.
type HeadMove struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Plan says how to take back some spans. It survives a round trip through JSON. Its paths are
// for showing: they are relative to the folder, and one that is not valid UTF-8 is quoted.
type Plan struct {
	Folder string `json:"folder"`
	// Base is the checkpoint that was taken for the plan. Prune must keep it until Apply has ended.
	Base ID `json:"base"`

	Files      []FileChange `json:"files,omitempty"`
	Conflicts  []string     `json:"conflicts,omitempty"`  // changed since with no clean merge, and so left alone
	Unrecorded []string     `json:"unrecorded,omitempty"` // changed by the spans, but in no checkpoint

	Commits         []Commit     `json:"commits,omitempty"`          // taken off their branches, newest first
	RestoredCommits []Commit     `json:"restored_commits,omitempty"` // put back on their branches, as by a redo
	Stashes         []Commit     `json:"stashes,omitempty"`          // put back on the stash
	KeptCommits     []KeptCommit `json:"kept_commits,omitempty"`
	Refs            []RefMove    `json:"refs,omitempty"`
	Head            *HeadMove    `json:"head,omitempty"`
	RebuildsGit     bool         `json:"rebuilds_git,omitempty"` // .git was deleted, and is made again
	RemovesGit      bool         `json:"removes_git,omitempty"`  // the spans made .git, and it is deleted

	Work work `json:"work"` // for Apply alone
}

// work is what Apply does. Each step says what it expects to find, and what it leaves.
type work struct {
	Folder name        `json:"folder"`
	Files  []fileStep  `json:"files,omitempty"` // sorted, so that a folder comes before what is in it
	Swap   *swapStep   `json:"swap,omitempty"`
	Refs   []refStep   `json:"refs,omitempty"`
	Head   *headStep   `json:"head,omitempty"`
	Index  []indexStep `json:"index,omitempty"`
	// Stashes are put back on top of those that there are, in this order. An undo never drops one.
	Stashes []Commit `json:"stashes,omitempty"`
}

// IsEmpty reports whether Apply would change nothing.
func (p Plan) IsEmpty() bool {
	return len(p.Files) == 0 && len(p.Refs) == 0 && len(p.Stashes) == 0 && p.Head == nil && !p.RebuildsGit && !p.RemovesGit
}

// Digest is equal for two plans that would do the same.
func (p Plan) Digest() string {
	data, _ := json.Marshal(p.Work) // It holds nothing that JSON cannot.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// A change is a span with its records.
type change struct{ from, to *record }

// Plan takes a checkpoint, and works out how to take back some spans, which come oldest first.
// It changes nothing of the owner's.
func (s *Store) Plan(ctx context.Context, folder string, spans []Span) (Plan, error) {
	return withFolder(ctx, s, folder, func(a *archive) (Plan, error) {
		return healing(ctx, a, func() (Plan, error) { return a.plan(ctx, spans) })
	})
}

func (a *archive) plan(ctx context.Context, spans []Span) (Plan, error) {
	var changes []change
	var needs []ID
	for _, span := range spans {
		from, to, err := a.loadSpan(span)
		if err != nil {
			return Plan{}, err
		}
		changes = append(changes, change{from, to})
		needs = append(needs, span.From, span.To)
	}
	base, owner, err := a.capture(ctx)
	if err != nil {
		return Plan{}, err
	}

	plan := Plan{Folder: show(a.folder), Work: work{Folder: name(a.folder)}}
	if err := a.planRepository(ctx, &plan, base, owner, changes); err != nil {
		return Plan{}, err
	}
	base.Merged, err = a.planFiles(ctx, &plan, base, changes)
	if err != nil {
		return Plan{}, err
	}
	if err := a.checkBlobs(ctx, plan.Work); err != nil {
		return Plan{}, err
	}
	slices.Sort(plan.Conflicts)
	slices.Sort(plan.Unrecorded)
	plan.Conflicts, plan.Unrecorded = slices.Compact(plan.Conflicts), slices.Compact(plan.Unrecorded)

	base.Needs = needs
	plan.Base, err = a.add(base)
	return plan, err
}

// checkBlobs fails unless every file that the work writes can be read.
func (a *archive) checkBlobs(ctx context.Context, w work) error {
	var hashes []string
	for _, step := range w.Files {
		if step.Want.hasBlob() {
			hashes = append(hashes, step.Want.Hash)
		}
	}
	return a.eachBlob(ctx, hashes, func(int, []byte) error { return nil })
}
