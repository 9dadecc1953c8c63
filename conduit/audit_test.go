package conduit_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// audit is what the owner and the machine have seen in a simulation. It outlasts each daemon,
// and collects every breach of the first two promises.
type audit struct {
	mu       sync.Mutex
	trace    []string
	breaches []string

	chat     map[string]shownMessage // what the chats show now, by id
	tappable []shownMessage          // each version of a message that had buttons, oldest first
	unended  map[string]bool         // the owner's messages
	read     map[string]bool         // those that reached Claude
	played   map[string]bool
	allowed  map[string][]string // the requests whose Allow was tapped, by command
	runs     map[string]int      // by command
}

type shownMessage struct {
	store.Part
	at store.Address
	id string
}

func newAudit() *audit {
	return &audit{
		chat: map[string]shownMessage{}, unended: map[string]bool{}, read: map[string]bool{}, played: map[string]bool{},
		allowed: map[string][]string{}, runs: map[string]int{},
	}
}

// record runs change under the lock, and adds a line to the trace.
func (a *audit) record(change func(), format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.trace = append(a.trace, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
	if change != nil {
		change()
	}
}

// breach needs the lock.
func (a *audit) breach(format string, args ...any) {
	a.breaches = append(a.breaches, fmt.Sprintf(format, args...))
}

func (a *audit) ownerWrote(id, text string) {
	a.record(func() { a.unended[id] = true }, "the owner writes %q as %s", text, id)
}

func (a *audit) ownerTapped(m shownMessage, b store.Button) {
	a.record(func() {
		_, params := outbox.ParseRoute(b.Data)
		command, request := namedCall.FindString(m.Body), params.Text(0)
		if strings.Contains(b.Label, "Allow") && !slices.Contains(a.allowed[command], request) {
			a.allowed[command] = append(a.allowed[command], request)
		}
	}, "the owner taps %s on %.40q", b.Label, m.Body)
}

func (a *audit) claudeRead(text string) {
	matches := plannedMessage.FindAllStringSubmatch(text, -1)
	a.record(func() {
		for _, match := range matches {
			a.read[match[1]] = true
		}
	}, "Claude reads %v", matches)
}

func (a *audit) isFirstPlay(message string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	first := !a.played[message]
	a.played[message] = true
	return first
}

// toolRan checks the second promise: only what the owner allowed runs, and only once.
func (a *audit) toolRan(command string) {
	a.record(func() {
		a.runs[command]++
		most := len(a.allowed[command])
		if strings.HasPrefix(command, "ls ") {
			most = 1
		}
		if a.runs[command] > most {
			a.breach("%q ran %d times, and was allowed %d", command, a.runs[command], most)
		}
	}, "Claude runs %q", command)
}

// delivered applies a delivery to the chats, and returns the id of its message.
func (a *audit) delivered(d outbox.Delivery) (id string, err error) {
	if d.Op != outbox.Show && d.Op != outbox.Remove {
		return "", nil
	}
	a.record(func() {
		m, exists := a.chat[d.Message]
		switch {
		case d.Message == "":
			m = shownMessage{Part: d.Part, at: d.To, id: store.NewID()}
		case !exists:
			err = outbox.ErrGone
			return
		case d.Op == outbox.Remove:
			delete(a.chat, m.id)
			return
		case d.Part.Body == "":
			m.Buttons = d.Part.Buttons
		default:
			m.Part = d.Part
		}
		id = m.id
		a.chat[id] = m
		if len(m.Buttons) > 0 {
			a.tappable = append(a.tappable, m)
		}
		for _, ended := range d.Part.Ends {
			delete(a.unended, ended)
			if d.Part.Kind == store.Answer && !a.read[ended] {
				a.breach("%s was answered, but Claude never read it", ended)
			}
		}
	}, "the chat shows %.70q, which ends %v", d.Part.Body, d.Part.Ends)
	return id, err
}

// recentlyTappable has stale messages too, as the owner's phone may.
func (a *audit) recentlyTappable() []shownMessage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.tappable[max(0, len(a.tappable)-3):])
}

// checkEndings checks the first promise, once all is quiet: every message has ended visibly, and
// whatever is held has a button that continues it.
func (a *audit) checkEndings(held []store.Input) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id := range a.unended {
		a.breach("%s never ended visibly", id)
	}
	routes := map[string]bool{}
	for _, m := range a.chat {
		for _, b := range slices.Concat(m.Buttons...) {
			routes[b.Data] = true
		}
	}
	for _, in := range held {
		if !routes[outbox.Route("resume", in.Turn)] {
			a.breach("%q is held with no button", in.Text)
		}
	}
}

// verdict is empty if the promises have held.
func (a *audit) verdict() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.breaches) == 0 {
		return ""
	}
	return strings.Join(a.breaches, "\n") + "\n\nAfter:\n" + strings.Join(a.trace[max(0, len(a.trace)-80):], "\n")
}
