package terminal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Status is the answer to GET /config. It names what it shows, so that no secret can join it.
type Status struct {
	Modes
	HandBackSeconds float64         `json:"hand_back_seconds"` // zero for never
	TimeoutSeconds  float64         `json:"timeout_seconds"`
	Pending         int             `json:"pending"`
	Sessions        []SessionStatus `json:"sessions"`
}

// SessionStatus is one running session in a Status.
type SessionStatus struct {
	store.TerminalSession
	Effective Mode `json:"effective_mode"`
	Waiting   bool `json:"waiting"` // for the owner
}

// ReadStatus needs no daemon.
func ReadStatus(db store.Reader, settings config.Config) (Status, error) {
	modes, err1 := LoadModes(db)
	sessions, err2 := db.TerminalSessions()
	pending, err3 := db.Requests(store.Pending)
	status := Status{
		Modes: modes, HandBackSeconds: settings.AFK.HandBackAfter.Seconds(), TimeoutSeconds: settings.Approvals.Timeout.Seconds(),
		Pending: len(pending), Sessions: []SessionStatus{},
	}
	for _, session := range sessions {
		waiting := slices.ContainsFunc(pending, func(q store.Request) bool { return q.Call.Terminal != nil && q.Call.Terminal.Session == session.ID })
		if waiting || time.Since(session.SeenAt) <= silence {
			status.Sessions = append(status.Sessions, SessionStatus{session, modes.of(session), waiting})
		}
	}
	return status, errors.Join(err1, err2, err3)
}

// Status is the present state.
func (s *Service) Status() (Status, error) {
	settings := s.Config
	settings.AFK.HandBackAfter = time.Duration(s.handBack.Load())
	return ReadStatus(s.DB.Reader, settings)
}

func (s SessionStatus) describe(renderer *md.Renderer) string {
	state, mode := string(s.State), string(s.Effective)
	if s.Waiting {
		state = "waiting for you"
	}
	if s.Mode != "" {
		mode += " (set for this session)"
	}
	return fmt.Sprintf("%s: %s, %s, active %s ago", sessionLabel(renderer, s.TerminalSession), state, mode, md.Elapsed(time.Since(s.SeenAt)))
}

// Lines puts it in plain words, for a subcommand, which knows no secrets.
func (s Status) Lines() []string { return s.lines(md.NewRenderer()) }

func (s Status) lines(renderer *md.Renderer) []string {
	lines := []string{"Mode: " + s.Global.Describe()}
	for _, p := range s.Projects {
		lines = append(lines, fmt.Sprintf("Project %s: %s", renderer.Plain(md.Line(p.String(), 200)), p.Mode))
	}
	for _, session := range s.Sessions[:min(len(s.Sessions), mostListed)] {
		lines = append(lines, "Session "+session.describe(renderer))
	}
	if s.HandBackSeconds > 0 {
		lines = append(lines, "Cards are handed back after "+md.Elapsed(seconds(s.HandBackSeconds)))
	}
	return append(lines, "Pending: "+md.Count(s.Pending, "request"))
}

// HasExceptions says whether any project or session differs from the global mode.
func (s Status) HasExceptions() bool {
	return slices.ContainsFunc(s.Projects, func(p Project) bool { return p.Mode != s.Global }) ||
		slices.ContainsFunc(s.Sessions, func(session SessionStatus) bool { return session.Effective != s.Global })
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// Change is the body of PUT /config. What it leaves out stays as it is.
type Change struct {
	Mode            *string  `json:"mode,omitempty"`
	HandBackSeconds *float64 `json:"hand_back_seconds,omitempty"`
}

// Change checks all of a change, then makes it.
func (s *Service) Change(change Change) (err error) {
	var mode Mode
	if change.Mode != nil {
		if mode, err = ParseMode(*change.Mode); err != nil || mode == Inherit {
			return errors.New(`mode must be "local", "remote" or "readonly"`)
		}
	}
	if n := change.HandBackSeconds; n != nil {
		if *n != 0 && (*n < 1 || *n > longestWait.Seconds()) {
			return fmt.Errorf("the hand-back delay must be from 1 to %.0f seconds, or 0 for never", longestWait.Seconds())
		}
		if err := SaveHandBack(s.Paths, seconds(*n)); err != nil {
			return err
		}
		s.handBack.Store(int64(seconds(*n)))
	}
	if mode == Inherit {
		return nil
	}
	return s.apply(Switch{Mode: mode})
}

// SaveHandBack writes the hand-back delay to config.toml.
func SaveHandBack(paths config.Paths, delay time.Duration) error {
	text := "never"
	if delay > 0 {
		text = delay.String()
	}
	return config.Set(paths, "afk.hand_back_after", text)
}

func (s *Service) apply(sw Switch) error {
	if err := s.DB.Update(sw.Apply); err != nil {
		return err
	}
	return s.ModesChanged()
}
