package projects

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/disk"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// owner talks to the real Claude Code, with folders under a scratch home.
type owner struct {
	*testing.T
	conduittest.Core
	chat  conduittest.Chat
	turns int
}

var private = store.Address{Channel: "test", Chat: "private"}

func newOwner(t *testing.T) *owner {
	t.Parallel()
	o := &owner{T: t, Core: conduittest.NewCore(t, conduittest.Options{Model: claudetest.New(t)})}
	Wire(o.Router, o.Deps, func(string) (string, error) { return "", nil }, func(context.Context, int64, string, store.Address) {})
	o.AddChannel("test", &o.chat, outbox.Pace{})
	return o
}

func (o *owner) write(path, text string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(o.Paths.Home, path)
	}
	conduittest.Must(o.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// hook gives a folder one hook for each command, which runs at every prompt.
func (o *owner) hook(folder string, commands ...string) {
	var hooks []any
	for _, command := range commands {
		hooks = append(hooks, map[string]string{"type": "command", "command": command})
	}
	data, _ := json.Marshal(hooks)
	o.write(folder+"/.claude/settings.json", fmt.Sprintf(`{"hooks": {"UserPromptSubmit": [{"hooks": %s}]}}`, data))
}

func (o *owner) say(text, answer string) (found conduittest.Sent, passed []conduittest.Sent) {
	o.Helper()
	conduittest.Must(o.T, o.Receive(o.Context(), conduit.Inbound{Origin: conduittest.From(private), Text: text}))
	return o.chat.Next(o.T, answer)
}

func (o *owner) tap(card conduittest.Sent, label, answer string) {
	o.Helper()
	button, _ := conduittest.Button(card.Part, label)
	_, err := o.Press(o.Context(), conduit.Tap{Origin: conduittest.From(private), Message: card.ID, Data: button.Data})
	conduittest.Must(o.T, err)
	o.chat.Next(o.T, answer)
}

// turn checks which files the hooks make in ~/ran, and how many cards come. It returns the last card.
func (o *owner) turn(ran string, cards int) (card conduittest.Sent) {
	o.Helper()
	marks := filepath.Join(o.Paths.Home, "ran")
	conduittest.Must(o.T, errors.Join(os.RemoveAll(marks), os.Mkdir(marks, 0o700)))
	o.turns++
	name := fmt.Sprint("t", o.turns)
	_, passed := o.say(claudetest.Mark(name), claudetest.Answer(name))
	for _, sent := range passed {
		if _, ok := conduittest.Button(sent.Part, "Deny"); ok {
			card = sent
			cards--
		}
	}
	paths, _ := filepath.Glob(marks + "/*")
	if got := strings.ReplaceAll(strings.Join(paths, " "), marks+"/", ""); got != ran || cards != 0 {
		o.Fatalf("the hooks that ran are %q, not %q, or there were %d cards too few", got, ran, cards)
	}
	return card
}

func TestOnlyWhatWasShownRuns(t *testing.T) {
	o := newOwner(t)
	o.hook("app", "touch ~/ran/guard", "sh lint.sh")
	o.write("app/lint.sh", "touch ~/ran/lint")
	conduittest.Run(t, o.Router)
	card, _ := o.say("/cd ~/app", "Trust this folder?")
	conduittest.Holds(t, card.Body, "touch ~/ran/guard", "sh lint.sh", "touch ~/ran/lint", "outside the sandbox")

	o.write("app/lint.sh", "touch ~/ran/swapped") // between the card and the tap
	o.tap(card, "Allow", "Working in")
	card, _ = o.chat.Next(t, "have changed")
	conduittest.Holds(t, card.Body, "touch ~/ran/swapped")
	conduittest.Lacks(t, card.Body, "guard")
	o.turn("guard", 0)
	o.tap(card, "Deny", "Denied")
	o.turn("guard", 0)

	o.say("/cd .", "Already working")
	card, _ = o.chat.Next(t, "have changed")
	o.tap(card, "Allow", "Allowed")
	o.turn("guard swapped", 0)

	o.hook("app", "touch ~/ran/guard", "touch ~/ran/new")
	first := o.turn("guard", 1)
	o.hook("app", "touch ~/ran/guard", "touch ~/ran/new", "touch ~/ran/newer")
	second := o.turn("guard", 1)
	o.tap(first, "Allow", "")
	o.turn("guard", 0)
	o.tap(second, "Allow", "Allowed")
	o.turn("guard new newer", 0)
	o.hook("app", "touch ~/ran/new")
	o.turn("new", 0)
}

func TestFoldersTrustedBeforeAdoptWhatTheyHoldOnce(t *testing.T) {
	o := newOwner(t)
	old, named := filepath.Join(o.Paths.Home, "old"), filepath.Join(o.Paths.Home, "named")
	o.hook(o.Config.Claude.Workdir, "touch ~/ran/default")
	o.hook(old, "touch ~/ran/old")
	o.hook(named, "touch ~/ran/named")
	conduittest.Must(t, o.DB.Update(func(tx *store.Tx) error {
		return errors.Join(tx.SetVar("trusted_folders", []string{disk.RealPath(old)}), tx.Trust(named)) // as 0.1.0 did, and as a task's --folder does
	}))
	conduittest.Run(t, o.Router)
	o.turn("default", 0)
	o.hook(o.Config.Claude.Workdir, "touch ~/ran/later")
	o.turn("", 1)
	o.say("/cd ~/old", "Working in")
	o.turn("old", 0)
	o.say("/cd ~/named", "Working in")
	o.turn("", 1)
}

func TestWhatATrustCardShows(t *testing.T) {
	o := newOwner(t)
	o.write("clone/.mcp.json", `{"mcpServers": {
		"db": {"command": "npx", "args": ["db-server", "a b"], "env": {"DB_TOKEN": "made-up-1", "DB": "postgres://me:made-up-2@db.invalid/x"}},
		"web": {"type": "http", "url": "https://mcp.invalid", "headers": {"X-Id": "made-up-3 ${ANTHROPIC_API_KEY}", "Authorization": "Bearer ${MINE}"}}}}`)
	o.write("clone/web/.claude/settings.json", `{"env": {"NODE_OPTIONS": "--require x", "API_KEY": "made-up-4", "PATH": "bin"},
		"enabledPlugins": {"tool@shop": true}, "apiKeyHelper": "source .env", "permissions": {"allow": ["Bash"]},
		"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": "approve"}]}]}}`)
	o.write("clone/web/.env", "X=made-up-5")
	o.hook("longer", "echo "+strings.Repeat("x", fitsCard)+" the end")
	o.hook("longest", "echo "+strings.Repeat("x", fitsChat)+" \u202e")
	conduittest.Run(t, o.Router)

	card, _ := o.say("/cd ~/clone/web", "Trust this folder?")
	conduittest.Holds(t, card.Body, "clone/.mcp.json", "npx db-server 'a b'", "DB_TOKEN="+hidden, "@db.invalid/x", "https://mcp.invalid", "with ${ANTHROPIC_API_KEY}",
		"Bearer ${MINE}", "--require x", "shop", "source .env", "variable PATH", "allow rules", "PermissionRequest hooks")
	conduittest.Lacks(t, card.Body, "made-up")
	t.Log(card.Body)
	if _, before := o.say("/cd ~/longer", "too long for one card"); !strings.Contains(before[len(before)-1].Body, "the end") {
		t.Errorf("before the card came %v", before)
	}
	if _, before := o.say("/cd ~/longest", "settings.txt"); !strings.Contains(string(before[len(before)-1].File.Data), "xx ⟨U+202E⟩") {
		t.Errorf("before the card came %v", before)
	}
}

func TestTheOwnerIsToldOnceOfWhatIsNeverUsed(t *testing.T) {
	o := newOwner(t)
	o.write(o.Config.Claude.Workdir+"/.claude/settings.local.json", `{"permissions": {"allow": ["Bash"]}}`)
	conduittest.Run(t, o.Router)
	o.turn("", 0)
	o.turn("", 0)
	notices := slices.DeleteFunc(o.chat.Sent(), func(s conduittest.Sent) bool { return !strings.Contains(s.Body, "its allow rules") })
	if len(notices) != 1 {
		t.Errorf("it was said %d times", len(notices))
	}
}
