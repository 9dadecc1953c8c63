package conduit

import (
	"context"
	"os"
	"testing"

	"conduit/conduit/store"
)

func TestAMessageIsNotConfirmedUntilTheDiskHasIt(t *testing.T) {
	r := bareRouter(t)
	r.Conversations.close() // so that it stays queued
	in := Inbound{Origin: Origin{Keys: []string{"key"}, From: store.Address{Channel: "test", Chat: "1"}}, Text: "hello"}
	chat, err := r.Conversations.At(in.Origin)
	must(t, err)

	// SQLite has its log open, and goes on committing to it. Only Sync goes by the name.
	log := r.deps.Paths.Database() + "-wal"
	must(t, os.Rename(log, log+".away"))
	ended, cancel := context.WithCancel(t.Context())
	cancel() // or Receive would wait for the disk to recover
	for _, delivery := range []string{"first", "second"} {
		if r.Receive(ended, in) == nil {
			t.Errorf("its %s delivery was confirmed", delivery)
		}
	}
	must(t, os.Rename(log+".away", log))
	must(t, r.Receive(t.Context(), in))
	if queued, err := r.deps.DB.Inputs(chat.ID, store.Queued); len(queued) != 1 {
		t.Errorf("the inbox holds %+v (%v)", queued, err)
	}
}

// Intake and the chat's sender may each find out.
func TestAChatIsMadeSharedOnlyOnce(t *testing.T) {
	r := bareRouter(t)
	r.Conversations.draining.Store(true) // so that no child starts
	r.deps.Outbox.Flush(0)               // and nothing is sent
	defer r.Conversations.running.Wait()
	row, err := r.Conversations.At(Origin{From: store.Address{Channel: "test", Chat: "1"}})
	must(t, err)
	for range 2 {
		must(t, r.Conversations.call(row.ID, (*conversation).share))
	}
	if queues, err := r.deps.DB.ChatQueues(); len(queues) != 1 || queues[0].Waiting != 1 {
		t.Errorf("the outbox holds %+v (%v)", queues, err)
	}
}
