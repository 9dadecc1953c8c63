package direct

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	maxRuns = 16
	// statusAfter spares a quick command its status.
	statusAfter = 1500 * time.Millisecond
)

// The causes with which a run's context ends.
var (
	errStopped   = errors.New("the owner stopped it")
	errTimeLimit = errors.New("it reached the time limit")
	errShutdown  = errors.New("a shutdown ended it")
)

// runs owns the goroutine of each /sh and /btw. Only the commit of the owner's own message or
// tap starts one, and that commit holds its receipt, so none can start twice.
type runs struct {
	*conduit.Deps
	recovered chan struct{}   // closed once the last daemon's have been read
	closing   context.Context // ends when the daemon stops
	cancel    context.CancelCauseFunc

	mu      sync.Mutex
	live    map[string]liveRun // by id
	running sync.WaitGroup
}

type liveRun struct {
	conversation int64
	stop         context.CancelCauseFunc
}

func newRuns(d *conduit.Deps) *runs {
	rs := &runs{Deps: d, recovered: make(chan struct{}), live: map[string]liveRun{}}
	rs.closing, rs.cancel = context.WithCancelCause(context.Background())
	return rs
}

// serve settles what the last daemon left, and ends every run when this one stops.
func (f *feature) serve(ctx context.Context) error {
	left, err := f.DB.StartedDirectCommands()
	if err != nil {
		return err
	}
	close(f.runs.recovered)
	for _, c := range left {
		f.runs.spawn(c, func(context.Context) {
			if c.State == store.DirectAsking {
				f.endAside(c, asideFailure(c, md.Format("Conduit ended unexpectedly. Ask again.")))
			} else {
				f.settleAfterCrash(c)
			}
		})
	}
	<-ctx.Done()
	f.runs.close()
	return nil
}

// start commits c with the action, and then runs work beside intake.
func (rs *runs) start(ctx context.Context, a *conduit.Action, c store.DirectCommand, work func(context.Context, store.DirectCommand)) error {
	select {
	case <-rs.recovered: // any sooner, c would be taken for one of the last daemon's
	case <-ctx.Done():
		return ctx.Err()
	}
	rs.mu.Lock()
	count := len(rs.live)
	rs.mu.Unlock()
	if count >= maxRuns {
		return fmt.Errorf("%d commands are running already: stop one, or wait for one to end", count)
	}
	return a.Update(func(tx *store.Tx) error {
		tx.OnCommit(func() { rs.spawn(c, func(ctx context.Context) { work(ctx, c) }) })
		return tx.PutDirectCommand(c)
	})
}

// spawn does nothing once the daemon is stopping. The row is then left for the next one to report.
func (rs *runs) spawn(c store.DirectCommand, work func(context.Context)) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.closing.Err() != nil {
		return
	}
	ctx, stop := context.WithCancelCause(rs.closing)
	rs.live[c.ID] = liveRun{c.Conversation, stop}
	rs.running.Go(func() {
		defer stop(nil)
		work(ctx)
		rs.mu.Lock()
		defer rs.mu.Unlock()
		delete(rs.live, c.ID)
	})
}

func (rs *runs) close() {
	rs.mu.Lock()
	rs.cancel(errShutdown)
	rs.mu.Unlock()
	rs.running.Wait()
}

// stop handles the button of a status.
func (rs *runs) stop(_ context.Context, a *conduit.Action) error {
	rs.mu.Lock()
	run, isRunning := rs.live[a.Params.Text(0)]
	rs.mu.Unlock()
	if !isRunning {
		a.Toast(md.Format("That has already ended."))
		a.Disarm()
		return nil
	}
	run.stop(errStopped)
	a.Toast(md.Format("Stopping."))
	return nil
}

// stopIn ends a conversation's runs, and says how many there were.
func (rs *runs) stopIn(conversation int64) (stopped int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, run := range rs.live {
		if run.conversation == conversation {
			run.stop(errStopped)
			stopped++
		}
	}
	return stopped
}

func statusTag(c store.DirectCommand) string { return "direct:" + c.ID }

// showStatus posts or changes the message that says c is running. It does not wait out a full
// disk, as Stop and the time limit must still work then.
func (rs *runs) showStatus(c store.DirectCommand, text md.Doc) {
	m := outbox.Message{Text: text, Silent: true, Tag: statusTag(c), Buttons: outbox.Row(outbox.NewButton("⏹ Stop", stopButton, c.ID))}
	rs.logFailure(rs.DB.Update(func(tx *store.Tx) error { return rs.Outbox.Send(tx, c.From, m) }))
}

// write waits out a full disk, until the daemon stops.
func (rs *runs) write(change func(*store.Tx) error) {
	rs.logFailure(rs.DB.UpdateRetrying(rs.closing, change))
}

func (rs *runs) logFailure(err error) {
	if err != nil && !store.IsFault(err) { // each fault has been reported already
		rs.Log.Error("record a direct command", "error", err)
	}
}

// forget deletes c and its status.
func (rs *runs) forget(tx *store.Tx, c store.DirectCommand) error {
	return errors.Join(tx.DeleteDirectCommand(c.ID), rs.Outbox.Remove(tx, c.From, statusTag(c)))
}

// sendResult queues m as the end of the owner's message, and as a page if it is long.
func (f *feature) sendResult(tx *store.Tx, c store.DirectCommand, m outbox.Message) error {
	m.Reply.Conversation = c.Conversation
	if c.Message != "" {
		m.Ends = []string{c.Message}
	}
	return f.output.Send(tx, c.From, m)
}

func newCommand(a *conduit.Action, state store.DirectState, text string) store.DirectCommand {
	return store.DirectCommand{
		ID: store.NewID(), State: state, Conversation: a.Conversation.ID, From: a.From, Message: a.Own, Text: text, ReceivedAt: time.Now(),
	}
}
