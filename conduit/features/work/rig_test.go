package work

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// rig is the feature with real git and no Claude Code, whose part the tests play in the shell.
type rig struct {
	conduittest.Core
	*Feature
	t       *testing.T
	chat    *conduittest.Chat
	topics  *fakeTopics
	project string
	home    store.Address
}

type fakeTopics struct {
	mu      sync.Mutex
	states  []string // open, closed or deleted
	refusal error
}

func (f *fakeTopics) OpenTopic(_ context.Context, beside store.Address, _, _ string) (store.Address, outbox.Message, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusal != nil {
		return store.Address{}, outbox.Message{}, f.refusal
	}
	f.states = append(f.states, "open")
	beside.Thread = fmt.Sprint(len(f.states) - 1)
	return beside, outbox.Message{}, nil
}

func (f *fakeTopics) SetTopicClosed(_ context.Context, topic store.Address, isClosed bool) error {
	return f.set(topic, map[bool]string{true: "closed", false: "open"}[isClosed])
}

func (f *fakeTopics) DeleteTopic(_ context.Context, topic store.Address) error {
	return f.set(topic, "deleted")
}

func (f *fakeTopics) set(topic store.Address, state string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.states[outbox.Params{topic.Thread}.Int(0)] = state
	return nil
}

func (f *fakeTopics) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.states, " ")
}

// newRig has a project with the files a.txt and b.txt on main.
func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, chat: new(conduittest.Chat), topics: new(fakeTopics), home: store.Address{Channel: "test", Chat: "owner"}}
	r.Core = conduittest.NewCore(t, conduittest.Options{Env: func(env map[string]string) {
		r.project = filepath.Join(env["HOME"], "shop")
		env["CONDUIT_WORKDIR"], env["PATH"] = r.project, filepath.Join(env["HOME"], "bin")+":"+os.Getenv("PATH")
		conduittest.Must(t, os.Mkdir(r.project, 0o700))
	}})
	r.sh(r.project, `git config --global user.name Owner && git config --global user.email owner@example.invalid && git config --global init.defaultBranch main
		git init -q && seq 1 9 > a.txt && echo b > b.txt && echo '*.log' > .gitignore && git add -A && git commit -qm Begin`)
	r.AddChannel("test", r.chat, outbox.Pace{})
	r.Feature = Wire(r.Router, r.Core.Deps, Options{
		Topics: map[string]Topics{"test": r.topics}, IsScript: func(store.Address) bool { return false }, ShowDiff: showNames,
		CheckSettings: func(context.Context, string) string { return "" }, Planted: func(string) string { return "" },
	})
	conduittest.Run(t, r.Router)
	return r
}

func showNames(ctx context.Context, r git.Range, _ string, _ md.Doc, _ store.Address, _ store.Conversation) ([]outbox.Message, error) {
	names, err := r.Repo.Run(ctx, "diff", "--name-only", r.From, r.To)
	return []outbox.Message{{Text: md.Format("Differing: %s", strings.Join(strings.Fields(names), " "))}}, err
}

// sh stops at the first line that fails, and returns what was printed, on one line.
func (r *rig) sh(folder, script string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = folder, r.Core.ChildEnv
	printed, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v: %s", script, err, printed)
	}
	return strings.Join(strings.Fields(string(printed)), " ")
}

func (r *rig) want(folder, script, want string) {
	r.t.Helper()
	if got := r.sh(folder, script); got != want {
		r.t.Errorf("%s\n gave %q\n  not %q", script, got, want)
	}
}

// program puts a script on the PATH.
func (r *rig) program(name, script string) {
	conduittest.WriteProgram(r.t, filepath.Join(r.Core.Paths.Home, "bin", name), "#!/bin/sh\n"+script+"\n")
}

