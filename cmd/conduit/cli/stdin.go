package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// IsTerminal says whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// ReadStdin reads to the end, or up to limit bytes.
func ReadStdin(ctx context.Context, limit int64) (string, error) {
	// Ctrl+C is caught, so without this it could not end a wait for input.
	defer context.AfterFunc(ctx, func() { os.Exit(1) })()
	data, err := io.ReadAll(io.LimitReader(os.Stdin, limit))
	if err != nil {
		return "", fmt.Errorf("read the standard input: %w", err)
	}
	return string(data), nil
}

// AskForSecret reads a secret from the person at the terminal, or else from a pipe.
func AskForSecret(ctx context.Context, prompt string) (string, error) {
	if person := NewQuestioner(os.Stdin, os.Stderr); person != nil {
		return person.Ask(ctx, prompt, true)
	}
	piped, err := ReadStdin(ctx, longestPaste+1)
	if len(piped) > longestPaste {
		return "", fmt.Errorf("a value has at most %d KiB", longestPaste>>10)
	}
	return strings.TrimRight(piped, "\r\n"), err
}
