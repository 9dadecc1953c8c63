package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"conduit/channels/telegram/telegramtest"
	"conduit/channels/websocket/protocol"
	"conduit/conduit/claude/claudetest"
)

// contractChat is what the owner can do on any channel.
type contractChat interface {
	say(text string)
	see(text string)
	press(label, about string)
	reply(about, words string) // to the card with an Allow button
	count(text string) int
	rejoin() // after the daemon has restarted
}

// The promises share a daemon on each channel, as they would in a day's use.
func TestBothChannelsKeepTheSameContract(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*world) contractChat{
		"telegram":  func(w *world) contractChat { return contractPhone{w} },
		"websocket": func(w *world) contractChat { return newContractSocket(w) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			chat := open(w)
			for _, promise := range []func(*world, contractChat){
				contractCommands, contractApprovals, contractQuestion, contractStop, contractFailure, contractCrash,
			} {
				promise(w, chat)
			}
			for _, name := range []string{"cards", "question", "held", "failed", "crash"} {
				if n := chat.count(claudetest.Answer(name)); n != 1 {
					t.Errorf("%s was answered %d times", name, n)
				}
			}
		})
	}
}

func contractCommands(_ *world, chat contractChat) {
	chat.say(" /HELP ")
	chat.see("Stop what Claude is doing")
}

func contractApprovals(w *world, chat contractChat) {
	chat.say(w.model.Script("cards", claudetest.Bash("touch allowed"), claudetest.Bash("touch denied"), claudetest.Bash("touch corrected")))
	chat.press("Allow", "touch allowed")
	chat.press("Deny", "touch denied")
	chat.reply("touch corrected", "not that one")
	chat.see(claudetest.Answer("cards"))
	w.model.WaitSaw(w, "not that one")
	if !w.exists("allowed") || w.exists("denied") || w.exists("corrected") {
		w.Error("what ran is not what was allowed")
	}
}

func contractQuestion(w *world, chat contractChat) {
	type object = map[string]any
	chat.say(w.model.Script("question", claudetest.Tool("AskUserQuestion", object{"questions": []object{{
		"question": "Which colour?", "header": "Colour", "multiSelect": false,
		"options": []object{{"label": "Ochre", "description": "warm"}, {"label": "Teal", "description": "cool"}},
	}}})))
	chat.press("2. Teal", "Which colour?")
	chat.see(claudetest.Answer("question"))
	requests := w.model.Requests()
	w.contains(requests[len(requests)-1].Latest, "Teal")
}

func contractStop(w *world, chat contractChat) {
	chat.say(w.model.Script("stopped", claudetest.Pause(nil)))
	w.model.WaitSaw(w, claudetest.Mark("stopped"))
	chat.say(claudetest.Mark("held"))
	chat.say("/stop")
	chat.press("Continue", "Stopped.")
	chat.see(claudetest.Answer("held"))
}

func contractFailure(w *world, chat contractChat) {
	w.model.Always(claudetest.Fail(400, "invalid_request_error", "a made-up fault"))
	chat.say(claudetest.Mark("failed"))
	chat.see("a made-up fault")
	w.model.Always(nil)
	chat.press("Retry", "a made-up fault")
	chat.see(claudetest.Answer("failed"))
}

func contractCrash(w *world, chat contractChat) {
	chat.say(w.model.Script("crash", claudetest.Pause(nil)))
	w.model.WaitSaw(w, claudetest.Mark("crash"))
	w.waitDelivered()
	w.crash()
	w.start()
	chat.rejoin()
	chat.see(claudetest.Answer("crash"))
}

type contractPhone struct{ w *world }

func (p contractPhone) say(text string)           { p.w.phone.Say(text) }
func (p contractPhone) see(text string)           { p.w.see(text) }
func (p contractPhone) press(label, about string) { p.w.press(label, about) }
func (p contractPhone) rejoin()                   {}

func (p contractPhone) reply(about, words string) {
	p.w.phone.Say(words, telegramtest.ReplyTo(p.w.card("Allow", about)))
}

func (p contractPhone) count(text string) int {
	return len(slices.DeleteFunc(p.w.shown(text), func(m telegramtest.Message) bool {
		_, isStatus := m.Button("Stop")
		return isStatus
	}))
}

// contractSocket is a client of the TCP port, written from docs/protocol.md.
type contractSocket struct {
	w      *world
	conn   *websocket.Conn
	cursor int64
	shown  map[string]protocol.Out
	posts  []string
}

func newContractSocket(w *world) *contractSocket {
	s := &contractSocket{w: w, shown: map[string]protocol.Out{}}
	s.rejoin()
	return s
}

func (s *contractSocket) rejoin() {
	conn, _, err := websocket.Dial(s.w.Context(), s.w.url("/ws"), nil) //nolint:bodyclose // Dial closes it
	s.w.must(err)
	s.w.Cleanup(func() { _ = conn.CloseNow() })
	s.conn = conn
	s.send(protocol.In{Type: protocol.Auth, Token: s.w.cli("chat", "--print-token"), UserID: "desk", After: &s.cursor})
}

func (s *contractSocket) send(in protocol.In) { s.w.must(wsjson.Write(s.w.Context(), s.conn, in)) }

// find waits for a message that holds text and, if label is set, has that button.
func (s *contractSocket) find(text, label string) (id, data string) {
	s.w.Helper()
	ctx, cancel := context.WithTimeout(s.w.Context(), time.Minute)
	defer cancel()
	for {
		for id, m := range s.shown {
			i := slices.IndexFunc(m.Actions, func(a protocol.Action) bool { return strings.HasSuffix(a.Label, label) })
			if m.Kind == protocol.KindOwn || !strings.Contains(m.Text, text) {
				continue
			}
			if label == "" {
				return id, ""
			} else if i >= 0 {
				return id, m.Actions[i].Data
			}
		}
		var out protocol.Out
		if err := wsjson.Read(ctx, s.conn, &out); err != nil {
			s.w.must(fmt.Errorf("wait for %q with the button %q in %+v: %w", text, label, s.shown, err))
		}
		if out.Seq > 0 && out.Type != protocol.AuthOK {
			s.cursor, s.shown[out.ID] = out.Seq, out
			if out.Type == protocol.Result {
				s.posts = append(s.posts, out.Text)
			}
		}
	}
}

func (s *contractSocket) say(text string) { s.send(protocol.In{Type: protocol.Message, Text: text}) }
func (s *contractSocket) see(text string) { s.find(text, "") }

func (s *contractSocket) press(label, about string) {
	id, data := s.find(about, label)
	s.send(protocol.In{Type: protocol.Press, Message: id, Data: data})
}

func (s *contractSocket) reply(about, words string) {
	id, _ := s.find(about, "Allow")
	s.send(protocol.In{Type: protocol.Message, Text: words, ReplyTo: id})
}

func (s *contractSocket) count(text string) int {
	return strings.Count(strings.Join(s.posts, "\n"), text)
}
