package telegram_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram"
	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// desk is the channel and a router with no Claude Code, so every input ends up held, where a test can read it.
type desk struct {
	*testing.T
	phone   *tg.Server
	router  *conduit.Router
	channel *telegram.Channel
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{T: t, phone: tg.New(t)}
	d.router = conduittest.NewRouter(t, conduittest.Options{Env: func(env map[string]string) {
		env["TELEGRAM_API_URL"], env["TELEGRAM_BOT_TOKEN"], env["TELEGRAM_OWNER_ID"] = d.phone.URL, tg.Token, strconv.FormatInt(tg.Owner, 10)
	}})
	approval.Wire(d.router, approval.NewRuleStore(d.router.Paths.Home, nil))
	var err error
	d.channel, err = telegram.New(d.router, telegram.Options{Telegram: d.router.Config.Telegram, Console: io.Discard})
	d.must(err)
	t.Cleanup(d.channel.Close)
	d.router.AddChannel(telegram.Name, d.channel, telegram.Pace())
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	conduittest.Must(d.T, err)
}

func (d *desk) run() {
	d.Helper()
	conduittest.Run(d.T, d.router)
}

// input waits until what m began is held, and returns it.
func (d *desk) input(m tg.Message) (in store.Input) {
	d.Helper()
	d.phone.WaitConfirmed(m.Update)
	d.phone.WaitFor("the message to be held", func() bool {
		in, _ = d.router.DB.WaitingInput(telegram.Address(m.Chat), strconv.Itoa(m.ID))
		return in.State == store.Held
	})
	return in
}

// said counts the bot's messages that hold text, once all that was sent before has been answered.
func (d *desk) said(text string) (n int) {
	d.Helper()
	help := d.phone.Say("/help")
	d.phone.WaitMessage("the help", func(m tg.Message) bool { return m.ID > help.ID && strings.Contains(m.Text, "Threaded Mode") })
	for _, m := range d.phone.Shown(tg.Owner) {
		if strings.Contains(m.Text, text) {
			n++
		}
	}
	return n
}

func TestTheOwnersLocationsGoToTheHandler(t *testing.T) {
	d := newDesk(t)
	fixes := make(chan telegram.Fix, 10)
	d.channel.OnLocation(func(_ context.Context, fix telegram.Fix) error {
		fixes <- fix
		return d.router.Update(func(tx *store.Tx) error {
			_, err := tx.AddReceipt(fix.Key)
			return err
		})
	})
	d.run()
	elsewhere := tg.Location(models.Location{Latitude: 1, Longitude: 2})
	d.phone.Say("", elsewhere, tg.From(tg.Stranger))
	live := d.phone.Say("", tg.Location(models.Location{Latitude: 51.5, Longitude: -0.1, HorizontalAccuracy: 12, LivePeriod: 900}))
	moved := d.phone.Move(live, models.Location{Latitude: 51.6, Longitude: -0.2, LivePeriod: 900})
	d.phone.WaitConfirmed(moved.Update)
	d.phone.Redeliver(live.Update)
	d.phone.Redeliver(moved.Update)
	venue := d.input(d.phone.Say("", elsewhere, tg.With(func(m *models.Message) { m.Venue = &models.Venue{Title: "Cafe", Location: *m.Location} })))
	forward := d.input(d.phone.Say("", elsewhere, tg.Forwarded("A friend")))

	if len(fixes) != 2 {
		t.Fatalf("the handler got %d fixes, not 2", len(fixes))
	}
	first, second := <-fixes, <-fixes
	if first.Update || !first.Live || first.Latitude != 51.5 || first.Accuracy != 12 || first.Shared || first.From != telegram.Address(tg.Owner) || first.Time.IsZero() {
		t.Errorf("the first fix is %+v", first)
	}
	if !second.Update || second.Longitude != -0.2 || second.Key == first.Key {
		t.Errorf("the update is %+v", second)
	}
	if !strings.Contains(venue.Material[0].Text, "Cafe") || forward.Material[0].Source != "forwarded from A friend" || venue.Text+forward.Text != "" {
		t.Errorf("the venue became %+v, and the forward %+v", venue.Content, forward.Content)
	}
}

