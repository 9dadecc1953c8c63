package voice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// When a chat has its answers spoken.
const (
	afterVoice = "auto" // the default
	always     = "on"
	never      = "off"
)

const (
	speakButton = "speak"
	choicesVar  = "voice.speak" // by conversation
	maxWaiting  = 20
)

// Options are what spoken answers need besides their Deps.
type Options struct {
	Channel string // the one that has voice messages
	// WithoutTags takes the markup of forms out of an answer.
	WithoutTags func(answer string) string
}

// speaker follows answers with a voice message. The text never waits for it, and so one that is
// not ready when the daemon stops is dropped.
type speaker struct {
	Options
	*conduit.Deps
	output  *conduit.Output
	waiting chan utterance
}

// utterance is an answer that waits to be spoken.
type utterance struct {
	to     store.Address
	reply  store.ReplyTarget
	answer string
}

// Wire adds /speak and, if there is a speech command or service, has answers spoken. It must come
// after the features that silence a reply. None of it is on in a shared group.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) {
	s := &speaker{Options: o, Deps: d, output: r.Output, waiting: make(chan utterance, maxWaiting)}
	r.AddCommand(conduit.Command{Name: "speak", Help: "Have answers spoken", Run: s.choose})
	r.AddButton(conduit.Button{Name: speakButton, Run: s.choose})
	if d.Config.Voice.CanSpeak() {
		r.AddTurnHook(conduit.TurnHook{Ended: s.ended})
		r.AddService(s.serve)
	}
}

// choose serves /speak and its buttons.
func (s *speaker) choose(_ context.Context, a *conduit.Action) error {
	if a.From.Channel != s.Channel {
		return errors.New("this chat cannot play voice messages: send /speak in Telegram")
	}
	if !s.Config.Voice.CanSpeak() {
		return errors.New("spoken answers are not set up yet: on Conduit's machine, set `voice.speak_command` to a program such as `espeak-ng --stdout`, " +
			"or `voice.speak_url` to a service, then send /restart")
	}
	choice, known := map[string]string{
		"": "", always: always, "always": always, "yes": always, never: never, "never": never, "no": never, afterVoice: afterVoice,
	}[strings.ToLower(strings.TrimRight(a.Args, ".!"))]
	if !known {
		return errors.New("send `/speak on`, `/speak off`, or `/speak auto` to hear only the answers to voice notes")
	}
	return a.Update(func(tx *store.Tx) error {
		choices := map[int64]string{}
		if err := tx.Var(choicesVar, &choices); err != nil {
			return err
		}
		if choice != "" {
			choices[a.Conversation.ID] = choice
		}
		a.Revise(menu(choices[a.Conversation.ID]))
		return tx.SetVar(choicesVar, choices)
	})
}

func menu(chosen string) outbox.Message {
	chosen = cmp.Or(chosen, afterVoice)
	button := func(label, choice string) outbox.Button {
		return outbox.NewButton(outbox.Ticked(label, choice == chosen), speakButton, choice)
	}
	meaning := map[string]string{afterVoice: "The answer to a voice note is spoken", always: "Every answer is spoken", never: "No answer is spoken"}
	return outbox.Message{
		Text:    md.Format("🔊 %s in this chat.", meaning[chosen]),
		Buttons: outbox.Row(button("Always", always), button("After voice", afterVoice), button("Never", never)),
	}
}

func (s *speaker) ended(tx *store.Tx, e *conduit.Ending) error {
	if e.Turn.Outcome != store.Answered || e.Reply.Text.IsEmpty() || e.Turn.To.Channel != s.Channel {
		return nil
	}
	if isWanted, err := wantsSpeech(tx.Reader, e); !isWanted {
		return err
	}
	u := utterance{to: e.Turn.To, reply: e.Reply.Reply, answer: e.Turn.Answer}
	tx.OnCommit(func() {
		select {
		case s.waiting <- u:
		default:
			s.Log.Warn("left an answer unspoken, as too many are waiting")
		}
	})
	return nil
}

// wantsSpeech goes by the chat that shows the answer, since a task has a conversation of its own.
func wantsSpeech(db store.Reader, e *conduit.Ending) (bool, error) {
	chat, err := db.ConversationAt(e.Turn.To)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	choices := map[int64]string{}
	if err := db.Var(choicesVar, &choices); err != nil {
		return false, err
	}
	wasSpoken := slices.ContainsFunc(e.Inputs, func(in store.Input) bool { return in.Spoken })
	return choices[chat.ID] == always || choices[chat.ID] != never && wasSpoken, nil
}

// serve speaks answers in order. It reports a failure once, until one has been spoken again.
func (s *speaker) serve(ctx context.Context) error {
	isFailing := false
	for {
		select {
		case <-ctx.Done():
			return nil
		case u := <-s.waiting:
			err := s.speak(ctx, u)
			if err != nil && ctx.Err() == nil {
				s.Log.Warn("speak an answer", "error", err)
				if !isFailing {
					s.reportFailure(u, err)
				}
			}
			isFailing = err != nil
		}
	}
}

func (s *speaker) speak(ctx context.Context, u utterance) error {
	words := spokenWords(s.WithoutTags(s.output.Hide(u.answer)), s.Renderer)
	if words == "" {
		return nil
	}
	file, err := Engine{Settings: s.Config.Voice, Env: s.ChildEnv, Renderer: s.Renderer}.Speak(ctx, words)
	if err != nil {
		return fmt.Errorf("could not speak the answer: %w", err)
	}
	return s.send(u, outbox.Message{File: &file, Kind: store.Remark})
}

func (s *speaker) reportFailure(u utterance, failure error) {
	if err := s.send(u, outbox.Message{Text: md.Format("⚠️ %s", md.Sentence(failure.Error()))}); err != nil {
		s.Log.Error("report that an answer was not spoken", "error", err)
	}
}

// send is silent, since the text has just made a sound.
func (s *speaker) send(u utterance, m outbox.Message) error {
	m.Silent, m.Reply = true, u.reply
	return s.DB.Update(func(tx *store.Tx) error { return s.Outbox.Send(tx, u.to, m) })
}
