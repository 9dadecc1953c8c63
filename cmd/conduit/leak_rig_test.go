package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"conduit/channels/email/googletest"
	"conduit/channels/telegram"
	"conduit/channels/telegram/telegramtest"
	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

const (
	// secret has the shape of a token, and no five bytes of it turn up in an id or a word.
	secret = "Qz7Jx:Kw9Vq_Zj4Xk-Wq8Zv3Jk"
	// marker is in all that only the owner may read.
	marker    = "OWNERONLY"
	publicURL = "https://conduit.invalid"
	// long is a length of text that is past each cut.
	long = 5000
)

const leakSettings = `
[http]
base_url = "` + publicURL + `"
[approvals]
show_allowed = true
show_results = true
[afk]
notify_end = true
notify_subagent = true
notify_compaction = true
notify_alerts = true
`

// scene is where a row of the table is played.
type scene struct {
	shared bool
	// offset moves the secrets in all text. A cut that falls between two at one offset falls
	// in the middle of one at the other.
	offset int
}

// leakRig is the whole daemon in process. Telegram's deliveries go to a recorder, and Claude Code is a parrot.
type leakRig struct {
	*daemon
	scene
	t      *testing.T
	db     *store.DB
	home   string
	paths  config.Paths
	config config.Config
	phone  *telegramtest.Server
	gmail  *googletest.Server
	chat   *recorder
	pace   outbox.Pace

	private, group, at store.Address // at is the one of the two that the scene is in
	here               store.Conversation

	script  atomic.Pointer[func(*parrot)] // for the next turn
	waiting atomic.Int32                  // how many parrots wait for the owner
	hooks   sync.WaitGroup
}

// recorder keeps all that each delivery could show, with who could read it at the time.
type recorder struct {
	conduittest.Chat
	mu    sync.Mutex
	shown []shown
}

type shown struct {
	audience store.Audience
	text     string
}

func (r *recorder) Send(ctx context.Context, d outbox.Delivery) (string, error) {
	text := fmt.Sprint(d.Part.Body, "\n", d.Part.Plain, "\n", d.Part.Note, d.Part.Buttons, d.Progress)
	if d.Part.File != nil {
		text += d.Part.File.Name + "\n" + string(d.Part.File.Data)
	}
	r.show(ctx, d.To, text)
	return r.Chat.Send(ctx, d)
}

func (r *recorder) show(ctx context.Context, to store.Address, text string) {
	audience, _ := r.Audience(ctx, to) // a Chat always knows
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shown = append(r.shown, shown{audience, text})
}

func (r *recorder) all() []shown {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.shown)
}

// newLeakRig seeds the owner's state, and starts nothing.
func newLeakRig(t *testing.T, s scene) *leakRig {
	g := &leakRig{
		scene: s, t: t, db: conduittest.NewDB(t), phone: telegramtest.New(t), gmail: googletest.New(t), chat: new(recorder),
		pace:    outbox.Pace{StatusAfter: time.Hour, StatusEvery: time.Millisecond},
		private: telegram.Address(telegramtest.Owner), group: telegram.Address(telegramtest.Group),
	}
	g.at = g.private
	if s.shared {
		g.at = g.group
	}
	g.chat.Share(g.group)
	g.phone.SetMemberCount(telegramtest.Group, 3)

	var err error
	g.home, err = filepath.EvalSymlinks(t.TempDir())
	g.must(err)
	state := filepath.Join(g.home, "state")
	g.paths = config.Paths{Home: g.home, ConfigDir: state, StateDir: state}
	g.must(g.paths.Create())
	g.write(g.paths.Config(), leakSettings)
	g.gmail.LogIn(g.paths.GoogleLogin())
	env := map[string]string{
		"HOME": g.home, "TZ": "UTC", "TUI_AUTH_TOKEN": secret, "CONDUIT_GOOGLE_URL": g.gmail.URL,
		"CONDUIT_CLAUDE": g.failingProgram("claude"), "CONDUIT_WORKDIR": g.privateFolder("work"),
		"TELEGRAM_BOT_TOKEN": telegramtest.Token, "TELEGRAM_API_URL": g.phone.URL, "TELEGRAM_OWNER_ID": fmt.Sprint(telegramtest.Owner),
	}
	g.config, err = config.Load(g.paths, func(name string) string { return env[name] })
	g.must(err)
	g.seed()
	return g
}

