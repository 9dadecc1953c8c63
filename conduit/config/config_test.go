package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const (
	token      = "7001002003:AAmade-up_token_0123456789abcdefghijk"
	otherToken = "7001002004:AAanother_token_0123456789abcdefghijk"
	botFather  = "Done! You will find it at t.me/example_bot.\n\nUse this token to access the HTTP API:\n" + token + "\nKeep your token secure."
)

type variables map[string]string

func (v variables) get(name string) string { return v[name] }

// withFile makes a settings folder, holding text if there is any.
func withFile(t *testing.T, text string) Paths {
	t.Helper()
	dir := t.TempDir()
	paths := Paths{Home: "/home/owner", ConfigDir: dir, StateDir: filepath.Join(dir, "state")}
	if text != "" {
		must(t, os.WriteFile(paths.Config(), []byte(text), 0o644))
	}
	return paths
}

func load(t *testing.T, text string, env variables) Config {
	t.Helper()
	c, err := Load(withFile(t, text), env.get)
	must(t, err)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func TestDefaults(t *testing.T) {
	want := Config{
		Timezone: NewZone(time.UTC),
		Telegram: Telegram{APIURL: "https://api.telegram.org"},
		Claude: Claude{
			Program: "claude", Workdir: "/home/owner/conduit-workspace", WorkdirIsDefault: true,
			Mode: "default", IdleAfter: 30 * time.Minute, HangAfter: 5 * time.Minute,
		},
		Approvals:   Approvals{Timeout: time.Hour, OnTimeout: "deny"},
		HTTP:        HTTP{Listen: "127.0.0.1", Port: 8099},
		Views:       Views{LongReplies: true, ExpireAfter: 7 * day},
		Shell:       Shell{TimeLimit: 30 * time.Minute},
		Checkpoints: Checkpoints{Enabled: true, Keep: 14 * day, MaxSizeMB: 5000},
		Sandbox:     Sandbox{Enabled: true},
		Voice:       Voice{Model: "whisper-1", SpeakModel: "tts-1", SpeakVoice: "alloy"},
		Tasks:       Tasks{MaxTurns: 30, TimeLimit: 30 * time.Minute, DailyCap: 10},
		Memory:      Memory{KeepExchanges: Forever, CairnWait: 10 * time.Second},
		Tunnel:      Tunnel{Program: "cloudflared"},
		AFK:         AFK{ContextMessages: 3, FollowUp: 6 * time.Hour, WaitAtStop: true, NotifyFinish: true, NotifyStart: true, ShowDiff: true},
		Mail:        Mail{Triage: true, Model: "haiku", PollEvery: time.Minute, PerMinute: 20, LabelPrefix: "Conduit", AddEvents: true, AlertsPerHour: 15, AlertsPerSender: 3},
		Storage:     Storage{KeepFinished: 30 * day, KeepFiles: Forever},
		Env:         map[string]string{},
	}
	for _, file := range []string{"", Template(), "[telegram]\ntoken = ''\nowner_id = ' '\n[claude]\nmode = ''"} {
		got := load(t, file, variables{"TZ": "UTC", "VIEW_PORT": " "})
		got.seenSecrets = nil
		same(t, got, want)
	}
}

func TestFileAsPeopleTypeIt(t *testing.T) {
	file := `
  Timezone = " america/new york "
[ Telegram ]
token = """` + botFather + `"""
owner-id = " 4242 "   # me
api_url = "HTTP://Localhost:8081/"
[claude]
program = "~/bin/claude"
workdir = '$HOME/my projects/'
model = "Opus "
mode = "Accept-Edits"
idle_after = "2\u00a0Hours"
hang_after = "90s"
[approvals]
timeout = "1h 30m"
on_timeout = "WAIT"
show_results = "Yes"
[http]
listen = "[::1]"
port = 9_000
[storage]
keep_finished = "7d"
[log]
debug = true
[ENV]
Mixed_Case = 1
`
	for _, text := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n")} {
		c := load(t, text, nil)
		same(t, c.Timezone.String(), "America/New_York")
		same(t, c.Telegram, Telegram{Token: token, OwnerID: 4242, APIURL: "http://localhost:8081"})
		same(t, c.Claude, Claude{
			Program: "/home/owner/bin/claude", Workdir: "/home/owner/my projects", Model: "opus",
			Mode: "acceptEdits", IdleAfter: 2 * time.Hour, HangAfter: 90 * time.Second,
		})
		same(t, c.Approvals, Approvals{Timeout: 90 * time.Minute, OnTimeout: OnTimeoutWait, ShowResults: true})
		same(t, c.HTTP.Address(), "[::1]:9000")
		same(t, c.Storage.KeepFinished, 7*day)
		same(t, c.Log.Debug, true)
		same(t, c.Env, map[string]string{"Mixed_Case": "1"})
	}
}

