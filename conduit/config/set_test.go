package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func modeOf(t *testing.T, path string) os.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info.Mode().Perm()
}

func TestSetKeepsTheRest(t *testing.T) {
	for _, tt := range []struct{ name, key, value, before, after string }{
		{"number", "telegram.owner_id", "42", "# mine\n[telegram]\n  Owner_ID =  1  # me\n[log]", "# mine\n[telegram]\n  Owner_ID =  42  # me\n[log]"},
		{"boolean", "log.debug", "Yes", "[log]\ndebug = false # x\n", "[log]\ndebug = true # x\n"},
		{"long string", "claude.mode", "PLAN", "[claude]\nmode = '''\nauto''' # x", "[claude]\nmode = \"plan\" # x"},
		{"list", "claude.model", "opus", "[claude]\nmodel = ['a', 'b'] # x", "[claude]\nmodel = \"opus\" # x"},
		{"inline table", "http.port", "2", "http = { port = 1 }", "http = { port = 2 }"},
		{"commented", "http.port", "2", "[env]\n# port = 5\n[http]\n# why\n# port = 1\n", "[env]\n# port = 5\n[http]\n# why\n# port = 1\nport = 2\n"},
		{"new key", "http.port", "2", "[http] # web\r\n[log]\r\n", "[http] # web\r\nport = 2\r\n[log]\r\n"},
		{"new table", "http.port", "2", "[log]", "[log]\n[http]\nport = 2\n"},
		{"dotted", "http.port", "2", "http.listen = '::1'\n", "http.port = 2\nhttp.listen = '::1'\n"},
		{"top level", "timezone", "asia/tokyo", "\ufeff[log]\n", "timezone = \"Asia/Tokyo\"\n[log]\n"},
		{"variable", "ENV.Editor", " vi", "[env]\n", "[env]\nEditor = \" vi\"\n"},
		{"phrases", "approvals.quick_replies", `['a', "b, c"]`, "[approvals]\n", "[approvals]\nquick_replies = [\"a\", \"b, c\"]\n"},
		{"quotes", "claude.workdir", "~/a\"b\\c\nd", "[claude]\n", "[claude]\nworkdir = \"~/a\\\"b\\\\c\\u000Ad\"\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			paths := withFile(t, tt.before)
			must(t, Set(paths, tt.key, tt.value))
			same(t, read(t, paths.Config()), tt.after)
			same(t, modeOf(t, paths.Config()), 0o600)
			_, err := Load(paths, variables{}.get)
			must(t, err)
		})
	}
}

func TestSetStartsFromTheTemplate(t *testing.T) {
	paths := withFile(t, "")
	paths.ConfigDir = filepath.Join(paths.ConfigDir, "new")
	must(t, Set(paths, "telegram.token", botFather))
	same(t, read(t, paths.Config()), strings.Replace(Template(), "# token = \"\"\n", "# token = \"\"\ntoken = \""+token+"\"\n", 1))
	same(t, modeOf(t, paths.Config()), 0o600)
}

func TestRefusedSetChangesNothing(t *testing.T) {
	for _, tt := range []struct{ file, key, value, want string }{
		{"[http]", "http.prot", "1", "did you mean port?"},
		{"[http]", "http.port", "x", "expected a port"},
		{"[env]", "env.a(b", "1", "a variable's name"},
		{"telegram.token = '" + token + "'", "env.COPY", token, "own secrets"},
		{"[approvals]", "approvals.quick_replies", "[a, b]", "expected a list"},
		{"[http", "http.port", "1", "line 1"},
		{"http = {listen = '::1'}", "http.port", "1", "by hand"},
	} {
		paths := withFile(t, tt.file)
		wantError(t, Set(paths, tt.key, tt.value), tt.want)
		same(t, read(t, paths.Config()), tt.file)
	}
}

func TestUnsetKeepsTheRest(t *testing.T) {
	for before, after := range map[string]string{
		"[http]\r\n# port = 1\r\n  Port = 2 \r\n[log]": "[http]\r\n# port = 1\r\n[log]",
		"[http]\nport = 2 # why\n":                     "[http]\n # why\n",
		"log.debug = true\nhttp.port = [\n1,\n]":       "log.debug = true\n",
		"http = { port = 2 }":                          "http = {  }",
	} {
		paths := withFile(t, before)
		must(t, Unset(paths, "http.port"))
		wantError(t, Unset(paths, "http.port"), "does not set")
		same(t, read(t, paths.Config()), after)
	}
	wantError(t, Unset(withFile(t, "http = {port = 2, listen = '::1'}"), "http.port"), "by hand")
}

func TestAKeyIsFoundAsPeopleTypeIt(t *testing.T) {
	for typed, want := range map[string]string{
		" Claude.Idle-After": "claude.idle_after", "debug": "log.debug", "VIEW_PORT": "http.port", "timezone": "timezone", "Env.My_Name": "env.My_Name",
	} {
		key, err := FindKey(typed)
		must(t, err)
		same(t, key, want)
	}
	for typed, want := range map[string]string{
		"model": "claude.model, voice.model", "log.debgu": "mean log.debug?", "telegram.port": "mean http.port?", "ANTHROPIC_API_KEY": "env.NAME", "": "no such",
	} {
		_, err := FindKey(typed)
		wantError(t, err, want)
	}
}

func TestSetFollowsALink(t *testing.T) {
	paths, target := withFile(t, ""), withFile(t, "[log]\n").Config()
	must(t, os.Symlink(target, paths.Config()))
	must(t, Set(paths, "log.debug", "true"))
	same(t, read(t, target), "[log]\ndebug = true\n")
}

func TestSetsAtOnceAllLand(t *testing.T) {
	paths := withFile(t, "")
	var group sync.WaitGroup
	for key, value := range map[string]string{"http.port": "1", "telegram.owner_id": "2", "claude.model": "opus", "log.debug": "true"} {
		group.Go(func() {
			if err := Set(paths, key, value); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	c, err := Load(paths, variables{}.get)
	must(t, err)
	same(t, []any{c.HTTP.Port, c.Telegram.OwnerID, c.Claude.Model, c.Log.Debug}, []any{1, int64(2), "opus", true})
}

func TestTemplateLoadsUncommented(t *testing.T) {
	file := regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAllString(Template(), "$1")
	doc, err := parseDocument("template", []byte(file))
	must(t, err)
	for _, s := range settingsOf(new(Config).tables("")) {
		if _, ok := doc.find(s.key); !ok {
			t.Errorf("the template lacks %s", s.key)
		}
	}
	c := load(t, file, variables{"XDG_RUNTIME_DIR": "/run/user/1"})
	same(t, c.Telegram.OwnerID, 0) // an example id would let a stranger in
	same(t, c.Claude.WorkdirIsDefault, true)
	same(t, c.Env["SSH_AUTH_SOCK"], "/run/user/1/ssh-agent.socket")
}
