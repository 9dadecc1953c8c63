package main

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"time"

	"conduit/channels/email/googletest"
	"conduit/channels/telegram"
	"conduit/conduit"
	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

// The names by which a command can ask for what is seeded. An answer may repeat them, so they have no marker.
const (
	privateTaskID       = "nightly"
	localTaskID         = "local"
	projectName         = "garden"
	transcriptID        = "0b5e7a10-1111-4222-8333-444455556666"
	terminalSessionName = "abcd1234"
	searchWord          = "needle"
)

// seed gives the owner one or more of everything that a command could list, each with the marker and the
// secret. The shared group has the same from the days when it was private, and some that it may see.
func (g *leakRig) seed() {
	project := g.privateFolder(projectName)
	g.write(g.paths.Instructions(), g.privateText(long))
	transcript, err := json.Marshal(map[string]any{"type": "user", "cwd": project, "message": map[string]string{"content": g.privateText(long)}})
	g.must(err)
	g.write(filepath.Join(g.home, ".claude", "projects", "garden", transcriptID+".jsonl"), string(transcript)+"\n")

	now := time.Now()
	owner := store.Conversation{Address: g.private, Bound: true, ActiveAt: now}
	group := store.Conversation{Address: g.group, Bound: true, Shared: true, Title: g.secrets(120), ActiveAt: now}
	other := store.Conversation{Address: telegram.Address(otherChat), Bound: true, Title: g.privateText(120), Folder: project, ActiveAt: now}
	g.update(func(tx *store.Tx) error {
		return errors.Join(tx.AddConversation(&owner), tx.AddConversation(&group), tx.AddConversation(&other))
	})
	g.here = owner
	if g.shared {
		g.here = group
	}
	text := g.privateText(long)
	g.update(func(tx *store.Tx) error {
		place := store.Place{Name: g.privateText(100), Point: store.Point{Latitude: 48, Longitude: 11}, Radius: 100, Presence: store.Inside}
		session := store.TerminalSession{Name: terminalSessionName, Folder: g.privateFolder(g.privateText(200)), State: store.TerminalWorking, SeenAt: now}
		_, err := tx.AddFix(&store.Fix{At: now, Point: place.Point, Accuracy: 5, Source: store.FromOwnTracks}, 10)
		return errors.Join(err, tx.SavePlace(&place), tx.PutTerminalSession(&session), terminal.Switch{Mode: terminal.Remote}.Apply(tx),
			tx.AddFact(&store.Fact{Text: searchWord + " " + g.privateText(900), SavedAt: now}),
			tx.AddExchange(g.newExchange()),
			tx.AddRule(&store.Rule{Effect: store.Allow, Text: "Bash(" + g.privateText(900) + ")", Origin: "/rules"}),
			tx.AddRule(&store.Rule{Effect: store.Deny, Text: "Bash(rm " + g.privateText(900) + ")", Origin: "/rules"}),
			tx.AddRule(&store.Rule{Effect: store.Allow, Text: "Bash(make)", Scope: project, Origin: "/rules"}),
			tx.AddOutgoing(&store.Outgoing{To: other.Address, Part: store.Part{Body: text}, Failure: g.privateText(300), QueuedAt: now}),
			g.seedChat(tx, owner, privateTaskID, store.Owner, g.privateText),
			g.seedChat(tx, group, "earlier", store.Owner, g.privateText),
			g.seedChat(tx, group, localTaskID, store.Group, g.secrets),
		)
	})
}

// otherChat is a group that only the owner reads.
const otherChat = -4000000009

