package e2e

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/skip2/go-qrcode"
	"golang.org/x/term"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

const botFatherMessage = "Done! Congratulations on your new bot. You will find it at t.me/conduit_test_bot.\r\r" +
	"Use this token to access the HTTP API:\r" + telegramtest.Token + "\rKeep your token secure and store it safely.\r\r" +
	"permissive\rFor a description of the Bot API, see this page: https://core.telegram.org/bots/api"

// newBareWorld has no bot, and a PATH with nothing on it but what a test puts there.
func newBareWorld(t *testing.T) *world {
	w := newWorld(t)
	delete(w.env, "TELEGRAM_BOT_TOKEN")
	delete(w.env, "TELEGRAM_OWNER_ID")
	w.emptyPath()
	return w
}

func (w *world) emptyPath() {
	w.env["PATH"] = filepath.Join(w.root, "bin")
	w.must(os.MkdirAll(w.env["PATH"], 0o700))
}

// standIn puts on PATH a program that records its arguments, and then runs script.
func (w *world) standIn(name, script string) {
	w.writeProgram(filepath.Join(w.root, "bin", name), "#!/bin/sh\necho "+name+` "$@" >> `+w.work+"/calls\n"+script+"\n")
}

// setupScreen is `conduit setup`, or another command that asks, on a pseudo-terminal.
type setupScreen struct {
	*world
	process       *process
	keyboard, tty *os.File
	before        *term.State
	shown         lockedBuffer
	read          int // how much of shown has been waited for
}

func (w *world) setupOnTerminal(args ...string) *setupScreen {
	w.Helper()
	return w.onTerminal(append([]string{"setup"}, args...)...)
}

func (w *world) onTerminal(args ...string) *setupScreen {
	w.Helper()
	keyboard, tty, err := pty.Open()
	w.must(err)
	s := &setupScreen{world: w, keyboard: keyboard, tty: tty, process: &process{Cmd: w.command(args...)}}
	s.before, err = term.GetState(int(tty.Fd()))
	w.must(err)
	s.process.Stdin, s.process.Stdout, s.process.Stderr = tty, tty, tty
	s.process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.launch(s.process)
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(&s.shown, keyboard) // ends when the terminal closes
		close(copied)
	}()
	w.Cleanup(func() {
		_ = s.process.Process.Kill()
		<-s.process.exited
		tty.Close()
		<-copied
		keyboard.Close()
		if w.Failed() {
			w.Logf("the terminal showed:\n%s", s.shown.String())
		}
	})
	return s
}

func (s *setupScreen) expect(text string) {
	s.Helper()
	s.until(text+" on the terminal", func() bool { return strings.Contains(s.shown.String()[s.read:], text) })
	s.read += strings.Index(s.shown.String()[s.read:], text) + len(text)
}

func (s *setupScreen) answer(prompt, keys string) {
	s.Helper()
	s.expect(prompt)
	_, err := s.keyboard.WriteString(keys)
	s.must(err)
}

// ends checks the exit status, and that the shell gets the terminal back as it was, with
// nothing left to read. It returns all that was shown.
func (s *setupScreen) ends(status int) string {
	s.Helper()
	if got := s.wait(s.process); got != status {
		s.Errorf("set-up exited with %d, want %d", got, status)
	}
	after, err := term.GetState(int(s.tty.Fd()))
	s.must(err)
	if !reflect.DeepEqual(after, s.before) {
		s.Error("the terminal was not restored")
	}
	_, err = s.keyboard.WriteString("next command\r")
	s.must(err)
	line := make([]byte, 4096)
	n, err := s.tty.Read(line)
	s.must(err)
	if string(line[:n]) != "next command\n" {
		s.Errorf("the shell would read %q", line[:n])
	}
	s.expect("next command")
	shown, _, _ := strings.Cut(s.shown.String(), "next command")
	if _, secret, _ := strings.Cut(telegramtest.Token, ":"); strings.Contains(shown, secret[:8]) || strings.Contains(shown, "Congratulations") {
		s.Error("the paste was shown")
	}
	return shown
}

