package telegram_test

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"conduit/channels/telegram"
	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// rig is the channel on a real router. Unless it is given a model it has no Claude Code, so
// every input ends up held, where a test can read it.
type rig struct {
	*testing.T
	phone   *tg.Server
	core    conduittest.Core
	channel *telegram.Channel
	stop    func()
}

func newRig(t *testing.T) *rig { return newRigWith(t, conduittest.Options{}) }

func newRigWith(t *testing.T, o conduittest.Options) *rig {
	t.Parallel()
	d := &rig{T: t, phone: tg.New(t)}
	d.wire(o, tg.Owner)
	return d
}

func (d *rig) wire(o conduittest.Options, owner int64) {
	o.Env = func(env map[string]string) {
		env["TELEGRAM_API_URL"], env["TELEGRAM_BOT_TOKEN"], env["TELEGRAM_OWNER_ID"] = d.phone.URL, tg.Token, strconv.FormatInt(owner, 10)
	}
	d.core = conduittest.NewCore(d.T, o)
	var err error
	d.channel, err = telegram.New(d.core.Router, d.core.Deps, telegram.Options{Telegram: d.core.Config.Telegram, Commands: d.core.Commands, Console: io.Discard})
	d.must(err)
	d.Cleanup(d.channel.Close)
	d.core.AddChannel(telegram.Name, d.channel, telegram.Pace())
}

func (d *rig) must(err error) {
	d.Helper()
	conduittest.Must(d.T, err)
}

// run serves until stop is called, or the test ends.
func (d *rig) run() {
	ctx, cancel := context.WithCancel(d.Context())
	var running sync.WaitGroup
	router := d.core.Router
	running.Go(func() {
		if err := router.Run(ctx); err != nil {
			d.Errorf("run the router: %v", err)
		}
	})
	d.stop = func() {
		cancel()
		running.Wait()
	}
	d.Cleanup(d.stop)
}

// runAgain starts another daemon on the database of one that has stopped.
func (d *rig) runAgain(owner int64) {
	db := d.core.DB
	d.wire(conduittest.Options{Setup: func(s *conduit.Setup) { s.DB = db }}, owner)
	d.run()
}

// post queues a message, as a feature would.
func (d *rig) post(chat int64, m outbox.Message) {
	d.Helper()
	d.must(d.core.DB.Update(func(tx *store.Tx) error { return d.core.Outbox.Send(tx, telegram.Address(chat), m) }))
}

// arrival waits for a message of the bot's that holds text, in one chat.
func (d *rig) arrival(chat int64, text string) {
	d.Helper()
	d.phone.WaitMessage(text, func(m tg.Message) bool { return m.Chat == chat && strings.Contains(m.Text, text) })
}

// neverOffered checks that no call has tried to show text in a chat, even for a moment.
func (d *rig) neverOffered(chat int64, text string) {
	d.Helper()
	for _, method := range []string{"sendMessage", "editMessageText"} {
		for _, call := range d.phone.WaitCalls(method, 0) {
			if call.Chat == chat && strings.Contains(call.Params["text"], text) {
				d.Errorf("%q went to chat %d:\n%s", text, chat, d.phone.Transcript())
			}
		}
	}
}

// input waits until what m began is held, and returns it.
func (d *rig) input(m tg.Message) (in store.Input) {
	d.Helper()
	d.phone.WaitConfirmed(m.Update)
	conduittest.Until(d.T, "the message to be held", func() bool {
		in, _ = d.core.DB.WaitingInput(telegram.Address(m.Chat), strconv.Itoa(m.ID))
		return in.State == store.Held
	})
	return in
}

// said counts the bot's messages that hold text, once all that was sent before has been answered.
func (d *rig) said(text string) (n int) {
	d.Helper()
	help := d.phone.Say("/help")
	d.phone.WaitMessage("the help", func(m tg.Message) bool { return m.ID > help.ID && strings.Contains(m.Text, "/clear · ") })
	for _, m := range d.phone.Shown(tg.Owner) {
		if strings.Contains(m.Text, text) {
			n++
		}
	}
	return n
}
