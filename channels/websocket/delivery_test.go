package websocket_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	ws "github.com/coder/websocket"

	"conduit/channels/websocket"
	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func answer(row int64, text string) outbox.Delivery {
	return outbox.Delivery{Row: row, Part: store.Part{Body: text, Kind: store.Answer}}
}

func (g *rig) awaitMark(seq int64) {
	g.Helper()
	conduittest.Until(g.T, "the read mark", func() bool {
		mark, err := g.core.DB.ReadMark("main")
		return err == nil && mark == seq
	})
}

func TestAPlainClientGetsWhatItHasNotRead(t *testing.T) {
	g := newRig(t)
	g.deliver(answer(1, "one"))
	lost := g.join(protocol.In{}) // it answers no ping, and is then cut off
	g.must(lost.conn.CloseNow())

	c := g.join(protocol.In{})
	one := c.expect(protocol.Result, "one")
	_ = c.conn.Close(ws.StatusNormalClosure, "")
	g.awaitMark(one.Seq)
	g.deliver(answer(2, "two"))
	g.join(protocol.In{}).expect(protocol.Result, "two")
}

func TestACursorOrHistorySaysWhereToStart(t *testing.T) {
	g := newRig(t)
	for i, text := range []string{"one", "two", "three"} {
		g.deliver(answer(int64(i+1), text))
		g.deliver(answer(int64(i+1), text)) // the outbox may try a row again
	}
	c := g.join(protocol.In{After: new(int64(0))})
	one, _, three := c.expect(protocol.Result, "one"), c.expect(protocol.Result, "two"), c.expect(protocol.Result, "three")
	_ = c.conn.Close(ws.StatusNormalClosure, "")
	g.awaitMark(three.Seq)

	g.join(protocol.In{After: &one.Seq}).expect(protocol.Result, "two")
	g.join(protocol.In{History: 1}).expect(protocol.Result, "three")
	g.join(protocol.In{After: new(int64(999)), History: 9}).expect(protocol.Result, "one")
}

func TestAMessageSentAgainIsTakenOnce(t *testing.T) {
	g := newRig(t)
	c := g.join(protocol.In{})
	for _, id := range []string{"a", "a", "b"} {
		c.send(protocol.In{Type: protocol.Message, ID: id, Text: id})
	}
	got := map[string][]string{}
	for len(got[protocol.Result]) < 2 || len(got[protocol.Ack]) < 3 {
		out := c.next()
		if out.Type == protocol.Result {
			out.ID = out.Ends[0]
		}
		got[out.Type] = append(got[out.Type], out.ID)
	}
	if want := []string{"a", "b"}; !slices.Equal(got[protocol.Result], want) || !slices.Equal(got[protocol.Message], want) {
		t.Errorf("got %v", got)
	}
}

func TestBadInputIsExplainedAndTheSocketStaysOpen(t *testing.T) {
	g := newRig(t)
	c := g.join(protocol.In{})
	for _, bad := range []struct {
		in   any
		want string
	}{
		{protocol.In{Type: protocol.Message, Text: strings.Repeat("x", conduit.MaxInput+1)}, "larger than 4 MB"},
		{protocol.In{Type: protocol.Message, Text: " \n"}, "no text"},
		{protocol.In{Type: protocol.Command}, "empty"},
		{protocol.In{Type: protocol.Fetch, Message: "none"}, "no file"},
		{protocol.In{Type: "shout"}, `"shout"`},
		{[]int{1}, "not a JSON object"},
	} {
		c.send(bad.in)
		if got := c.await(protocol.Error); !strings.Contains(got.Text, bad.want) {
			t.Errorf("got %q, want %q", got.Text, bad.want)
		}
	}
	g.must(c.conn.Write(t.Context(), ws.MessageText, make([]byte, 7*conduit.MaxInput)))
	if got := c.await(protocol.Error); !strings.Contains(got.Text, "larger than 4 MB") {
		t.Errorf("got %q", got.Text)
	}
	c.send(protocol.In{Type: protocol.Message, Text: strings.Repeat("x", conduit.MaxInput)})
	c.expect(protocol.Result, strings.Repeat("x", 40)+": 4194304")
	c.send(protocol.In{Type: protocol.Command, Command: "help"})
	if got := c.await(protocol.Result); !strings.Contains(got.Text, "/stop") {
		t.Errorf("help is %q", got.Text)
	}
}

