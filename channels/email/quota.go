package email

import (
	"cmp"
	"slices"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

const quotaVar = "mail.ration"

// alertQuota keeps an account's mail from flooding the chat. A sender can give any address, so there
// is a limit for all mail beside the one for each sender. What is past either goes into a digest.
type alertQuota struct {
	Recent    []countedMail `json:"recent,omitempty"` // of the last hour
	Held      string        `json:"held,omitempty"`   // the batch of that digest
	HeldUntil time.Time     `json:"held_until,omitzero"`
}

// countedMail is a mail that got a notice of its own. Silent ones are counted apart, so that they use up no alert.
type countedMail struct {
	Sender string    `json:"sender"`
	At     time.Time `json:"at"`
	Rings  bool      `json:"rings,omitempty"`
}

// admit counts a mail that is within the limits. For any other it returns the batch that holds it back.
func (q *alertQuota) admit(m countedMail, limits config.Mail) (held string) {
	q.Recent = slices.DeleteFunc(q.Recent, func(old countedMail) bool { return m.At.Sub(old.At).Abs() >= time.Hour })
	all, fromSender := 0, 0
	for _, old := range q.Recent {
		if old.Rings == m.Rings {
			all++
		}
		if old.Rings == m.Rings && old.Sender == m.Sender {
			fromSender++
		}
	}
	if all < limits.AlertsPerHour && fromSender < limits.AlertsPerSender {
		q.Recent = append(q.Recent, m)
		return ""
	}
	if q.Held == "" {
		q.Held = store.NewID()
		q.HeldUntil = m.At.Add(time.Hour)
	}
	return q.Held
}

// applyQuota puts a mail that is past the limits into the batch of those that are held.
func (t *Triage) applyQuota(tx *store.Tx, m *store.Mail, alerts bool) error {
	var quota alertQuota
	if err := tx.Var(t.account.variable(quotaVar), &quota); err != nil {
		return err
	}
	amends := m.Event != nil && m.Event.Was != nil
	m.Batch = quota.admit(countedMail{Sender: senderKey(m.Sender), At: t.now(), Rings: alerts || amends}, t.settings)
	if m.Batch != "" && amends { // its offer would ring apart from the digest
		m.Event = nil
		m.Alert = cmp.Or(m.Alert, "It moves or cancels an appointment in your calendar.")
	}
	return tx.SetVar(t.account.variable(quotaVar), quota)
}
