package direct_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/features/direct"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

const secret = "Qz7JxKw9VqZj4XkWq8Zv3Jk"

// rig is the feature with the real rules and shell, and no Claude Code.
type rig struct {
	*testing.T
	core conduittest.Core
	chat conduittest.Chat
	at   store.Address
	work string
}

func newRig(t *testing.T, settings string) *rig {
	t.Parallel()
	g := &rig{T: t, at: store.Address{Channel: "phone", Chat: "owner"}}
	g.core = conduittest.NewCore(t, conduittest.Options{Settings: settings, Env: func(env map[string]string) {
		env["PATH"], env["SHELL"] = "/usr/bin:/bin", "/bin/bash"
	}})
	g.core.Renderer.AddSecrets(secret)
	g.work = g.core.Config.Claude.Workdir
	policy := approval.Wire(g.core.Router, g.core.Deps, approval.NewRuleStore(g.core.Paths.Home, []string{g.core.Paths.StateDir}))
	direct.Wire(g.core.Router, g.core.Deps, direct.Options{Terminal: "terminal", Guard: policy.CheckRead})
	for _, name := range []string{"phone", "terminal"} {
		g.core.AddChannel(name, &g.chat, outbox.Pace{})
	}
	conduittest.Run(t, g.core.Router)
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g, err)
}

func (g *rig) write(name, text string) {
	g.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(g.work, name)
	}
	g.must(errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)))
}

func (g *rig) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(g.work, name))
	return string(data)
}

// say returns the message's id.
func (g *rig) say(text string) string {
	g.Helper()
	id := store.NewID()
	g.must(g.core.Receive(g.Context(), conduit.Inbound{Origin: conduittest.From(g.at), Message: id, Text: text}))
	return id
}

// end waits for what ends a message.
func (g *rig) end(id string) (found conduittest.Sent) {
	g.Helper()
	conduittest.Until(g, "the end of a message", func() bool {
		sent := g.chat.Sent()
		i := slices.IndexFunc(sent, func(m conduittest.Sent) bool { return slices.Contains(m.Ends, id) })
		if i >= 0 {
			found = sent[i]
		}
		return i >= 0
	})
	return found
}

// ask checks that the answer to text holds every piece.
func (g *rig) ask(text string, pieces ...string) conduittest.Sent {
	g.Helper()
	answer := g.end(g.say(text))
	conduittest.Holds(g, strings.ReplaceAll(answer.Body, `\`, ""), pieces...)
	return answer
}

// press returns the toast.
func (g *rig) press(m conduittest.Sent, label string) string {
	g.Helper()
	button, ok := conduittest.Button(m.Part, label)
	if !ok || len(button.Data) > 64 {
		g.Fatalf("there is no sound button %q in %+v", label, m)
	}
	toast, err := g.core.Press(g.Context(), conduit.Tap{Origin: conduittest.From(g.at), Message: m.ID, Data: button.Data})
	g.must(err)
	return toast
}

// follow presses a button, and returns the next delivery.
func (g *rig) follow(m conduittest.Sent, label string) conduittest.Sent {
	g.Helper()
	before := len(g.chat.Sent())
	g.press(m, label)
	conduittest.Until(g, "the answer to "+label, func() bool { return len(g.chat.Sent()) > before })
	return g.chat.Sent()[before]
}

func (g *rig) find(label, text string) conduittest.Sent {
	g.Helper()
	return conduittest.Find(g, g.chat.Sent, label, text)
}
