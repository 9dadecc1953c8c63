package systemd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const unitFormat = `# Written by "conduit service install", which replaces this file.
# To add to it, use "systemctl --user edit conduit".

[Unit]
Description=Conduit, a Telegram assistant for Claude Code
# Never give up restarting.
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=%s serve
%sWatchdogSec=120
Restart=always
RestartSec=5
# The first status means bad settings, which a restart cannot mend, and the
# second that the daemon was asked to stop.
RestartPreventExitStatus=%d %d
SuccessExitStatus=%[4]d
# SIGTERM goes to the daemon alone, so that it can end its children in order.
# Whatever outlives it is killed.
KillMode=mixed
TimeoutStopSec=%d
# A tool that runs out of memory must not take the daemon with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

func renderUnit(s Service) (string, error) {
	if strings.ContainsAny(s.Executable, `"'\`) {
		return "", fmt.Errorf("systemd cannot run a program whose path has a quote or a backslash: move %s elsewhere", s.Executable)
	}
	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		fmt.Fprintf(&env, "Environment=%s\n", quote(name+"="+s.Env[name]))
	}
	// The ":" prefix turns off $NAME. Doubling a "$" would not do, as systemd
	// undoes that in arguments but not in the program's path.
	return fmt.Sprintf(unitFormat, quote(":"+s.Executable), env.String(), ExitBadSettings, ExitStopped, stopSeconds), nil
}

func quote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

func unquote(word string) (string, error) {
	text, err := strconv.Unquote(word)
	return strings.ReplaceAll(text, "%%", "%"), err
}

// parseUnit reads what renderUnit wrote. The go-systemd parser is no use here:
// it refuses lines over 2 KiB, and a PATH can be longer.
func parseUnit(text string) (Service, error) {
	s := Service{Env: map[string]string{}}
	for line := range strings.Lines(text) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "ExecStart":
			path, err := unquote(strings.TrimSuffix(value, " serve"))
			if err != nil {
				return Service{}, errors.New("its ExecStart line has been changed")
			}
			s.Executable = strings.TrimPrefix(path, ":")
		case "Environment":
			pair, err := unquote(value)
			if err != nil {
				return Service{}, errors.New("an Environment line has been changed")
			}
			name, value, _ := strings.Cut(pair, "=")
			s.Env[name] = value
		}
	}
	if s.Executable == "" {
		return Service{}, errors.New("it names no program")
	}
	return s, nil
}
