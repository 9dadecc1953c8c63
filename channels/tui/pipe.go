package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/store"
)

// Question is one message from a script.
type Question struct {
	Text     string
	Material string // what the text is about, from which Claude takes no orders
}

// ErrUnanswered is returned by Ask once it has printed why no answer came.
var ErrUnanswered = errors.New("no answer came")

// Ask prints the answer to q on out, as Markdown, and all else that is said on notes.
// It waits through approvals and restarts of the daemon.
func Ask(ctx context.Context, seat Seat, q Question, out, notes io.Writer) error {
	if len(q.Text)+len(q.Material) > conduit.MaxInput {
		return errTooLarge()
	}
	if strings.TrimSpace(q.Text) == "" {
		return errors.New("there is no question: pipe one in, or give it as an argument")
	}
	message := protocol.In{Type: protocol.Message, ID: store.NewID(), Text: q.Text, Material: q.Material}
	l := newLink(seat.Daemon, protocol.In{UserID: seat.Name, Attach: seat.Attach, Thread: message.ID})
	first, err := l.dial(ctx)
	if err != nil {
		return err
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	p := &piped{seat: seat, message: message, out: out, notes: notes, finish: finish}
	if err := l.run(ctx, first, p.handle); err != nil {
		return err
	}
	if !p.ended {
		return errors.New("interrupted: Claude carries on, and `" + seat.command() + "` shows its answer")
	}
	return p.err
}

type piped struct {
	seat       Seat
	message    protocol.In
	out, notes io.Writer
	finish     func()

	online, stored, ended bool
	err                   error
}

func (p *piped) handle(event any) {
	switch e := event.(type) {
	case connected:
		p.online = true
		if !p.stored {
			e.socket.send(p.message)
		}
	case disconnected:
		if p.online {
			fmt.Fprintln(p.notes, "The connection to Conduit is lost. Waiting for it to come back.")
		}
		p.online = false
	case protocol.Out:
		p.show(e)
	}
}

func (p *piped) show(e protocol.Out) {
	switch e.Type {
	case protocol.Ack:
		p.stored = true
	case protocol.Result:
		p.print(p.out, e)
	case protocol.Error, protocol.Cancelled, protocol.Notice, protocol.Remark:
		p.print(p.notes, e)
	case protocol.Request:
		p.print(p.notes, e)
		if len(e.Actions) > 0 {
			fmt.Fprintf(p.notes, "Answer this in Telegram, or with `%s`.\n", p.seat.command())
		}
	}
	if refused := e.Type == protocol.Error && e.Seq == 0; refused || slices.Contains(e.Ends, p.message.ID) {
		p.ended = true
		if p.err == nil && e.Type != protocol.Result {
			p.err = ErrUnanswered
		}
		p.finish()
	}
}

func (p *piped) print(to io.Writer, e protocol.Out) {
	text := strings.TrimSpace(clean(e.Text))
	if e.Kind != protocol.KindAnswer && e.Kind != protocol.KindRemark {
		text = plainText(text) // Conduit's own Markdown is full of escapes
	}
	if text != "" {
		if _, err := fmt.Fprintln(to, text); err != nil {
			p.err = fmt.Errorf("print the answer: %w", err)
		}
	}
	for _, a := range e.Actions {
		if a.URL != "" {
			fmt.Fprintf(p.notes, "%s: %s\n", oneLine(a.Label), oneLine(a.URL))
		}
	}
	if e.File != nil {
		fmt.Fprintf(p.notes, "The file %s is in `%s`.\n", oneLine(e.File.Name), p.seat.command())
	}
}
