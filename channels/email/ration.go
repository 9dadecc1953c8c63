package email

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

const rationVar = "mail.ration"

// ration keeps an account's mail from flooding the chat. A sender can give any address, so there
// is a limit for all mail beside the one for each sender. What is past either goes into a digest.
type ration struct {
	Recent    []toldMail `json:"recent,omitempty"` // of the last hour
	Held      string     `json:"held,omitempty"`   // the batch of that digest
	HeldUntil time.Time  `json:"held_until,omitzero"`
}

// toldMail is a mail that got a notice of its own. Silent ones are counted apart, so that they use up no alert.
type toldMail struct {
	Sender string    `json:"sender"`
	At     time.Time `json:"at"`
	Rings  bool      `json:"rings,omitempty"`
}

// admit counts a mail, or else gives the batch in which it is held.
func (r *ration) admit(m toldMail, limits config.Mail) (held string) {
	r.Recent = slices.DeleteFunc(r.Recent, func(old toldMail) bool { return m.At.Sub(old.At).Abs() >= time.Hour })
	all, senders := 0, 0
	for _, old := range r.Recent {
		if old.Rings == m.Rings {
			all++
		}
		if old.Rings == m.Rings && old.Sender == m.Sender {
			senders++
		}
	}
	if all < limits.AlertsPerHour && senders < limits.AlertsPerSender {
		r.Recent = append(r.Recent, m)
		return ""
	}
	if r.Held == "" {
		r.Held, r.HeldUntil = store.NewID(), m.At.Add(time.Hour)
	}
	return r.Held
}

// conclude commits a judgement with its alert, which so waits for no further call on a server.
func (t *Triage) conclude(judged store.Mail) error {
	return t.DB.Update(func(tx *store.Tx) error {
		m := judged
		m.State, m.Faults, m.NotBefore = store.MailJudged, 0, time.Time{}
		muted, err := tx.IsMuted(m.Sender)
		if err != nil {
			return err
		}
		if muted {
			m.Alert, m.Failure = "", ""
		}
		alerts := cmp.Or(m.Alert, m.Failure) != ""
		switch {
		case !alerts && m.Event == nil:
			m.Reading = store.Reading{Labels: m.Labels}
		case m.Batch == "":
			err = t.applyRation(tx, &m, alerts)
		}
		if err == nil && alerts && m.Batch == "" {
			err = t.Outbox.Tell(tx, alertView{reporter: t.reporter, mail: m}.message())
		}
		return errors.Join(err, tx.SaveMail(m))
	})
}

// applyRation puts a mail that is past the limits into the batch of those that are held.
func (t *Triage) applyRation(tx *store.Tx, m *store.Mail, alerts bool) error {
	var told ration
	if err := tx.Var(t.account.variable(rationVar), &told); err != nil {
		return err
	}
	amends := m.Event != nil && m.Event.Was != nil
	m.Batch = told.admit(toldMail{Sender: senderKey(m.Sender), At: t.now(), Rings: alerts || amends}, t.settings)
	if m.Batch != "" && amends { // its offer would ring apart from the digest
		m.Event, m.Alert = nil, cmp.Or(m.Alert, "It moves or cancels an appointment in your calendar.")
	}
	return tx.SetVar(t.account.variable(rationVar), told)
}
