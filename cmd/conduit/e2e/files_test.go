package e2e

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

func (w *world) filesPicture(side int) []byte {
	var data bytes.Buffer
	w.must(png.Encode(&data, image.NewGray(image.Rect(0, 0, side, side))))
	return data.Bytes()
}

func TestAPasteOrAlbumInPiecesIsOneTurn(t *testing.T) {
	w := newWorld(t)
	// The first piece is fetched alone, and the next poll is held until the second is there.
	atOnce := tg.With(func(m *models.Message) { m.Date = 1_800_000_000 })
	w.phone.Say(claudetest.Mark("a")+strings.Repeat(" a long log", 370), atOnce)
	secondPoll := w.phone.Hang(tg.Scope{Method: "getUpdates", Skip: 1})
	w.start()
	secondPoll.WaitHits(1)
	w.phone.Say("its end "+claudetest.Mark("b"), atOnce)
	secondPoll.Clear()
	w.answered("b")
	if marks := w.model.WaitSaw(t, claudetest.Mark("a")).Marks; !slices.Equal(marks, []string{"a", "b"}) {
		t.Errorf("the first turn had %v", marks)
	}

	w.phone.Say("", tg.Album("1"), tg.Photo(w.filesPicture(8)))
	w.phone.Say("compare "+claudetest.Mark("c"), tg.Album("1"), tg.Photo(w.filesPicture(16)))
	w.phone.Say("", tg.Album("1"), tg.Photo(w.filesPicture(24)))
	w.answered("c")
	if images, turns := w.model.WaitSaw(t, claudetest.Mark("c")).Images, len(w.model.Requests()); images != 3 || turns != 2 {
		t.Errorf("the caption came with %d pictures, and there were %d turns", images, turns)
	}
}

func TestFilesAreKeptOrExplained(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.phone.Say(claudetest.Mark("a"), tg.Album("1"), tg.Document("../notes.txt", []byte("FIRST")))
	w.phone.Say("", tg.Album("1"), tg.Document("dump.sql", make([]byte, 21<<20)))
	w.phone.Say("", tg.Album("1"), tg.Document("notes.txt", []byte("SECOND")))
	w.contains(w.see("20 MB").Text, "dump.sql")
	w.answered("a")
	saved, _ := filepath.Glob(filepath.Join(w.work, ".conduit-files", "*notes.txt"))
	if len(saved) != 2 {
		t.Fatalf("it saved %v", saved)
	}
	w.contains(w.model.WaitSaw(t, claudetest.Mark("a")).Latest, append(saved, "dump.sql")...)
	read := func(path string) claudetest.Step {
		return claudetest.Tool("Read", map[string]string{"file_path": path})
	}
	w.ask("b", read(saved[0]), read(saved[1]))
	w.answered("b") // with no card
	w.model.WaitSaw(t, "FIRST")
	w.model.WaitSaw(t, "SECOND")

	outage := w.phone.Outage(tg.Scope{Method: "file"}, 502)
	w.phone.Say(claudetest.Mark("c"), tg.Photo(w.filesPicture(8)))
	w.card("Retry", "Could not fetch a photo")
	outage.Clear()
	w.press("Retry", "Could not fetch a photo")
	if images := w.model.WaitSaw(t, claudetest.Mark("c")).Images; images != 1 {
		t.Errorf("the retry had %d pictures", images)
	}
}

func TestAVoiceNoteIsTranscribedAndAQueuedMessageCanBeEdited(t *testing.T) {
	w := newWorld(t)
	w.configure("[voice]\ncommand = 'printf %s \"$TELEGRAM_BOT_TOKEN$CONDUIT_VOICE_KEY\"; cat'\n")
	w.env["CONDUIT_VOICE_KEY"] = "a-key-for-the-service"
	w.start()
	release := make(chan struct{})
	w.phone.Say("", tg.Voice([]byte("/clear "+w.model.Script("a", claudetest.After(release)))))
	w.see("Transcript")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("a")).Latest, "misheard.) /clear")

	queued := w.phone.Say("wrong " + claudetest.Mark("b"))
	w.phone.WaitConfirmed(w.phone.Edit(queued, "right "+claudetest.Mark("c")).Update)
	close(release)
	w.answered("c")
	w.phone.Edit(queued, "too late")
	w.see("edit changes nothing")
	if _, saw := w.model.Saw(claudetest.Mark("b")); saw || len(w.shown("Transcript")) != 1 {
		t.Errorf("the model saw the unedited message: %v\n%s", saw, w.phone.Transcript())
	}
}

func TestClaudeSendsFiles(t *testing.T) {
	w := newWorld(t)
	outside := filepath.Join(w.home, "outside.txt")
	for path, text := range map[string]string{
		outside: "OUTSIDE", w.work + "/chart.png": string(w.filesPicture(8)), w.work + "/.netrc": "GUARDED", w.work + "/x.key": "DENIED",
	} {
		w.write(path, text)
	}
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			return errors.Join(approval.AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Read(*.key)"}),
				approval.AddRule(tx, &store.Rule{Effect: store.Allow, Text: "mcp__conduit__send_file"}))
		})
	})
	w.start()
	send := func(path string) claudetest.Step {
		return claudetest.Tool("mcp__conduit__send_file", map[string]string{"path": path})
	}
	w.ask("a", send("chart.png"), send("x.key"), send(".netrc"), send(outside))
	w.press("Deny", ".netrc")
	w.press("Allow", outside)
	w.answered("a")
	w.model.WaitSaw(t, "denied by Read(*.key)")
	var sent []tg.File
	for _, m := range w.phone.Shown(tg.Owner) {
		if m.File != nil {
			sent = append(sent, *m.File)
		}
	}
	if len(sent) != 2 || !sent[0].Photo || sent[1].Name != "outside.txt" || string(sent[1].Data) != "OUTSIDE" {
		t.Errorf("it sent:\n%s", w.phone.Transcript())
	}
}

func TestAnOutsideFileIsSentAsItsCardFoundIt(t *testing.T) {
	w := newWorld(t)
	path := func(name string) string { return filepath.Join(w.home, name) }
	send := func(name string) claudetest.Step {
		w.write(path(name), "as approved")
		return claudetest.Tool("mcp__conduit__send_file", map[string]string{"path": path(name)})
	}
	w.start()
	late := send("late")
	w.ask("a", send("log"), send("rewritten"), late)
	for _, change := range [][2]string{{"log", "as approved, and more"}, {"rewritten", "AS APPROVED"}} {
		w.card("Allow", path(change[0]))
		w.write(path(change[0]), change[1])
		w.press("Allow", path(change[0]))
	}
	w.card("Allow", path("late"))
	w.waitDelivered()
	w.crash()
	w.write(path("late"), "AS APPROVED")
	w.start()
	w.card("Allow and continue", path("late")) // by now the old child is gone, and takes no step
	w.model.Script("a", late, claudetest.Say("That is all."))
	w.press("Allow and continue", path("late"))
	w.see("That is all.")
	sent := slices.DeleteFunc(w.phone.Shown(tg.Owner), func(m tg.Message) bool { return m.File == nil })
	if len(sent) != 1 || string(sent[0].File.Data) != "as approved" {
		t.Fatalf("it sent:\n%s", w.phone.Transcript())
	}
	w.model.WaitSaw(t, "rewritten has changed")
	w.model.WaitSaw(t, "late has changed")
}