func TestEnvironmentBeatsFile(t *testing.T) {
	c := load(t, "timezone = 'Asia/Tokyo'\ntelegram = {token = '"+otherToken+"', owner_id = 1}\nhttp.port = 1", variables{
		"TELEGRAM_BOT_TOKEN": botFather, "TELEGRAM_OWNER_ID": `"2"`, "TELEGRAM_API_URL": "http://127.0.0.1:5",
		"CONDUIT_CLAUDE": "/opt/claude", "CONDUIT_WORKDIR": "~/work", "VIEW_PORT": "2\r", "CONDUIT_LISTEN": "100.64.0.1",
		"TZ": "UTC",
	})
	same(t, c.Telegram, Telegram{Token: token, OwnerID: 2, APIURL: "http://127.0.0.1:5"})
	same(t, c.HTTP.Address(), "100.64.0.1:2")
	same(t, []any{c.Claude.Program, c.Claude.Workdir, c.Claude.WorkdirIsDefault}, []any{"/opt/claude", "/home/owner/work", false})
	same(t, c.Timezone.String(), "Asia/Tokyo") // TZ is only the machine's zone
}

func TestMistakesInFile(t *testing.T) {
	for _, tt := range []struct{ file, want string }{
		{"[telegram]\n\ntokn = 'x'", "line 3: telegram.tokn: unknown setting; did you mean token?"},
		{"[telegram]\nbot_token = 'x'", "did you mean token?"},
		{"[claude]\nwrokdir = 'x'", "did you mean workdir?"},
		{"[claude]\ncolour = 'x'", "[claude] has program, workdir,"},
		{"port = 1", "line 1: port: port belongs under [http]"},
		{"owner = 1", "did you mean owner_id, under [telegram]?"},
		{"VIEW_PORT = 1", "it is port, under [http]"},
		{"[log]\ntimezone = 'UTC'", "timezone belongs at the top of the file"},
		{"[telegarm]\ntoken = 'x'", "line 1: telegarm: unknown table; did you mean [telegram]?"},
		{"[log]\ndebug\u00a0= true", "line 2: log.debug: this line has a non-breaking space"},
		{"[log]\rdebug = true\r", "CR alone"},
		{"[claude]\nmodel = 'opus 4'", "with no spaces"},
		{"[weather]", "expected one of [env], [telegram]"},
		{"[claude\nmode = 'plan'", "line 1: expected a table's name"},
		{"[log]\n[log]", "line 2: this is given twice"},
		{"[log]\ndebug = true\ndebug = false", "line 3: log.debug: this is given twice"},
		{"[log]\ndebug = true\nDebug = false", "line 3: log.debug: this is given twice"},
		{"[log]\ndebug = True", "line 2: log.debug: expected true or false"},
		{"[claude]\nmode = 'yolo'", `line 2: claude.mode: expected "default", "acceptEdits", "plan", "auto" or "bypassPermissions"`},
		{"[claude]\nmode = ['plan']", `claude.mode: expected "default"`},
		{"[claude]\nmode = “plan”", "line 2: claude.mode: expected, in straight quotes,"},
		{"[claude]\r\n\r\nidle_after = 30m\r\n", "line 3: claude.idle_after: expected, in straight quotes, a length of time"},
		{"[claude]\nidle_after = 30", "a number with no unit is ambiguous"},
		{"[claude]\nidle_after = '0s'", "too short"},
		{"[claude]\nworkdir = 'projects'", "starts with / or ~/"},
		{"[storage]\nkeep_finished = '71h'", `too short; expected a length of time of at least "3d"`},
		{"[http]\nport = 70000", "from 1 to 65535"},
		{"[http]\nlisten = '127.0.0.1:80'", "with no port"},
		{"[telegram]\nowner_id = -100123", "a positive number"},
		{"[telegram]\napi_url = 'example.org'", "https://"},
		{"timezone = 'EST'", "America/New_York"},
		{"[env]\nTELEGRAM_BOT_TOKEN = 'x'", "line 2: env.TELEGRAM_BOT_TOKEN: this is one of Conduit's own secrets"},
		{"[env]\nCONDUIT_CHILD = '0'", "Conduit's to set"},
		{"[env]\n'A B' = 'x'", "a variable's name"},
		{"[env]\nA = ['x']", "text in quotes"},
		{"\xff\xfea\x00", "save it as UTF-8"},
		{strings.Repeat("#", largestFile+1), "too large"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			paths := withFile(t, tt.file)
			_, err := Load(paths, variables{}.get)
			wantError(t, err, paths.Config(), tt.want)
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("one mistake gave several errors: %v", err)
			}
		})
	}
}

