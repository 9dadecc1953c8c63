package conduit

import (
	"fmt"
	"slices"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Suspension is a time in which Claude, or one model, cannot be used, as after a usage limit or a
// lost login. The queue of each conversation that it covers waits until the next try.
type Suspension struct {
	ID     string             `json:"id,omitempty"` // empty when there is none
	Kind   string             `json:"kind,omitempty"`
	Detail string             `json:"detail,omitempty"` // in Claude Code's words
	Login  claude.LoginSource `json:"login,omitempty"`
	Until  time.Time          `json:"until,omitzero"`
	Resets bool               `json:"resets,omitempty"` // whether Until is a known reset, or only the next probe
	Probes int                `json:"probes,omitempty"`
	// Told has the chats that show a notice. One whose notice has lost its buttons leaves a zero in its place.
	Told []store.Address `json:"told,omitempty"`
	// Model is nil if the suspension covers every model.
	Model *HeldModel `json:"model,omitempty"`
}

// HeldModel is the one model that a Suspension covers.
type HeldModel struct {
	// Choice is the setting that led to it: see Deps.modelChoice. Only Claude Code knows which
	// other settings do, so a conversation with one of those finds out by trying.
	Choice string         `json:"choice"`
	Name   string         `json:"name"`   // as the child reported it
	Others []claude.Model `json:"others"` // those to offer in its place
}

// InForce says whether work must wait. A suspension is kept past that, until a turn succeeds,
// so that the same failure is not told twice.
func (s Suspension) InForce() bool { return time.Now().Before(s.Until) }

func (s Suspension) covers(choice string) bool { return s.Model == nil || s.Model.Choice == choice }

func (s Suspension) hasScopeOf(other Suspension) bool {
	if s.Model == nil || other.Model == nil {
		return s.Model == other.Model
	}
	return s.Model.Choice == other.Model.Choice
}

func (s Suspension) wasTold(to store.Address) bool { return slices.Contains(s.Told, to) }

// tag names the notice in the i-th chat that was told.
func (s Suspension) tag(i int) string { return fmt.Sprint("hold:", s.ID, ":", i) }

// Describe gives the cause and the way out.
func (s Suspension) Describe(zone *time.Location) md.Doc {
	then := md.Format("Your messages are kept, and Conduit tries again now and then.")
	if s.Resets {
		then = md.Format("Your messages are kept, and Conduit sends them to Claude at %s.", resetTime(s.Until, zone))
	}
	return md.Paragraphs(md.Join(" ", s.cause(), then), md.Quote(s.Detail))
}

func resetTime(at time.Time, zone *time.Location) string {
	return at.In(zone).Format("15:04 on Mon 2 Jan")
}

func (s Suspension) cause() md.Doc {
	switch {
	case s.Kind == claude.FailedLogin:
		return md.Sentence(s.Login.Advice(", then tap Retry"))
	case s.Kind == claude.FailedBilling:
		return md.Format("Claude refused for billing reasons: add credit to the account or raise its spending limit, then tap Retry.")
	case s.Kind == claude.FailedPlan:
		return md.Format("Claude refuses this account, whose plan may have ended: check the account with Anthropic, then tap Retry.")
	case s.Model != nil && s.Resets:
		return md.Format("The usage limit of %s is reached. You can go on with another /model.", md.Bold(s.Model.Name))
	case s.Model != nil:
		return md.Format("%s is being rate limited. You can go on with another /model.", md.Bold(s.Model.Name))
	}
	return md.Format("Claude's usage limit is reached.")
}

// buttons are those of the notice in the i-th chat that was told.
func (s Suspension) buttons(i int) [][]outbox.Button {
	rows := outbox.Row(outbox.NewButton("Retry", liftButton, s.ID))
	if s.Model != nil {
		rows = append(rows, modelButtons(s.Model.Others, escapeLimitButton, s.ID, i)...)
	}
	return rows
}
