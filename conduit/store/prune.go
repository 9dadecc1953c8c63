package store

import "time"

// Prune deletes what was finished before cutoff. Whatever is unanswered or undelivered stays.
func (tx *Tx) Prune(cutoff time.Time) error {
	for _, query := range []string{
		`DELETE FROM receipts WHERE received_at < ?`,
		`DELETE FROM inbox WHERE state = 'done' AND received_at < ?`,
		`DELETE FROM turns WHERE outcome != '' AND started_at < ?`,
		`DELETE FROM requests WHERE state NOT IN ('pending', 'lapsed') AND created_at < ?`,
		`DELETE FROM posts WHERE posted_at < ?`,
		`DELETE FROM decisions WHERE decided_at < ?`,
		`DELETE FROM sent WHERE sent_at < ?1 AND sent_at < ifnull((SELECT min(created_at) FROM requests WHERE state IN ('pending', 'lapsed')), ?1)
		 AND tag NOT IN (SELECT tag FROM outbox WHERE tag != '')`,
		`DELETE FROM conversations WHERE NOT bound AND active_at < ? AND id NOT IN (SELECT conversation FROM inbox UNION SELECT conversation FROM turns)`,
	} {
		if err := tx.exec("prune finished rows", query, cutoff.UnixMilli()); err != nil {
			return err
		}
	}
	return nil
}
