package store

import "time"

// View is a reply or a diff that has a page, a form, or both.
type View struct {
	ID           string
	Conversation int64 // zero if none made it
	To           Address
	Audience     Audience // that of the message that made it
	Page         bool     // whether it is served and listed
	Cut          bool     // whether the chat got only its opening
	Title        string
	Tag          string     // of the message with the form's buttons
	Buttons      [][]Button // those that the reply came with
	Answer       FormAnswer
	CreatedAt    time.Time
	ExpiresAt    time.Time
	Source       string // Markdown
	Rest         string // what the chat has not been shown
}

// FormAnswer is how far a form has been answered. Its maps go from field ids to values, or for a
// diff from lines to the comments on them.
type FormAnswer struct {
	Draft     map[string][]string `json:"draft,omitempty"`     // chosen so far in the chat
	Proposed  map[string][]string `json:"proposed,omitempty"`  // from the page, and not yet confirmed
	Proposals int                 `json:"proposals,omitempty"` // how many there have been
	Vouched   int                 `json:"vouched,omitempty"`   // how many there had been when the owner last sent an answer
	Sent      map[string][]string `json:"sent,omitempty"`
}

// Latest is the answer that has not been sent yet. A proposal is always newer than the draft.
func (a FormAnswer) Latest() map[string][]string {
	if a.Proposed != nil {
		return a.Proposed
	}
	return a.Draft
}

// WaitingProposal is the number of the proposal that waits to be confirmed, or zero.
func (a FormAnswer) WaitingProposal() int {
	if a.Proposed == nil {
		return 0
	}
	return a.Proposals
}

const viewColumns = `id, conversation, channel, chat, thread, shared, page, cut, title, tag, buttons, answer, created_at, expires_at, source, rest`

func (v *View) fields() []any {
	return []any{
		&v.ID, &v.Conversation, &v.To.Channel, &v.To.Chat, &v.To.Thread, &v.Audience, &v.Page, &v.Cut, &v.Title, &v.Tag,
		asJSON{&v.Buttons}, asJSON{&v.Answer}, millis{&v.CreatedAt}, millis{&v.ExpiresAt}, &v.Source, &v.Rest,
	}
}

// View finds one by id.
func (r Reader) View(id string) (View, error) {
	return one(r, "load a view", (*View).fields, `SELECT `+viewColumns+` FROM views WHERE id = ?`, id)
}

// ViewsSinceLastMessage lists the live views at an address that were made after the owner last
// gave Claude a message there.
func (r Reader) ViewsSinceLastMessage(at Address, now time.Time) ([]View, error) {
	return all(r, "list the latest views", (*View).fields,
		`SELECT `+viewColumns+` FROM views WHERE channel = ?1 AND chat = ?2 AND thread = ?3 AND expires_at > ?4 AND created_at > ifnull((
		   SELECT received_at FROM inbox WHERE channel = ?1 AND chat = ?2 AND thread = ?3 AND content ->> 'errand' IS NULL ORDER BY id DESC LIMIT 1), 0)`,
		at.Channel, at.Chat, at.Thread, now.UnixMilli())
}

// PutView stores v, new or not.
func (tx *Tx) PutView(v View) error { return tx.put("save a view", "views", viewColumns, v.fields()) }

// Review finds the encoded changes that a view shows, if it is of a diff.
func (r Reader) Review(view string) ([]byte, error) {
	return one(r, "load a diff", scalar[[]byte], `SELECT changes FROM reviews WHERE view = ?`, view)
}

// PutReview stores the encoded changes that a view shows.
func (tx *Tx) PutReview(view string, changes []byte) error {
	return tx.put("save a diff", "reviews", "view, changes", []any{view, changes})
}

// PageEntry is a line of a list of pages.
type PageEntry struct {
	ID, Title string
	CreatedAt time.Time
}

// Pages lists those that are live, newest first. For a shared reader it has only the
// ones that were made for the group at its address.
func (r Reader) Pages(reader Conversation, now time.Time, skip, limit int) ([]PageEntry, error) {
	at := reader.Address
	return all(r, "list the pages", func(p *PageEntry) []any { return []any{&p.ID, &p.Title, millis{&p.CreatedAt}} },
		`SELECT id, title, created_at FROM views
		 WHERE page AND expires_at > ? AND (NOT ? OR shared AND channel = ? AND chat = ? AND thread = ?)
		 ORDER BY created_at DESC, id LIMIT ? OFFSET ?`,
		now.UnixMilli(), reader.Shared, at.Channel, at.Chat, at.Thread, limit, skip)
}

// PruneViews erases the pages and answers of views that have expired by now, and deletes
// those that expired before cutoff.
func (tx *Tx) PruneViews(now, cutoff time.Time) error {
	if err := tx.exec("prune the views", `DELETE FROM views WHERE expires_at < ?`, cutoff.UnixMilli()); err != nil {
		return err
	}
	err := tx.exec("erase expired diffs", `DELETE FROM reviews WHERE NOT EXISTS (SELECT 1 FROM views WHERE id = view AND expires_at > ?)`, now.UnixMilli())
	if err != nil {
		return err
	}
	return tx.exec("erase expired pages", `UPDATE views SET source = '', answer = '{}' WHERE expires_at <= ? AND octet_length(source) > 0`, now.UnixMilli())
}
