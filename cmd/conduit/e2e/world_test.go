package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/porttest"
	"conduit/conduit/store"
	"conduit/conduit/store/storetest"
)

// world is one scratch machine: its own home, the real program and the real Claude Code,
// a fake Telegram and a scripted model. Nothing is inherited from the machine's environment.
type world struct {
	testing.TB
	phone *telegramtest.Server
	model *claudetest.API
	env   map[string]string // may be changed before each start
	// program is the path of the program under test, unless a benchmark has put another in its place.
	program string
	// createsDatabase is for a test of the first start: the daemon finds no database.
	createsDatabase bool

	root, home, work, state string
	daemon                  *process
	output                  lockedBuffer // of every daemon so far
}

// newWorld makes the test parallel.
func newWorld(t testing.TB) *world {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	built := program(t)                 // now, so that no deadline of the test pays for building it
	root, err := os.MkdirTemp("", "cw") // short, for the socket's sake
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		t.Fatal(err)
	}
	w := &world{
		TB: t, phone: telegramtest.New(t), model: claudetest.New(t), program: built,
		root: root, home: filepath.Join(root, "home"), work: filepath.Join(root, "project"), state: filepath.Join(root, "state"),
	}
	t.Cleanup(w.cleanUp)
	w.must(errors.Join(os.Mkdir(w.home, 0o700), os.Mkdir(w.work, 0o700), os.Mkdir(w.state, 0o700)))
	w.env = w.model.Env(w.home)
	for name, value := range map[string]any{
		"CONDUIT_CLAUDE": claudetest.Program(t), "CONDUIT_HOME": w.state, "CONDUIT_WORKDIR": w.work, "VIEW_PORT": porttest.Reserve(t),
		"TELEGRAM_API_URL": w.phone.URL, "TELEGRAM_BOT_TOKEN": telegramtest.Token, "TELEGRAM_OWNER_ID": telegramtest.Owner,
		"GORACE": "atexit_sleep_ms=0",
	} {
		w.env[name] = fmt.Sprint(value)
	}
	if _, isTest := t.(*testing.T); isTest { // a benchmark measures the program with its own setting
		w.env["GOGC"] = "400"
	}
	return w
}

func (w *world) cleanUp() {
	if w.daemon != nil && !w.daemon.hasExited() {
		w.stop()
	}
	for _, child := range w.children() { // left by a crash
		child.Family.End()
	}
	output := w.output.String()
	_, secret, _ := strings.Cut(telegramtest.Token, ":")
	for _, sign := range []string{"DATA RACE", leakMark, "panic:", secret} {
		if strings.Contains(output, sign) {
			w.Errorf("the daemon's output holds %q", sign)
		}
	}
	if w.Failed() {
		w.Logf("the daemon's output:\n%s", output)
	}
	os.RemoveAll(w.root)
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// until polls for what gives no signal, such as a file or a process. For the chat, use the phone's waits.
func (w *world) until(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting for %s\n%s", what, w.phone.Transcript())
		}
	}
}

// Files.

func (w *world) write(path, text string) {
	w.Helper()
	w.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

func (w *world) writeProgram(path, text string) {
	w.Helper()
	conduittest.WriteProgram(w, path, text)
}

func (w *world) configure(toml string) { w.write(filepath.Join(w.state, "config.toml"), toml) }

// read returns a file in the project, or "" if there is none.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.work, name))
	return string(data)
}

func (w *world) exists(name string) bool {
	_, err := os.Stat(filepath.Join(w.work, name))
	return err == nil
}

// withStore opens the daemon's database beside it.
func (w *world) withStore(use func(*store.DB) error) {
	w.Helper()
	db, err := store.Open(filepath.Join(w.state, "conduit.db"))
	w.must(err)
	defer db.Close()
	w.must(use(db))
}

// Processes.

