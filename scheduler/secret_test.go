package scheduler

import (
	"strings"
	"testing"

	"conduit/conduit/store"
)

func TestNoCutShowsAPartOfASecret(t *testing.T) {
	const secret, start = "123456789:madeupMadeupMadeupMadeupMadeupMadeup", "123456789"
	g := newRig(t, monday, "[telegram]", "token = '"+secret+"'")
	// across puts the secret where a cut after limit characters leaves its start.
	across := func(limit int) string { return strings.Repeat("x", limit-20) + " " + secret }
	task := g.save(g.Blank(), Draft{Name: new(across(40)), Prompt: new(across(1000)), OnDemand: true})
	var seen []string
	for _, limit := range []int{1500, 4000} {
		reply := g.end(task, store.TaskRun{Cause: across(200)}, store.Turn{Outcome: store.Answered, Answer: across(limit)})
		seen = append(seen, g.Renderer.Plain(reply.Text), g.say(home, "/task "+task.ID).Plain)
	}
	_, output, _ := strings.Cut(g.call(g.caller(home), "show_task", args{"id": task.ID}), strings.Repeat("x", 3000))
	output, _, _ = strings.Cut(output, "\n")
	for _, limit := range []int{150, 200} {
		g.call(g.caller(home), "add_todo", args{"text": across(limit)})
	}
	for _, command := range []string{"/tasks", "/task " + across(longestName), "/todo", "/todo done 2", "/todo call @ 9:00 " + secret} {
		seen = append(seen, g.say(home, command).Plain)
	}
	for _, text := range append(seen, output) {
		g.holds(text, "secret")
		g.lacks(text, start)
	}
}
