// Package work gives a task a topic, a git worktree and a branch of its own with /work, and ends
// it with /done: in a merge, in a pull request, or discarded.
//
// Its git runs with the owner's rights, on files that code in the sandbox can write. So it keeps
// to plumbing that looks into no submodule, and to the folders that it recorded at the start.
package work

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	cardButton  = "work"
	offerButton = "work-here"
	// stepLimit allows for the checkout or the push of a large repository.
	stepLimit = 10 * time.Minute
)

// Topics makes places for new conversations on one channel.
type Topics interface {
	// OpenTopic makes one beside an address. It is called by the title or by the short name. The message
	// says how to get there, in a sentence and at most a button. The error tells the owner what to do.
	OpenTopic(ctx context.Context, beside store.Address, title, name string) (store.Address, outbox.Message, error)
	// SetTopicClosed closes or reopens one, where the channel has such a thing.
	SetTopicClosed(ctx context.Context, topic store.Address, isClosed bool) error
	// DeleteTopic takes back OpenTopic.
	DeleteTopic(ctx context.Context, topic store.Address) error
}

// Options join the feature to the channels, the review page and the sandbox.
type Options struct {
	Topics map[string]Topics // by channel
	// IsScript is true of an address where a program reads the answer, which then gets no offer.
	IsScript func(store.Address) bool
	// ShowDiff makes the messages that show a range at an address. There are none if nothing differs.
	ShowDiff func(ctx context.Context, r git.Range, folder string, title md.Doc, to store.Address, c store.Conversation) ([]outbox.Message, error)
	// CheckSettings says why code in the sandbox could have written the settings of a folder's repository, or returns "".
	CheckSettings func(ctx context.Context, folder string) string
	// Planted also objects to a command that is still running there, and to what a submodule would run.
	Planted func(folder string) string
}

// Feature is /work and /done.
type Feature struct {
	*conduit.Deps
	conversations *conduit.Conversations
	options       Options

	naming       sync.Mutex // held from the choice of a name until it is stored
	repositories sync.Map   // a *sync.Mutex for each, by its common folder
}

// Wire adds the feature. None of it works in a shared group, whose members would read of the owner's checkout and remotes.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) *Feature {
	f := &Feature{Deps: d, conversations: r.Conversations, options: o}
	r.AddCommand(conduit.Command{Name: "work", Help: "Start a task on its own branch", Run: r.SlowWithin("work", stepLimit, f.workCommand)})
	r.AddCommand(conduit.Command{Name: "done", Help: "Merge or discard that task", Run: r.SlowWithin("done", stepLimit, f.doneCommand)})
	r.AddButton(conduit.Button{Name: cardButton, Run: r.SlowWithin("work card", stepLimit, f.pressCard)})
	r.AddButton(conduit.Button{Name: offerButton, Run: r.SlowWithin(offerButton, stepLimit, f.acceptOffer)})
	r.AddPromptSource(conduit.PromptSource{Prepare: f.offerAtFirstTurn})
	r.AddService(f.pruneHourly)
	return f
}

// lockRepository keeps two steps from running in one repository at once.
func (f *Feature) lockRepository(w store.Work) (unlock func()) {
	entry, _ := f.repositories.LoadOrStore(w.Origin.CommonDir, new(sync.Mutex))
	mutex := entry.(*sync.Mutex)
	mutex.Lock()
	return mutex.Unlock
}

func hasWorktree(w store.Work) bool { return w.Worktree.Top != "" }

// folderOf is where the work's conversation is, and originOf is the same place in the checkout that it came from.
func folderOf(w store.Work) string { return filepath.Join(w.Worktree.Top, w.Prefix) }
func originOf(w store.Work) string { return filepath.Join(w.Origin.Top, w.Prefix) }

// isIn says whether a conversation has its folder in the work's worktree.
func (f *Feature) isIn(w store.Work, c store.Conversation) bool {
	return hasWorktree(w) && disk.IsWithin(w.Worktree.Top, disk.RealPath(f.StartFolder(c)))
}

// isBusy does not count the messages that wait, as they may only be waiting for the step that asks.
func isBusy(now conduit.Snapshot) bool { return now.State != "" || len(now.Jobs) > 0 }

// busy is a conversation that has a turn or background work.
type busy struct {
	conduit.ConversationReport
	hasTurn bool
}

// busyIn lists the conversations and task runs that are at work in a tree.
func (f *Feature) busyIn(top string) (found []busy, err error) {
	report, err := f.conversations.Report()
	if err != nil {
		return nil, err
	}
	for _, c := range report.Conversations {
		if !disk.IsWithin(top, disk.RealPath(c.Folder)) {
			continue
		}
		now, err := f.conversations.Snapshot(c.ID)
		if err != nil {
			return nil, err
		}
		if isBusy(now) {
			found = append(found, busy{c, now.State != ""})
		}
	}
	return found, nil
}
