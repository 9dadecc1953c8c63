package store

import "time"

// Piece is one of several messages that a channel has joined into one input.
type Piece struct {
	Message string
	Content
}

// PutPieces records the pieces of one input, in place of any earlier record of them.
func (tx *Tx) PutPieces(at Address, pieces []Piece) error {
	for _, p := range pieces {
		err := tx.put("record a piece of a message", "pieces", "channel, chat, message, whole, content, received_at",
			[]any{at.Channel, at.Chat, p.Message, pieces[0].Message, asJSON{p.Content}, time.Now().UnixMilli()})
		if err != nil {
			return err
		}
	}
	return nil
}

// PiecesWith lists in order the pieces that a message was joined with, itself included.
// It is empty for a message that came alone.
func (r Reader) PiecesWith(at Address, message string) ([]Piece, error) {
	return all(r, "list the pieces of a message", func(p *Piece) []any { return []any{&p.Message, asJSON{&p.Content}} },
		`SELECT message, content FROM pieces WHERE channel = ?1 AND chat = ?2
		 AND whole = (SELECT whole FROM pieces WHERE channel = ?1 AND chat = ?2 AND message = ?3) ORDER BY id`, at.Channel, at.Chat, message)
}

// PrunePieces forgets the pieces that came before cutoff, unless their input still waits.
func (tx *Tx) PrunePieces(cutoff time.Time) error {
	return tx.exec("prune the pieces of messages", `DELETE FROM pieces WHERE received_at < ?
		AND (channel, chat, whole) NOT IN (SELECT channel, chat, message FROM inbox WHERE state IN ('queued', 'held'))`, cutoff.UnixMilli())
}
