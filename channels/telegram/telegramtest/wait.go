package telegramtest

import (
	"fmt"
	"slices"
	"strings"

	"conduit/conduit/waittest"
)

// WaitFor blocks until done is true, or fails the test with a transcript. It
// asks again whenever the Server changes, so done should depend on nothing else.
func (s *Server) WaitFor(what string, done func() bool) {
	s.t.Helper()
	if !waittest.Until(s.changes.Next, done) {
		s.t.Fatalf("gave up waiting for %s\n%s", what, s.Transcript())
	}
}

// WaitMessage waits until any chat shows a message of the bot's that matches,
// and returns the newest such.
func (s *Server) WaitMessage(what string, match func(Message) bool) (found Message) {
	s.t.Helper()
	s.WaitFor(what, func() bool {
		for _, m := range slices.Backward(s.Messages()) {
			if m.FromBot() && !m.Deleted && match(m) {
				found = m
				return true
			}
		}
		return false
	})
	return found
}

// WaitText waits for a message of the bot's that contains text.
func (s *Server) WaitText(text string) Message {
	s.t.Helper()
	return s.WaitMessage(fmt.Sprintf("a message with %q", text), func(m Message) bool {
		return strings.Contains(m.Text, text)
	})
}

// WaitButton waits for a message with that button.
func (s *Server) WaitButton(label string) Message {
	s.t.Helper()
	return s.WaitMessage(fmt.Sprintf("a button %q", label), func(m Message) bool {
		_, ok := m.Button(label)
		return ok
	})
}

// WaitChange waits until m, as it is by then, matches. It returns that snapshot.
func (s *Server) WaitChange(m Message, what string, match func(Message) bool) Message {
	s.t.Helper()
	s.WaitFor(fmt.Sprintf("message %d: %s", m.ID, what), func() bool {
		m = s.Latest(m)
		return match(m)
	})
	return m
}

// WaitCalls waits until n calls to a method have ended, and returns all that have.
func (s *Server) WaitCalls(method string, n int) (ended []Call) {
	s.t.Helper()
	s.WaitFor(fmt.Sprintf("%d calls to %s", n, method), func() bool {
		ended = slices.DeleteFunc(s.Calls(method), func(c Call) bool { return !c.Done })
		return len(ended) >= n
	})
	return ended
}

// WaitPolling waits until a long poll is open.
func (s *Server) WaitPolling() {
	s.t.Helper()
	s.WaitFor("a long poll", func() bool {
		return slices.ContainsFunc(s.Calls("getUpdates"), func(c Call) bool { return !c.Done })
	})
}

// WaitConfirmed waits until the bot has confirmed an update.
func (s *Server) WaitConfirmed(update int64) {
	s.t.Helper()
	s.WaitFor(fmt.Sprintf("update %d to be confirmed", update), func() bool { return s.Confirmed(update) })
}

// Transcript describes the latest messages and calls, for a failure's report.
func (s *Server) Transcript() string {
	const latest = 40
	var b strings.Builder
	messages, calls := s.Messages(), s.Calls()
	fmt.Fprintf(&b, "%d messages:\n", len(messages))
	for _, m := range messages[max(0, len(messages)-latest):] {
		fmt.Fprintf(&b, "  %s\n", m)
	}
	fmt.Fprintf(&b, "%d calls:\n", len(calls))
	for _, c := range calls[max(0, len(calls)-latest):] {
		fmt.Fprintf(&b, "  %s\n", c)
	}
	return b.String()
}

// String describes m on one line.
func (m Message) String() string {
	line := fmt.Sprintf("chat %d", m.Chat)
	if m.Topic != 0 {
		line += fmt.Sprintf(" topic %d", m.Topic)
	}
	line += fmt.Sprintf(" #%d %s: %.400q", m.ID, user(m.From).FirstName, m.Text)
	if m.File != nil {
		line += fmt.Sprintf(" file %q (%d bytes)", m.File.Name, len(m.File.Data))
	}
	if len(m.Buttons) > 0 {
		line += fmt.Sprintf(" buttons %q", m.Labels())
	}
	if len(m.Reactions) > 0 {
		line += " " + strings.Join(m.Reactions, "")
	}
	if m.Silent {
		line += " (silent)"
	}
	if m.Deleted {
		line += " (deleted)"
	}
	return line
}

// String describes c on one line.
func (c Call) String() string {
	outcome := "ok"
	if !c.Done {
		outcome = "open"
	} else if c.Error != "" {
		outcome = c.Error
	}
	return fmt.Sprintf("%s %s %.60v: %s", c.Time.Format("15:04:05.000"), c.Method, c.Params, outcome)
}
