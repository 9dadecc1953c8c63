package work

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit/git"
	"conduit/conduit/store"
)

// This file has the only code that writes in the owner's checkout. It begins only if they have
// changed none of the files that it will, so it can always put those back.

// checkoutLimit bounds what not even a shutdown interrupts.
const checkoutLimit = 5 * time.Minute

// change is one file that differs between two commits. A mode of zeros means that there is no such file.
type change struct {
	name             string
	oldMode, oldBlob string
	newMode, newBlob string
}

const noMode = "000000"

func (r repository) changesBetween(ctx context.Context, from, to string) (changes []change, err error) {
	entries, err := r.entries(ctx, "diff-tree", "-r", "--no-renames", "--ignore-submodules=none", "-z", from, to)
	for ; len(entries) >= 2 && err == nil; entries = entries[2:] {
		c := change{name: entries[1]}
		_, err = fmt.Sscanf(entries[0], ":%s %s %s %s", &c.oldMode, &c.newMode, &c.oldBlob, &c.newBlob)
		changes = append(changes, c)
	}
	return changes, err
}

// fastForward moves the base, with its index and its files, or leaves all three as they are.
func (p *piece) fastForward(ctx context.Context, tree git.Tree, from, to string) error {
	checkout, err := p.open(ctx, tree)
	if err != nil {
		return err
	}
	others, err := p.f.busyIn(tree.Top)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(others, func(b busy) bool { return b.hasTurn }); i >= 0 {
		return fmt.Errorf("the merge would change files under Claude, which is at work in “%s”: tap Merge again once that has ended", others[i].Name)
	}
	if err := checkout.checkUndisturbed(ctx, from, to); err != nil {
		return err
	}
	p.Merging = &store.FastForward{Checkout: tree, From: from, To: to, StartedAt: time.Now()}
	if err := p.save(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkoutLimit)
	defer cancel()
	_, err = checkout.Run(ctx, "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", to)
	// Git has then written nothing, and the lock and any half-written files are another command's.
	if err != nil && strings.Contains(err.Error(), "index.lock': File exists") {
		p.Merging = nil
		return errors.Join(fmt.Errorf("nothing was merged, because another git command is running in `%s`: tap Merge again once that has ended. If there is none, remove `%s`",
			tree.Top, filepath.Join(tree.GitDir, "index.lock")), p.save())
	}
	return errors.Join(err, p.settleFastForward(context.WithoutCancel(ctx)))
}

// checkUndisturbed names the owner's own changes among the files that would change.
func (r repository) checkUndisturbed(ctx context.Context, from, to string) error {
	changes, changesErr := r.changesBetween(ctx, from, to)
	// Unlike diff-index, this passes over a file that has only been touched.
	status, statusErr := r.entries(ctx, "status", "--porcelain", "--no-renames", "--untracked-files=no", "-z")
	if err := errors.Join(changesErr, statusErr); err != nil {
		return err
	}
	isOwners := map[string]bool{}
	for _, entry := range status {
		isOwners[entry[len("XY "):]] = true
	}
	var inTheWay []string
	for _, c := range changes {
		info, err := os.Lstat(filepath.Join(r.Top, c.name))
		isUntracked := c.oldMode == noMode && err == nil && !info.IsDir() // Git itself sees to a folder.
		if isOwners[c.name] || isUntracked {
			inTheWay = append(inTheWay, "`"+c.name+"`")
		}
	}
	if len(inTheWay) > listed {
		inTheWay = append(inTheWay[:listed], fmt.Sprintf("and %d more", len(inTheWay)-listed))
	}
	if len(inTheWay) > 0 {
		return fmt.Errorf("nothing was merged, because that would overwrite what you have not committed in `%s`: %s. Commit, stash or move that, and tap Merge again",
			r.Top, strings.Join(inTheWay, ", "))
	}
	return nil
}

// settleFastForward takes back one that failed or was cut off before it moved the branch.
func (p *piece) settleFastForward(ctx context.Context) error {
	if p.Merging == nil {
		return nil
	}
	move := *p.Merging
	checkout, err := p.open(ctx, move.Checkout)
	if err != nil && exists(move.Checkout.Top) {
		return err
	}
	if err == nil {
		if err := checkout.rollBack(ctx, move); err != nil {
			return fmt.Errorf("take back a merge that was cut off in `%s`: %w", move.Checkout.Top, err)
		}
	}
	p.Merging = nil
	return p.save()
}

func (r repository) rollBack(ctx context.Context, move store.FastForward) error {
	if head, err := r.commitOf(ctx, "HEAD"); head != move.From {
		return err
	}
	changes, err := r.changesBetween(ctx, move.From, move.To)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.oldMode == submoduleMode || c.newMode == submoduleMode })
	written, err := r.writtenAmong(ctx, changes, move.StartedAt)
	if err != nil {
		return err
	}
	staged, err := r.entries(ctx, "diff-index", "--cached", "--name-only", "-z", move.To, "--")
	if err != nil {
		return err
	}
	slices.Sort(staged)
	var entries, restore []string
	for _, c := range changes {
		if _, differs := slices.BinarySearch(staged, c.name); !differs {
			entries = append(entries, c.oldMode+" "+c.oldBlob+"\t"+c.name)
		}
		if written[c.name] && c.oldMode != noMode {
			restore = append(restore, c.name)
		}
	}
	r.removeStaleLock(move.StartedAt)
	if _, err := r.feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := removeFiles(r.Top, written); err != nil {
		return err
	}
	_, err = r.feed(ctx, restore, "checkout-index", "--index", "-z", "--stdin")
	return err
}

// writtenAmong finds the files that git has reached: they are as the merge has them, or are missing,
// or have just been made and are still empty. Any other is as it was, or the owner has edited it since.
func (r repository) writtenAmong(ctx context.Context, changes []change, since time.Time) (map[string]bool, error) {
	scratch, folder, err := r.withScratchIndex()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	written := map[string]bool{}
	var entries []string
	for _, c := range changes {
		info, err := os.Lstat(filepath.Join(r.Top, c.name))
		switch {
		case err != nil, info.IsDir(), info.Size() == 0 && info.ModTime().After(since):
			written[c.name] = true
		case c.newMode != noMode:
			written[c.name] = true
			entries = append(entries, c.newMode+" "+c.newBlob+"\t"+c.name)
		}
	}
	if _, err := scratch.feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	if _, err := scratch.Run(ctx, "update-index", "-q", "--refresh"); err != nil {
		return nil, err
	}
	others, err := scratch.entries(ctx, "diff-files", "--name-only", "-z")
	for _, name := range others {
		delete(written, name)
	}
	return written, err
}

// removeStaleLock removes the lock of a git that was killed while it wrote files. That one is
// still empty, where a command that waits for the owner has filled its own.
func (r repository) removeStaleLock(startedAt time.Time) {
	const slack = 10 * time.Second
	lock := filepath.Join(r.GitDir, "index.lock")
	if info, err := os.Lstat(lock); err == nil && info.Size() == 0 && info.ModTime().Sub(startedAt).Abs() < slack {
		_ = os.Remove(lock) // If it stays, git says so.
	}
}

// removeFiles also removes the folders that are left empty, as git does.
func removeFiles(top string, names map[string]bool) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range names {
		if info, err := root.Lstat(name); err != nil || info.IsDir() {
			continue
		}
		if err := root.Remove(name); err != nil {
			return err
		}
		for dir := filepath.Dir(name); dir != "." && root.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	return nil
}
