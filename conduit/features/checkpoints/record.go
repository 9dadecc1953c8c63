package checkpoints

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/features/checkpoints/snapshot"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// failingVar names the folders whose owner has been told that they get no checkpoint.
const failingVar = "checkpoints.failing"

// recording is a conversation's work since its first call that may write. The core runs one
// child's hooks in turn, so only the first group of fields, which others read, needs the lock.
type recording struct {
	folder     string
	isCovered  bool
	unrecorded []string

	checkpoint int64 // zero if none could be taken
	calls      int
}

// mayWrite is true of any tool that is not known to leave the folder alone. A subagent's own
// calls are seen one by one.
func mayWrite(tool string) bool {
	switch tool {
	case "Read", "Glob", "Grep", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode",
		"Agent", "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet":
		return false
	}
	return !strings.HasPrefix(tool, claude.ToolPrefix)
}

func (cs *Checkpoints) beforeTool(ctx context.Context, w conduit.Work, call store.ToolCall, approved bool) {
	if !mayWrite(call.Tool) {
		return
	}
	rec := cs.recordingOf(w)
	if !approved {
		rec.calls++
	}
	// The first call's card may have waited for an hour, and what the owner changed meanwhile is not Claude's work.
	if rec.calls > 1 {
		return
	}
	if err := cs.begin(ctx, w, rec); err != nil {
		cs.reportFailure(w.To, w.Conversation.Audience(), w.Folder, err)
	}
}

func (cs *Checkpoints) recordingOf(w conduit.Work) *recording {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.recordings[w.Conversation.ID] == nil {
		cs.recordings[w.Conversation.ID] = &recording{folder: w.Folder}
	}
	return cs.recordings[w.Conversation.ID]
}

func (cs *Checkpoints) isRecording(folder string) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, rec := range cs.recordings {
		if overlap(rec.folder, folder) {
			return true
		}
	}
	return false
}

// overlap says whether two folders are the same, or one is inside the other.
func overlap(a, b string) bool {
	a, b = disk.RealPath(a), disk.RealPath(b)
	return disk.IsWithin(a, b) || disk.IsWithin(b, a)
}

