package store

import "time"

// SendState is what is known of a mail that was handed to a server.
type SendState string

// A mail is sending until the server answers. If no answer comes its fate is unknown, and then
// reported once the owner has been told so. If the server takes it, it is unfiled until it is
// among the account's sent mail.
const (
	MailSending  SendState = "sending"
	MailUnknown  SendState = "unknown"
	MailReported SendState = "reported"
	MailUnfiled  SendState = "unfiled"
	MailSent     SendState = "sent"
)

// SentMail is a mail that has gone out, or may have.
type SentMail struct {
	ID                  int64
	Account             string
	Digest              string
	Recipients, Subject string
	State               SendState
	Copy                []byte
	SentAt              time.Time
}

const sentMailColumns = `id, account, digest, recipients, subject, state, copy, sent_at`

func (m *SentMail) fields() []any {
	return []any{&m.ID, &m.Account, &m.Digest, &m.Recipients, &m.Subject, &m.State, &m.Copy, millis{&m.SentAt}}
}

// AddSentMail stores m and sets its id.
func (tx *Tx) AddSentMail(m *SentMail) error {
	return tx.insert("record a sent mail", "sent_mails", sentMailColumns, m.fields())
}

// SaveSentMail writes m back.
func (tx *Tx) SaveSentMail(m SentMail) error {
	return tx.rewrite("save a sent mail", "sent_mails", sentMailColumns, m.fields())
}

// DeleteSentMail is for one that did not go out after all.
func (tx *Tx) DeleteSentMail(id int64) error {
	return tx.exec("forget an unsent mail", `DELETE FROM sent_mails WHERE id = ?`, id)
}

// LastSentMail is the latest that has a digest.
func (r Reader) LastSentMail(digest string) (SentMail, error) {
	return one(r, "look for a sent mail", (*SentMail).fields, `SELECT `+sentMailColumns+` FROM sent_mails WHERE digest = ? ORDER BY id DESC LIMIT 1`, digest)
}

// UnsettledSentMails lists those that are unknown or unfiled, oldest first.
func (r Reader) UnsettledSentMails() ([]SentMail, error) {
	return all(r, "list the sent mails", (*SentMail).fields, `SELECT `+sentMailColumns+` FROM sent_mails WHERE state IN ('unknown', 'unfiled') ORDER BY id`)
}

// DoubtSentMails marks each mail that is still sending as unknown. It is for start-up, when no server's answer can come.
func (tx *Tx) DoubtSentMails() error {
	return tx.exec("recover the sent mails", `UPDATE sent_mails SET state = 'unknown' WHERE state = 'sending'`)
}

// PruneSentMails deletes the settled ones from before cutoff.
func (tx *Tx) PruneSentMails(cutoff time.Time) error {
	return tx.exec("prune the sent mails", `DELETE FROM sent_mails WHERE state IN ('reported', 'sent') AND sent_at < ?`, cutoff.UnixMilli())
}
