package snapshot

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"conduit/conduit/git"
)

// A refStep moves a branch or a tag. An empty object is a ref that does not exist.
type refStep struct {
	Ref  name   `json:"ref"`
	Have string `json:"have,omitempty"`
	Want string `json:"want,omitempty"`
}

// A headStep says where HEAD is, and where it ends up, whether it is switched or its branch is moved.
type headStep struct {
	Have position `json:"have"`
	Want position `json:"want"`
}

// A position is a branch, or detachedHead, with its commit.
type position struct {
	Ref    name   `json:"ref"`
	Commit string `json:"commit,omitempty"`
}

func (r *refs) position() position { return position{name(r.head), r.commit()} }

// A refPlanner takes changes back, the newest first, in a copy of the repository's refs.
type refPlanner struct {
	history
	have, want *refs
	takenOff   []Commit
	kept       []KeptCommit
	conflicts  []string
	index      []indexChange
	stashes    []string // those that the changes popped or dropped, and did not make
}

// planRefs fills in the plan's branches, tags, HEAD and index. The prefix is the folder's path in the working tree.
func (a *archive) planRefs(ctx context.Context, plan *Plan, current *repository, prefix string, changes []change) error {
	repositories := []*repository{current}
	for _, c := range changes {
		repositories = append(repositories, c.from.Repository, c.to.Repository)
	}
	loaded, err := a.loadRefs(ctx, repositories...)
	if err != nil {
		return err
	}
	p := &refPlanner{history: history{a.mirror(current)}, have: loaded[0], want: loaded[0].clone()}
	for i, c := range slices.Backward(changes) {
		from, to := loaded[1+2*i], loaded[2+2*i]
		followed := p.want.position() == to.position()
		if err := p.takeBack(ctx, from, to); err != nil {
			return err
		}
		if followed {
			p.index = append(p.index, indexChange{c.from.Repository, c.to.Repository, from.commit(), p.want.commit()})
		}
	}

	strands, err := p.strandsOtherFolders(ctx, prefix)
	if err != nil {
		return err
	}
	if strands {
		plan.Conflicts = append(plan.Conflicts, detachedHead)
		return nil
	}
	if err := p.describe(ctx, plan); err != nil {
		return err
	}
	if p.have.position() != p.want.position() {
		plan.Work.Index, err = a.planIndex(ctx, current, p.index)
	}
	return err
}

func (p *refPlanner) takeBack(ctx context.Context, from, to *refs) error {
	p.stashes = slices.Concat(missingFrom(missingFrom(from.stashes, to.stashes), p.stashes), missingFrom(to.stashes, from.stashes))
	wasOnSameCommit := p.want.position() == to.position()
	before := p.want.clone()
	refs := moved(from, to)
	for _, ref := range refs {
		if isBranch(ref) {
			if err := p.takeBackBranch(ctx, ref, from, to); err != nil {
				return err
			}
		}
	}
	for _, ref := range refs {
		if isTag(ref) {
			if err := p.takeBackTag(ctx, ref, from, to); err != nil {
				return err
			}
		}
	}

	if from.head != to.head && p.want.head == to.head {
		// The files become those of the earlier branch as it was then, so it must not have moved on.
		isAsItWas := p.want.tips[from.head] == from.commit() || before.tips[from.head] == to.tips[from.head]
		if wasOnSameCommit && isAsItWas && !p.have.elsewhere[from.head] {
			p.want.head = from.head
		} else {
			p.conflicts = append(p.conflicts, detachedHead)
		}
	}
	// A new branch that stays checked out cannot be deleted, and goes back to where it began.
	if p.want.head != from.head && p.want.commit() == "" && before.commit() != "" {
		p.want.set(p.want.head, cmp.Or(from.commit(), before.commit()))
	}
	if p.want.head != detachedHead {
		delete(p.want.tips, detachedHead)
	}
	return nil
}

func (p *refPlanner) takeBackBranch(ctx context.Context, branch string, from, to *refs) error {
	old, tip, now := from.tips[branch], to.tips[branch], p.want.tips[branch]
	if now == old {
		return nil
	}
	made, err := p.madeOn(ctx, branch, from, to)
	if err != nil {
		return err
	}
	pushed, target, err := p.findPushed(ctx, branch, made, from, to)
	if err != nil {
		return err
	}
	p.kept = append(p.kept, keep(pushed, Pushed)...)
	made = without(made, hashesOf(pushed))

	if now == tip && !p.have.elsewhere[branch] {
		p.want.set(branch, target)
		staying, err := p.between(ctx, target, from.objects("")...)
		p.takenOff = append(p.takenOff, without(made, staying)...)
		return err
	}
	gone, err := p.between(ctx, tip, now)
	reason := BuiltUpon
	if now == tip {
		reason = CheckedOut
	}
	staying := keep(without(made, gone), reason)
	p.kept = append(p.kept, staying...)
	if len(staying) == 0 && len(pushed) == 0 && now != "" && branch != detachedHead {
		p.conflicts = append(p.conflicts, shortName(branch))
	}
	return err
}

