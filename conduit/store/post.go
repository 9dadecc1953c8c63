package store

import "time"

// Post is something that Conduit has said in a chat unprompted, and that the chat's Claude has yet to be told.
type Post struct {
	ID       int64
	At       Address
	Audience Audience
	Text     string
	PostedAt time.Time
}

const postColumns = `id, channel, chat, thread, audience, text, posted_at`

func (p *Post) fields() []any {
	return []any{&p.ID, &p.At.Channel, &p.At.Chat, &p.At.Thread, &p.Audience, &p.Text, millis{&p.PostedAt}}
}

// AddPost stores p. Only the latest 20 at an address are kept.
func (tx *Tx) AddPost(p Post) error {
	if err := tx.insert("record a post", "posts", postColumns, p.fields()); err != nil {
		return err
	}
	return tx.exec("drop old posts",
		`DELETE FROM posts WHERE id IN (SELECT id FROM posts WHERE channel = ? AND chat = ? AND thread = ? ORDER BY id DESC LIMIT -1 OFFSET 20)`,
		p.At.Channel, p.At.Chat, p.At.Thread)
}

// Posts lists those in a conversation's chat that it may be told, oldest first.
func (r Reader) Posts(c Conversation) ([]Post, error) {
	return all(r, "read the posts", (*Post).fields,
		`SELECT `+postColumns+` FROM posts WHERE channel = ? AND chat = ? AND thread = ? AND audience >= ? ORDER BY id`,
		c.Address.Channel, c.Address.Chat, c.Address.Thread, c.Audience())
}

// DeletePosts deletes the posts at an address up to an id.
func (tx *Tx) DeletePosts(at Address, upTo int64) error {
	return tx.exec("delete posts", `DELETE FROM posts WHERE channel = ? AND chat = ? AND thread = ? AND id <= ?`, at.Channel, at.Chat, at.Thread, upTo)
}