// act returns the last message that a command or a tap has brought about at its address, if any.
// That leaves out the failure of each turn.
func (r *rig) act(at store.Address, do func() error) conduittest.Sent {
	r.t.Helper()
	before := len(r.chat.Sent())
	conduittest.Must(r.t, do())
	conduittest.Until(r.t, "the daemon to come to rest", func() bool {
		var slow []any
		backlogs, err := r.Core.DB.Backlogs()
		conduittest.Must(r.t, errors.Join(err, r.Core.DB.Var("slow_actions", &slow)))
		if len(slow) == 0 { // The last action may have queued something just now.
			backlogs, err = r.Core.DB.Backlogs()
			conduittest.Must(r.t, err)
		}
		return len(slow) == 0 && !slices.ContainsFunc(backlogs, func(b store.Backlog) bool { return b.Queued+b.Running > 0 })
	})
	conduittest.Flush(r.t, r.Core.DB)
	for _, sent := range slices.Backward(r.chat.Sent()[before:]) {
		if sent.To == at && sent.Op == outbox.Show && sent.Body != "" && !strings.Contains(sent.Body, "no-claude") {
			return sent
		}
	}
	return conduittest.Sent{}
}

func (r *rig) say(at store.Address, text string) conduittest.Sent {
	r.t.Helper()
	return r.act(at, func() error {
		return r.Receive(r.t.Context(), conduit.Inbound{Origin: conduittest.From(at), Message: store.NewID(), Text: text})
	})
}

// tap taps twice at once, as every button must bear.
func (r *rig) tap(card conduittest.Sent, label string) conduittest.Sent {
	r.t.Helper()
	button, ok := conduittest.Button(card.Part, label)
	if !ok {
		r.t.Fatalf("there is no button %q on %+v", label, card)
	}
	press := func() error {
		_, err := r.Press(r.t.Context(), conduit.Tap{Origin: conduittest.From(card.To), Message: card.ID, Data: button.Data})
		return err
	}
	return r.act(card.To, func() error { return errors.Join(press(), press()) })
}

// start sends /work, and runs a script in the new worktree.
func (r *rig) start(task, script string) store.Work {
	r.t.Helper()
	return r.startFrom(r.home, task, script)
}

func (r *rig) startFrom(at store.Address, task, script string) store.Work {
	r.t.Helper()
	conduittest.Holds(r.t, r.say(at, "/work "+task).Body, "Started")
	all, err := r.Core.DB.Works()
	conduittest.Must(r.t, err)
	if script != "" {
		r.sh(folderOf(all[0]), script)
	}
	return all[0]
}

// finish sends /done and taps a button. It returns the answer, which must hold some words.
func (r *rig) finish(w store.Work, label string, words ...string) conduittest.Sent {
	r.t.Helper()
	answer := r.tap(r.say(w.Topic, "/done"), label)
	conduittest.Holds(r.t, strings.ReplaceAll(answer.Body, `\`, ""), words...)
	return answer
}

func (r *rig) conversation(w store.Work) store.Conversation {
	r.t.Helper()
	c, err := r.Core.DB.Conversation(w.Conversation)
	conduittest.Must(r.t, err)
	return c
}

// change edits a stored piece of work, as to what a crash would have left.
func (r *rig) change(w store.Work, change func(*store.Work)) {
	r.t.Helper()
	w, err := r.Core.DB.Work(w.ID)
	conduittest.Must(r.t, err)
	change(&w)
	conduittest.Must(r.t, r.Core.DB.Update(func(tx *store.Tx) error { return tx.PutWork(w) }))
}

// wantNoTrace checks that the repository and the folder of worktrees hold nothing of any work.
func (r *rig) wantNoTrace() {
	r.t.Helper()
	r.want(r.project, `git worktree list | wc -l; git for-each-ref --format='%(refname)' refs/heads refs/conduit; ls -A ~/conduit-work; ls -A .git/worktrees 2>/dev/null || true`, "1 refs/heads/main")
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program, "is not installed")
	}
}