// findPushed lists the commits that came onto a branch between two moments and have since gone
// from here to a remote. It returns how far back the branch can go without losing them.
func (p *refPlanner) findPushed(ctx context.Context, branch string, made []Commit, from, to *refs) (pushed []Commit, target string, err error) {
	old, tip := from.tips[branch], to.tips[branch]
	// A remote branch may have been deleted since, as after a merged pull request.
	remotes := slices.Concat(p.have.objects(remotePrefix), to.objects(remotePrefix))
	earlier := []string{old}
	if old == "" {
		earlier = from.objects("")
	}
	if len(remotes) == 0 {
		return nil, old, nil
	}
	line, err := p.commits(ctx, []string{tip}, earlier, "--first-parent")
	if err != nil {
		return nil, "", err
	}
	unpushed, err := p.between(ctx, tip, slices.Concat(earlier, remotes)...)
	if err != nil {
		return nil, "", err
	}
	line = without(line, unpushed)
	if len(line) == 0 {
		return nil, old, nil
	}

	// What is on a remote may also have come from there.
	local, err := p.commits(ctx, from.objects(branchPrefix), from.objects(remotePrefix))
	if err != nil {
		return nil, "", err
	}
	ours := hashesOf(slices.Concat(made, local))
	arrived, err := p.commits(ctx, []string{line[0].Hash}, earlier)
	pushed = slices.DeleteFunc(arrived, func(c Commit) bool { return !ours[c.Hash] })
	if len(pushed) == 0 {
		return nil, old, err
	}
	return onBranch(pushed, branch), line[0].Hash, err
}

func (p *refPlanner) takeBackTag(ctx context.Context, tag string, from, to *refs) error {
	old, now := from.tips[tag], p.want.tips[tag]
	if now != to.tips[tag] {
		if now != old {
			p.conflicts = append(p.conflicts, shortName(tag))
		}
		return nil
	}
	tagged, err := p.commits(ctx, []string{now}, nil, "--max-count=1")
	if err != nil {
		return err
	}
	// A tag on a commit that stays, such as that of a release, stays with it.
	if len(tagged) == 0 || !slices.ContainsFunc(p.kept, func(c KeptCommit) bool { return c.Hash == tagged[0].Hash }) {
		p.want.set(tag, old)
	}
	return nil
}

// strandsOtherFolders reports whether HEAD would go to a commit that differs outside the folder,
// where the files stay as they are. That is only right for commits that were made here, whose
// changes then show as uncommitted, or that are put back over such changes.
func (p *refPlanner) strandsOtherFolders(ctx context.Context, prefix string) (bool, error) {
	have, want := p.have.commit(), p.want.commit()
	if prefix == "" || have == want || have == "" || want == "" {
		return false, nil
	}
	left, err := p.commits(ctx, []string{have}, []string{want})
	if err != nil {
		return false, err
	}
	gained, err := p.commits(ctx, []string{want}, []string{have})
	if err != nil {
		return false, err
	}
	putBack, err := p.between(ctx, want, p.have.objects("")...)
	if err != nil || len(without(left, hashesOf(p.takenOff)))+len(without(gained, putBack)) == 0 {
		return false, err
	}
	listing, err := p.repo.WithLimit(maxListing).Run(ctx, "diff-tree", "-r", "-z", "--name-only", have, want)
	return slices.ContainsFunc(git.SplitNUL(listing), func(path string) bool { return !strings.HasPrefix(path, prefix) }), err
}

func (p *refPlanner) describe(ctx context.Context, plan *Plan) error {
	for _, ref := range slices.Sorted(differences(p.have.tips, p.want.tips)) {
		have, want := p.have.tips[ref], p.want.tips[ref]
		if !isTag(ref) {
			restored, err := p.commits(ctx, []string{want}, p.have.objects(""))
			if err != nil {
				return err
			}
			plan.RestoredCommits = append(plan.RestoredCommits, onBranch(restored, ref)...)
		}
		if ref != detachedHead {
			plan.Work.Refs = append(plan.Work.Refs, refStep{name(ref), have, want})
			plan.Refs = append(plan.Refs, RefMove{Name: shortName(ref), IsTag: isTag(ref), From: have, To: want})
		}
	}
	for _, stash := range missingFrom(p.have.stashes, p.stashes) {
		commit, err := p.commits(ctx, []string{stash}, nil, "--max-count=1")
		if err != nil {
			return err
		}
		plan.Work.Stashes = append(plan.Work.Stashes, onBranch(commit, stashRef)...)
	}
	plan.Stashes = plan.Work.Stashes
	if len(plan.Work.Refs) > 0 || len(plan.Work.Stashes) > 0 || p.have.position() != p.want.position() {
		plan.Work.Head = &headStep{p.have.position(), p.want.position()}
	}
	if p.have.headName() != p.want.headName() {
		plan.Head = &HeadMove{From: p.have.headName(), To: p.want.headName()}
	}

	hash := func(c Commit) string { return c.Hash }
	plan.Commits = uniqueBy(append(plan.Commits, p.takenOff...), hash)
	plan.RestoredCommits = uniqueBy(plan.RestoredCommits, hash)
	plan.KeptCommits = uniqueBy(append(plan.KeptCommits, p.kept...), func(c KeptCommit) string { return c.Hash })
	plan.Conflicts = append(plan.Conflicts, p.conflicts...)
	return nil
}

func keep(commits []Commit, reason Reason) []KeptCommit {
	var kept []KeptCommit
	for _, c := range commits {
		kept = append(kept, KeptCommit{c, reason})
	}
	return kept
}