func TestEveryMistakeIsReported(t *testing.T) {
	_, err := Load(withFile(t, "[log]\ndebug = 2\nlevel = 3"), variables{"VIEW_PORT": "http"}.get)
	wantError(t, err, "line 2", "line 3", "environment variable VIEW_PORT: expected a port number")
}

func TestErrorsNeverQuoteASecret(t *testing.T) {
	_, secret, _ := strings.Cut(token, ":")
	files := []string{
		token, token + " = 1", "'" + token + "' = 1", secret + " = 1", "['" + token + "']",
		"[telegram]\ntoken = " + token, "[telegram]\ntoken = \"" + token, "[telegram]\ntoken = '" + secret + "'",
		"[telegram]\ntoken = '" + token + " " + otherToken + "'",
		"[telegram]\ntoken = '" + token + "'\n[env]\nURL = 'https://example.org/bot" + token + "/'",
	}
	for _, key := range []string{"timezone", "telegram.owner_id", "telegram.api_url", "claude.mode", "claude.workdir", "claude.idle_after", "http.listen", "log.debug"} {
		files = append(files, key+" = '"+token+"'")
	}
	for _, file := range files {
		_, err := Load(withFile(t, file), variables{"TELEGRAM_OWNER_ID": token}.get)
		wantError(t, err, "line ")
		if strings.Contains(strings.ToLower(err.Error()), "0123456789abc") {
			t.Errorf("the error quotes the token: %v", err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(Template())
	f.Add("a.b = {c = [1], d = ''}\n[[env]]\nx = 1979-05-27\n")
	f.Add("[claude]\nidle_after = '1h 2m")
	f.Fuzz(func(t *testing.T, file string) {
		paths := withFile(t, file)
		if _, err := Load(paths, variables{}.get); err != nil {
			wantError(t, err, paths.Config())
		}
	})
}

func TestWhatComesAlongWithAPasteIsNamed(t *testing.T) {
	for file, want := range map[string]string{
		"```toml\n[log]\ndebug = true\n```\n": "line 1: this is a code fence",
		"[claude]\nmodel = 'sonnet.'":         "line 2: claude.model: expected",
	} {
		_, err := Load(withFile(t, file), variables{}.get)
		wantError(t, err, want)
	}
	same(t, load(t, "[claude]\nmodel = 'opus[1m]'", nil).Claude.Model, "opus[1m]")
}
