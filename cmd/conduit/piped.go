package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"conduit/cmd/conduit/cli"
	"conduit/hooks/terminal"
)

// pipePatience is how long a pipe may be idle, before its first byte and after it. Zero is no limit.
type pipePatience struct{ first, later time.Duration }

// scriptInput is the words that a script gives as arguments, and the text that it pipes in.
type scriptInput struct{ words, piped string }

// readScriptInput waits for the end of stdin only if it is told to: by a last argument of "-", or by
// stdinIsAll. Otherwise stdin may be a pipe that the script has inherited, and that nobody will close.
func readScriptInput(ctx context.Context, args []string, stdinIsAll bool) (scriptInput, error) {
	patience := pipePatience{first: 2 * time.Second, later: 10 * time.Second}
	namesStdin := len(args) > 0 && args[len(args)-1] == "-"
	if namesStdin {
		args = args[:len(args)-1]
	}
	in := scriptInput{words: strings.Join(args, " ")}
	if !namesStdin && cli.IsTerminal(os.Stdin) {
		return in, nil
	}
	if namesStdin || stdinIsAll {
		patience = pipePatience{}
	}
	data, err := readAtMostAFile(&patientReader{ctx: ctx, file: os.Stdin, patience: patience})
	switch {
	case errors.Is(err, errIdle):
		fmt.Fprintln(os.Stderr, `conduit: stdin is open but idle, so it is not waited for. End the command with "-" to wait, or with "</dev/null" to skip it.`)
		if len(data) > 0 {
			data = append(data, "\n[The pipe went idle here, so the rest was not read.]"...)
		}
	case errors.Is(err, unix.EBADF): // nohup leaves a stdin that cannot be read.
	case err != nil:
		return in, fmt.Errorf("read stdin: %w", err)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return in, errors.New("stdin is not text: send it with `conduit notify --file`")
	}
	in.piped = string(data)
	return in, nil
}

var errIdle = errors.New("the pipe is idle")

// patientReader reads a file until that has been idle for too long.
type patientReader struct {
	ctx      context.Context
	file     *os.File
	patience pipePatience
	hasBegun bool
}

// Read polls, since a blocking read of stdin can be neither timed out nor cancelled.
func (r *patientReader) Read(p []byte) (int, error) {
	const pollMillis = 100
	limit := r.patience.first
	if r.hasBegun {
		limit = r.patience.later
	}
	for began := time.Now(); limit == 0 || time.Since(began) < limit; {
		if err := r.ctx.Err(); err != nil {
			return 0, err
		}
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(r.file.Fd()), Events: unix.POLLIN}}, pollMillis)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		if ready > 0 {
			r.hasBegun = true
			return r.file.Read(p)
		}
	}
	return 0, errIdle
}

func readAtMostAFile(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, terminal.LargestFile+1))
	if len(data) > terminal.LargestFile {
		return nil, fmt.Errorf("that is larger than %d MiB", terminal.LargestFile>>20)
	}
	return data, err
}
