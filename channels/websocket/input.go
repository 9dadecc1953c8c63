package websocket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	// JSON may spell one byte with six.
	largestFrame = 6*conduit.MaxInput + 4096
	// longestEcho keeps a large paste from being sent back with every history.
	longestEcho = 20_000
	ownKind     = store.Kind(protocol.KindOwn)
)

func tooLarge() refusal {
	return refusal(fmt.Sprintf("The message is larger than %d MB. Save it as a file, and ask Claude to read that.", conduit.MaxInput>>20))
}

// takeInput acts on the client's messages in order. Handlers get daemon, so that a client
// which leaves at once still has its command carried out.
func (s *session) takeInput(ctx, daemon context.Context) error {
	for {
		data, rest, err := s.read(ctx, largestFrame)
		if errors.Is(err, errTooLarge) {
			if err = s.write(ctx, protocol.Out{Type: protocol.Error, Text: string(tooLarge())}); err == nil {
				_, err = io.Copy(io.Discard, rest)
			}
		} else if err == nil {
			err = s.answer(ctx, daemon, data)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) answer(ctx, daemon context.Context, data []byte) error {
	in, ok := decode(data)
	if !ok {
		return s.write(ctx, protocol.Out{Type: protocol.Error, Text: "The message is not a JSON object with fields of the right types."})
	}
	out, err := s.act(daemon, in)
	if why, ok := errors.AsType[refusal](err); ok {
		out, err = protocol.Out{Type: protocol.Error, ID: in.ID, Text: string(why)}, nil
	}
	if err != nil || out.Type == "" {
		return err
	}
	return s.write(ctx, out)
}

// act returns the direct answer to in, if it has one.
func (s *session) act(ctx context.Context, in protocol.In) (protocol.Out, error) {
	if len(in.ID) > longestName {
		return protocol.Out{}, refusal(fmt.Sprintf("An id may have at most %d bytes.", longestName))
	}
	ack := protocol.Out{Type: protocol.Ack, ID: cmp.Or(in.ID, store.NewID())}
	origin := conduit.Origin{Keys: []string{fmt.Sprintf("%s:%q:%s", Name, s.at.Chat, ack.ID)}, From: s.at, Conversation: s.conversation}
	var err error
	switch in.Type {
	case protocol.Message:
		err = s.say(ctx, origin, ack.ID, in)
		ack.Redacted = s.c.Renderer.Redact(in.Text) != in.Text
	case protocol.Command:
		words := strings.TrimPrefix(strings.TrimSpace(in.Command+" "+in.Text), "/")
		if words == "" {
			return ack, refusal("The command is empty.")
		}
		err = s.say(ctx, origin, ack.ID, protocol.In{Text: "/" + words})
	case protocol.Cancel:
		err = s.c.router.Receive(ctx, conduit.Inbound{Origin: origin, Message: ack.ID, Text: "/stop"})
	case protocol.Press:
		ack.Text, err = s.c.router.Press(ctx, conduit.Tap{Origin: origin, Message: in.Message, Data: in.Data})
	case protocol.Fetch:
		return s.fetch(in.Message)
	case protocol.Complete:
		return s.completePath(in.Text)
	case protocol.Info:
		signal(s.infoWanted)
		return protocol.Out{}, nil
	case protocol.Ping:
		return protocol.Out{Type: protocol.Pong}, nil
	case protocol.Pong:
		return protocol.Out{}, nil
	default:
		err = refusal(fmt.Sprintf("There is no message type %q here.", s.c.Renderer.Plain(md.Line(in.Type, 40))))
	}
	return ack, err
}

func (s *session) say(ctx context.Context, origin conduit.Origin, id string, in protocol.In) error {
	switch {
	case len(in.Text)+len(in.Material) > conduit.MaxInput:
		return tooLarge()
	case strings.TrimSpace(in.Text) == "":
		return refusal("The message has no text.")
	}
	message := conduit.Inbound{Origin: origin, Message: id, ReplyTo: in.ReplyTo, Text: s.c.Renderer.Redact(in.Text)}
	if in.Material != "" {
		message.Material = []store.Material{{Source: "sent with the message from a terminal", Text: s.c.Renderer.Redact(in.Material)}}
	}
	if in.ReplyTo != "" {
		to, err := s.c.DB.LatestEntry(s.at.Chat, in.ReplyTo)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if to.Part.Body != "" {
			message.Quote = &store.Material{Source: "the message that the owner replies to", Text: s.c.echoOf(to.Part.Body)}
		}
	}
	// First, so that it stands before its answer. If the rest fails, the client gets no ack.
	echo := store.Entry{
		Chat: s.at.Chat, Thread: s.at.Thread, Source: "in-" + id, Message: id, Op: store.Posted, At: time.Now(),
		Part: store.Part{Kind: ownKind, Body: s.c.echoOf(message.Text)},
	}
	if err := s.c.DB.Update(func(tx *store.Tx) error { return tx.AddEntry(echo) }); err != nil {
		return err
	}
	s.c.wake(s.at.Chat)
	return s.c.router.Receive(ctx, message)
}

// echoOf is as much of a text as is kept to be shown again.
func (c *Channel) echoOf(text string) string { return c.Renderer.Plain(md.Head(text, longestEcho)) }

func (s *session) fetch(message string) (protocol.Out, error) {
	e, err := s.c.DB.LatestEntry(s.at.Chat, message)
	if errors.Is(err, store.ErrNotFound) || err == nil && e.Part.File == nil {
		return protocol.Out{}, refusal("That message has no file, or is no longer kept.")
	}
	if err != nil {
		return protocol.Out{}, err
	}
	data, err := s.c.DB.EntryFile(s.at.Chat, message)
	return protocol.Out{Type: protocol.Fetched, ID: message, File: &protocol.File{Name: e.Part.File.Name, Size: len(data), Data: data}}, err
}