func TestALocationHandlersErrorIsShownAndBlocksNothing(t *testing.T) {
	d := newDesk(t)
	d.channel.OnLocation(func(context.Context, telegram.Fix) error { return errors.New("too vague") })
	d.run()
	d.phone.Say("", tg.Location(models.Location{Latitude: 1}))
	if n := d.said("Too vague."); n != 1 {
		t.Errorf("it was shown %d times", n)
	}
}

func TestAnAlbumSurvivesWhatComesBetweenAndABadPiece(t *testing.T) {
	d := newDesk(t)
	old := d.phone.Say("/status")
	first := d.phone.Say("", tg.Album("1"), tg.Photo([]byte("one")), tg.ReplyTo(old))
	d.phone.Say("hi", tg.From(tg.Stranger))
	d.phone.Edit(old, "/status")
	d.phone.Say("", tg.Album("1"), tg.Document("huge.bin", nil), tg.With(func(m *models.Message) { m.Document.FileSize = 21 << 20 }))
	last := d.phone.Say("/clear", tg.Album("1"), tg.Photo([]byte("three")))
	d.run()
	in := d.input(first)
	if len(in.Attachments) != 2 || in.Attachments[1].Size != 5 || in.Text != "/clear" || in.Command || !strings.Contains(in.Material[1].Text, "huge.bin") {
		t.Errorf("the album became %+v", in.Content)
	}
	if n := d.said("20 MB"); n != 1 {
		t.Errorf("the limit was explained %d times", n)
	}
	d.phone.WaitConfirmed(d.phone.Edit(last, "compare them").Update)
	in = d.input(first)
	if in.Text != "compare them" || len(in.Attachments) != 2 || in.Material[0].Text != "/status" {
		t.Errorf("an edit of its caption made it %+v", in.Content)
	}
}

func TestForwardsAreMaterialUnderTheOwnersComment(t *testing.T) {
	d := newDesk(t)
	comment := d.phone.Say("sum these up")
	d.phone.Say("/restart", tg.Forwarded("One"))
	d.phone.Say("look", tg.Forwarded("Two"), tg.Photo([]byte("picture")))
	d.phone.Say("", tg.Forwarded("Two"), tg.Sticker("🙂"))
	d.run()
	in := d.input(comment)
	want := []store.Material{{Source: "forwarded from One", Text: "/restart"}, {Source: "forwarded from Two", Text: "look"}}
	if in.Text != "sum these up" || !slices.Equal(in.Material[:2], want) || in.Attachments[0].Source != "forwarded from Two" {
		t.Errorf("the batch became %+v", in.Content)
	}
	d.phone.WaitText("cannot read stickers")
}

func TestAReplyCarriesTheFileThatItQuotes(t *testing.T) {
	d := newDesk(t)
	d.run()
	theirs := d.phone.Say("the minutes", tg.InChat(tg.Group), tg.From(tg.Stranger), tg.Document("minutes.txt", []byte("x")))
	in := d.input(d.phone.Say("read this", tg.ReplyTo(theirs)))
	if len(in.Attachments) != 1 || !strings.Contains(in.Attachments[0].Source, "another member") || !strings.Contains(in.Material[0].Text, "the minutes") {
		t.Errorf("the reply became %+v", in.Content)
	}
	d.phone.Say("/stop", tg.ReplyTo(theirs))
	d.phone.WaitText("Nothing is running")
}

func TestWhatCannotBeUsedIsExplainedWithNoTurn(t *testing.T) {
	d := newDesk(t)
	d.run()
	d.phone.Say("", tg.Voice([]byte("ogg")))
	d.phone.Say("", tg.With(func(m *models.Message) { m.Dice = &models.Dice{Value: 3} }))
	if d.said("[voice]") != 1 || d.said("this kind of message") != 1 {
		t.Error(d.phone.Transcript())
	}
	if backlogs, err := d.router.DB.Backlogs(); len(backlogs) > 0 || err != nil {
		t.Errorf("there are inputs: %v, %v", backlogs, err)
	}
}

