package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduit/conduit/claude"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	session    = "11111111-2222-3333-4444-555555555555"
	transcript = "-project/" + session + ".jsonl"
)

func noEnv(string) string { return "" }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, text string, path ...string) {
	t.Helper()
	file := filepath.Join(path...)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)))
}

func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

// newPlace keeps settings and state in one folder, where they are easiest to confuse.
func newPlace(t *testing.T) Place {
	home := t.TempDir()
	dir := filepath.Join(home, "conduit")
	place := Place{config.Paths{Home: home, ConfigDir: dir, StateDir: dir}, filepath.Join(home, ".claude")}
	must(t, place.Create())
	return place
}

// usedPlace returns a place with some of everything, and its backup.
func usedPlace(t *testing.T) (Place, []byte) {
	p := newPlace(t)
	db, err := store.Open(p.Database())
	must(t, err)
	defer db.Close()
	must(t, db.Update(func(tx *store.Tx) error {
		terminal := store.TerminalSession{Name: "desk", State: store.TerminalWorking}
		return errors.Join(
			tx.PutTerminalSession(&terminal),
			tx.AddTerminalMessage(&store.TerminalMessage{Session: terminal.ID, Text: "deploy it", From: store.Address{Channel: "telegram", Chat: "1"}}),
			tx.AddTask(&store.Task{ID: "news", TaskSettings: store.TaskSettings{Folder: p.Home + "/news", ContextFiles: []string{p.Home + "/feeds", "/etc/motd"}}}),
			tx.AddConversation(&store.Conversation{Bound: true, Session: session, Folder: p.Home + "/code"}),
			tx.AddConversation(&store.Conversation{Folder: p.Home + "-of-another/code"}),
			tx.AddRule(&store.Rule{Effect: store.Allow, Text: "Bash(make *)", Scope: p.Home}),
			tx.AddRule(&store.Rule{Effect: store.Deny, Text: "Read(/" + p.Home + "/diary/**)"}),
			tx.PutRequest(store.Request{ID: "card", State: store.Pending}),
			tx.PutChild(store.Child{Family: claude.Family{Mark: "old"}}))
	}))
	write(t, "[claude]\nworkdir = '"+p.Home+"/code' # mine\n[env]\nANTHROPIC_API_KEY = 'LOGIN'\nEDITOR = 'vi'\n", p.Config())
	write(t, "Be brief.", p.Home, "dotfiles/instructions.md")
	write(t, "history\n", p.projects(), transcript)
	write(t, "a subagent's", p.projects(), "-project", session, "subagents/a.jsonl")
	write(t, "unrelated", p.projects(), "-project/99999999-2222-3333-4444-555555555555.jsonl")
	write(t, "unrelated", p.projects(), "-project/memory/MEMORY.md")
	write(t, "LOGIN", p.ClaudeDir, ".credentials.json")
	write(t, "LOGIN", p.ConfigDir, ".credentials.json")
	write(t, "LOGIN", p.GoogleLogin())
	write(t, "LOGIN", p.MailAccounts())
	write(t, "LOGIN", p.Config()+"~")
	write(t, "LOGIN", p.Children(), "A/settings.json")
	write(t, "", p.Lock())
	write(t, "not yet sent", p.StateDir, "chat/journal")
	login := filepath.Join(p.ClaudeDir, ".credentials.json")
	must(t, errors.Join(os.Symlink(filepath.Join(p.Home, "dotfiles/instructions.md"), p.Instructions()),
		os.Symlink(login, filepath.Join(p.ConfigDir, "link")), os.Symlink(login, filepath.Join(p.projects(), "-project", session, "link"))))

	file := filepath.Join(p.ConfigDir, "backup.tar.gz")
	for range 2 { // the second replaces the first, and does not hold it
		contents, err := Create(t.Context(), p, file, true)
		must(t, err)
		if contents.Transcripts != 1 || !contents.Google || !contents.Mail || !slices.Equal(contents.LeftOut, []string{"ANTHROPIC_API_KEY"}) {
			t.Errorf("it reports %+v", contents)
		}
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is not private: %v, %v", info, err)
	}
	return p, []byte(read(file))
}

