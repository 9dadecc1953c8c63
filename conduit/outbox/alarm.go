package outbox

import (
	"errors"

	"conduit/conduit/md"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// Alarm reaches the owner while the database cannot hold a row. It bypasses the chat's
// sender, which may itself be waiting for the disk, and gives up once writes succeed again.
func (o *Outbox) Alarm(text md.Doc) {
	home, ok := o.Home()
	if _, isOn := o.channels[home.Channel]; !ok || !isOn {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, part := range o.split(home.Channel, text) {
		o.start(func() { o.sendAlarm(Delivery{To: home, Part: part}) })
	}
}

func (o *Outbox) sendAlarm(d Delivery) {
	for failures := 1; o.db.Fault() != nil; failures++ {
		_, err := o.transmit(o.sending, d, store.Owner)
		if err == nil || errors.Is(err, ErrRefused) || !retry.Sleep(o.open, RetryDelay(err, failures)) {
			return
		}
	}
}