func TestEdits(t *testing.T) {
	d := newDesk(t)
	d.run()
	m := d.phone.Say("first")
	d.input(m)
	for _, text := range []string{"second", "first", "/clear"} {
		if in := d.input(d.phone.Edit(m, text)); in.Text != text || in.Command {
			t.Errorf("an edit to %q left %+v", text, in.Content)
		}
	}
	if d.said("never runs as a command") != 1 || d.said("Started a new session") != 0 {
		t.Error(d.phone.Transcript())
	}

	handled := d.phone.Say("/status")
	d.phone.Edit(handled, "/status")
	if n := d.said("edit changes nothing"); n != 0 {
		t.Errorf("an edit with no visible change got %d notes", n)
	}
	d.phone.Edit(handled, "/clear")
	d.phone.Edit(handled, "/clear")
	if d.said("edit changes nothing") != 1 || d.said("Started a new session") != 0 {
		t.Error(d.phone.Transcript())
	}
}

func (d *desk) topic(id int) store.Conversation {
	d.Helper()
	at := telegram.Address(tg.Forum)
	at.Thread = strconv.Itoa(id)
	c, err := d.router.DB.ConversationAt(at)
	d.must(err)
	return c
}

func TestAGroupBecomesSharedInEveryTopic(t *testing.T) {
	for name, open := range map[string]func(*tg.Server) tg.Message{
		"a member joins": func(phone *tg.Server) tg.Message {
			phone.SetMemberCount(tg.Forum, 3)
			return phone.Say("", tg.InChat(tg.Forum), tg.From(tg.Stranger), tg.With(func(m *models.Message) { m.NewChatMembers = []models.User{*m.From} }))
		},
		"it gets a public link": func(phone *tg.Server) tg.Message {
			return phone.Say("/status", tg.InChat(tg.Forum), tg.With(func(m *models.Message) { m.Chat.Username = "open" }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.run()
			d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Forum), tg.InTopic(7)).Update)
			if d.topic(7).Shared {
				t.Fatal("a group of the owner and the bot is shared")
			}
			d.phone.WaitConfirmed(open(d.phone).Update)
			if !d.topic(7).Shared {
				t.Error("the topic is still private")
			}
		})
	}
}

func TestARenamedTopicKeepsItsNewName(t *testing.T) {
	d := newDesk(t)
	d.run()
	d.phone.Say("", tg.InChat(tg.Forum), tg.InTopic(7), tg.With(func(m *models.Message) { m.ForumTopicEdited = &models.ForumTopicEdited{Name: "Garden"} }))
	d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Forum), tg.InTopic(7)).Update)
	if title := d.topic(7).Title; title != "Garden" {
		t.Errorf("it is called %q", title)
	}
}

func TestAPictureThatTelegramRefusesGoesAsADocument(t *testing.T) {
	d := newDesk(t)
	for width, asPhoto := range map[int]bool{20: true, 2000: false} {
		var data bytes.Buffer
		d.must(png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 10))))
		file := &store.File{Name: "chart.png", Data: data.Bytes(), Picture: true}
		_, err := d.channel.Send(t.Context(), conduit.Delivery{To: telegram.Address(tg.Owner), Part: store.Part{File: file}})
		d.must(err)
		shown := d.phone.Shown(tg.Owner)
		if got := shown[len(shown)-1].File; got.Photo != asPhoto || !bytes.Equal(got.Data, file.Data) {
			t.Errorf("a picture %d wide arrived as a photo: %v", width, got.Photo)
		}
	}
}