func TestAClientThatDoesNotReadHoldsUpNobody(t *testing.T) {
	g := newRig(t)
	slow := g.join(protocol.In{})
	const rows = 12 // more than the system's buffers take
	for row := range int64(rows) {
		g.deliver(answer(1000+row, strings.Repeat("x", 1<<20)))
	}
	script := g.join(protocol.In{Thread: "a"})
	script.send(protocol.In{Type: protocol.Message, Text: "hi"})
	script.expect(protocol.Result, "hi: 2")
	for range rows {
		slow.await(protocol.Result)
	}
	slow.expect(protocol.Result, "hi: 2")
}

func TestTextIsSentAsItGrowsAndEndsBeforeItsResult(t *testing.T) {
	g := newRig(t)
	c := g.join(protocol.In{})
	progress := func(text string) string {
		return g.deliver(outbox.Delivery{Progress: &outbox.Progress{Turn: "t", State: "Working", Text: text}})
	}
	expect := func(kind, text string) {
		t.Helper()
		if out := c.next(); out.Type != kind || out.Text != text {
			t.Fatalf("got %s %q, want %s %q", out.Type, out.Text, kind, text)
		}
	}
	progress("Hel")
	expect(protocol.Status, "Working")
	expect(protocol.Text, "Hel")
	progress("Hello")
	expect(protocol.Text, "lo")
	status := progress("Bye")
	expect(protocol.TextEnd, "")
	expect(protocol.Text, "Bye")
	g.deliver(answer(1, "Bye."))
	expect(protocol.TextEnd, "")
	expect(protocol.Result, "Bye.")
	g.deliver(outbox.Delivery{Op: outbox.Remove, Message: status})
	expect(protocol.Status, "")
}

func TestChangesAndFiles(t *testing.T) {
	g := newRig(t)
	c := g.join(protocol.In{})
	id := g.deliver(outbox.Delivery{Row: 1, Part: store.Part{Body: "failed", Kind: store.Failure, Buttons: g.core.Outbox.RenderButtons(outbox.Row(conduit.ResumeButton("Retry", "t")))}})
	if got := c.expect(protocol.Error, "failed"); len(got.Actions) != 1 {
		t.Errorf("got %+v", got)
	}
	g.deliver(outbox.Delivery{Row: 2, Message: id})
	if got := c.expect(protocol.Update, "failed"); got.ID != id || got.Kind != protocol.KindFailure || got.Actions != nil {
		t.Errorf("disarmed, it is %+v", got)
	}
	g.deliver(outbox.Delivery{Row: 3, Message: id, Op: outbox.Remove})
	c.await(protocol.Remove)
	if _, err := g.channel.Send(t.Context(), outbox.Delivery{To: websocket.Address("main"), Row: 4, Message: id}); !errors.Is(err, outbox.ErrGone) {
		t.Errorf("changing what was removed gave %v", err)
	}

	file := &store.File{Name: "a.txt", Data: []byte("content")}
	g.deliver(outbox.Delivery{Row: 5, Part: store.Part{File: file, Kind: store.Card}})
	if got := c.await(protocol.Request).File; string(got.Data) != "content" {
		t.Errorf("a card's file is %+v", got)
	}
	id = g.deliver(outbox.Delivery{Row: 6, Part: store.Part{File: file}})
	if got := c.await(protocol.Notice).File; got.Data != nil || got.Size != 7 {
		t.Errorf("another file is %+v", got)
	}
	c.send(protocol.In{Type: protocol.Fetch, Message: id})
	if got := c.await(protocol.Fetched).File; string(got.Data) != "content" {
		t.Errorf("fetched, it is %+v", got)
	}
}

func TestPruningKeepsWhatIsUnread(t *testing.T) {
	g := newRig(t)
	g.deliver(answer(1, "read"))
	g.deliver(answer(2, "unread"))
	g.must(g.core.DB.Update(func(tx *store.Tx) error {
		return errors.Join(tx.AdvanceReadMark("main", 1), tx.PruneTranscripts(time.Now().Add(time.Hour)))
	}))
	g.join(protocol.In{History: 9}).expect(protocol.Result, "unread")
}

