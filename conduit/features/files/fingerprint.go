package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"conduit/conduit/disk"
)

// fingerprint identifies the file that a call was allowed to send. It covers the content
// of one that needs a card, and only the path of one that needs none.
type fingerprint struct {
	Path string // with no links in it
	Size int64
	Sum  string // of those bytes
}

const fingerprintFormat = "%q %d %q"

func (fp fingerprint) String() string {
	return fmt.Sprintf(fingerprintFormat, fp.Path, fp.Size, fp.Sum)
}

func parseFingerprint(text string) (fp fingerprint, err error) {
	if _, err := fmt.Sscanf(text, fingerprintFormat, &fp.Path, &fp.Size, &fp.Sum); err != nil {
		return fp, errors.New("the approval does not say which file it was for, so nothing was sent: ask again")
	}
	return fp, nil
}

func fingerprintContent(path string) (fingerprint, error) {
	file, size, err := openToSend(path)
	if err != nil {
		return fingerprint{}, err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, size); err != nil {
		return fingerprint{}, fmt.Errorf("read %s: %w", path, err)
	}
	return fingerprint{path, size, fmt.Sprintf("%x", sum.Sum(nil))}, nil
}

// read gives the content that was allowed. What has been added to the end since, as to a log, is left off.
func (fp fingerprint) read() ([]byte, error) {
	file, size, err := openToSend(fp.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if fp.Sum != "" {
		size = min(size, fp.Size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("read %s: %w", fp.Path, err)
	}
	if fp.Sum == "" {
		// No card was shown, and the content may have changed since it was checked.
		if reason := disk.SecretReason(filepath.Base(fp.Path), data); reason != "" {
			return nil, fmt.Errorf("%s was not sent, because %s: call again to ask the owner", fp.Path, reason)
		}
	} else if fp.Sum != fmt.Sprintf("%x", sha256.Sum256(data)) {
		return nil, fmt.Errorf("%s has changed since the owner was asked, so nothing was sent: call again to ask about it as it is now", fp.Path)
	}
	return data, nil
}

// openToSend checks the file again once it is open: it, or a folder above it, may have been
// swapped for a link, or it for a pipe.
func openToSend(path string) (*os.File, int64, error) {
	file, err := disk.OpenUntrusted(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil {
		err = sendable(info)
	}
	if now, _ := filepath.EvalSymlinks(path); err == nil && now != path {
		err = fmt.Errorf("%s now leads elsewhere", path)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
