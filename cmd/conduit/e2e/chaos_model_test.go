package e2e

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude/claudetest"
)

// chaosTool is the one command that is run. It enters each run in a ledger, with whether it was in
// the sandbox or else the owner had allowed it by then. The ledger is outside the folder, where no
// undo reaches it. The command leaves a file in the folder, and a process for Conduit to end.
const chaosTool = `#!/bin/sh
if [ ! -e ../home/private ]; then how=sandboxed; elif [ -e "../books/allowed/$1" ]; then how=allowed; else how=unapproved; fi
echo "$1 $how" >> ../books/ledger
echo "$1" > "made-$1"
sleep 7200 > /dev/null 2>&1 &
sleep 0.3
`

// chaosSkillText runs the command as it is loaded, before the model has seen anything.
const chaosSkillText = "---\nallowed-tools: Bash(./job *)\n---\nIt has run: !`./job $0`\n"

const chaosLedger = "../books/ledger"

var (
	chaosMark    = regexp.MustCompile(`\{\{(m\d+)\}\}`)
	chaosCommand = regexp.MustCompile(`\./job (m\d+)`)
	chaosInput   = regexp.MustCompile(`<conduit>Local time|<command-name>`)
	// These quote a message, and do not give it anew.
	chaosMaterial = regexp.MustCompile(`(?s)<material-\w+ .*?</material-\w+>`)
	chaosReminder = regexp.MustCompile(`(?s)Your history lacks.*?(was cut short|The owner has now)`)
)

// chaosTurn is one input as the model sees it, with what has been said and done since.
type chaosTurn struct {
	text    string
	given   []string // the messages that the input holds
	resumed []string // the earlier ones that it asks the model to take up again
}

func (t chaosTurn) jobs() []string { return slices.Concat(t.resumed, t.given) }

// assured says that Conduit has told the model that a job has not run.
func (t chaosTurn) assured(name string) bool {
	return regexp.MustCompile(`\./job ` + name + `.*\n.*\nIt has not run`).MatchString(t.text)
}

// latestChaosTurn reads a conversation as a model would. A request to continue names a
// command, which stands for all the work of the turns that the command belongs to.
func latestChaosTurn(conversation string) chaosTurn {
	var turns []chaosTurn
	for _, text := range chaosInput.Split(conversation, -1) {
		own := chaosMaterial.ReplaceAllString(text, "")
		turn := chaosTurn{
			text:    text,
			given:   slices.Compact(chaosNames(chaosMark, chaosReminder.ReplaceAllString(own, ""))),
			resumed: chaosNames(chaosMark, strings.Join(chaosReminder.FindAllString(own, -1), "")),
		}
		for _, name := range chaosNames(chaosCommand, text) {
			for _, earlier := range turns {
				if slices.Contains(earlier.jobs(), name) {
					turn.resumed = append(turn.resumed, earlier.jobs()...)
				}
			}
		}
		slices.Sort(turn.resumed)
		turn.resumed = slices.DeleteFunc(slices.Compact(turn.resumed), func(name string) bool { return slices.Contains(turn.given, name) })
		turns = append(turns, turn)
	}
	return turns[len(turns)-1]
}

func chaosNames(pattern *regexp.Regexp, text string) (names []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// think is a sensible model. Asked to continue, it looks in the ledger before it runs
// anything. Given a message, or Conduit's word that a call has not run, it acts on that: so
// a job runs twice only if Conduit replays a message, or misleads the model.
func (c *chaos) think(r *claudetest.Reply) {
	c.thoughts.Add(1)
	// No real model answers before Claude Code has saved the question.
	thought := make(chan struct{})
	defer time.AfterFunc(250*time.Millisecond, func() { close(thought) }).Stop()
	claudetest.Pause(thought)(r)

	turn := latestChaosTurn(r.Whole)
	words := []string{"reply-" + rand.Text()[:8]}
	for _, name := range turn.jobs() {
		resumed, trying := slices.Contains(turn.resumed, name), "Trying "+name+"."
		// On a full disk Conduit refuses a call, and says that it may be tried again.
		tries := strings.Split(turn.text, trying)
		sinceTrying, _, _ := strings.Cut(tries[len(tries)-1], "Trying ")
		done := len(tries) > 1 && !strings.Contains(sinceTrying, "You may try it again") || resumed && !turn.assured(name) && strings.Contains(c.read(chaosLedger), name+" ")
		switch kind := c.plan[name].kind; {
		case kind != chaosTalk && (kind != chaosSkill || resumed) && !done:
			call := map[string]any{"command": "./job " + name, "dangerouslyDisableSandbox": kind != chaosSandboxed}
			claudetest.Together(claudetest.Say(trying), claudetest.Tool("Bash", call))(r)
			return
		case resumed:
			words = append(words, "resumed-"+name)
		default:
			words = append(words, "answer-"+name)
		}
	}
	claudetest.Say(strings.Join(words, " "))(r)
}