type process struct {
	*exec.Cmd
	exited         chan struct{}
	stdout, stderr lockedBuffer
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// command is the program with arguments, in the project's folder, not yet started.
func (w *world) command(args ...string) *exec.Cmd {
	cmd := exec.Command(w.program, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = claudetest.Environ(w.env), w.work, time.Second
	return cmd
}

func (w *world) launch(p *process) *process {
	w.Helper()
	w.must(p.Start())
	p.exited = make(chan struct{})
	go func() {
		_ = p.Wait() // the status is in ProcessState
		close(p.exited)
	}()
	return p
}

// spawn starts a subcommand, and kills it if it outlasts the test.
func (w *world) spawn(stdin string, args ...string) *process {
	w.Helper()
	p := &process{Cmd: w.command(args...)}
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	w.launch(p)
	w.Cleanup(func() {
		_ = p.Process.Kill()
		<-p.exited
	})
	return p
}

// wait returns a process's exit status.
func (w *world) wait(p *process) int {
	w.Helper()
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		_ = p.Process.Signal(syscall.SIGQUIT) // prints its goroutines
		<-p.exited
		w.Errorf("%v did not exit\n%s", p.Args, p.stderr.String())
	}
	return p.ProcessState.ExitCode()
}

// cli runs a subcommand that must succeed, and returns what it printed.
func (w *world) cli(args ...string) string {
	w.Helper()
	p := w.spawn("", args...)
	if status := w.wait(p); status != 0 {
		w.Fatalf("conduit %v exited with %d: %s", args, status, p.stderr.String())
	}
	return p.stdout.String()
}

// refused runs a subcommand that must fail, and returns its complaint.
func (w *world) refused(args ...string) string {
	w.Helper()
	p := w.spawn("", args...)
	if w.wait(p) == 0 {
		w.Fatalf("conduit %v succeeded: %s", args, p.stdout.String())
	}
	return p.stderr.String()
}

// start runs the daemon, and returns once it serves.
func (w *world) start() {
	w.Helper()
	w.provideDatabase()
	p := &process{Cmd: w.command("serve")}
	p.Stdout, p.Stderr = &w.output, &w.output
	w.daemon = w.launch(p)
	w.until("the daemon to serve", func() bool {
		if p.hasExited() {
			w.Fatalf("the daemon exited with %d", p.ProcessState.ExitCode())
		}
		return w.health() != 0
	})
}

// provideDatabase spares a daemon the migrations of its first start. It leaves them to a program
// that was built elsewhere, which may have fewer, and to one whose state is in another folder.
func (w *world) provideDatabase() {
	w.Helper()
	if os.Getenv("CONDUIT_TEST_PROGRAM") == "" && w.env["CONDUIT_HOME"] == w.state && !w.createsDatabase && !store.Exists(w.database()) {
		storetest.Create(w, w.database())
	}
}

// stop ends the daemon as a service manager does.
func (w *world) stop() {
	w.Helper()
	w.must(w.daemon.Process.Signal(syscall.SIGTERM))
	if status := w.wait(w.daemon); status != 0 {
		w.Errorf("SIGTERM gave exit status %d", status)
	}
}

// waitDelivered waits until the daemon has recorded every delivery. It does so only after the
// chat shows the message, and a crash in between has that sent again.
func (w *world) waitDelivered() {
	w.Helper()
	w.withStore(func(db *store.DB) error {
		conduittest.Flush(w, db)
		return nil
	})
}

// waitDeliveredIn is waitDelivered for one chat. It does not wait for what that chat has refused.
func (w *world) waitDeliveredIn(chat int64) {
	w.Helper()
	w.withStore(func(db *store.DB) error {
		w.until("the chat's deliveries to be recorded", func() bool {
			queues, err := db.ChatQueues()
			w.must(err)
			return !slices.ContainsFunc(queues, func(q store.ChatQueue) bool { return q.Chat.Chat == fmt.Sprint(chat) && q.Waiting > 0 })
		})
		return nil
	})
}

// waitSlowActions waits for the end of the commands and taps that run beside intake.
func (w *world) waitSlowActions() {
	w.Helper()
	w.withStore(func(db *store.DB) error {
		w.until("the slow actions to end", func() bool {
			var actions []any
			w.must(db.Var("slow_actions", &actions))
			return len(actions) == 0
		})
		return nil
	})
}

// crash is kill -9.
func (w *world) crash() {
	w.Helper()
	w.must(w.daemon.Process.Kill())
	w.wait(w.daemon)
}

// children are the Claude Code processes that the daemon has on record.
func (w *world) children() (children []store.Child) {
	w.Helper()
	if _, err := os.Stat(filepath.Join(w.state, "conduit.db")); err != nil {
		return nil
	}
	db, err := store.Open(filepath.Join(w.state, "conduit.db"))
	if err != nil {
		return nil // a test has broken it on purpose
	}
	defer db.Close()
	children, err = db.Children()
	w.must(err)
	return children
}

// childProcesses are the recorded children themselves, without what they started.
func (w *world) childProcesses() (processes []claude.Process) {
	for _, child := range w.children() {
		for _, p := range child.Family.Members {
			if p.Started == child.Family.Since {
				processes = append(processes, p)
				break
			}
		}
	}
	return processes
}

// url is a path on the daemon's TCP port.
func (w *world) url(path string) string { return "http://127.0.0.1:" + w.env["VIEW_PORT"] + path }

// fetch makes a request of the TCP port. The status is 0 if nothing answers.
func (w *world) fetch(method, path, body string, headers ...string) (status int, answer string) {
	w.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, w.url(path), strings.NewReader(body))
	w.must(err)
	req.Close = true
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, ""
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

// onSocket makes a request of the daemon's socket.
func (w *world) onSocket(method, path, body string) (status int, answer string) {
	w.Helper()
	req, err := http.NewRequestWithContext(w.Context(), method, "http://conduit"+path, strings.NewReader(body))
	w.must(err)
	req.Close = true
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", config.Paths{StateDir: w.state}.Socket())
	}
	resp, err := (&http.Client{Transport: &http.Transport{DialContext: dial}}).Do(req)
	w.must(err)
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

func (w *world) health() int {
	status, _ := w.fetch(http.MethodGet, "/health", "")
	return status
}

// The chat.

// see waits for a message with text in it, other than a status, which may show an answer early.
func (w *world) see(text string) telegramtest.Message {
	w.Helper()
	return w.phone.WaitMessage(fmt.Sprintf("%q in the chat", text), func(m telegramtest.Message) bool {
		_, isStatus := m.Button("Stop")
		return !isStatus && strings.Contains(m.Text, text)
	})
}

// answered waits for the model's answer to a mark.
func (w *world) answered(name string) telegramtest.Message {
	w.Helper()
	return w.see(claudetest.Answer(name))
}

// ask sends a prompt that the model answers with steps.
func (w *world) ask(name string, steps ...claudetest.Step) telegramtest.Message {
	w.Helper()
	return w.phone.Say("please " + w.model.Script(name, steps...))
}

// chat sends a prompt and waits for its answer.
func (w *world) chat(name string, options ...telegramtest.Option) telegramtest.Message {
	w.Helper()
	w.phone.Say("hello "+claudetest.Mark(name), options...)
	return w.answered(name)
}

// card waits for a message that has a button and holds text.
func (w *world) card(label, text string) telegramtest.Message {
	w.Helper()
	return w.phone.WaitMessage(fmt.Sprintf("a message about %q with the button %q", text, label), func(m telegramtest.Message) bool {
		_, ok := m.Button(label)
		return ok && strings.Contains(m.Text, text)
	})
}

// press taps a button of such a card, waits for the tap to be handled, and returns the card as it was.
// No owner is quicker than the outbox, so it first lets the card's delivery be recorded, and any
// change to it arrive.
func (w *world) press(label, text string) telegramtest.Message {
	w.Helper()
	w.waitDeliveredIn(w.card(label, text).Chat)
	card := w.card(label, text)
	w.phone.Tap(card, label).Toast()
	return card
}

// shown lists the bot's messages, in any chat, that hold text.
func (w *world) shown(text string) (found []telegramtest.Message) {
	for _, m := range w.phone.Messages() {
		if m.FromBot() && !m.Deleted && strings.Contains(m.Text, text) {
			found = append(found, m)
		}
	}
	return found
}

// contains fails the test unless text holds every piece.
func (w *world) contains(text string, pieces ...string) {
	w.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			w.Errorf("%q is missing from:\n%s", piece, text)
		}
	}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
