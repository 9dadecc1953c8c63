package websocket

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	largestAuth = 4096
	longestName = 64 // also for a thread and a message's id
	// attachedPrefix and a conversation's id name the chat of a client that is attached to it.
	attachedPrefix = "#"
)

// refusal is a sentence for a client that is not let in.
type refusal string

func (r refusal) Error() string { return string(r) }

// authenticate reads the first message, finds the client's chat, and says where its reading starts.
func (s *session) authenticate(ctx context.Context) (cursor int64, err error) {
	data, _, err := s.read(ctx, largestAuth)
	if err != nil && !errors.Is(err, errTooLarge) {
		return 0, err
	}
	in, ok := decode(data)
	if !ok || in.Type != protocol.Auth {
		return 0, refusal("The first message must be an auth message.")
	}
	// Hashed, so that not even the length shows in the time taken.
	given := sha256.Sum256([]byte(strings.TrimSpace(in.Token)))
	wanted := sha256.Sum256([]byte(s.c.options.Token))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		return 0, refusal("The token is wrong. `conduit chat --print-token` shows it, on the machine where Conduit runs.")
	}
	if err := s.chooseChat(in); err != nil {
		return 0, err
	}
	return s.startingPoint(in)
}

func (s *session) chooseChat(in protocol.In) error {
	if len(in.Thread) > longestName {
		return refusal(fmt.Sprintf("A thread may have at most %d bytes.", longestName))
	}
	if wanted := strings.TrimSpace(in.Attach); wanted != "" {
		row, err := s.c.findConversation(wanted)
		if err != nil {
			return err
		}
		s.at = Address(fmt.Sprint(attachedPrefix, row.ID))
		s.at.Thread = in.Thread
		s.conversation, s.attached = row.ID, true
		return s.recap()
	}
	name := cmp.Or(strings.ToLower(strings.Join(strings.Fields(in.UserID), " ")), protocol.DefaultName)
	if utf8.RuneCountInString(name) > longestName || strings.HasPrefix(name, attachedPrefix) || md.Visible(name) != name {
		return refusal(fmt.Sprintf("A conversation's name has at most %d visible characters, and does not start with %s.", longestName, attachedPrefix))
	}
	row, err := s.c.router.Conversations.At(conduit.Origin{From: Address(name), Title: "Terminal " + name})
	s.at = Address(name)
	s.at.Thread = in.Thread
	s.conversation = row.ID
	return err
}

// findConversation looks among those of other channels, by number or title.
func (c *Channel) findConversation(wanted string) (store.Conversation, error) {
	home, paired := c.Outbox.Home()
	if !paired || home.Channel == Name {
		return store.Conversation{}, refusal("Telegram is not set up, so there is nothing to attach to. Run `conduit setup` first.")
	}
	if strings.EqualFold(wanted, protocol.AttachHome) {
		return c.router.Conversations.At(conduit.Origin{From: home})
	}
	all, err := c.DB.Conversations()
	if err != nil {
		return store.Conversation{}, err
	}
	all = slices.DeleteFunc(all, func(row store.Conversation) bool { return !row.Bound || row.Address.Channel == Name })
	matches := slices.DeleteFunc(slices.Clone(all), func(row store.Conversation) bool {
		return !strings.EqualFold(row.Title, wanted) && strconv.FormatInt(row.ID, 10) != strings.TrimPrefix(wanted, attachedPrefix)
	})
	if len(matches) == 1 {
		return matches[0], nil
	}
	why := fmt.Sprintf("No conversation is called %q. Choose from:\n  %s: your private chat", wanted, protocol.AttachHome)
	if len(matches) > 1 {
		why = fmt.Sprintf("Several conversations are called %q. Choose by number:", wanted)
		all = matches
	}
	for _, row := range all {
		if row.Address != home {
			why += fmt.Sprintf("\n  %d: %s", row.ID, c.Renderer.Plain(md.Line(c.Name(row), 80)))
		}
	}
	return store.Conversation{}, refusal(why)
}

// startingPoint is the client's own cursor or, without one, a place before all that it has
// not read and any history it asks for.
func (s *session) startingPoint(in protocol.In) (int64, error) {
	db, chat := s.c.DB, s.at.Chat
	newest, err := db.SeqBeforeLast(chat, 0)
	switch {
	case err != nil:
		return 0, err
	case in.After != nil && *in.After <= newest: // a later one is from another database
		return *in.After, nil
	case s.at.Thread != "":
		return 0, nil
	}
	unread, err := db.ReadMark(chat)
	if err != nil || in.History <= 0 {
		return unread, err
	}
	start, err1 := db.SeqBeforeLast(chat, in.History)
	pending, err2 := db.Requests(store.Pending)
	if i := slices.IndexFunc(pending, func(q store.Request) bool { return shownIn(q, chat) }); i >= 0 {
		card, err := db.SeqBeforeTime(chat, pending[i].CreatedAt)
		return min(unread, start, card), errors.Join(err1, err)
	}
	return min(unread, start), errors.Join(err1, err2)
}

func (s *session) greet(ctx context.Context) error {
	newest, err := s.c.DB.SeqBeforeLast(s.at.Chat, 0)
	if err != nil {
		return err
	}
	hello := protocol.Out{Type: protocol.AuthOK, Seq: newest}
	for _, command := range s.c.options.Commands() {
		hello.Commands = append(hello.Commands, protocol.CommandHelp{Name: command.Name, Help: command.Help})
	}
	return s.write(ctx, hello)
}
