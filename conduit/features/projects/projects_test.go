package projects

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const secret = "made-up-secret-0123456789"

func newFeature(t testing.TB, folders ...string) (*feature, string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	conduittest.Must(t, err)
	home := filepath.Join(root, "home")
	for _, folder := range append(folders, "work") {
		conduittest.Must(t, os.MkdirAll(filepath.Join(home, folder), 0o700))
	}
	db := conduittest.NewDB(t)
	deps := conduit.NewDeps(conduit.Setup{DB: db, Renderer: md.NewRenderer(secret), Paths: config.Paths{Home: home}, Config: config.Config{Claude: config.Claude{Workdir: home + "/work"}}})
	guard := func(folder string) (string, error) {
		return map[string]string{home + "/.ssh": "it is protected"}[folder], nil
	}
	return &feature{Deps: deps, guard: guard, history: findHistory(home, nil)}, home
}

// record writes a transcript. One with a higher number is newer.
func record(t testing.TB, h history, n int, project string, lines ...string) transcript {
	id := fmt.Sprintf("00000000-0000-4000-8000-%012d", n)
	path, changed := filepath.Join(string(h), project, id+".jsonl"), time.Unix(int64(1e9+n), 0)
	conduittest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600), os.Chtimes(path, changed, changed)))
	return transcript{id, path, changed}
}

func said(folder, text string) string {
	return fmt.Sprintf(`{"type":"user","cwd":%q,"message":{"content":%q}}`, folder, text)
}

func TestPathsAsPeopleTypeThem(t *testing.T) {
	_, home := newFeature(t, "code/My App", "work/sub")
	for typed, want := range map[string]string{
		"~/code/My App/": "code/My App", `~/code/My\ App`: "code/My App", "“~/Code/my app”": "code/My App", "'$HOME/code'": "code",
		"sub": "work/sub", "Sub": "work/sub", "../code": "code", home + "//code/.": "code", "~/absent/x": "absent/x",
	} {
		got, want := resolve(disk.Unquote(typed), home+"/work", home), filepath.Join(home, want)
		// Where the file system ignores case, there is nothing to respell.
		if _, err := os.Stat(got); got != want && (err != nil || !strings.EqualFold(got, want)) {
			t.Errorf("%s is %s, not %s", typed, got, want)
		}
	}
}

func TestWhichFoldersAConversationMayWorkIn(t *testing.T) {
	f, home := newFeature(t, "app", ".ssh")
	conduittest.Must(t, errors.Join(os.Symlink(home, home+"/app/up"), os.Symlink("app", home+"/link"), os.WriteFile(home+"/file", nil, 0o600)))
	for folder, want := range map[string]string{
		home: "whole home", "/": "whole home", filepath.Dir(home): "whole home", home + "/app/up": "whole home",
		home + "/.ssh": "protected", home + "/file": "is a file", home + "/absent": "no folder",
	} {
		if _, err := f.checkFolder(store.Conversation{}, folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", folder, err)
		}
	}
	for folder, want := range map[string]string{home + "/link": home + "/app", home + "/work": ""} {
		if got, err := f.checkFolder(store.Conversation{}, folder); got != want || err != nil {
			t.Errorf("%s gave %q, %v", folder, got, err)
		}
	}
}

func TestReadingATranscript(t *testing.T) {
	h := history(t.TempDir())
	bulk := `{"type":"assistant","cwd":"/drifted","pad":"` + strings.Repeat("x", 2*tailLimit) + `"}`
	for want, lines := range map[string][]string{
		"fix the build": {`{"type":"queue-operation"}`, "not JSON", said("/p", "<command-name>/model</command-name>"), said("/p", " fix the\nbuild "), bulk, `{"cut`},
		"from the chat": {`{"type":"user","cwd":"/p","message":{"content":[{"text":"<conduit>now</conduit>"},{"type":"image"},{"text":"from the chat"}]}}`},
		"Named":         {said("/p", "words"), bulk, `{"customTitle":"Old"}`, `{"customTitle":"Named"}`, `{"aiTitle":"Guessed"}`},
		"Guessed":       {said("/p", "words"), `{"type":"ai-title","aiTitle":"Guessed"}`},
		"the last":      {said("/p", strings.Repeat("x", headLimit)), `{"cwd":"/p"}`, `{"lastPrompt":"the last"}`},
	} {
		if s, ok := record(t, h, 1, "p", lines...).read(); !ok || md.NewRenderer().Plain(s.title) != want || s.folder != "/p" {
			t.Errorf("got %q in %q (%v), not %q", md.NewRenderer().Plain(s.title), s.folder, ok, want)
		}
	}
	for _, line := range []string{"", `{"customTitle":"never used"}`, `{"type":"user","isSidechain":true}`} {
		if _, ok := record(t, h, 1, "p", line).read(); ok {
			t.Errorf("%q counts as a session", line)
		}
	}
}

