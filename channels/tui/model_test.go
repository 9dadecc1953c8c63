package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/md"
)

// rig is the model at 80x24, with a clock that only the test moves.
type rig struct {
	*testing.T
	m     *model
	dir   string
	clock time.Time
	wire  *socket
	seq   int64
}

func newRig(t *testing.T) *rig {
	d := &rig{T: t, dir: t.TempDir(), clock: time.Now()}
	d.open()
	return d
}

func (d *rig) open() {
	j, err := openJournal(d.dir, Seat{})
	if err != nil {
		d.Fatal(err)
	}
	d.m = newModel(j, filepath.Join(d.dir, "downloads"), func() {})
	d.m.now = func() time.Time { return d.clock }
	d.m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	d.connect()
}

func (d *rig) connect() {
	d.wire = new(socket)
	d.m.Update(connected{d.wire, protocol.Out{Commands: []protocol.CommandHelp{{Name: "status"}, {Name: "stop"}, {Name: "clear"}}}})
}

func (d *rig) entry(e protocol.Out) {
	d.seq++
	e.Seq = d.seq
	d.m.Update(e)
}

func (d *rig) card(id, text string) {
	d.entry(protocol.Out{Type: protocol.Request, ID: id, Kind: protocol.KindCard, Text: text, Actions: []protocol.Action{
		{Label: "✅ Allow", Data: id + " allow"}, {Label: "❌ Deny", Data: id + " deny"},
	}})
}