var setupLink = regexp.MustCompile(`https://t\.me/` + telegramtest.BotUsername + `\?start=(\w+)`)

func (w *world) pairingCode(shown string) string {
	w.Helper()
	match := setupLink.FindStringSubmatch(shown)
	if match == nil {
		w.Fatalf("there is no pairing link in:\n%s", shown)
	}
	return match[1]
}

func TestSetupLeadsFromAPastedMessageToAFirstReply(t *testing.T) {
	w := newBareWorld(t)
	s := w.setupOnTerminal("--if-needed")
	s.expect("is logged in")
	s.answer("Enter skips it): ", "my bot\r")
	s.expect("No bot token found")
	s.answer("Enter skips it): ", "7000000009:"+strings.Repeat("x", 35)+"\r")
	s.expect("Telegram refused that token")
	s.answer("Enter skips it): ", botFatherMessage+"\r")
	s.answer("Preset [cautious]: ", "\r")
	s.answer("Transcriber (Enter skips it): ", "\r")
	shown := s.ends(0)
	code := w.pairingCode(shown)
	checkTerminalQR(t, shown, setupLink.FindString(shown))
	w.contains(w.cli("rules", "list"), "cautious")
	if again := w.setupOnTerminal("--if-needed").ends(0); again != "" {
		t.Errorf("with nothing to do it said %q", again)
	}

	w.start()
	w.phone.Say("/start guess", telegramtest.From(telegramtest.Stranger))
	w.phone.Say("/start " + code)
	w.see("Paired")
	w.phone.Say("/start "+code, telegramtest.From(telegramtest.Stranger))
	w.chat("a")
	if shown := w.phone.Shown(telegramtest.Stranger); len(shown) > 0 {
		t.Errorf("a stranger got %v", shown)
	}

	w.contains(w.refused("setup", "--pair"), "stop it first")
	w.stop()
	next := w.pairingCode(w.cli("setup", "--pair"))
	w.start()
	w.phone.Say("/start " + code)
	w.phone.Say("/start "+next, telegramtest.From(telegramtest.Stranger))
	w.chat("b", telegramtest.From(telegramtest.Stranger))
}

// checkTerminalQR reads the code back as a camera would see it, from the colours that are set.
func checkTerminalQR(t *testing.T, shown, link string) {
	t.Helper()
	var dark [][]bool
	for _, line := range regexp.MustCompile("\x1b\\[38;5;16;48;5;231m(.*)\x1b\\[0m").FindAllStringSubmatch(shown, -1) {
		var upper, lower []bool
		for _, r := range line[1] {
			upper, lower = append(upper, r == '█' || r == '▀'), append(lower, r == '█' || r == '▄')
		}
		dark = append(dark, upper, lower)
	}
	code, err := qrcode.New(link, qrcode.Low)
	if err != nil {
		t.Fatal(err)
	}
	want := code.Bitmap()
	want = append(want, want[0])
	if !reflect.DeepEqual(dark, want) {
		t.Errorf("the picture is not the link's code, dark on light with a margin:\n%s", shown)
	}
}

func TestSetupWaitsOutAMarkedPasteAndKeepsEarlierChoices(t *testing.T) {
	w := newBareWorld(t)
	s := w.setupOnTerminal()
	s.answer("Enter skips it): ", "\r")
	s.answer("Preset [cautious]: ", "lax\r")
	s.answer("Preset [cautious]: ", " Stam\x7fndard \r")
	w.contains(s.ends(0), "Going without a bot")
	if again := w.setupOnTerminal("--if-needed").ends(0); again != "" {
		t.Errorf("it nagged: %q", again)
	}

	instructions := filepath.Join(w.state, "instructions.md")
	w.write(instructions, "Be brief.")
	s = w.setupOnTerminal()
	const pasteBegins, pasteEnds = "\x1b[200~", "\x1b[201~"
	s.answer("Enter skips it): ", pasteBegins+"Done!\r")
	time.Sleep(600 * time.Millisecond) // the input is a pause, of twice what would end an unmarked paste
	s.answer("*", botFatherMessage+pasteEnds+"\r")
	s.answer("Preset [standard]: ", "\r")
	s.answer("Transcriber (Enter skips it): ", "\r")
	w.pairingCode(s.ends(0))
	if text, _ := os.ReadFile(instructions); string(text) != "Be brief." || strings.Contains(s.shown.String(), "No bot token found") {
		t.Errorf("the paste was split, or the instructions became %q", text)
	}
}

