package store

import "time"

// SavedFile is an attachment that Conduit has put in a project folder.
type SavedFile struct {
	Path      string
	WrittenAt time.Time
}

func (f *SavedFile) fields() []any { return []any{&f.Path, millis{&f.WrittenAt}} }

// PutSavedFile records f.
func (tx *Tx) PutSavedFile(f SavedFile) error {
	return tx.put("record a saved file", "saved_files", "path, written_at", f.fields())
}

// TakeSavedFiles forgets the files that were written before cutoff, and lists them.
func (tx *Tx) TakeSavedFiles(cutoff time.Time) ([]SavedFile, error) {
	return all(tx.Reader, "prune the saved files", (*SavedFile).fields,
		`DELETE FROM saved_files WHERE written_at < ? RETURNING path, written_at`, cutoff.UnixMilli())
}

// SavedFiles lists them all.
func (r Reader) SavedFiles() ([]SavedFile, error) {
	return all(r, "list the saved files", (*SavedFile).fields, `SELECT path, written_at FROM saved_files ORDER BY path`)
}