// keys presses each after gap. A name is a key, and anything else is typed.
func (d *rig) keys(gap time.Duration, names ...string) {
	special := map[string]tea.KeyPressMsg{
		"tab": {Code: tea.KeyTab}, "enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "up": {Code: tea.KeyUp}, "down": {Code: tea.KeyDown},
		"right": {Code: tea.KeyRight}, "end": {Code: tea.KeyEnd}, "pgup": {Code: tea.KeyPgUp}, "ctrl+j": {Code: 'j', Mod: tea.ModCtrl},
		"ctrl+c": {Code: 'c', Mod: tea.ModCtrl},
	}
	for _, name := range names {
		if key, ok := special[name]; ok {
			d.clock = d.clock.Add(gap)
			d.m.Update(key)
			continue
		}
		for _, r := range name {
			d.clock = d.clock.Add(gap)
			d.m.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
}

func (d *rig) press(names ...string) { d.keys(time.Second, names...) }

// sent checks all that has gone out since the last check.
func (d *rig) sent(want ...string) {
	d.Helper()
	var got []string
	for _, in := range d.wire.queue {
		if in.Type != protocol.Info {
			got = append(got, strings.TrimSpace(in.Type+" "+in.Text+in.Data+" "+in.ReplyTo))
		}
	}
	d.wire.queue = nil
	if !slices.Equal(got, want) {
		d.Fatalf("sent %.200q, want %.200q", got, want)
	}
}

func (d *rig) screen() string { return ansi.Strip(d.m.View().Content) }

func (d *rig) shows(text string, want bool) {
	d.Helper()
	if screen := d.screen(); strings.Contains(screen, text) != want {
		d.Fatalf("want %q shown: %v\n%s", text, want, screen)
	}
}

func TestOnlyADeliberateKeyAnswersACard(t *testing.T) {
	for name, act := range map[string]func(*rig){
		"typing on":               func(d *rig) { d.press("y", "1", "right") },
		"a paste":                 func(d *rig) { d.press("tab"); d.m.Update(tea.PasteMsg{Content: "y\n1\n"}); d.press("y") },
		"a paste without markers": func(d *rig) { d.clock = d.clock.Add(time.Hour); d.keys(time.Millisecond, "a", "tab", "y1") },
		"one that starts so":      func(d *rig) { d.press("tab"); d.keys(time.Millisecond, "y1") },
		"a card just come":        func(d *rig) { d.keys(100*time.Millisecond, "tab", "y") },
		"a slip onto Tab":         func(d *rig) { d.press("a", "tab"); d.keys(150*time.Millisecond, "y") },
		"Enter with no choice":    func(d *rig) { d.press("tab", "enter") },
		"a card just changed":     func(d *rig) { d.press("tab", "up"); d.card("a", "changed"); d.keys(100*time.Millisecond, "1") },
	} {
		t.Run(name, func(t *testing.T) {
			d := newRig(t)
			d.card("a", "rm -r it")
			act(d)
			d.sent()
		})
	}
	d := newRig(t)
	d.card("a", "first")
	d.press("tab")
	d.card("b", "second") // it does not take the keys from the first
	d.press("y", "tab", "right", "right", "enter", "r", "no", "enter")
	d.sent("press a allow", "press b deny", "message no b")
}

func TestALongCardIsShownFromItsStartAndAllowedAtItsEnd(t *testing.T) {
	d := newRig(t)
	sheet := "the start\n" + strings.Repeat("line\n", 100) + "the end"
	d.entry(protocol.Out{Type: protocol.Request, ID: "file", Kind: protocol.KindCard, File: &protocol.File{Name: "request.txt", Data: []byte(sheet)}})
	d.card("a", "All of it is above.")
	d.press("tab", "y")
	d.shows("the start", true)
	d.sent()
	d.press("end", "y")
	d.shows("the end", true)
	d.sent("press a allow")
}

func TestAMessageTypedOfflineIsKeptUntilAcknowledged(t *testing.T) {
	d := newRig(t)
	d.card("a", "touch it")
	d.m.Update(disconnected{d.clock.Add(time.Hour)})
	d.press("hello", "enter", "tab", "y", "esc")
	d.shows("waiting for the connection", true)
	d.shows("offline", true)
	d.connect()
	id := d.wire.queue[0].ID
	d.sent("message hello") // and no press

	d.open() // as after leaving
	if again := d.wire.queue[0].ID; again != id {
		t.Errorf("it was sent as %s, then as %s", id, again)
	}
	d.m.Update(protocol.Out{Type: protocol.Ack, ID: id})
	d.open()
	d.sent()
	d.press("up")
	d.shows("> hello", true)
}

func TestPastesArriveAsTheyWere(t *testing.T) {
	d := newRig(t)
	long := strings.Repeat("row\n", 20_000)
	for _, paste := range []string{"a\r\nb ", "if\n\tthen ", long} {
		d.m.Update(tea.PasteMsg{Content: paste})
	}
	d.sent()
	d.shows("[paste 2: 20000 lines]", true)
	d.press("ctrl+j", "ok", "enter")
	d.sent("message a\nb if\n\tthen " + long + "\nok")

	d.m.Update(tea.PasteMsg{Content: strings.Repeat("x", conduit.MaxInput+1)})
	d.press("enter")
	d.shows("larger than 4 MB", true)
	d.sent()
}

func TestHistoryKeepsTheDraft(t *testing.T) {
	d := newRig(t)
	d.press("/stop", "enter", "two", "enter", "draft", "up", "up", "up", "down", "down", "enter", "up", "up", "enter")
	d.sent("message /stop", "message two", "message draft", "message two")
}

func TestCompletion(t *testing.T) {
	d := newRig(t)
	d.press("/ST")
	d.shows("/status", true)
	d.shows("/clear", false)
	d.press("down", "tab", "enter", "/c", "enter")
	d.sent("message /stop")
	d.shows("> /clear", true)
}

func TestEscStopsOnlyARunningTurn(t *testing.T) {
	d := newRig(t)
	d.press("esc")
	d.m.Update(protocol.Out{Type: protocol.Status, Turn: &protocol.Turn{ID: "t"}})
	d.card("a", "touch it")
	d.press("tab", "esc")
	d.sent()
	d.press("esc")
	d.sent("cancel")
}

func TestScrollingHoldsStillAndTheScreenAlwaysFits(t *testing.T) {
	d := newRig(t)
	say := func(i int) {
		d.entry(protocol.Out{Type: protocol.Result, ID: fmt.Sprint(i), Kind: protocol.KindAnswer, Text: md.Count(i, "answer") + " 日本語のテキスト"})
	}
	for i := range 40 {
		say(i)
	}
	d.m.Update(protocol.Out{Type: protocol.Info, Conversation: &protocol.Conversation{Name: "main", Folder: strings.Repeat("/深い", 40)}})
	d.press("pgup")
	before := d.screen()
	say(40)
	if d.screen() != before {
		t.Errorf("it moved from\n%s\nto\n%s", before, d.screen())
	}
	d.press("esc")
	d.shows("40 answers", true)
	d.card("a", "touch it")
	d.press("tab")
	for _, size := range []tea.WindowSizeMsg{{Width: 20, Height: 6}, {Width: 41, Height: 13}, {Width: 200, Height: 60}} {
		d.m.Update(size)
		lines := strings.Split(d.screen(), "\n")
		if len(lines) != size.Height || slices.ContainsFunc(lines, func(l string) bool { return ansi.StringWidth(l) > size.Width }) {
			t.Errorf("at %v:\n%s", size, d.screen())
		}
	}
}

func TestSavingAFileReplacesNothingAndStaysInItsFolder(t *testing.T) {
	d := newRig(t)
	d.entry(protocol.Out{Type: protocol.Notice, ID: "f", File: &protocol.File{Name: "a.txt"}})
	d.press("tab", "1")
	d.sent("fetch")
	for _, name := range []string{"a.txt", "../../.a.txt"} {
		d.m.Update(protocol.Out{Type: protocol.Fetched, File: &protocol.File{Name: name, Data: []byte(name)}})
	}
	for name, want := range map[string]string{"a.txt": "a.txt", "a-2.txt": "../../.a.txt"} {
		if got, err := os.ReadFile(filepath.Join(d.m.downloads, name)); string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}

func TestStreamedTextKeepsItsPlaceAndIsShownOnce(t *testing.T) {
	d := newRig(t)
	stream := func(text string) {
		d.m.Update(protocol.Out{Type: protocol.TextEnd})
		d.m.Update(protocol.Out{Type: protocol.Text, Text: text})
	}
	stream("Let me look.")
	d.m.Update(protocol.Out{Type: protocol.Status, Turn: &protocol.Turn{ID: "t", Tools: []protocol.Tool{{ID: "1", Tool: "Read", Ended: true}}}})
	stream("It is")
	d.m.Update(disconnected{})
	d.connect()
	stream("It is fi")
	d.entry(protocol.Out{Type: protocol.Result, ID: "a", Kind: protocol.KindAnswer, Text: "It is fine."})
	if got := squeezed([]string{d.screen()}); !strings.HasPrefix(got, "●Letmelook.✓Read●Itisfine.─") {
		t.Errorf("the screen is\n%s", d.screen())
	}
}

func TestNoToolLooksRunningOnceItsTurnHasEnded(t *testing.T) {
	d := newRig(t)
	d.m.Update(protocol.Out{Type: protocol.Status, Turn: &protocol.Turn{ID: "t", Tools: []protocol.Tool{{ID: "1", Tool: "Write"}}}})
	d.shows("▸ Write", true)
	d.m.Update(protocol.Out{Type: protocol.Status})
	d.shows("· Write", true)
}

func TestQuestionsAreAnsweredInTheirOrder(t *testing.T) {
	d := newRig(t)
	d.card("old", "touch it")
	for _, id := range []string{"first", "second"} {
		d.entry(protocol.Out{Type: protocol.Request, ID: id, Kind: protocol.KindCard, Text: id, Actions: []protocol.Action{{Label: "1. Teal", Data: id}}})
	}
	d.press("tab")
	d.shows("[1: Teal]", true)
	d.press("1", "tab", "1", "tab", "1")
	d.sent("press first", "press second", "press old allow")
}

func TestHistoryKeepsNoSecretOnDisk(t *testing.T) {
	d := newRig(t)
	for _, text := range []string{"plain", " hunter2 after a space", "hunter2 that the daemon knows"} {
		d.press(text, "enter")
		in := d.wire.queue[len(d.wire.queue)-1]
		d.m.Update(protocol.Out{Type: protocol.Ack, ID: in.ID, Redacted: strings.HasSuffix(text, "knows")})
	}
	d.press("hunter2 thought better of", "ctrl+c", "up")
	d.shows("> hunter2 thought", true)
	d.press("up", "up")
	d.shows("> plain", true)
	d.press("enter")
	if data, err := os.ReadFile(d.m.journal.path); err != nil || strings.Contains(string(data), "hunter2") || !strings.Contains(string(data), `"history":["plain"]`) {
		t.Errorf("the file holds %s, %v", data, err)
	}
}
