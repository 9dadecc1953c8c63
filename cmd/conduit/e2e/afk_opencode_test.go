package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/porttest"
)

// opencodeModel is a Chat Completions API that takes a prompt for a script: a JSON list of
// tool calls, made one after another.
type opencodeModel struct {
	*httptest.Server
	results lockedBuffer // of the tools
}

type opencodeCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func newOpencodeModel(t *testing.T) *opencodeModel {
	m := new(opencodeModel)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, req *http.Request) {
		var body struct {
			Tools    []any
			Messages []struct{ Role, Content string }
		}
		if err := json.NewDecoder(req.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var script []opencodeCall
		for _, message := range body.Messages {
			if message.Role == "user" && len(body.Tools) > 0 {
				_ = json.Unmarshal([]byte(message.Content), &script) // other prompts are opencode's own
			} else if message.Role == "tool" {
				script = script[1:]
				fmt.Fprintln(&m.results, message.Content)
			}
		}
		delta, reason := map[string]any{"content": "Done."}, "stop"
		if len(script) > 0 {
			call := map[string]any{"index": 0, "id": fmt.Sprint("call_", len(script)), "type": "function", "function": script[0]}
			delta, reason = map[string]any{"tool_calls": []any{call}}, "tool_calls"
		}
		chunk, _ := json.Marshal(map[string]any{"choices": []any{map[string]any{"index": 0, "delta": delta, "finish_reason": reason}}})
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
	})
	m.Server = httptest.NewServer(mux)
	t.Cleanup(m.Close)
	return m
}

// opencodeServer is one process of the real opencode.
type opencodeServer struct {
	*world
	*process
	base string
}

func (w *world) startOpencode(model *opencodeModel, name string) *opencodeServer {
	w.Helper()
	program := filepath.Join(claudetest.Program(w), "../../../../opencode/node_modules/.bin/opencode")
	if _, err := os.Stat(program); err != nil {
		w.Fatal("the pinned opencode is not installed: run `make test` once")
	}
	port, folder := fmt.Sprint(porttest.Reserve(w)), filepath.Join(w.root, name)
	w.must(os.Mkdir(folder, 0o700))
	cmd := exec.Command(program, "serve", "--hostname", "127.0.0.1", "--port", port)
	cmd.Dir, cmd.WaitDelay, cmd.Env = folder, time.Second, claudetest.Environ(map[string]string{
		"HOME": w.home, "TMPDIR": w.home, "PATH": "/usr/bin:/bin", "SHELL": "/bin/bash", "GORACE": "atexit_sleep_ms=0",
		"XDG_DATA_HOME": filepath.Join(w.home, name), "XDG_STATE_HOME": filepath.Join(w.home, name),
		"npm_config_registry":         model.URL, // so that nothing leaves the machine
		"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD": "1", "OPENCODE_ENABLE_QUESTION_TOOL": "1",
		"OPENCODE_CONFIG_CONTENT": `{"model": "mock/m", "enabled_providers": ["mock"], "permission": {"bash": "ask", "edit": "ask"}, "provider": {"mock": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "` + model.URL + `/v1", "apiKey": "made-up"}, "models": {"m": {"tool_call": true}}}}}`,
	})
	o := &opencodeServer{world: w, process: &process{Cmd: cmd}, base: "http://127.0.0.1:" + port}
	cmd.Stdout, cmd.Stderr = &o.stdout, &o.stderr
	w.launch(o.process)
	w.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-o.exited
	})
	return o
}

func (o *opencodeServer) call(method, path string, body, answer any) {
	o.Helper()
	o.until("opencode to listen", func() bool { return strings.Contains(o.stdout.String(), "listening") })
	data, err := json.Marshal(body)
	o.must(err)
	req, err := http.NewRequestWithContext(o.Context(), method, o.base+path, bytes.NewReader(data))
	o.must(err)
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Client{Timeout: 2 * time.Minute}).Do(req)
	o.must(err)
	defer resp.Body.Close()
	data, _ = io.ReadAll(resp.Body)
	if resp.StatusCode >= 300 {
		o.Fatalf("opencode answered %s with %d: %s", path, resp.StatusCode, data)
	}
	if answer != nil {
		o.must(json.Unmarshal(data, answer))
	}
}

