package telegram_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram"
	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestTheOwnersLocationsGoToTheHandler(t *testing.T) {
	d := newRig(t)
	fixes := make(chan telegram.Fix, 10)
	d.channel.OnLocation(func(_ context.Context, fix telegram.Fix) error {
		fixes <- fix
		return d.core.DB.Update(func(tx *store.Tx) error {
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
	d := newRig(t)
	d.channel.OnLocation(func(context.Context, telegram.Fix) error { return errors.New("too vague") })
	d.run()
	d.phone.Say("", tg.Location(models.Location{Latitude: 1}))
	if n := d.said("Too vague."); n != 1 {
		t.Errorf("it was shown %d times", n)
	}
}

func TestAnAlbumSurvivesWhatComesBetweenAndABadPiece(t *testing.T) {
	d := newRig(t)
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
	d := newRig(t)
	comment := d.phone.Say("sum these up")
	d.phone.Say("/restart", tg.Forwarded("One"))
	d.phone.Say("look", tg.Forwarded("Two"), tg.Photo([]byte("picture")))
	d.phone.Say("", tg.Forwarded("Two"), tg.Sticker("🙂"))
	d.run()
	in := d.input(comment)
	want := []store.Material{{Source: "forwarded from One", Text: "/restart"}, {Source: "forwarded from Two", Text: "look"}, {Source: "forwarded from Two", Text: "A sticker 🙂"}}
	if in.Text != "sum these up" || !slices.Equal(in.Material, want) || in.Attachments[0].Source != "forwarded from Two" {
		t.Errorf("the batch became %+v", in.Content)
	}
}

func TestAReplyCarriesTheFileThatItQuotes(t *testing.T) {
	d := newRig(t)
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
	d := newRig(t)
	d.run()
	d.phone.Say("", tg.With(func(m *models.Message) { m.Story = &models.Story{ID: 3} }))
	if d.said("this kind of message") != 1 {
		t.Error(d.phone.Transcript())
	}
	if backlogs, err := d.core.DB.Backlogs(); len(backlogs) > 0 || err != nil {
		t.Errorf("there are inputs: %v, %v", backlogs, err)
	}
}

func TestEdits(t *testing.T) {
	d := newRig(t)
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

const topicID = 7

// topic is the conversation in the forum's topic of that id.
func (d *rig) topic() store.Conversation {
	d.Helper()
	at := telegram.Address(tg.Forum)
	at.Thread = strconv.Itoa(topicID)
	c, err := d.core.DB.ConversationAt(at)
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
			d := newRig(t)
			d.run()
			d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Forum), tg.InTopic(topicID)).Update)
			if d.topic().Shared {
				t.Fatal("a group of the owner and the bot is shared")
			}
			d.phone.WaitConfirmed(open(d.phone).Update)
			if !d.topic().Shared {
				t.Error("the topic is still private")
			}
		})
	}
}

func TestARenamedTopicKeepsItsNewName(t *testing.T) {
	d := newRig(t)
	d.run()
	d.phone.Say("", tg.InChat(tg.Forum), tg.InTopic(topicID), tg.With(func(m *models.Message) { m.ForumTopicEdited = &models.ForumTopicEdited{Name: "Garden"} }))
	d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Forum), tg.InTopic(topicID)).Update)
	if title := d.topic().Title; title != "Garden" {
		t.Errorf("it is called %q", title)
	}
}

func TestAPictureThatTelegramRefusesGoesAsADocument(t *testing.T) {
	d := newRig(t)
	for width, asPhoto := range map[int]bool{20: true, 2000: false} {
		var data bytes.Buffer
		d.must(png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 10))))
		file := &store.File{Name: "chart.png", Data: data.Bytes(), Picture: true}
		_, err := d.channel.Send(t.Context(), outbox.Delivery{To: telegram.Address(tg.Owner), Part: store.Part{File: file}})
		d.must(err)
		shown := d.phone.Shown(tg.Owner)
		if got := shown[len(shown)-1].File; got.Photo != asPhoto || !bytes.Equal(got.Data, file.Data) {
			t.Errorf("a picture %d wide arrived as a photo: %v", width, got.Photo)
		}
	}
}

func TestDownloadSaysWhetherToTryAgainAndKeepsTheToken(t *testing.T) {
	d := newRig(t)
	d.phone.Say("", tg.Document("small", []byte("content")))
	d.phone.Say("", tg.Document("big", make([]byte, 20<<20+1)))
	if data, err := d.channel.Download(t.Context(), "file_1"); string(data) != "content" || err != nil {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := d.channel.Download(t.Context(), "file_2"); !errors.Is(err, outbox.ErrRefused) || !strings.Contains(err.Error(), "20 MB") {
		t.Errorf("a big file gave %v", err)
	}
	for _, fault := range []*tg.Fault{d.phone.Outage(tg.Scope{Method: "file"}, 502), d.phone.ResetBefore(tg.Scope{Method: "file"})} {
		if _, err := d.channel.Download(t.Context(), "file_1"); err == nil || errors.Is(err, outbox.ErrRefused) || strings.Contains(err.Error(), tg.Token) {
			t.Errorf("an outage gave %v", err)
		}
		fault.Clear()
	}
}