func TestCtrlCEndsSetupAtAnyQuestionAndSavesNothing(t *testing.T) {
	w := newBareWorld(t)
	delete(w.env, "CONDUIT_CLAUDE")
	w.standIn("npm", "exit 1")
	questions := [][2]string{{"[Y/n] ", "No\r"}, {"Enter skips it): ", telegramtest.Token + "\r"}, {"Preset [cautious]: ", "\r"}, {"Transcriber (Enter skips it): "}}
	for last := range questions {
		s := w.setupOnTerminal("--if-needed")
		for _, q := range questions[:last] {
			s.answer(q[0], q[1])
		}
		s.answer(questions[last][0], "half\x03")
		s.ends(130)
	}
	if _, err := os.Stat(filepath.Join(w.state, "config.toml")); !errors.Is(err, os.ErrNotExist) || w.exists("calls") {
		t.Errorf("it wrote settings (%v), or ran npm", err)
	}
}

func TestSetupInstallsClaudeWithoutRootAndNamesAMissingLogin(t *testing.T) {
	w := newBareWorld(t)
	delete(w.env, "CONDUIT_CLAUDE")
	delete(w.env, "ANTHROPIC_API_KEY")
	w.standIn("npm", `/bin/mkdir -p "$4/bin" && /bin/ln -s '`+claudetest.Program(t)+`' "$4/bin/claude"`)
	s := w.setupOnTerminal()
	s.answer("[Y/n] ", "\r")
	s.answer("Enter skips it): ", "\r")
	s.answer("Preset [cautious]: ", "4\r")
	installed := filepath.Join(w.home, ".local/bin/claude")
	w.contains(s.ends(0), "There is no login for Claude Code: run `"+installed+" auth login`.")
	w.contains(w.read("calls"), "npm install --global --prefix "+w.home+"/.local", "@anthropic-ai/claude-code")
	settings, _ := os.ReadFile(filepath.Join(w.state, "config.toml"))
	w.contains(string(settings), `program = "`+installed+`"`)
	w.contains(w.cli("rules", "list"), "There are no rules")
}

func TestWithNoTerminalSetupAsksNothingAndSaysWhatToDo(t *testing.T) {
	w := newBareWorld(t)
	w.standIn("npm", "exit 1")
	delete(w.env, "CONDUIT_CLAUDE")
	w.contains(w.cli("setup", "--if-needed"), "npm install --global", "set TELEGRAM_BOT_TOKEN", "conduit rules preset cautious")
	w.contains(w.cli("rules", "list"), "There are no rules")
	if w.exists("calls") {
		t.Error("it ran npm unasked")
	}

	w.env["CONDUIT_CLAUDE"], w.env["TELEGRAM_BOT_TOKEN"] = "/no/claude", "7000000009:"+strings.Repeat("x", 35)
	w.contains(w.cli("setup"), `There is no Claude Code at "/no/claude"`, "Telegram refused the token in TELEGRAM_BOT_TOKEN")

	w.env["CONDUIT_CLAUDE"], w.env["TELEGRAM_BOT_TOKEN"] = claudetest.Program(t), telegramtest.Token
	w.pairingCode(w.cli("setup"))
	if said := w.cli("setup", "--if-needed"); said != "" {
		t.Errorf("the environment is enough, yet it said %q", said)
	}
}
