package opencode

import (
	"bytes"
	_ "embed" // for the plugin
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"conduit/conduit/disk"
)

//go:embed plugin.ts
var source string

// Installation is the plugin in one of opencode's config folders.
type Installation struct {
	Folder  string
	Program []string // what runs conduit, with no subcommand
}

// Path is where opencode finds the plugin by itself.
func (in Installation) Path() string { return filepath.Join(in.Folder, "plugins", "conduit.ts") }

// Snippet is the plugin's text.
func (in Installation) Snippet() ([]byte, error) {
	program, err := json.Marshal(in.Program)
	return []byte(strings.Replace(source, `["conduit"]`, string(program), 1)), err
}

// read gives nil if there is no plugin.
func (in Installation) read() ([]byte, error) {
	data, err := os.ReadFile(in.Path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !bytes.HasPrefix(data, []byte("// Conduit's plugin for opencode.")):
		return nil, fmt.Errorf("%s was left alone, as Conduit did not write it", in.Path())
	}
	return data, err
}

// Install puts the plugin in place, and says whether that changed anything.
func (in Installation) Install() (changed bool, err error) {
	old, err1 := in.read()
	text, err2 := in.Snippet()
	if err := errors.Join(err1, err2); err != nil || bytes.Equal(old, text) {
		return false, err
	}
	return true, disk.Replace(in.Path(), text, 0o644)
}

// Uninstall removes the plugin, and says whether it was there.
func (in Installation) Uninstall() (changed bool, err error) {
	if old, err := in.read(); old == nil {
		return false, err
	}
	return true, os.Remove(in.Path())
}

// Check says whether the plugin is there and, if it is, what is wrong with it.
func (in Installation) Check() (found bool, err error) {
	old, err := in.read()
	if old == nil {
		return false, err
	}
	text, err := in.Snippet()
	if err == nil && !bytes.Equal(old, text) {
		err = fmt.Errorf("%s is from another copy or version of Conduit", in.Path())
	}
	return true, err
}