func (g *rig) ask(q store.Request) string {
	g.Helper()
	q.Kind = "test"
	id, err := g.core.Requests.Open(q, func(store.Request) {})
	g.must(err)
	return id
}

func TestARequestGoesToThePhoneOnceNoClientWatchesIt(t *testing.T) {
	g := newRig(t)
	g.core.Outbox.SetHome(store.Address{Channel: "phone", Chat: "1"})
	onPhone := func(want string) {
		t.Helper()
		if got, _ := g.phone.Next(t, ""); got.Body != want {
			t.Fatalf("the phone got %q, want %q", got.Body, want)
		}
	}
	c := g.join(protocol.In{})
	g.join(protocol.In{UserID: "script", Thread: "a"})
	g.ask(store.Request{Source: "watched", To: []store.Address{websocket.Address("main")}})
	c.expect(protocol.Request, "watched")
	g.ask(store.Request{Source: "a script's", To: []store.Address{websocket.Address("script")}})
	onPhone("a script's")
	g.must(c.conn.CloseNow())
	onPhone("watched")
}

func TestACardInAnEmptyRoomIsNotAllowedByItsTimeOut(t *testing.T) {
	g := newRig(t)
	id := g.ask(store.Request{Source: "unseen", To: []store.Address{websocket.Address("main")}, AllowLate: true, Deadline: time.Now().Add(time.Hour)})
	conduittest.Until(g.T, "the time-out to stop allowing", func() bool {
		q, err := g.core.DB.Request(id)
		return err == nil && !q.AllowLate
	})
}

func TestAttachingByTitle(t *testing.T) {
	g := newRig(t)
	g.core.Outbox.SetHome(store.Address{Channel: "phone", Chat: "1"})
	topic := store.Address{Channel: "phone", Chat: "2"}
	row, err := g.core.Conversations.At(conduit.Origin{From: topic, Title: "Garden"})
	g.must(err)
	lost := g.dial()
	lost.send(protocol.In{Type: protocol.Auth, Token: g.channel.Token(), Attach: "shed"})
	if why := lost.await(protocol.AuthFail).Text; !strings.Contains(why, "Garden") {
		t.Errorf("the refusal lists no choices: %s", why)
	}
	c := g.join(protocol.In{Attach: " garden"})
	g.ask(store.Request{Source: "from the phone", Conversation: row.ID, To: []store.Address{topic}})
	c.expect(protocol.Request, "from the phone")
}

func TestAScriptHearsThatAnotherClientStoppedItsTurn(t *testing.T) {
	g := newRig(t)
	script := g.join(protocol.In{Thread: "a"})
	script.send(protocol.In{Type: protocol.Message, ID: "mine", Text: "hi"})
	script.await(protocol.Result)
	g.post(outbox.Message{Text: md.Format("another's"), Kind: store.Cancelled, Ends: []string{"other"}})
	g.post(outbox.Message{Text: md.Format("its own"), Kind: store.Cancelled, Ends: []string{"stop", "mine"}})
	script.expect(protocol.Cancelled, "its own")
}

func TestAPendingCardIsRestoredHoweverShortTheHistory(t *testing.T) {
	g := newRig(t)
	c := g.join(protocol.In{})
	g.ask(store.Request{Source: "waiting", To: []store.Address{websocket.Address("main")}})
	c.await(protocol.Request)
	g.must(g.core.DB.Update(func(tx *store.Tx) error { // a recap keeps the time of what it copies
		return tx.AddEntry(store.Entry{Chat: "main", Source: "old", Op: store.Posted, Part: store.Part{Body: "old"}, At: time.Now().Add(-time.Hour)})
	}))
	g.deliver(answer(1000, "newest"))
	newest := c.await(protocol.Result)
	_ = c.conn.Close(ws.StatusNormalClosure, "")
	g.awaitMark(newest.Seq)
	if first := g.join(protocol.In{History: 1}).next(); first.Text != "waiting" {
		t.Errorf("the history starts with %+v", first)
	}
}