type entry struct {
	tar.Header
	text string
}

func entries(t *testing.T, archive []byte) (found []entry) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	must(t, err)
	for r := tar.NewReader(unzipped); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		must(t, err)
		text, err := io.ReadAll(r)
		must(t, err)
		found = append(found, entry{*h, string(text)})
	}
}

func pack(t *testing.T, entries ...entry) []byte {
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	w := tar.NewWriter(zipped)
	for _, e := range entries {
		e.Size = int64(len(e.text))
		must(t, w.WriteHeader(&e.Header))
		_, err := io.WriteString(w, e.text)
		must(t, err)
	}
	must(t, errors.Join(w.Close(), zipped.Close()))
	return b.Bytes()
}

func TestABackupHoldsWhatConversationsNeedAndNoLogin(t *testing.T) {
	p, archive := usedPlace(t)
	var names []string
	for _, e := range entries(t, archive) {
		names = append(names, e.Name)
		if strings.Contains(e.text, "LOGIN") {
			t.Errorf("%s holds a login", e.Name)
		}
	}
	want := []string{"manifest.json", "conduit.db", "config/config.toml", "config/instructions.md",
		"transcripts/-project/" + session + "/subagents/a.jsonl", "transcripts/" + transcript}
	if !slices.Equal(names, want) {
		t.Errorf("it holds %q", names)
	}
	for _, file := range []string{p.Database(), p.Home, filepath.Join(p.Home, "no/such/folder")} {
		if _, err := Create(t.Context(), p, file, true); err == nil {
			t.Errorf("it wrote %s", file)
		}
	}
}

func TestRestoreFitsTheStateToANewHome(t *testing.T) {
	old, archive := usedPlace(t)
	p := newPlace(t)
	staged, err := Stage(t.Context(), bytes.NewReader(archive), p.Paths, noEnv)
	must(t, err)
	defer staged.Discard()
	if kept, err := staged.Install(p.ClaudeDir); err != nil || kept != "" {
		t.Fatalf("it kept %q: %v", kept, err)
	}
	if got, want := read(p.Config()), "[claude]\nworkdir = \""+p.Home+"/code\" # mine\n[env]\nANTHROPIC_API_KEY = \"\"\nEDITOR = 'vi'\n"; got != want {
		t.Errorf("the settings are %q", got)
	}
	if read(p.projects(), transcript) != "history\n" || read(p.Instructions()) != "Be brief." {
		t.Error("a file is missing")
	}
	must(t, withStore(p.Database(), func(db *store.DB) error {
		moved, err1 := db.Conversation(1)
		other, err2 := db.Conversation(2)
		rules, err3 := db.Rules()
		children, err4 := db.Children()
		if moved.Folder != p.Home+"/code" || other.Folder != old.Home+"-of-another/code" || len(children) > 0 {
			t.Errorf("the folders are %s and %s, and the children %v", moved.Folder, other.Folder, children)
		}
		if len(rules) != 3 || rules[0].Scope != p.Home || rules[2].Text != "Read(/"+p.Home+"/diary/**)" {
			t.Errorf("the rules are %+v", rules)
		}
		request, err5 := db.Request("card")
		if request.State.Open() {
			t.Error("a call that may have run since can be approved again")
		}
		task, err6 := db.Task("news")
		if task.Folder != p.Home+"/news" || !slices.Equal(task.ContextFiles, []string{p.Home + "/feeds", "/etc/motd"}) || !slices.Contains(staged.Folders, task.Folder) {
			t.Errorf("the task is %+v, and the folders to copy %q", task, staged.Folders)
		}
		waiting, err7 := db.TerminalMessages()
		notices, err8 := db.ChatQueues()
		if len(waiting) > 0 || len(notices) != 1 {
			t.Errorf("terminal sessions are still to get %v, and the owner is told in %v", waiting, notices)
		}
		return errors.Join(err1, err2, err3, err4, err5, err6, err7, err8)
	}))
}