func (o *opencodeServer) prompt(script ...opencodeCall) (id string) {
	o.Helper()
	var session struct{ ID string }
	o.call(http.MethodPost, "/session", map[string]string{"title": "Tidy up"}, &session)
	text, err := json.Marshal(script)
	o.must(err)
	o.call(http.MethodPost, "/session/"+session.ID+"/prompt_async", map[string]any{"parts": []any{map[string]string{"type": "text", "text": string(text)}}}, nil)
	return session.ID
}

// answerItself answers its one permission prompt as its own terminal would.
func (o *opencodeServer) answerItself() {
	o.Helper()
	var pending []struct{ ID string }
	o.until("opencode to ask", func() bool {
		o.call(http.MethodGet, "/permission", nil, &pending)
		return len(pending) > 0
	})
	o.call(http.MethodPost, "/permission/"+url.PathEscape(pending[0].ID)+"/reply", map[string]string{"reply": "once"}, nil)
}

func TestOpencodeIsAnsweredFromThePhoneOrItsOwnPrompt(t *testing.T) {
	w := newWorld(t)
	model := newOpencodeModel(t)
	w.start()
	w.cli("hooks", "install", "--agent", "opencode")
	w.cli("afk", "on")
	shell := func(command string) opencodeCall {
		return opencodeCall{"bash", `{"command": "` + command + `", "description": "A step", "workdir": "sub"}`}
	}
	// With these, opencode does not try to fetch the plugin API's types.
	w.write(filepath.Join(w.home, ".config/opencode/package-lock.json"), `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`)
	w.must(os.Mkdir(filepath.Join(w.home, ".config/opencode/node_modules"), 0o700))
	one, two := w.startOpencode(model, "one"), w.startOpencode(model, "two")
	w.must(errors.Join(os.Mkdir(filepath.Join(one.Dir, "sub"), 0o700), os.Mkdir(filepath.Join(two.Dir, "sub"), 0o700)))
	one.prompt(shell("echo tapped-$((6*7))"), opencodeCall{"write", `{"filePath": "new.txt", "content": "a new line"}`}, opencodeCall{"question", `{"questions": [
		{"question": "Which sizes?", "header": "Size", "multiple": true, "options": [{"label": "S, M", "description": "both"}, {"label": "L", "description": "large"}]},
		{"question": "What name?", "header": "Name", "options": [{"label": "None", "description": "no name"}]}]}`})
	two.prompt(shell("echo desk"), shell("echo alone"), shell("echo last-$((6*7))"))
	got := func(text string) {
		t.Helper()
		w.until("the model to get "+text, func() bool { return strings.Contains(model.results.String(), text) })
	}
	closes := func(card telegramtest.Message) {
		t.Helper()
		w.phone.WaitChange(card, "the card to close", func(m telegramtest.Message) bool { return len(m.Labels()) == 0 })
	}

	card := w.card("Allow", "echo desk")
	w.contains(w.press("Allow", "echo tapped").Text, "one · opencode Tidy up", "/one/sub")
	got("tapped-42")
	w.phone.Say("leave it", telegramtest.ReplyTo(w.card("Allow", "+a new line")))
	got("leave it")
	w.press("S, M", "Which sizes?")
	w.card("☑ S, M", "Which sizes?")
	w.press("Done", "Which sizes?")
	w.phone.Say("Juniper", telegramtest.ReplyTo(w.see("What name?")))
	got(`"Which sizes?"="S, M", "What name?"="Juniper"`)

	two.answerItself()
	closes(card)

	session := one.prompt(shell("echo interrupted"))
	card = w.card("Allow", "echo interrupted")
	one.call(http.MethodPost, "/session/"+session+"/abort", nil, nil)
	closes(card)
	one.prompt(shell("echo killed"))
	card = w.card("Allow", "echo killed")
	w.must(one.Process.Kill())
	closes(card)

	w.card("Allow", "echo alone")
	w.stop()
	two.answerItself()
	two.answerItself()
	got("last-42")
	if said := two.stdout.String() + two.stderr.String(); strings.Contains(strings.ToLower(said), "conduit") {
		t.Errorf("with no daemon the plugin said: %s", said)
	}
}