// begin records the folder as the work finds it, in place of any earlier record.
func (cs *Checkpoints) begin(ctx context.Context, w conduit.Work, rec *recording) error {
	select {
	case <-cs.recovered:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := cs.endLate(ctx, w.Folder); err != nil {
		return err
	}
	before, err := cs.snapshots.Take(ctx, w.Folder)
	if err != nil {
		return err
	}
	unrecorded, err := cs.snapshots.Unrecorded(ctx, w.Folder, before)
	if err != nil {
		return err
	}
	c := store.Checkpoint{
		Conversation: w.Conversation.ID, Audience: w.Conversation.Audience(), Folder: w.Folder, Before: string(before),
		Receipt: store.ReceiptWithAnswer, StartedAt: time.Now(),
	}
	cs.assign(&c, w)
	err = cs.DB.Update(func(tx *store.Tx) error {
		return errors.Join(tx.DeleteCheckpoint(rec.checkpoint), tx.AddCheckpoint(&c))
	})
	if err != nil {
		return err
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	rec.checkpoint, rec.isCovered, rec.unrecorded = c.ID, true, unrecorded
	return nil
}

// assign gives a checkpoint to the turn that is running. Work that began between turns goes to the next.
func (cs *Checkpoints) assign(c *store.Checkpoint, w conduit.Work) {
	title := md.Format("Work in the background")
	switch {
	case w.Job != "":
		title = md.Text(w.Conversation.Title)
	case len(w.Inputs) == 0:
	case w.Inputs[0].Continuation:
		title = md.Format("Earlier work, continued")
	default:
		title = md.Text(w.Inputs[0].Text).Or(md.Format("A file or a forward"))
	}
	c.Turn, c.To, c.InputUUID, c.Title = w.Turn, w.To, w.InputUUID, cs.Renderer.Plain(md.Line(title, 100))
	if !w.StartedAt.IsZero() && w.StartedAt.Before(c.StartedAt) {
		c.StartedAt = w.StartedAt
	}
}

func (cs *Checkpoints) afterTools(ctx context.Context, w conduit.Work) {
	cs.mu.Lock()
	rec := cs.recordings[w.Conversation.ID]
	cs.mu.Unlock()
	if rec == nil {
		return
	}
	defer func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		delete(cs.recordings, w.Conversation.ID)
	}()
	if rec.checkpoint == 0 {
		return
	}
	err := cs.end(ctx, rec.checkpoint, func(c *store.Checkpoint) {
		if c.Turn == "" {
			cs.assign(c, w)
		}
		if w.Turn == "" { // no answer is coming
			c.Receipt = store.ReceiptApart
		}
	})
	if err != nil {
		cs.reportFailure(w.To, w.Conversation.Audience(), w.Folder, err)
	}
}

// endOpenCheckpoints is for the turns that the last daemon's end cut off.
func (cs *Checkpoints) endOpenCheckpoints(ctx context.Context) error {
	if err := cs.DB.UpdateUnsynced(func(tx *store.Tx) error { return tx.MarkOpenCheckpointsLate(time.Now()) }); err != nil {
		return err
	}
	return cs.endLate(ctx, string(filepath.Separator))
}

// endLate records the ends that could not be recorded in time, of the work that overlaps a folder.
func (cs *Checkpoints) endLate(ctx context.Context, folder string) error {
	cs.endingLate.Lock()
	defer cs.endingLate.Unlock()
	late, err := cs.DB.LateCheckpoints()
	for _, c := range late {
		if !overlap(c.Folder, folder) {
			continue
		}
		if err := cs.end(ctx, c.ID, func(c *store.Checkpoint) { c.Receipt = store.ReceiptApart }); err != nil {
			cs.reportFailure(c.To, c.Audience, c.Folder, err)
		}
	}
	return err
}

// end records the folder as the work has left it. A checkpoint that holds no change is dropped.
func (cs *Checkpoints) end(ctx context.Context, id int64, change func(*store.Checkpoint)) error {
	c, err := cs.DB.Checkpoint(id)
	if err != nil {
		return err
	}
	var summary snapshot.Summary
	after, err := cs.snapshots.Take(ctx, c.Folder)
	if err == nil {
		summary, err = cs.snapshots.Summarize(ctx, c.Folder, snapshot.Span{From: snapshot.ID(c.Before), To: after})
	}
	if err != nil && errors.Is(ctx.Err(), context.Canceled) { // the daemon is stopping, and the next one ends it
		return ctx.Err()
	}
	if err != nil {
		return errors.Join(err, cs.keepForLater(c, change))
	}
	if !summary.Changed() {
		return cs.DB.UpdateUnsynced(func(tx *store.Tx) error { return tx.DeleteCheckpoint(id) })
	}
	// The commit of the answer or of the receipt's delivery waits for the disk, and takes this with it.
	return cs.DB.UpdateUnsynced(func(tx *store.Tx) error {
		c, err := tx.ChangeCheckpoint(id, func(c *store.Checkpoint) {
			change(c)
			c.After, c.EndedAt = string(after), time.Now()
			c.Changes = store.Changes{
				Branch: summary.Branch, Files: summary.Files, Added: summary.Added, Removed: summary.Removed, Commits: summary.Commits,
				Lost: summary.Lost, FirstLost: summary.FirstLost,
			}
		})
		if err == nil && c.Receipt == store.ReceiptApart {
			err = cs.sendReceipt(tx, c)
		}
		if err != nil {
			return err
		}
		_, err = setFailing(tx, c.Folder, false)
		return err
	})
}

// keepForLater keeps a checkpoint whose end could not be recorded, since it may hold the only copy of what the work deleted.
func (cs *Checkpoints) keepForLater(c store.Checkpoint, change func(*store.Checkpoint)) error {
	if c.Late {
		return nil
	}
	return cs.DB.Update(func(tx *store.Tx) error {
		_, err := tx.ChangeCheckpoint(c.ID, func(c *store.Checkpoint) {
			change(c)
			c.Late, c.EndedAt = true, time.Now()
		})
		return err
	})
}

// reportFailure tells the owner once that a folder gets no checkpoint, until it has had one again.
func (cs *Checkpoints) reportFailure(to store.Address, audience store.Audience, folder string, why error) {
	if errors.Is(why, context.Canceled) {
		return
	}
	if errors.Is(why, context.DeadlineExceeded) {
		why = errors.New("recording it takes too long: choose a smaller folder with /cd, or put large folders in `.gitignore`")
	}
	cs.Log.Warn("take a checkpoint", "folder", folder, "error", why)
	text := md.Format("⚠️ Conduit cannot take a checkpoint of %s, so what Claude changes there has no receipt and cannot be undone. %s",
		md.Code(folder), md.Sentence(why.Error()))
	err := cs.DB.Update(func(tx *store.Tx) error {
		if isNews, err := setFailing(tx, folder, true); !isNews || to == (store.Address{}) {
			return err
		}
		return cs.Outbox.Send(tx, to, outbox.Message{Text: text, Audience: audience, Silent: true})
	})
	if err != nil {
		cs.Log.Error("report a checkpoint that failed", "error", err)
	}
}

// setFailing records whether a folder's checkpoints fail, and says whether that is a change.
func setFailing(tx *store.Tx, folder string, failing bool) (bool, error) {
	var folders []string
	if err := tx.Var(failingVar, &folders); err != nil || slices.Contains(folders, folder) == failing {
		return false, err
	}
	if failing {
		folders = append(folders, folder)
	} else {
		folders = slices.DeleteFunc(folders, func(other string) bool { return other == folder })
	}
	if err := tx.SetVar(failingVar, folders); err != nil {
		return false, fmt.Errorf("record which folders have no checkpoints: %w", err)
	}
	return true, nil
}
