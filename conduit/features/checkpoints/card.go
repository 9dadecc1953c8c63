package checkpoints

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"conduit/conduit/claude"
	"conduit/conduit/features/checkpoints/snapshot"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// listed is how many items each list of a card shows, which keeps the card to one message.
const listed = 8

// version is a digest of all that a card offers. Its buttons carry it, so that a tap on an older
// copy of the card applies nothing that the owner has not seen.
func (o offer) version() string {
	sum := sha256.Sum256(fmt.Append(nil, o.undo.Checkpoints, o.plan.Digest()))
	return fmt.Sprintf("%x", sum[:6])
}

func (o offer) card() outbox.Message {
	id, where := o.undo.ID, md.Bold(filepath.Base(o.undo.Folder))
	heading := md.Format("**Undo this turn** in %s?", where)
	if len(o.turns) > 1 {
		heading = md.Format("**Undo these %d turns** in %s?", len(o.turns), where)
	}
	var actions []outbox.Button
	changes := describePlan(o.plan, plannedHeadings())
	if o.plan.IsEmpty() {
		changes = md.Format("No file or branch would change.")
	} else {
		actions = append(actions, outbox.NewButton("Undo files", undoButton, id, o.version()))
	}
	var history md.Doc
	switch {
	case o.rewind != nil:
		actions = append(actions, outbox.NewButton("Undo files and chat", undoButton, id, o.version(), withChat))
		history = md.Format("**Undo files and chat** also makes Claude forget all that was said from that turn on.")
	case errors.Is(o.noRewind, claude.ErrCompacted):
		history = md.Format("The chat cannot be undone, as its history has been compacted since.")
	case o.noRewind != nil:
		history = md.Format("The chat cannot be undone. %s", md.Sentence(o.noRewind.Error()))
	}
	others := []outbox.Button{outbox.NewButton("Cancel", cancelButton, id)}
	if o.earlier != 0 {
		others = append(others, outbox.NewButton("⬅️ Earlier turn", earlierButton, id, o.earlier))
	}
	var late md.Doc
	if slices.ContainsFunc(o.turns, func(c store.Checkpoint) bool { return c.Late }) {
		late = md.Format("⚠️ The end of a turn was recorded late. Whatever you changed before that counts as the turn's, so check the list.")
	}
	limits := md.Format("Nothing outside this folder is undone: not a push, a deployment, a sent message or an installed package.")
	return outbox.Message{
		Text:    md.Paragraphs(heading, describeTurns(o.turns), changes, describeLeft(o.plan, nil), late, md.Join(" ", limits, history)),
		Buttons: append(outbox.Row(actions...), others), Tag: cardTag(o.undo),
	}
}

// outcome is an undo or a redo that has been applied.
type outcome struct {
	undo    store.Undo
	isRedo  bool
	turns   []store.Checkpoint
	plan    snapshot.Plan
	skipped []string
	rewound bool // Claude's history has changed too
}

func (o outcome) isComplete() bool { return describeLeft(o.plan, o.skipped).IsEmpty() }

func (o outcome) card() outbox.Message {
	heading, button := md.Format("↩️ **Undone**"), outbox.NewButton("↪️ Redo", redoButton, o.undo.ID)
	history := md.Format("Claude will be told with your next message. Nothing outside this folder was undone.")
	if o.rewound {
		history = md.Format("Claude has forgotten that part of the chat. Nothing outside this folder was undone.")
	}
	if o.isRedo {
		heading, button = md.Format("↪️ **Redone**"), outbox.NewButton("↩️ Undo", offerButton, o.turns[0].ID)
		switch {
		case o.rewound:
			history = md.Format("Claude remembers that part of the chat again.")
		case o.undo.Rewind != nil:
			history = md.Format("The chat has gone on since, so that part of it stays forgotten. Claude will be told about the files.")
		default:
			history = md.Format("Claude will be told with your next message.")
		}
	}
	return outbox.Message{
		Text: md.Paragraphs(md.Format("%s in %s", heading, md.Bold(filepath.Base(o.undo.Folder))), describeTurns(o.turns),
			describePlan(o.plan, doneHeadings()), describeLeft(o.plan, o.skipped), history),
		Buttons: outbox.Row(button), Audience: o.undo.Audience, Silent: true, Tag: cardTag(o.undo),
	}
}

// note tells Claude what has happened to the files. Their names are material, since anybody may have chosen them.
func (o outcome) note(r *md.Renderer) store.Note {
	text := "The owner has undone the changes that earlier work made in the folder. Do not make them again unasked, and read a file again before you rely on it."
	if o.isRedo {
		text = "The owner has put back the changes to the folder that they had undone. Read a file again before you rely on it."
	}
	details := md.Paragraphs(describeTurns(o.turns), describePlan(o.plan, doneHeadings()), describeLeft(o.plan, o.skipped))
	return store.Note{
		Conversation: o.turns[0].Conversation, Audience: o.turns[0].Audience, Text: text,
		Material: []store.Material{{Source: "Conduit's record of that", Text: r.Markdown(details)}},
	}
}

