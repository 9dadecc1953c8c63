package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/skip2/go-qrcode"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// errInterrupted has the exit status that a shell gives for Ctrl-C.
var errInterrupted = exitError{status: 130}

const (
	pasteBegins, pasteEnds = "\x1b[200~", "\x1b[201~"
	// pasteGap is how long a paste may pause after a line, where the terminal does not mark pastes.
	pasteGap     = 300 * time.Millisecond
	longestPaste = 64 << 10
)

// questioner asks on a terminal. A line reader will not do: it would take the first line of a
// pasted message as the answer, and leave the rest to the next question or to the shell.
type questioner struct {
	fd  int
	out io.Writer
}

// newQuestioner gives nil unless a person can both see a question and answer it.
func newQuestioner(in, out *os.File) *questioner {
	if !isTerminal(in) || !isTerminal(out) {
		return nil
	}
	return &questioner{int(in.Fd()), out}
}

// ask returns all that is typed or pasted, up to an Enter that nothing follows.
func (q *questioner) ask(ctx context.Context, prompt string, secret bool) (string, error) {
	restore, err := q.takeOver()
	if err != nil {
		return "", err
	}
	defer restore()
	fmt.Fprint(q.out, "\x1b[?2004h"+prompt)
	defer fmt.Fprint(q.out, "\x1b[?2004l\r\n")

	var keys, shown string
	for {
		more, err := q.read(pasteGap)
		pasting := strings.LastIndex(keys, pasteBegins) > strings.LastIndex(keys, pasteEnds)
		switch {
		case ctx.Err() != nil, strings.ContainsAny(more, "\x03\x04"), errors.Is(err, io.EOF):
			return "", errInterrupted
		case err != nil:
			return "", fmt.Errorf("read the terminal: %w", err)
		case more == "" && !pasting && keys != strings.TrimRight(keys, "\r\n"):
			return strings.TrimSpace(typedText(keys)), nil
		case more == "":
			continue
		}
		keys += more
		if len(keys) > longestPaste {
			keys = keys[len(keys)-longestPaste/2:] // it is read to its end all the same
		}
		if next := echoOf(strings.TrimSpace(typedText(keys)), secret); next != shown {
			fmt.Fprint(q.out, strings.Repeat("\b \b", utf8.RuneCountInString(shown))+next)
			shown = next
		}
	}
}

// takeOver turns off the terminal's own echo and editing, and drops what was typed ahead.
func (q *questioner) takeOver() (restore func(), err error) {
	before, err := term.MakeRaw(q.fd)
	if err != nil {
		return nil, fmt.Errorf("set up the terminal: %w", err)
	}
	q.drain()
	return func() {
		q.drain()
		_ = term.Restore(q.fd, before) // fails only if the terminal has gone
	}, nil
}

func (q *questioner) drain() {
	for {
		if more, err := q.read(10 * time.Millisecond); more == "" || err != nil {
			return
		}
	}
}

// close keeps from the shell whatever came after the last answer.
func (q *questioner) close() {
	if restore, err := q.takeOver(); err == nil {
		restore()
	}
}

// read gives "" if nothing comes in time. It uses select, as macOS cannot poll a terminal.
func (q *questioner) read(within time.Duration) (string, error) {
	var ready unix.FdSet
	ready.Set(q.fd)
	n, err := unix.Select(q.fd+1, &ready, nil, nil, new(unix.NsecToTimeval(within.Nanoseconds())))
	if errors.Is(err, unix.EINTR) {
		return q.read(within)
	}
	if n <= 0 {
		return "", err
	}
	buffer := make([]byte, 4096)
	n, err = unix.Read(q.fd, buffer)
	if n <= 0 {
		return "", cmp.Or(err, io.EOF)
	}
	return string(buffer[:n]), nil
}

var keySequence = regexp.MustCompile(`\x1b(\[[0-9;]*[@-~]|O.)`)

// typedText applies Backspace and Ctrl-U, and leaves out arrows and the marks of a paste.
func typedText(keys string) string {
	var text []rune
	for _, key := range keySequence.ReplaceAllString(keys, "") {
		switch {
		case key == '\x7f' || key == '\b':
			text = text[:max(len(text)-1, 0)]
		case key == '\x15':
			text = nil
		case unicode.IsSpace(key):
			text = append(text, ' ')
		case unicode.IsPrint(key):
			text = append(text, key)
		}
	}
	return string(text)
}

// echoOf also hides a long answer, which may be a token pasted at the wrong question.
func echoOf(text string, secret bool) string {
	const longest = 16
	if n := utf8.RuneCountInString(text); secret || n > longest {
		return strings.Repeat("*", min(n, longest))
	}
	return text
}

// terminalQR sets both colours itself, from the part of the palette that themes leave alone:
// a code in the terminal's own colours comes out inverted on half of them.
func terminalQR(text string) (string, error) {
	code, err := qrcode.New(text, qrcode.Low)
	if err != nil {
		return "", fmt.Errorf("draw the QR code: %w", err)
	}
	const blackOnWhite, plain = "\x1b[38;5;16;48;5;231m", "\x1b[0m"
	var b strings.Builder
	for line := range strings.Lines(code.ToSmallString(true)) {
		b.WriteString("  " + blackOnWhite + strings.TrimSuffix(line, "\n") + plain + "\n")
	}
	return b.String(), nil
}