func TestDownloadSaysWhetherToTryAgainAndKeepsTheToken(t *testing.T) {
	d := newDesk(t)
	d.phone.Say("", tg.Document("small", []byte("content")))
	d.phone.Say("", tg.Document("big", make([]byte, 20<<20+1)))
	if data, err := d.channel.Download(t.Context(), "file_1"); string(data) != "content" || err != nil {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := d.channel.Download(t.Context(), "file_2"); !errors.Is(err, conduit.ErrRefused) || !strings.Contains(err.Error(), "20 MB") {
		t.Errorf("a big file gave %v", err)
	}
	for _, fault := range []*tg.Fault{d.phone.Outage(tg.Scope{Method: "file"}, 502), d.phone.ResetBefore(tg.Scope{Method: "file"})} {
		if _, err := d.channel.Download(t.Context(), "file_1"); err == nil || errors.Is(err, conduit.ErrRefused) || strings.Contains(err.Error(), tg.Token) {
			t.Errorf("an outage gave %v", err)
		}
		fault.Clear()
	}
}

func TestAReplyCarriesOnAPrivateConversationOnlyInPrivate(t *testing.T) {
	d := newDesk(t)
	d.run()
	group := telegram.Address(tg.Supergroup)
	private := store.Conversation{Address: group, ActiveAt: time.Now()}
	d.must(d.router.Update(func(tx *store.Tx) error {
		err := tx.AddConversation(&private)
		return errors.Join(err, d.router.Outbox.Send(tx, group, conduit.Message{Text: "a task's result", Reply: store.ReplyTarget{Conversation: private.ID}}))
	}))
	result := d.phone.WaitText("a task's result")
	if in := d.input(d.phone.Say("go on", tg.ReplyTo(result))); in.Conversation != private.ID {
		t.Errorf("in private, the reply reached conversation %d, not %d", in.Conversation, private.ID)
	}
	d.phone.SetMemberCount(tg.Supergroup, 3)
	reached, err := d.router.DB.Conversation(d.input(d.phone.Say("and again", tg.ReplyTo(result))).Conversation)
	d.must(err)
	if !reached.Shared {
		t.Errorf("where others read, the reply reached %+v", reached)
	}
}

func TestWhatWasQueuedInPrivateAvoidsAGroupThatOthersJoinedUnannounced(t *testing.T) {
	d := newDesk(t)
	group := telegram.Address(tg.Supergroup)
	say := func(text string) {
		d.must(d.router.Update(func(tx *store.Tx) error { return d.router.Outbox.Send(tx, group, conduit.Message{Text: text}) }))
	}
	arrival := func(chat int64, text string) {
		d.phone.WaitFor(text, func() bool {
			return slices.ContainsFunc(d.phone.Messages(), func(m tg.Message) bool { return m.Chat == chat && strings.Contains(m.Text, text) })
		})
	}
	d.run()
	d.input(d.phone.Say("hello", tg.InChat(tg.Supergroup)))
	say("while alone")
	arrival(tg.Supergroup, "while alone")

	d.phone.SetMemberCount(tg.Supergroup, 3)
	outage := d.phone.Outage(tg.Scope{Method: "getChatMemberCount"}, 504)
	say("take the pills")
	outage.WaitHits(1) // it waits for a count, and is not marked as a repeat for that
	outage.Clear()
	arrival(tg.Owner, "others can now read its own chat.\ntake the pills")
	say("in front of them")
	arrival(tg.Supergroup, "in front of them")
	if d.said("take the pills") != 1 || d.said("a repeat") != 0 {
		t.Error(d.phone.Transcript())
	}
}

func TestAPublicLinkIsNoticedBeforeTheNextMessageGoesOut(t *testing.T) {
	d := newDesk(t)
	d.run()
	d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Supergroup)).Update)
	d.phone.SetPublicLink(tg.Supergroup, "open")
	d.must(d.router.Update(func(tx *store.Tx) error {
		return d.router.Outbox.Send(tx, telegram.Address(tg.Supergroup), conduit.Message{Text: "take the pills"})
	}))
	if m := d.phone.WaitText("take the pills"); m.Chat != tg.Owner {
		t.Errorf("anybody can read %s", m)
	}
}

// A task's run is bound to no chat, so it goes on when others join the one that has its card.
func TestAPrivateConversationAddsNothingToItsMessageInAJoinedGroup(t *testing.T) {
	d := newDesk(t)
	d.run()
	group := telegram.Address(tg.Supergroup)
	d.input(d.phone.Say("hello", tg.InChat(tg.Supergroup)))
	run := store.Conversation{Address: group, ActiveAt: time.Now()}
	d.must(d.router.Update(func(tx *store.Tx) error { return tx.AddConversation(&run) }))
	show := func(text string) {
		card := conduit.Message{Text: text, Tag: "card", Reply: store.ReplyTarget{Conversation: run.ID}}
		d.must(d.router.Update(func(tx *store.Tx) error { return d.router.Outbox.Send(tx, group, card) }))
		conduittest.Flush(t, d.router.DB)
	}
	show("the command")
	d.phone.SetMemberCount(tg.Supergroup, 3)
	d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Supergroup)).Update)
	show("the command and its output")
	if slices.ContainsFunc(d.phone.Shown(tg.Supergroup), func(m tg.Message) bool { return strings.Contains(m.Text, "its output") }) {
		t.Error(d.phone.Transcript())
	}
}