func TestRestoringOverStateKeepsItAndShortensNoTranscript(t *testing.T) {
	p, archive := usedPlace(t)
	write(t, "# newer", p.Config())
	write(t, "history\nand more\n", p.projects(), transcript)
	staged, err := Stage(t.Context(), bytes.NewReader(archive), p.Paths, noEnv)
	must(t, err)
	defer staged.Discard()
	kept, err := staged.Install(p.ClaudeDir)
	must(t, err)
	if read(kept, "config.toml") != "# newer" || read(kept, "conduit.db") == "" || read(p.projects(), transcript) != "history\nand more\n" {
		t.Errorf("something was lost from %s", kept)
	}
}

// backupOf is an archive of a database and settings, as they are.
func backupOf(t *testing.T, database, settings string) io.Reader {
	return bytes.NewReader(pack(t,
		entry{tar.Header{Name: "manifest.json"}, `{"format":1,"made":"2026-01-02T03:04:05Z","home":"/home/old"}`},
		entry{tar.Header{Name: "conduit.db"}, database}, entry{tar.Header{Name: "config/config.toml"}, settings}))
}

// takeNotices empties a chat's outbox, and returns the text that was in it.
func takeNotices(t *testing.T, db *store.DB, chat store.Address) (text string) {
	for {
		row, err := db.NextOutgoing(chat.Channel, chat.Chat)
		if errors.Is(err, store.ErrNotFound) {
			return text
		}
		must(t, errors.Join(err, db.Update(func(tx *store.Tx) error { return tx.DeleteOutgoing(row.ID) })))
		text += row.Part.Plain + "\n"
	}
}

func TestABackupOfTheFirstReleaseIsRestored(t *testing.T) {
	const versionAt = 60 // SQLite's user_version
	database := read("../../store/testdata/0.1.0.db")
	p := newPlace(t)
	staged, err := Stage(t.Context(), backupOf(t, database, read("../../config/testdata/0.1.0.toml")), p.Paths, noEnv)
	must(t, err)
	defer staged.Discard()
	_, err = staged.Install(p.ClaudeDir)
	must(t, err)
	before, after := binary.BigEndian.Uint32([]byte(database)[versionAt:]), binary.BigEndian.Uint32([]byte(read(p.Database()))[versionAt:])
	if before != 9 || after < 10 {
		t.Errorf("the database went from format %d to %d", before, after)
	}
	_, err = config.Load(p.Paths, noEnv)
	must(t, err)
	must(t, withStore(p.Database(), func(db *store.DB) error {
		fact, err1 := db.Fact(1)
		queued, err2 := db.Inputs(1, store.Queued)
		lapsed, err3 := db.Requests(store.Lapsed)
		if !strings.Contains(fact.Text, "Miso") || len(queued)+len(lapsed) > 0 {
			t.Errorf("the fact is %q, and still open are %+v and %+v", fact.Text, queued, lapsed)
		}
		conduittest.Holds(t, takeNotices(t, db, store.Address{Channel: "telegram", Chat: "5000000001"}), "restored from a backup", "still queued")
		return errors.Join(err1, err2, err3, db.Verify(t.Context()))
	}))
}

func TestRestoreNoticesAreBlankedBeforeTheyAreCut(t *testing.T) {
	const key = "AAFakeTokenForTestsOnly_0123456789x"
	const token = "7000000001:" + key
	const settings = "[telegram]\ntoken = '" + token + "'\n"
	chat := store.Address{Channel: "telegram", Chat: "1"}
	for name, c := range map[string]struct{ secret, settings, variable, stored string }{
		"in the settings":              {secret: token, settings: settings},
		"without the bot's id":         {secret: key, settings: settings},
		"in settings that do not hold": {secret: token, settings: settings + "no_such_setting = 1\n"},
		"in the environment":           {secret: token, variable: "TELEGRAM_BOT_TOKEN"},
		"the chat's generated token":   {secret: key, stored: "chat.token"},
		"the hook's generated token":   {secret: key, stored: "hook_token"},
	} {
		t.Run(name, func(t *testing.T) {
			old, text := newPlace(t), strings.Repeat("x", 95)+c.secret
			must(t, withStore(old.Database(), func(db *store.DB) error {
				return db.Update(func(tx *store.Tx) error {
					terminal, conversation := store.TerminalSession{Name: "api", State: store.TerminalWorking}, store.Conversation{}
					must(t, errors.Join(tx.PutTerminalSession(&terminal), tx.AddConversation(&conversation)))
					return errors.Join(tx.SetVar(c.stored, c.secret),
						tx.AddTerminalMessage(&store.TerminalMessage{Session: terminal.ID, Text: text, From: chat}),
						tx.AddInput(&store.Input{Conversation: conversation.ID, From: chat, State: store.Queued, Content: store.Content{Text: text}}))
				})
			}))
			getenv := func(name string) string { return map[string]string{c.variable: c.secret}[name] }
			staged, err := Stage(t.Context(), backupOf(t, read(old.Database()), c.settings), newPlace(t).Paths, getenv)
			must(t, err)
			defer staged.Discard()
			must(t, withStore(staged.Paths().Database(), func(db *store.DB) error {
				if notices := takeNotices(t, db, chat); strings.Count(notices, "x"+md.Blanked+"\n") != 2 {
					t.Errorf("the notices are %q", notices)
				}
				return nil
			}))
		})
	}
}

