package systemd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// folderWait is far longer than a listing takes, unless macOS holds it until somebody answers a dialog.
const folderWait = 5 * time.Second

// TryFolder lists a folder, to learn whether this process may. On macOS a service lacks what
// the owner has granted their terminal, so only the daemon can find out. The error names the
// grant that program needs. A folder that does not exist passes.
func (h Host) TryFolder(ctx context.Context, program, folder string) error {
	ctx, cancel := context.WithTimeout(ctx, folderWait)
	defer cancel()
	listed := make(chan error, 1)
	go func() { listed <- listFolder(folder) }() // it cannot be interrupted, so it is not waited for
	select {
	case err := <-listed:
		return h.explainRefusal(err, program, folder)
	case <-ctx.Done():
		return h.explainRefusal(os.ErrDeadlineExceeded, program, folder)
	}
}

func listFolder(folder string) error {
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return err
}

func (h Host) explainRefusal(err error, program, folder string) error {
	// A file's own mode gives EACCES.
	isWithheld := errors.Is(err, syscall.EPERM) || errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, fs.ErrNotExist):
		return nil
	case h.OS == "darwin" && isWithheld:
		return fmt.Errorf("macOS does not let Conduit into %s: in System Settings, under Privacy & Security, %s, then run `conduit service restart`", folder, h.grant(program, folder))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("the running Conduit cannot open %s (%w): give your user access to it, or choose another folder", folder, err)
}

func (h Host) grant(program, folder string) string {
	full := "add " + program + " to Full Disk Access"
	for _, name := range []string{"Documents", "Desktop", "Downloads"} {
		if strings.HasPrefix(folder+"/", filepath.Join(h.Home, name)+"/") {
			return fmt.Sprintf("turn on %s Folder for %s in Files & Folders, or %s", name, filepath.Base(program), full)
		}
	}
	return full
}
