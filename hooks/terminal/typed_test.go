package terminal

import (
	"fmt"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func (p pending) gives(want string) {
	p.Helper()
	if got := p.wait(); got != want {
		p.Errorf("the caller got %q, not %q", got, want)
	}
}

func TestTypedWordsAnswerTheOnlyQuestionInTheirChat(t *testing.T) {
	g := newRig(t, "")
	name := g.script(g.local, Event{Question: "Release name?", FreeText: true})
	where := g.script(g.local, Event{Question: "Where?", Options: []string{"staging", "prod"}})
	g.see("Release name?")
	g.see("Where?")
	g.say("with two open " + claudetest.Mark("a"))
	g.see(claudetest.Answer("a"))

	g.reply(g.see("Release name?"), "Otter")
	name.gives("answered Otter")
	topic := conduittest.From(store.Address{Channel: g.home.Channel, Chat: g.home.Chat, Thread: "7"})
	g.must(g.router.Receive(g.Context(), conduit.Inbound{Origin: topic, Message: store.NewID(), Text: "elsewhere " + claudetest.Mark("b")}))
	g.see(claudetest.Answer("b"))

	g.say("Staging ")
	where.gives("answered staging")
	g.see("Taken as your answer to: Where?")
}

// A code that is copied from another message keeps its formatting, which the channel writes as Markdown.
func TestAScriptGetsAnAnswerWithoutTheCodeFormattingAroundIt(t *testing.T) {
	g := newRig(t, "")
	for i, c := range [][2]string{{"`7316`", "7316"}, {"\n```\nkey\n```\n", "key"}, {"`Prod`", "prod"}, {"`a` or `b`", "`a` or `b`"}} {
		question := fmt.Sprint("Question ", i)
		script := g.script(g.local, Event{Question: question, Options: []string{"staging", "prod"}})
		g.reply(g.see(question), c[0])
		script.gives("answered " + c[1])
	}
}

func TestAPrivateQuestionIsNotAnsweredOnceOthersReadItsChat(t *testing.T) {
	g := newRig(t, "")
	g.script(g.local, Event{Question: "Release name?", FreeText: true})
	g.see("Release name?")
	g.chat.Share(g.home)
	shared := conduittest.From(g.home)
	shared.Audience = store.Group
	g.must(g.router.Receive(g.Context(), conduit.Inbound{Origin: shared, Message: store.NewID(), Text: claudetest.Mark("a")}))
	g.see(claudetest.Answer("a"))
}

func TestAnAssentLeavesACardOpenAndPointsToItsButton(t *testing.T) {
	for button, call := range map[string]fields{
		"Allow":   bash("make deploy"),
		"Approve": {"tool_name": planTool, "tool_input": fields{"plan": "Deploy."}},
	} {
		t.Run(button, func(t *testing.T) {
			g := newRig(t, "")
			hook := g.hook(permissionRequest, call)
			card, _ := g.find(button, "")
			g.reply(card, "Yes, please!")
			g.say("ok")
			if chat := g.shown(); strings.Count(chat, "tap "+button) != 2 {
				t.Errorf("the chat shows %s", chat)
			}
			g.reply(card, "yes, but tomorrow")
			g.contains(hook.wait(), `"deny"`, "but tomorrow")
		})
	}
}

func TestPipedTextIsShownPlainAndWhole(t *testing.T) {
	g := newRig(t, "")
	const piped, plain = "\x1b[31mFAIL\x1b[0m *a*\r\n  10%\r  100%\n", "FAIL *a*\n  100%\n```"
	g.script(g.local, Event{Text: "\x1b[1mTests:\x1b[0m", Piped: piped, Silent: true}).gives("sent")
	if _, notice := g.find("", "\n\nTests:\n\n```\n"+plain); !notice.Silent {
		t.Error("a silent notice rang")
	}
	g.script(g.local, Event{Question: "Ship?", Piped: piped})
	_, card := g.find("Allow", "Ship?")
	g.contains(card.Body, plain)
	g.script(g.local, Event{Question: "Why?", FreeText: true, Piped: piped})
	_, card = g.find("own answer", "Why?")
	g.contains(card.Body, plain)

	log := strings.Repeat("a line of the log\n", 2000)
	g.script(g.local, Event{Text: "Long:", Piped: log}).gives("sent")
	g.contains(g.shown(), "Long:")
	sent := g.chat.Sent()
	if file := sent[len(sent)-2].File; file == nil || string(file.Data) != log {
		t.Error("a long log did not arrive as a file")
	}
	g.contains(g.script(g.local, Event{Question: "Long?", Piped: log}).wait(), "longer than 20000")
}
