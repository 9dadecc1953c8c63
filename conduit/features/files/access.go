package files

import (
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"conduit/conduit"
	"conduit/conduit/store"
)

// Access lets another feature save a file as an attachment is saved, and take one out of the
// machine under the checks that send_file makes.
type Access struct{ f *feature }

// NewAccess needs only the Guard of the options.
func NewAccess(d *conduit.Deps, o Options) Access { return Access{&feature{Options: o, Deps: d}} }

// Save puts a file among a folder's attachments, until they are pruned, and returns its path.
func (a Access) Save(folder, name string, data []byte) (string, error) {
	saved, err := save(folder, time.Now().In(a.f.Config.Timezone.Location()), a.f.fileName(store.Attachment{Name: name}), data)
	if err != nil {
		return "", err
	}
	return saved.Path, a.f.DB.Update(func(tx *store.Tx) error { return tx.PutSavedFile(saved) })
}

// Describe gives a file's line for a card, its size, and the fingerprint that Read takes. Its error is a refusal.
func (a Access) Describe(caller conduit.Caller, path string) (line string, size int64, fingerprint string, err error) {
	file, err := a.f.examine(caller, path)
	if err != nil {
		return "", 0, "", err
	}
	shown, err := fingerprintContent(file.real)
	line = file.real + " (" + humanize.Bytes(uint64(shown.Size)) + ")"
	if file.reasonToAsk != "" {
		line += ". Take care: " + file.reasonToAsk
	}
	return line, shown.Size, shown.String(), err
}

// Read gives the content that Describe saw, or fails.
func (Access) Read(fingerprint string) (name string, data []byte, err error) {
	allowed, err := parseFingerprint(fingerprint)
	if err != nil {
		return "", nil, err
	}
	data, err = allowed.read()
	return filepath.Base(allowed.Path), data, err
}
