package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"conduit/conduit/lazy"
)

const (
	pasteBegins, pasteEnds = "\x1b[200~", "\x1b[201~"
	// pasteGap is how long a paste may pause after a line, where the terminal does not mark pastes.
	pasteGap     = 300 * time.Millisecond
	longestPaste = 64 << 10
)

// Questioner asks on a terminal. A line reader will not do: it would take the first line of a
// pasted message as the answer, and leave the rest to the next question or to the shell.
type Questioner struct {
	fd  int
	out io.Writer
}

// NewQuestioner gives nil unless a person can both see a question and answer it.
func NewQuestioner(in, out *os.File) *Questioner {
	if !IsTerminal(in) || !IsTerminal(out) {
		return nil
	}
	return &Questioner{int(in.Fd()), out}
}

// Ask returns all that is typed or pasted, up to an Enter that nothing follows.
func (q *Questioner) Ask(ctx context.Context, prompt string, secret bool) (string, error) {
	return q.ask(ctx, prompt, func(text string) string { return echoOf(text, secret) })
}

// AskOpenly is Ask for an answer that is long and no secret, such as a path. It is shown whole.
func (q *Questioner) AskOpenly(ctx context.Context, prompt string) (string, error) {
	return q.ask(ctx, prompt, func(text string) string { return text })
}

func (q *Questioner) ask(ctx context.Context, prompt string, echo func(string) string) (string, error) {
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
			return "", ErrInterrupted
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
		next := echo(strings.TrimSpace(typedText(keys)))
		q.redraw(shown, next)
		shown = next
	}
}

// redraw leaves the common start alone, since Backspace cannot return to a line that has wrapped.
func (q *Questioner) redraw(shown, next string) {
	for !strings.HasPrefix(next, shown) {
		_, size := utf8.DecodeLastRuneInString(shown)
		shown = shown[:len(shown)-size]
		fmt.Fprint(q.out, "\b \b")
	}
	fmt.Fprint(q.out, next[len(shown):])
}

// takeOver turns off the terminal's own echo and editing, and drops what was typed ahead.
func (q *Questioner) takeOver() (restore func(), err error) {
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

func (q *Questioner) drain() {
	for {
		if more, err := q.read(10 * time.Millisecond); more == "" || err != nil {
			return
		}
	}
}

// Close keeps from the shell whatever came after the last answer.
func (q *Questioner) Close() {
	if restore, err := q.takeOver(); err == nil {
		restore()
	}
}

// read gives "" if nothing comes in time. It uses select, as macOS cannot poll a terminal.
func (q *Questioner) read(within time.Duration) (string, error) {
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

var keySequence = lazy.Regexp(`\x1b(\[[0-9;]*[@-~]|O.)`)

// typedText applies Backspace and Ctrl-U, and leaves out arrows and the marks of a paste.
func typedText(keys string) string {
	var text []rune
	for _, key := range keySequence().ReplaceAllString(keys, "") {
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
