// Package tui is the terminal client, `conduit chat`: a full-screen conversation, or one
// question and its answer for a script. It knows the daemon only through /ws.
package tui

import (
	"context"
	"fmt"
	"io"
	"os"

	"al.essio.dev/pkg/shellescape"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/md"
)

// history is how many entries of the transcript are restored at the start.
const history = 500

// Seat is one conversation on one daemon.
type Seat struct {
	Daemon Daemon
	Name   string
	Attach string // if set, a Telegram conversation in place of the named one
}

// command is how to open the seat.
func (s Seat) command() string {
	if s.Attach != "" {
		return "conduit chat --attach " + shellescape.Quote(s.Attach)
	}
	return "conduit chat --name " + shellescape.Quote(s.Name)
}

// Options are what the full-screen client needs besides its seat.
type Options struct {
	StateDir  string // keeps the input history, and messages not yet sent
	Downloads string // where files are saved
	// Folder, if set, is where the client was started, and is offered to the conversation. Home is what ~ means there.
	Folder, Home string
	Notes        io.Writer // for any last words, once the screen is given back
}

// Run holds a conversation on the terminal until the owner leaves it or ctx ends.
func Run(ctx context.Context, seat Seat, o Options) error {
	j, err := openJournal(o.StateDir, seat)
	if err != nil {
		return err
	}
	l := newLink(seat.Daemon, protocol.In{UserID: seat.Name, Attach: seat.Attach, History: history})
	first, err := l.dial(ctx)
	if err != nil {
		return err
	}
	options := []tea.ProgramOption{tea.WithoutSignalHandler()}
	if os.Getenv("NO_COLOR") != "" {
		options = append(options, tea.WithColorProfile(colorprofile.ASCII))
	}
	m := newModel(j, o.Downloads, func() { signal(l.retryNow) })
	m.startFolder, m.home = o.Folder, o.Home
	program := tea.NewProgram(m, options...)

	ctx, leave := context.WithCancel(ctx)
	linked := make(chan error, 1)
	go func() {
		linked <- l.run(ctx, first, func(event any) { program.Send(event) })
		program.Quit()
	}()
	_, err = program.Run()
	leave()
	linkErr := <-linked
	if n := len(j.Unsent); n > 0 {
		fmt.Fprintf(o.Notes, "Kept %s to send when you next open this conversation.\n", md.Count(n, "message"))
	}
	if err != nil {
		return fmt.Errorf("use the terminal: %w", err)
	}
	return linkErr
}

func errTooLarge() error {
	return fmt.Errorf("the message is larger than %d MB: save it as a file, and ask Claude to read that", conduit.MaxInput>>20)
}