func describeTurns(turns []store.Checkpoint) md.Doc {
	var lines []md.Doc
	for _, c := range turns {
		lines = append(lines, md.Line(c.Title, 80))
	}
	return md.Quote(shorten(lines))
}

// headings go over the lists of a plan.
type headings struct {
	restored, merged, recreated, deleted     string
	removedCommits, restoredCommits, stashes string
}

func plannedHeadings() headings {
	return headings{
		restored: "Files to restore", merged: "Files to restore, keeping later edits", recreated: "Deleted files to bring back", deleted: "Files to delete",
		removedCommits: "Commits to take off the branch", restoredCommits: "Commits to put back on the branch", stashes: "To put back in the stash",
	}
}

func doneHeadings() headings {
	return headings{
		restored: "Restored", merged: "Restored, keeping later edits", recreated: "Brought back", deleted: "Deleted",
		removedCommits: "Taken off the branch", restoredCommits: "Put back on the branch", stashes: "Put back in the stash",
	}
}

// describePlan lists what a plan changes.
func describePlan(plan snapshot.Plan, h headings) md.Doc {
	paths := map[snapshot.Action][]string{}
	for _, change := range plan.Files {
		paths[change.Action] = append(paths[change.Action], change.Path)
	}
	var repository []md.Doc
	if plan.RebuildsGit {
		repository = append(repository, md.Format("`.git` comes back, with its branches and commits"))
	}
	if plan.RemovesGit {
		repository = append(repository, md.Format("`.git` goes, with its branches and commits, as it was made since"))
	}
	if plan.Head != nil {
		repository = append(repository, md.Format("%s is checked out in place of %s", codeName(plan.Head.To), codeName(plan.Head.From)))
	}
	for _, ref := range plan.Refs {
		kind := "branch"
		if ref.IsTag {
			kind = "tag"
		}
		switch {
		case ref.To == "":
			repository = append(repository, md.Format("the %s %s goes", kind, codeName(ref.Name)))
		case ref.From == "":
			repository = append(repository, md.Format("the %s %s comes back", kind, codeName(ref.Name)))
		default:
			repository = append(repository, md.Format("the %s %s moves to %s", kind, codeName(ref.Name), shortHash(ref.To)))
		}
	}
	return md.Paragraphs(
		list(h.restored, codeNames(paths[snapshot.Restore])),
		list(h.merged, codeNames(paths[snapshot.Merge])),
		list(h.recreated, codeNames(paths[snapshot.Recreate])),
		list(h.deleted, codeNames(paths[snapshot.Delete])),
		list(h.removedCommits, commits(plan.Commits)),
		list(h.restoredCommits, commits(plan.RestoredCommits)),
		list(h.stashes, commits(plan.Stashes)),
		list("In the repository", repository),
	)
}

// describeLeft lists what a plan cannot take back. It is empty if there is nothing.
func describeLeft(plan snapshot.Plan, skipped []string) md.Doc {
	var kept []md.Doc
	for _, c := range plan.KeptCommits {
		kept = append(kept, md.Format("%s (%s)", commit(c.Commit), c.Reason))
	}
	return md.Paragraphs(
		list("⚠️ Left alone, as they have changed since", codeNames(append(skipped, plan.Conflicts...))),
		list("⚠️ Commits that stay", kept),
		list("⚠️ Not undone, as no checkpoint holds them", codeNames(plan.Unrecorded)),
	)
}

func list(heading string, items []md.Doc) md.Doc {
	if len(items) == 0 {
		return md.Doc{}
	}
	lines := make([]md.Doc, len(items))
	for i, item := range items {
		lines[i] = md.Format("- %s", item)
	}
	return md.Lines(md.Format("%s:", heading), shorten(lines))
}

func shorten(lines []md.Doc) md.Doc {
	if len(lines) <= listed+1 {
		return md.Lines(lines...)
	}
	return md.Lines(md.Lines(lines[:listed]...), md.Format("- and %d more", len(lines)-listed))
}

func codeName(path string) md.Doc { return md.Code(md.Tail(path, 60)) }

func codeNames(paths []string) (docs []md.Doc) {
	for _, path := range paths {
		docs = append(docs, codeName(path))
	}
	return docs
}

func shortHash(hash string) md.Doc { return md.Code(hash[:min(len(hash), 7)]) }

func commit(c snapshot.Commit) md.Doc {
	return md.Format("%s %s", shortHash(c.Hash), md.Line(md.Visible(c.Subject), 60))
}

func commits(all []snapshot.Commit) (docs []md.Doc) {
	for _, c := range all {
		docs = append(docs, commit(c))
	}
	return docs
}
