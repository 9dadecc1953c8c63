package config

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindPaths(t *testing.T) {
	for _, tt := range []struct {
		env           variables
		config, state string
	}{
		{variables{}, "/h/.config/conduit", "/h/.local/state/conduit"},
		{variables{"XDG_CONFIG_HOME": "/c", "XDG_STATE_HOME": "/s/"}, "/c/conduit", "/s/conduit"},
		{variables{"XDG_CONFIG_HOME": "relative"}, "/h/.config/conduit", "/h/.local/state/conduit"},
		{variables{"XDG_CONFIG_HOME": "/c", "CONDUIT_HOME": " ~/one/ "}, "/h/one", "/h/one"},
	} {
		tt.env["HOME"] = "/h"
		paths, err := FindPaths(tt.env.get)
		must(t, err)
		same(t, paths, Paths{Home: "/h", ConfigDir: tt.config, StateDir: tt.state})
	}
	_, err := FindPaths(variables{}.get)
	wantError(t, err, "HOME is not set")
}

func TestSocketLimitIsTheSystems(t *testing.T) {
	dir, err := os.MkdirTemp("", "c") // t.TempDir may be too long already
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	longest := filepath.Join(dir, strings.Repeat("x", longestSocket-len(dir+"//conduit.sock")))

	paths, err := FindPaths(variables{"HOME": dir, "CONDUIT_HOME": longest}.get)
	must(t, err)
	must(t, paths.Create())
	listener, err := net.Listen("unix", paths.Socket())
	must(t, err)
	must(t, listener.Close())

	_, err = FindPaths(variables{"HOME": dir, "CONDUIT_HOME": longest + "x"}.get)
	wantError(t, err, "too long", "set CONDUIT_HOME")
}

func TestCreateMakesFoldersPrivate(t *testing.T) {
	paths := withFile(t, "")
	must(t, os.Chmod(paths.ConfigDir, 0o755))
	must(t, paths.Create())
	same(t, modeOf(t, paths.ConfigDir), 0o700)
	same(t, modeOf(t, paths.StateDir), 0o700)

	must(t, os.Chmod(paths.ConfigDir, 0o777|os.ModeSticky))
	wantError(t, paths.Create(), "for Conduit alone")
	same(t, modeOf(t, paths.ConfigDir), 0o777)
}
