package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

func (w *world) database() string { return filepath.Join(w.state, "conduit.db") }

// pairByLink starts a daemon whose owner only the database knows, and waits until a snapshot knows too.
func (w *world) pairByLink() {
	w.Helper()
	delete(w.env, "TELEGRAM_OWNER_ID")
	w.phone.Say("/start " + w.pairingCode(w.cli("setup")))
	w.start()
	w.see("Paired")
	w.waitDelivered()
	w.withStore(func(db *store.DB) error { return db.TakeSnapshot(w.Context()) })
}

// spoilPages overwrites the pages of the database that hold text.
func (w *world) spoilPages(text string) {
	w.Helper()
	const pageSize = 4096
	data, err := os.ReadFile(w.database())
	w.must(err)
	file, err := os.OpenFile(w.database(), os.O_WRONLY, 0)
	w.must(err)
	defer file.Close()
	for at := pageSize; at < len(data); at += pageSize {
		if bytes.Contains(data[at:at+pageSize], []byte(text)) {
			_, err := file.WriteAt(bytes.Repeat([]byte{0xff}, pageSize), int64(at))
			w.must(err)
		}
	}
}

func TestADamagedDatabaseRunsNothingUntilOneCommandMendsIt(t *testing.T) {
	for name, damage := range map[string]func(*world){
		"emptied":    func(w *world) { w.must(os.Truncate(w.database(), 0)) },
		"deleted":    func(w *world) { w.must(os.Remove(w.database())) },
		"a bad page": func(w *world) { w.spoilPages("Read(secret.txt)") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write(filepath.Join(w.work, "secret.txt"), "PRIVATE-FILE")
			w.cli("rules", "add", "--deny", "Read(secret.txt)")
			w.pairByLink()
			w.stop()
			w.contains(w.refused("restore"), "--force")
			damage(w)
			w.contains(w.refused("rules", "list"), "damaged", "conduit restore")

			w.start()
			w.card("Restore", "damaged")
			w.ask("read", claudetest.Tool("Read", map[string]any{"file_path": filepath.Join(w.work, "secret.txt")}))
			w.until("the message to get the notice", func() bool { return len(w.shown("nothing runs")) == 2 })
			if len(w.model.Requests()) > 0 || w.health() != http.StatusServiceUnavailable {
				t.Error("Claude ran, or health is good")
			}
			w.contains(w.cli("status"), "runs nothing", "conduit restore")

			w.contains(w.cli("restore"), "Restored the snapshot", "starts by itself")
			w.answered("read")
			w.contains(w.cli("rules", "list"), "Read(secret.txt)")
			if seen, _ := json.Marshal(w.model.Requests()); bytes.Contains(seen, []byte("PRIVATE-FILE")) {
				t.Error("the denied file was read")
			}
		})
	}
}

func TestDamageUnderARunningDaemonIsMendedFromTheChat(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("a")
	w.waitDelivered()
	w.withStore(func(db *store.DB) error {
		return errors.Join(db.TakeSnapshot(t.Context()), db.Update(func(tx *store.Tx) error { return tx.SetVar("later", 1) }), db.TruncateLog())
	})
	w.spoilPages("telegram:") // the receipts, which intake reads first
	w.phone.Say("hello " + claudetest.Mark("b"))
	notice := w.card("Restore", "damaged")
	if len(w.shown("disk space")) > 0 || strings.Contains(notice.Text, telegramtest.Token) {
		t.Errorf("the owner was told:\n%s", w.phone.Transcript())
	}
	w.phone.Tap(notice, "Restore")
	w.see("Restored the snapshot")
	w.answered("b")
	asked := w.model.Requests()
	w.contains(asked[len(asked)-1].Said, claudetest.Answer("a"))
}

func TestWithNobodyToTellADamagedDatabaseEndsTheDaemon(t *testing.T) {
	w := newWorld(t)
	delete(w.env, "TELEGRAM_BOT_TOKEN")
	w.write(w.database(), "")
	w.contains(w.refused("serve"), "its file is empty", "conduit restore")
	w.contains(w.refused("restore"), "there is none")
}

func TestAnOldSentFileIsKeptAndStatusShowsTheSpace(t *testing.T) {
	w := newWorld(t)
	sent := filepath.Join(w.work, ".conduit-files/20260102-030405-scan.pdf")
	w.write(sent, strings.Repeat("x", 3000))
	longAgo := time.Now().AddDate(-2, 0, 0)
	w.must(os.Chtimes(sent, longAgo, longAgo))
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error { return tx.PutSavedFile(store.SavedFile{Path: sent, WrittenAt: longAgo}) })
	})
	w.start()
	w.until("a snapshot", func() bool { return len(store.Snapshots(w.database())) == 1 })
	said := w.cli("status")
	w.contains(said, "files that you sent 3.0 kB", "free")
	if strings.Contains(said, "snapshots 0 B") || strings.Contains(said, "history 0 B") {
		t.Errorf("it says:\n%s", said)
	}

	w.stop()
	w.cli("config", "set", "storage.keep_files", "365d")
	w.start()
	w.until("the limit to delete it", func() bool { return !w.exists(".conduit-files/" + filepath.Base(sent)) })
}
