package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
)

// chaosEvidence is what a run leaves for the owner to see. It holds nothing from Conduit's database.
type chaosEvidence struct {
	plan    map[string]chaosMessage
	chat    []telegramtest.Message
	ledger  string
	running []string
}

// chaosVerdict counts what happened, and lists the promises that were broken.
type chaosVerdict struct {
	answered, notices, repeats, toolRuns int
	stale                                int // messages that still show buttons, as Telegram took them but their ids never came back
	broken                               []string
}

func (v *chaosVerdict) fail(format string, args ...any) {
	v.broken = append(v.broken, fmt.Sprintf(format, args...))
}

var (
	chaosAnswer = regexp.MustCompile(`(answer|resumed)-(m\d+)`)
	chaosReply  = regexp.MustCompile(`reply-\w+`)
)

// chaosLasting leaves out a status, which may show an answer that is then lost.
func chaosLasting(m telegramtest.Message) bool {
	_, isStatus := m.Button("Stop")
	return m.FromBot() && !m.Deleted && !isStatus
}

// chaosAsks says whether a message's buttons wait for a tap. Those of a receipt stay for good.
func chaosAsks(m telegramtest.Message) bool {
	return len(m.Buttons) > 0 && !chaosIsReceipt(m)
}

// chaosIsReceipt is false of a notice that ends with a receipt, since that has a row of its own buttons too.
func chaosIsReceipt(m telegramtest.Message) bool {
	_, hasUndo := m.Button("Undo")
	_, hasRedo := m.Button("Redo")
	return (hasUndo || hasRedo) && len(m.Buttons) == 1
}

func (e chaosEvidence) judge() (v chaosVerdict) {
	e.judgeChat(&v)
	e.judgeLedger(&v)
	for _, process := range e.running {
		v.fail("left running: %s", process)
	}
	return v
}

// judgeChat holds each message's first ending, an answer or a notice, to the order of sending.
// Work that the owner resumes is answered when they tap, so its answer may come later.
func (e chaosEvidence) judgeChat(v *chaosVerdict) {
	answers, ended, replies := map[string]int{}, map[string]bool{}, map[string]bool{}
	latest := map[chaosPlace]string{}
	for _, m := range e.chat {
		if !m.Deleted && chaosAsks(m) {
			v.stale++
		}
		if !chaosLasting(m) {
			continue
		}
		place := chaosPlace{m.Chat, m.Topic}
		end := func(name string, inOrder bool) {
			switch {
			case e.plan[name].place != place:
				v.fail("%s ended in the wrong conversation", name)
			case ended[name] || !inOrder:
			case name < latest[place]:
				v.fail("%s ended out of order, after %s", name, latest[place])
			default:
				latest[place] = name
			}
			ended[name] = true
		}
		for _, name := range chaosNames(chaosMark, m.Text) {
			if !chaosIsReceipt(m) { // A receipt quotes its message too, and ends nothing.
				v.notices++
				end(name, true)
			}
		}
		for _, match := range chaosAnswer.FindAllStringSubmatch(m.Text, -1) {
			answers[match[2]]++
			end(match[2], match[1] == "answer")
		}
		if id := chaosReply.FindString(m.Text); id != "" {
			if replies[id] && !strings.Contains(m.Text, "may be a repeat") {
				v.fail("%s came twice with no warning", id)
			}
			replies[id] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.plan)) {
		if answers[name] == 0 {
			v.fail("%s was lost", name)
			continue
		}
		v.answered++
		v.repeats += answers[name] - 1
	}
}

func (e chaosEvidence) judgeLedger(v *chaosVerdict) {
	v.toolRuns = strings.Count(e.ledger, "\n")
	for _, name := range slices.Sorted(maps.Keys(e.plan)) {
		switch kind, runs := e.plan[name].kind, strings.Count(e.ledger, name+" "); {
		case strings.Contains(e.ledger, name+" unapproved"), kind == chaosDeny && runs > 0:
			v.fail("%s ran unapproved", name)
		case runs > 1:
			v.fail("%s ran %d times", name, runs)
		case runs == 0 && kind != chaosTalk && kind != chaosDeny:
			v.fail("%s was to be allowed, and never ran", name)
		}
	}
}

func TestTheAuditOfChaosFindsEachBrokenPromise(t *testing.T) {
	here := chaosPlace{chat: telegramtest.Owner}
	says := func(texts ...string) (chat []telegramtest.Message) {
		for _, text := range texts {
			chat = append(chat, telegramtest.Message{Chat: here.chat, From: telegramtest.BotID, Text: text})
		}
		return chat
	}
	for want, spoil := range map[string]func(*chaosEvidence){
		"":                                    func(*chaosEvidence) {},
		"m2 was lost":                         func(e *chaosEvidence) { e.chat[1].Buttons = [][]telegramtest.Button{{{Label: "Stop"}}} },
		"m1 was lost":                         func(e *chaosEvidence) { e.chat = e.chat[:2] },
		"m1 ended out of order, after m2":     func(e *chaosEvidence) { e.chat = says("answer-m2", "answer-m1") },
		"m2 ended in the wrong conversation":  func(e *chaosEvidence) { e.chat[1].Topic = 7 },
		"reply-A came twice with no warning":  func(e *chaosEvidence) { e.chat = append(e.chat, e.chat[1]) },
		"m1 ran 2 times":                      func(e *chaosEvidence) { e.ledger += e.ledger },
		"m2 ran unapproved":                   func(e *chaosEvidence) { e.ledger += "m2 unapproved\n" },
		"m1 was to be allowed, and never ran": func(e *chaosEvidence) { e.ledger = "" },
		"left running: sleep":                 func(e *chaosEvidence) { e.running = []string{"sleep"} },
	} {
		e := chaosEvidence{
			plan:   map[string]chaosMessage{"m1": {here, chaosAllow}, "m2": {here, chaosDeny}},
			chat:   says("Interrupted: please {{m1}}", "reply-A answer-m2", "reply-B resumed-m1"),
			ledger: "m1 allowed\n",
		}
		spoil(&e)
		if got := strings.Join(e.judge().broken, "; "); got != want {
			t.Errorf("the audit found %q, want %q", got, want)
		}
	}
}
