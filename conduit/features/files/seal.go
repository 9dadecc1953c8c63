package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"conduit/conduit/disk"
)

// seal is the file that a call was allowed to send. One that needs a card is sealed with its
// content, and one that needs none only with its place.
type seal struct {
	Path string // with no links in it
	Size int64
	Sum  string // of those bytes
}

const sealFormat = "%q %d %q"

func (s seal) String() string { return fmt.Sprintf(sealFormat, s.Path, s.Size, s.Sum) }

func parseSeal(text string) (s seal, err error) {
	if _, err := fmt.Sscanf(text, sealFormat, &s.Path, &s.Size, &s.Sum); err != nil {
		return s, errors.New("the approval does not say which file it was for, so nothing was sent: ask again")
	}
	return s, nil
}

func sealContent(path string) (seal, error) {
	file, size, err := openToSend(path)
	if err != nil {
		return seal{}, err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, size); err != nil {
		return seal{}, fmt.Errorf("read %s: %w", path, err)
	}
	return seal{path, size, fmt.Sprintf("%x", sum.Sum(nil))}, nil
}

// read gives the sealed content. What has been added to the end since, as to a log, is left off.
func (s seal) read() ([]byte, error) {
	file, size, err := openToSend(s.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if s.Sum != "" {
		size = min(size, s.Size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Path, err)
	}
	if s.Sum == "" {
		// No card was shown, and the content may have changed since it was checked.
		if reason := disk.SecretReason(filepath.Base(s.Path), data); reason != "" {
			return nil, fmt.Errorf("%s was not sent, because %s: call again to ask the owner", s.Path, reason)
		}
	} else if s.Sum != fmt.Sprintf("%x", sha256.Sum256(data)) {
		return nil, fmt.Errorf("%s has changed since the owner was asked, so nothing was sent: call again to ask about it as it is now", s.Path)
	}
	return data, nil
}

// openToSend checks the file again once it is open: it, or a folder above it, may have been
// swapped for a link, or it for a pipe.
func openToSend(path string) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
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