func TestNoPartOfASecretShowsInATitle(t *testing.T) {
	f, _ := newFeature(t)
	for name, lines := range map[string][]string{
		"cut by Conduit":     {said("/p", strings.Repeat("x", 65)+secret)},
		"cut by Claude Code": {`{"lastPrompt":"xxx` + strings.Repeat(secret, 7) + secret[:20] + `…"}`},
		"cut by the head":    {`{"type":"assistant"}`, `{"lastPrompt":"xxx"}`, said("/p", strings.Repeat("x", headLimit-100)+strings.Repeat(secret, 8))},
	} {
		s, ok := record(t, f.history, 1, "p", lines...).read()
		if title := f.destination(s).Title; !ok || !strings.HasPrefix(title, "xxx") || strings.Contains(title, secret[:7]) {
			t.Errorf("%s: the title is %q (%v)", name, title, ok)
		}
	}
}

func TestASharedGroupCanChangeFolderButNotResume(t *testing.T) {
	core := conduittest.NewCore(t, conduittest.Options{})
	Wire(core.Router, core.Deps, func(string) (string, error) { return "", nil }, func(context.Context, int64, string, store.Address) {})
	var chat conduittest.Chat
	group := store.Address{Channel: "test", Chat: "group"}
	chat.Share(group)
	core.AddChannel("test", &chat, outbox.Pace{})
	conduittest.Run(t, core.Router)
	origin := func() conduit.Origin {
		o := conduittest.From(group)
		o.Audience = store.Group
		return o
	}
	say := func(text, answer string) conduittest.Sent {
		conduittest.Must(t, core.Receive(t.Context(), conduit.Inbound{Origin: origin(), Text: text}))
		found, _ := chat.Next(t, answer)
		return found
	}
	folder := filepath.Join(core.Paths.Home, "app")
	conduittest.Must(t, errors.Join(os.Mkdir(folder, 0o700), core.DB.Update(func(tx *store.Tx) error { return tx.Trust(folder) })))
	own := record(t, findHistory(core.Paths.Home, core.ChildEnv), 1, "app", said(folder, "private words"))

	say("/resume", "use that in your private chat")
	say("/resume "+own.id, "use that in your private chat")
	if list := say("/cd", "Working in"); list.Buttons != nil {
		t.Errorf("the group is offered %v", list.Buttons)
	}
	card := say("/cd ~/app", "Others can read this chat, so they will see whatever Claude says")
	allow, _ := conduittest.Button(card.Part, "Allow")
	_, err := core.Press(t.Context(), conduit.Tap{Origin: origin(), Message: card.ID, Data: allow.Data})
	conduittest.Must(t, err)
	chat.Next(t, "Working in `~/app`")
}

func TestHistoryIsWhereTheChildrenKeepIt(t *testing.T) {
	if h := findHistory("/home", []string{"HOME=/home", "CLAUDE_CONFIG_DIR=/elsewhere"}); h != "/elsewhere/projects" {
		t.Errorf("it is %s", h)
	}
}

func TestWhatIsListed(t *testing.T) {
	f, home := newFeature(t, "api", "site")
	record(t, f.history, 1, "api", said(home+"/api", "Fix Login"))
	record(t, f.history, 2, "site", said(home+"/site", "fix the header"))
	record(t, f.history, 3, "gone", said(home+"/gone", "old"))
	record(t, f.history, 4, "home", said(home, "at home"))
	own := store.Conversation{Bound: true, Session: record(t, f.history, 5, "work", said(home+"/work", "this one")).id}
	run := store.Conversation{Session: record(t, f.history, 6, "work", said(home+"/work", "a task")).id}
	conduittest.Must(t, f.DB.Update(func(tx *store.Tx) error { return errors.Join(tx.AddConversation(&own), tx.AddConversation(&run)) }))

	for query, want := range map[string][]string{"": {"at home", "old", "fix the header", "Fix Login"}, "login /api": {"Fix Login"}, "zebra": nil} {
		sessions, err := f.find(t.Context(), own, f.history.transcripts(), query)
		if err != nil || !slices.EqualFunc(sessions, want, func(s session, title string) bool { return f.Renderer.Plain(s.title) == title }) {
			t.Errorf("%q finds %+v, %v", query, sessions, err)
		}
	}
	if folders, err := f.recentFolders(t.Context(), own); err != nil || !slices.Equal(folders, []string{home + "/site", home + "/api"}) {
		t.Errorf("the recent folders are %v, %v", folders, err)
	}
	if folders, err := f.recentFolders(t.Context(), store.Conversation{Shared: true}); err != nil || len(folders) > 0 {
		t.Errorf("a shared conversation is told of %v, %v", folders, err)
	}
}

// BenchmarkResume lists the latest of 5,000 transcripts of 100 MB each, which are sparse files.
func BenchmarkResume(b *testing.B) {
	f, home := newFeature(b)
	for n := range 5000 {
		conduittest.Must(b, os.Truncate(record(b, f.history, n, fmt.Sprint(n%50), said(home, "words"), "").path, 100e6))
	}
	for b.Loop() {
		if sessions, err := f.find(b.Context(), store.Conversation{}, f.history.transcripts(), ""); len(sessions) != mostListed {
			b.Fatal(len(sessions), err)
		}
	}
}
