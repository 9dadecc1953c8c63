package store

import "time"

// MailState is where the triage of a mail stands.
type MailState string

// A mail is new, then judged, then done once Gmail and the calendar show the result.
// It is tapped while the owner's tap on its event's notice waits to be carried out.
const (
	MailNew    MailState = "new"
	MailJudged MailState = "judged"
	MailTapped MailState = "undoing"
	MailDone   MailState = "done"
)

// Mail is a mail under triage.
type Mail struct {
	ID       string
	Account  string // its key; empty for the Google login
	State    MailState
	Batch    string // the backlog, or the held alerts, whose digest reports it, if any
	Attempts int    // at judging it
	Faults   int    // of a server, in its present state
	Reading
	NotBefore time.Time
	SeenAt    time.Time
}

// Reading is what triage has made of a mail.
type Reading struct {
	From    string `json:"from,omitempty"`
	Sender  string `json:"sender,omitempty"` // the bare address in From
	Subject string `json:"subject,omitempty"`
	// Excerpt is kept only if the owner is told of the mail, and so can reply.
	Excerpt string       `json:"excerpt,omitempty"`
	Labels  []string     `json:"labels,omitempty"` // with no prefix, the category first
	Alert   string       `json:"alert,omitempty"`  // why it needs the owner, if it does
	Failure string       `json:"failure,omitempty"`
	Event   *Appointment `json:"event,omitempty"`
}

// Appointment is an event that was found in a mail.
type Appointment struct {
	Title  string    `json:"title"`
	Place  string    `json:"place,omitempty"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	AllDay bool      `json:"all_day,omitempty"`
	UID    string    `json:"uid,omitempty"`    // of the mail's invitation
	Sender string    `json:"sender,omitempty"` // stands for the address of the mail's sender
	Added  bool      `json:"added,omitempty"`  // Conduit has made the calendar show it
	ID     string    `json:"id,omitempty"`     // the calendar's

	// The rest is for a mail that moves or cancels an event that is in the calendar.
	Backup    string       `json:"backup,omitempty"` // from which the calendar can bring it back
	Was       *Appointment `json:"was,omitempty"`
	Cancelled bool         `json:"cancelled,omitempty"`
}

const (
	mailColumns  = `id, account, state, batch, attempts, faults, reading, not_before, seen_at`
	isPrunedMail = `reading = 'null'`
)

func (m *Mail) fields() []any {
	return []any{&m.ID, &m.Account, &m.State, &m.Batch, &m.Attempts, &m.Faults, asJSON{&m.Reading}, millis{&m.NotBefore}, millis{&m.SeenAt}}
}

// AddMail records a new mail, unless it is known.
func (tx *Tx) AddMail(account, id string, seenAt time.Time) error {
	fields := (&Mail{ID: id, Account: account, State: MailNew, SeenAt: seenAt}).fields()
	return tx.exec("record a mail", `INSERT OR IGNORE INTO mails (`+mailColumns+`) VALUES `+marks(len(fields)), fields...)
}

// SaveMail writes m back.
func (tx *Tx) SaveMail(m Mail) error {
	return tx.rewrite("save a mail", "mails", mailColumns, m.fields())
}

// Mail finds a mail by its id, which no two accounts share. One that has been pruned is not found.
func (r Reader) Mail(id string) (Mail, error) {
	return one(r, "find a mail", (*Mail).fields, `SELECT `+mailColumns+` FROM mails WHERE id = ? AND NOT `+isPrunedMail, id)
}

// NextMail is an account's mail to work on: what is half done first, and a backlog last.
func (r Reader) NextMail(account string, now time.Time, includeNew bool) (Mail, error) {
	return one(r, "find the next mail", (*Mail).fields, `SELECT `+mailColumns+` FROM mails INDEXED BY mails_open
		WHERE state != 'done' AND account = ? AND not_before <= ? AND (state = 'new') <= ? ORDER BY state = 'new', batch != '', rowid LIMIT 1`,
		account, now.UnixMilli(), includeNew)
}

// OpenMails counts an account's unfinished mails.
func (r Reader) OpenMails(account string) (int, error) {
	return one(r, "count the waiting mails", scalar[int], `SELECT count(*) FROM mails INDEXED BY mails_open WHERE state != 'done' AND account = ?`, account)
}

// HasOpenMail says whether an account has an unfinished mail in a batch or, if that is empty, at all.
func (r Reader) HasOpenMail(account, batch string) (bool, error) {
	return one(r, "look for a waiting mail", scalar[bool],
		`SELECT EXISTS (SELECT 1 FROM mails INDEXED BY mails_open WHERE state != 'done' AND account = ? AND ? IN ('', batch))`, account, batch)
}

// BatchMails puts an account's new mails that are in no batch into this one, if there are more
// than least. It says whether it did.
func (tx *Tx) BatchMails(account, batch string, least int) (bool, error) {
	const loose = `state != 'done' AND account = ?1 AND state = 'new' AND batch = ''` // the first term lets the index serve
	n, err := tx.count("gather a backlog", `UPDATE mails SET batch = ?2 WHERE `+loose+` AND (SELECT count(*) FROM mails WHERE `+loose+`) > ?3`, account, batch, least)
	return n > 0, err
}

// MailsInBatch lists a batch, in the order in which it was found.
func (r Reader) MailsInBatch(batch string) ([]Mail, error) {
	return all(r, "list a backlog", (*Mail).fields, `SELECT `+mailColumns+` FROM mails WHERE batch = ? AND batch != '' ORDER BY rowid`, batch)
}

// MailAccounts lists the keys of the accounts that have mails here.
func (r Reader) MailAccounts() ([]string, error) {
	return all(r, "list the accounts of mails", scalar[string], `SELECT DISTINCT account FROM mails`)
}

// PruneMails leaves only the ids of an account's finished mails that were seen before cutoff, so that
// AddMail still knows them. It spares those of one batch.
func (tx *Tx) PruneMails(account string, cutoff time.Time, keep string) error {
	return tx.exec("prune finished mails", `UPDATE mails SET reading = 'null', batch = ''
		WHERE account = ? AND state = 'done' AND seen_at < ? AND (batch = '' OR batch != ?) AND NOT `+isPrunedMail, account, cutoff.UnixMilli(), keep)
}

// ForgetPrunedMails deletes what PruneMails has left of an account's mails that were seen before cutoff.
func (tx *Tx) ForgetPrunedMails(account string, cutoff time.Time) error {
	return tx.exec("forget pruned mails", `DELETE FROM mails WHERE account = ? AND seen_at < ? AND `+isPrunedMail, account, cutoff.UnixMilli())
}

// ForgetMails deletes an account's mails that were seen before cutoff, finished or not.
func (tx *Tx) ForgetMails(account string, cutoff time.Time) error {
	return tx.exec("forget an account's mails", `DELETE FROM mails WHERE account = ? AND seen_at < ?`, account, cutoff.UnixMilli())
}