func TestABadArchiveIsRefusedAndChangesNothing(t *testing.T) {
	_, good := usedPlace(t)
	whole := entries(t, good)
	head, database := whole[0], whole[1]
	file := func(name, text string) entry { return entry{tar.Header{Name: name}, text} }
	with := func(extra entry) []byte { return pack(t, head, database, extra) }
	withDatabase := func(change func([]byte)) []byte {
		data := []byte(database.text)
		change(data)
		return pack(t, head, file(databaseName, string(data)))
	}
	wrongSum := slices.Clone(good)
	wrongSum[len(wrongSum)-6] ^= 1
	var huge bytes.Buffer
	zipped := gzip.NewWriter(&huge)
	w := tar.NewWriter(zipped)
	must(t, w.WriteHeader(&head.Header))
	_, err := io.WriteString(w, head.text)
	must(t, errors.Join(err, w.WriteHeader(&tar.Header{Name: databaseName, Size: mostBytes + 1}), zipped.Close()))

	p := newPlace(t)
	write(t, "# mine", p.Config())
	before := tree(t, p.Home)
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		"empty":            {nil, "not a Conduit backup"},
		"another archive":  {pack(t, file("README", "hello")), "not a Conduit backup"},
		"newer format":     {pack(t, file(manifestName, `{"format":3}`)), "upgrade Conduit"},
		"newer schema":     {withDatabase(func(db []byte) { binary.BigEndian.PutUint32(db[60:], 999) }), "upgrade Conduit"},
		"cut short":        {good[:len(good)/2], "damaged"},
		"wrong checksum":   {wrongSum, "damaged"},
		"no database":      {pack(t, head), "damaged"},
		"broken database":  {withDatabase(func(db []byte) { clear(db[3*4096 : 4*4096]) }), "damaged"},
		"a name twice":     {with(database), "damaged"},
		"too large":        {huge.Bytes(), "limit"},
		"climbs out":       {with(file("config/../../escaped", "x")), "do not trust"},
		"full path":        {with(file(p.Home+"/escaped", "x")), "do not trust"},
		"link":             {with(entry{Header: tar.Header{Name: "config/a", Typeflag: tar.TypeSymlink, Linkname: p.Home}}), "do not trust"},
		"hard link":        {with(entry{Header: tar.Header{Name: "config/a", Typeflag: tar.TypeLink, Linkname: p.Config()}}), "do not trust"},
		"a journal":        {with(file("config/Conduit.db-wal", "x")), "do not trust"},
		"a hidden file":    {with(file("config/.bashrc", "x")), "do not trust"},
		"Claude's memory":  {with(file("transcripts/-project/memory/MEMORY.md", "x")), "do not trust"},
		"Claude's options": {with(file("transcripts/../settings.json", "x")), "do not trust"},
	} {
		if _, err := Stage(t.Context(), bytes.NewReader(c.archive), p.Paths, noEnv); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if after := tree(t, p.Home); !maps.Equal(before, after) {
			t.Fatalf("%s: it left %v", name, slices.Collect(maps.Keys(after)))
		}
	}
}

func tree(t *testing.T, root string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		files[path] = read(path)
		return err
	}))
	return files
}
