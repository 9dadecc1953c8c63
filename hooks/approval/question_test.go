package approval

import (
	"strings"
	"testing"

	"conduit/conduit/store"
)

func (g *rig) question(text string, labels ...string) store.ToolCall {
	var options []fields
	for _, label := range labels {
		options = append(options, fields{"label": label})
	}
	return g.call("AskUserQuestion", fields{"questions": []fields{{"question": text, "options": options}}})
}

func TestAnOptionShowsAllOfTheAnswerThatItGives(t *testing.T) {
	g := newRig(t)
	long := strings.Repeat("keep it ", 40) + "and drop the database"
	call := g.question("Which\u200b? ⚠️", long, "a\u202eb")
	g.shows(call, "Which⟨U+200B⟩? ⚠\n", long)
	id := g.open(call)
	g.press(g.button(id, "2. a⟨U+202E⟩b"))
	if answers := Answers(g.request(id)); answers[0][0] != "a\u202eb" {
		t.Errorf("the answers are %q", answers)
	}
}

func TestQuestionsThatWouldFloodTheChatAreRefused(t *testing.T) {
	g := newRig(t)
	q := store.Request{Call: g.question("Which?", strings.Repeat("x", longestQuestions))}
	if err := g.Review(&q, nil); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("reviewing gave %v", err)
	}
}

func TestAPlanIsShownWithAllThatComesWithIt(t *testing.T) {
	g := newRig(t)
	input := fields{"plan": "Tidy\u200b up", "Plan": "another", "planFilePath": "/plans/a.md", "allowedPrompts": []fields{{"prompt": "delete things"}}}
	g.shows(g.call("ExitPlanMode", input), "Tidy⟨U+200B⟩ up", "Plan: another", "delete things")

	input["plan"] = strings.Repeat("A step.\n", 10_000) + "The last."
	g.shows(g.call("ExitPlanMode", input), "The last.", "delete things")
	if messages := g.draw(g.review(g.call("ExitPlanMode", input))); messages[0].File == nil {
		t.Error("a very long plan is not a file")
	}
}
