package config

import (
	"errors"
	"strings"

	"conduit/conduit/lazy"
)

// Sandbox is the [sandbox] table.
type Sandbox struct {
	Enabled     bool
	Read, Write []string
	Hosts       []string
	Variables   []string
}

func (s *Sandbox) table(home string) table {
	return table{name: "sandbox", settings: []setting{{
		key:      "enabled",
		help:     "Whether commands run in a sandbox, where this machine has one. Without it, more commands need your approval, and every command runs with all your rights.",
		fallback: "true",
		value:    boolean(&s.Enabled),
	}, {
		key:     "read",
		help:    "More places in your home folder that commands in the sandbox may read.",
		example: "~/datasets",
		value:   fullPaths(&s.Read, home),
	}, {
		key:     "write",
		help:    "More places that commands in the sandbox may read and change. Changes there cannot be undone.",
		example: "~/scratch",
		value:   fullPaths(&s.Write, home),
	}, {
		key:     "hosts",
		help:    "Hosts that commands in the sandbox may reach unasked, from any project.",
		example: "*.example.com",
		value:   checkedList(&s.Hosts, `a list of host names, such as ["pypi.org", "*.example.com"]`, parseHost),
	}, {
		key:     "variables",
		help:    "More environment variables that commands in the sandbox may see.",
		example: "DATABASE_URL",
		value:   checkedList(&s.Variables, `a list of variable names, such as ["DATABASE_URL"]`, parseVariable),
	}}}
}

var hostPattern = lazy.Regexp(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

func parseHost(text string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(text), ".")
	if !hostPattern().MatchString(host) {
		return "", errors.New("a host has no scheme, port or path")
	}
	return host, nil
}

func parseVariable(text string) (string, error) {
	name := strings.TrimPrefix(text, "$")
	if !variableName().MatchString(name) {
		return "", errUnexpected
	}
	return name, nil
}