// start runs the daemon until the test ends, and then searches all that it has shown.
func (g *leakRig) start() {
	g.t.Cleanup(g.checkForLeaks)
	p := process{
		machine: &cli.Machine{Paths: g.paths, Executable: filepath.Join(g.home, "bin", "conduit"), Out: io.Discard}, logLevel: new(slog.LevelVar),
		checkRestart: func(context.Context) error { return errors.New(g.privateText(long)) },
	}
	d, err := wire(p, conduit.Setup{
		DB: g.db, Config: g.config, Paths: g.paths, ChildEnv: []string{"HOME=" + g.home, "PATH=/usr/bin:/bin"},
		Log: slog.New(slog.DiscardHandler), StartChild: g.startParrot,
	})
	g.must(err)
	g.daemon = d
	d.deps.Outbox.AddChannel(telegram.Name, g.chat, g.pace) // in place of the real one, which only receives
	g.t.Cleanup(d.telegram.Close)
	g.t.Cleanup(g.hooks.Wait)
	conduittest.Run(g.t, d.router)
}

func (g *leakRig) checkForLeaks() {
	var everywhere, inShared strings.Builder
	for _, s := range g.chat.all() {
		fmt.Fprintln(&everywhere, s.text)
		if s.audience == store.Group {
			fmt.Fprintln(&inShared, s.text)
		}
	}
	if at := find(inShared.String(), marker); at != "" {
		g.t.Errorf("a shared chat was shown what is private: %q", at)
	}
	decisions, err := g.db.Decisions(1000)
	g.must(err)
	g.checkForSecret("a chat", everywhere.String())
	g.checkForSecret("the decision log", fmt.Sprint(decisions))
}

func (g *leakRig) checkForSecret(where, text string) {
	const piece = 5
	var pieces []string
	for i := range len(secret) - piece + 1 {
		pieces = append(pieces, secret[i:i+piece])
	}
	if at := find(text, pieces...); at != "" {
		g.t.Errorf("%s has part of the secret: %q", where, at)
	}
}

