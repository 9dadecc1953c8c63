package disk

import (
	"errors"
	"fmt"
	"os"
)

// OpenPlainFolder opens a folder, and refuses a link in its place: a repository or a command could
// aim one at a place where files are run.
func OpenPlainFolder(dir string) (*os.Root, error) {
	named, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	refusal := fmt.Errorf("`%s` is a link or a file, and must be a plain folder: remove it", dir)
	if !named.IsDir() {
		return nil, refusal
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	if opened, err := root.Stat("."); err != nil || !os.SameFile(named, opened) {
		return nil, errors.Join(refusal, root.Close())
	}
	return root, nil
}