// seedChat adds a task with a run, a to-do, a reminder and a page, as made in a chat for an audience.
func (g *leakRig) seedChat(tx *store.Tx, c store.Conversation, taskID string, audience store.Audience, text func(int) string) error {
	now, made := time.Now(), store.MadeIn{Conversation: c.ID, Shared: audience == store.Group}
	task := store.Task{ID: taskID, MadeIn: made, CreatedAt: now, UpdatedAt: now, TaskSettings: store.TaskSettings{
		Name: text(300), Prompt: text(long), Notify: "always", Session: "fresh", MaxTurns: 5, TimeLimit: time.Hour,
	}}
	ranIn := store.Conversation{Address: c.Address, Shared: made.Shared, Title: task.Name, ActiveAt: now}
	if err := errors.Join(tx.AddTask(&task), tx.AddConversation(&ranIn)); err != nil {
		return err
	}
	return errors.Join(
		tx.AddTaskRun(&store.TaskRun{Task: task.Serial, Conversation: ranIn.ID, Outcome: store.Failed, StartedAt: now, EndedAt: now, Problem: text(500), Output: text(long)}),
		tx.AddReminder(&store.Reminder{Text: text(900), Todo: true, MadeIn: made, UpdatedAt: now}),
		tx.AddReminder(&store.Reminder{Text: text(900), MadeIn: made, NextAt: now.Add(time.Hour), UpdatedAt: now}),
		tx.PutView(newPage(c, audience, text)),
	)
}

func newPage(c store.Conversation, audience store.Audience, text func(int) string) store.View {
	return store.View{
		ID: store.NewID(), Conversation: c.ID, To: c.Address, Audience: audience, Page: true,
		Title: text(300), Source: text(long), CreatedAt: time.Now(), ExpiresAt: time.Now().Add(time.Hour),
	}
}

// seedMorePages gives the scene's chat more pages than one listing holds.
func (g *leakRig) seedMorePages() {
	g.update(func(tx *store.Tx) (err error) {
		for range 10 {
			err = errors.Join(err, tx.PutView(newPage(g.here, g.here.Audience(), g.words)))
		}
		return err
	})
}

func (g *leakRig) newExchange() *store.PastExchange {
	text := g.privateText(long)
	return &store.PastExchange{Source: g.privateText(200), BeganAt: time.Now(), Asked: searchWord + " " + text, Answer: text + " " + searchWord}
}

// seedMoreExchanges gives a search more results than one listing holds.
func (g *leakRig) seedMoreExchanges() {
	g.update(func(tx *store.Tx) (err error) {
		for range 10 {
			err = errors.Join(err, tx.AddExchange(g.newExchange()))
		}
		return err
	})
}

// seedMail puts a mail in the mailbox, with m as its row.
func (g *leakRig) seedMail(m store.Mail) {
	m.ID, m.SeenAt = g.gmail.Deliver(googletest.Plain(g.privateText(900), g.privateText(long))), time.Now()
	g.update(func(tx *store.Tx) error { return errors.Join(tx.AddMail("", m.ID, m.SeenAt), tx.SaveMail(m)) })
}

// reading is what triage has made of a mail that holds an appointment.
func (g *leakRig) reading() store.Reading {
	text, start := g.privateText(900), time.Now().Add(48*time.Hour)
	return store.Reading{
		From: text, Sender: text, Subject: text, Excerpt: text, Alert: text, Labels: []string{"Personal"},
		Event: &store.Appointment{Title: text, Place: text, Start: start, End: start.Add(time.Hour)},
	}
}

// seedChanges makes a folder a repository that has an uncommitted change.
func (g *leakRig) seedChanges(folder string, text func(int) string) {
	g.write(filepath.Join(folder, text(200)), text(long)+"\n")
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = folder, []string{"HOME=" + g.home}
		g.must(git.Run())
	}
}

// folder is where the scene's conversation works.
func (g *leakRig) folder() string {
	deps := conduit.Deps{Setup: conduit.Setup{Config: g.config, Paths: g.paths}}
	return deps.Folder(g.here)
}

// input is a message in the scene's chat that an earlier daemon has stored.
func (g *leakRig) input(state store.InputState, turn string) *store.Input {
	return &store.Input{Conversation: g.here.ID, From: g.at, Content: store.Content{Text: g.words(long)}, State: state, Turn: turn, ReceivedAt: time.Now()}
}

func (g *leakRig) changeTask(id string, change func(*store.Task)) {
	g.update(func(tx *store.Tx) error {
		task, err := tx.Task(id)
		change(&task)
		return errors.Join(err, tx.SaveTask(task))
	})
}