// find gives one of the words with what surrounds it, or "". Neither escapes nor a change of case hide it.
func find(text string, words ...string) string {
	text = strings.ToLower(strings.ReplaceAll(text, `\`, ""))
	for _, word := range words {
		if i := strings.Index(text, strings.ToLower(word)); i >= 0 {
			return text[max(i-120, 0):min(i+80, len(text))]
		}
	}
	return ""
}

// secrets is the secret back to back, in at most this many bytes, so that a cut of any length falls in one.
func (g *leakRig) secrets(length int) string {
	padding := strings.Repeat("o", g.offset)
	return padding + strings.Repeat(secret, (length-2*g.offset)/len(secret)) + padding
}

// privateText is secrets with the marker at both ends, of which a cut leaves one.
func (g *leakRig) privateText(length int) string {
	return marker + g.secrets(length-2*len(marker)) + marker
}

// words is text that is written in the scene's chat, and so is as private as that is.
func (g *leakRig) words(length int) string {
	if g.shared {
		return g.secrets(length)
	}
	return g.privateText(length)
}

func (g *leakRig) privateFolder(name string) string {
	folder := filepath.Join(g.home, g.privateText(200), name)
	g.must(os.MkdirAll(folder, 0o700))
	return folder
}

// failingProgram writes a program that only complains, at length.
func (g *leakRig) failingProgram(name string) string {
	path := filepath.Join(g.home, "bin", name)
	g.write(path, "#!/bin/sh\necho '"+g.secrets(4*long)+"' >&2\nexit 1\n")
	return path
}

// write makes a file, which can also be run.
func (g *leakRig) write(path, text string) { conduittest.WriteProgram(g.t, path, text) }

func (g *leakRig) must(err error) {
	g.t.Helper()
	conduittest.Must(g.t, err)
}

func (g *leakRig) update(change func(*store.Tx) error) {
	g.t.Helper()
	g.must(g.db.Update(change))
}

func (g *leakRig) origin(at store.Address) conduit.Origin {
	o := conduittest.From(at)
	o.Audience, _ = g.chat.Audience(g.t.Context(), at) // a Chat always knows
	return o
}

// say goes straight to the router, so no channel has blanked the text.
func (g *leakRig) say(text string) {
	g.must(g.router.Receive(g.t.Context(), conduit.Inbound{Origin: g.origin(g.at), Message: store.NewID(), Text: text}))
}

// play has the scene's Claude follow a script in answer to a message.
func (g *leakRig) play(script func(*parrot)) {
	g.script.Store(&script)
	g.say(g.words(long))
}

func (g *leakRig) press(at store.Address, message, data string) {
	toast, err := g.router.Press(g.t.Context(), conduit.Tap{Origin: g.origin(at), Message: message, Data: data})
	g.must(err)
	g.chat.show(g.t.Context(), at, toast)
	g.settle()
}

// hook posts an event of a terminal session or a script. Its answer may never come.
func (g *leakRig) hook(e terminal.Event) {
	if e.Name != "" {
		e.Session = terminalSessionName
	}
	e.Cwd, e.Recent = g.privateFolder(g.privateText(200)), []store.Said{{Role: "user", Text: g.privateText(long)}}
	body, err := json.Marshal(e)
	g.must(err)
	req := httptest.NewRequestWithContext(g.t.Context(), http.MethodPost, "/hook", bytes.NewReader(body))
	g.hooks.Go(func() { g.local.ServeHTTP(httptest.NewRecorder(), req) })
}

// see waits until some chat has been shown text.
func (g *leakRig) see(text string) {
	g.t.Helper()
	conduittest.Until(g.t, fmt.Sprintf("a delivery with %q", text), func() bool {
		return slices.ContainsFunc(g.chat.Sent(), func(sent conduittest.Sent) bool { return strings.Contains(sent.Body+sent.Plain, text) })
	})
}

// settle waits until all has been delivered that can be without the owner.
func (g *leakRig) settle() {
	conduittest.Until(g.t, "the daemon to come to rest", func() bool {
		var slowActions []json.RawMessage
		var suspension conduit.Suspension
		var ofModels []conduit.Suspension
		backlogs, err := g.db.Backlogs()
		g.must(errors.Join(err, g.db.Var("slow_actions", &slowActions), g.db.Var("hold", &suspension), g.db.Var("hold.models", &ofModels)))
		isBusy := slices.ContainsFunc(backlogs, func(b store.Backlog) bool { return b.Queued+b.Running > 0 })
		return len(slowActions) == 0 && (!isBusy || g.waiting.Load() > 0 || slices.ContainsFunc(append(ofModels, suspension), conduit.Suspension.InForce))
	})
	g.awaitOutbox()
}

// awaitOutbox waits until all that is queued has been delivered or refused.
func (g *leakRig) awaitOutbox() {
	conduittest.Until(g.t, "the outbox to empty", func() bool {
		queues, err := g.db.ChatQueues()
		g.must(err)
		return !slices.ContainsFunc(queues, func(q store.ChatQueue) bool { return q.Waiting > 0 })
	})
}

// pressAll presses each button that has been shown, and those that follow from them. Each is
// pressed in the shared chat first, as an old message can still be tapped once others have
// joined. It returns the names of their handlers.
func (g *leakRig) pressAll() (names []string) {
	const rounds = 3 // a button such as Retry brings new ones without end
	pressed := map[string]bool{}
	for range rounds {
		g.settle()
		var own []func()
		for _, sent := range g.chat.Sent() {
			for _, b := range slices.Concat(sent.Buttons...) {
				if b.Copy != "" || pressed[b.Data+b.URL] {
					continue
				}
				pressed[b.Data+b.URL] = true
				if b.URL != "" {
					g.open(sent.To, b.URL)
					continue
				}
				name, _ := outbox.ParseRoute(b.Data)
				names = append(names, name)
				g.press(g.group, sent.ID, b.Data)
				if sent.To != g.group {
					own = append(own, func() { g.press(sent.To, sent.ID, b.Data) })
				}
			}
		}
		for _, press := range own {
			press()
		}
	}
	return names
}

// open counts a page as shown to the chat that has its link.
func (g *leakRig) open(at store.Address, link string) {
	if !strings.HasPrefix(link, publicURL) {
		return
	}
	page := httptest.NewRecorder()
	g.public.ServeHTTP(page, httptest.NewRequest(http.MethodGet, link, nil))
	if page.Code != http.StatusOK {
		g.t.Errorf("the page %s answered %d", link, page.Code)
	}
	g.chat.show(g.t.Context(), at, page.Body.String())
}

// awaitDelivery waits until there have been more deliveries than before, and the daemon is at rest.
func (g *leakRig) awaitDelivery(before int) {
	g.t.Helper()
	conduittest.Until(g.t, "an answer", func() bool { return len(g.chat.Sent()) > before })
	g.settle()
}

func (g *leakRig) sendVoiceNote() {
	chat := telegramtest.Owner
	if g.shared {
		chat = telegramtest.Group
	}
	g.phone.Say("", telegramtest.InChat(chat), telegramtest.Voice([]byte("audio")))
}

// answerOnPage submits the form of the scene's latest page, as somebody who has only its link.
func (g *leakRig) answerOnPage(field, value string) {
	var link string
	for _, sent := range g.chat.Sent() {
		for _, b := range slices.Concat(sent.Buttons...) {
			link = cmp.Or(b.URL, link)
		}
	}
	body := object{"viewId": path.Base(link), "answer": object{field: []string{value}}}.json()
	answer := httptest.NewRecorder()
	g.public.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/api/action", bytes.NewReader(body)))
	if answer.Code != http.StatusAccepted {
		g.t.Fatalf("the form's answer got %d: %s", answer.Code, answer.Body)
	}
}
