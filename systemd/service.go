// Package systemd runs Conduit as a user service: a systemd unit on Linux, a
// launchd agent on macOS. It also tells systemd that the daemon is ready, alive
// or stopping.
package systemd

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"conduit/conduit/lazy"
)

// ExitBadSettings is the exit status (EX_CONFIG) after which systemd does not
// restart the daemon, since only the owner can put it right.
const ExitBadSettings = 78

// ExitStopped is the exit status after which systemd leaves the daemon stopped,
// as the owner has asked. Under launchd that is 0.
const ExitStopped = 79

// stopSeconds is how long the daemon has between SIGTERM and SIGKILL.
const stopSeconds = 30

// A Service is what the unit or agent records.
type Service struct {
	Executable string // the full path of conduit, which is run as "conduit serve"
	// Env is what a service would otherwise lack, such as PATH and CONDUIT_CLAUDE.
	Env map[string]string
}

var (
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
	secretName   = lazy.Regexp(`(?i)(TOKEN|SECRET|PASSWORD|KEY)$`)
)

func (s Service) check() error {
	if !filepath.IsAbs(s.Executable) || !printable(s.Executable) {
		return fmt.Errorf("the program's path %q must be a full path with no control characters", s.Executable)
	}
	for name, value := range s.Env {
		switch {
		case !variableName().MatchString(name):
			return fmt.Errorf("%q is not a variable's name", name)
		case secretName().MatchString(name):
			return fmt.Errorf("%s looks like a secret, and a service's environment is not private: put it in config.toml", name)
		case !printable(value):
			return fmt.Errorf("%s holds a line break or another unprintable character: correct it and try again", name)
		}
	}
	return nil
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
