package store

// MuteSender stops or restores the alerts for an address, which is in lower case.
func (tx *Tx) MuteSender(address string, muted bool) error {
	if muted {
		return tx.exec("mute a sender", `INSERT OR IGNORE INTO muted_senders VALUES (?)`, address)
	}
	return tx.exec("unmute a sender", `DELETE FROM muted_senders WHERE address = ?`, address)
}

// IsMuted says whether an address gives no alerts.
func (r Reader) IsMuted(address string) (bool, error) {
	return one(r, "look for a muted sender", scalar[bool], `SELECT EXISTS (SELECT 1 FROM muted_senders WHERE address = ?)`, address)
}

// MutedSenders lists the latest first.
func (r Reader) MutedSenders() ([]string, error) {
	return all(r, "list the muted senders", scalar[string], `SELECT address FROM muted_senders ORDER BY rowid DESC`)
}
