// Package config finds Conduit's folders and reads its settings: the defaults,
// then config.toml, then the environment.
//
// Each table has a file that declares its settings. Parsing, error text and the
// commented template all follow from those declarations. To add a setting, add
// a field and a declaration there, and run this package's tests with -update to
// rewrite docs/settings.md. To add a table, also list it in Config and in Config.tables.
package config

import (
	"errors"
	"fmt"
	"strings"
)

// Config holds every setting, checked and in its canonical form.
type Config struct {
	Timezone    *Zone
	Telegram    Telegram
	Claude      Claude
	Approvals   Approvals
	HTTP        HTTP
	Views       Views
	Shell       Shell
	Checkpoints Checkpoints
	Sandbox     Sandbox
	Voice       Voice
	Tasks       Tasks
	Memory      Memory
	Chat        Chat
	Edge        Edge
	Tunnel      Tunnel
	AFK         AFK
	Mail        Mail
	Google      Google
	Places      Places
	Storage     Storage
	Log         Log
	// Env holds extra variables for children.
	Env map[string]string

	// seenSecrets includes those that no field holds, such as a token in the
	// file that the environment overrides.
	seenSecrets []string
}

// tables lists the declarations in the template's order, bound to c's fields.
// Home is the folder that "~" stands for.
func (c *Config) tables(home string) []table {
	return []table{
		timezoneTable(&c.Timezone),
		c.Telegram.table(),
		c.Claude.table(home),
		c.Approvals.table(),
		c.HTTP.table(),
		c.Views.table(),
		c.Shell.table(),
		c.Checkpoints.table(),
		c.Sandbox.table(home),
		c.Voice.table(),
		c.Tasks.table(),
		c.Memory.table(home),
		c.Chat.table(),
		c.Edge.table(),
		c.Tunnel.table(home),
		c.AFK.table(),
		c.Mail.table(),
		c.Google.table(),
		c.Places.table(),
		c.Storage.table(),
		c.Log.table(),
	}
}

// Load reads the settings. The file may be absent, and an empty value counts as
// not given. The error has a line for each mistake, and never quotes a value,
// since a secret may have been pasted in the wrong place.
func Load(paths Paths, getenv func(string) string) (Config, error) {
	doc, err := readDocument(paths.Config())
	if err != nil {
		return Config{}, err
	}
	c := Config{Timezone: NewZone(machineZone(getenv("TZ"), "/etc")), Env: map[string]string{}}
	tables := c.tables(paths.Home)
	settings := settingsOf(tables)

	var problems []error
	for _, s := range settings {
		if s.fallback != "" {
			problems = append(problems, s.set(s.fallback))
		}
	}
	problems = append(problems, doc.apply(tables)...)
	c.Storage.fillInKeepFiles(doc)
	c.seenSecrets = c.WithMailSecrets(paths).Secrets()
	problems = append(problems, applyVariables(settings, getenv)...)
	for _, name := range secretVariables() {
		c.seenSecrets = append(c.seenSecrets, secretIn(getenv(name)))
	}
	problems = append(problems, c.applyEnvTable(doc, paths.Home, getenv)...)

	if err := errors.Join(problems...); err != nil {
		return Config{}, err
	}
	return c, nil
}

func applyVariables(settings []setting, getenv func(string) string) []error {
	var problems []error
	for _, s := range settings {
		if s.variable == "" {
			continue
		}
		if text := unquote(getenv(s.variable)); text != "" {
			if err := s.set(text); err != nil {
				problems = append(problems, fmt.Errorf("environment variable %s: %w", s.variable, err))
			}
		}
	}
	return problems
}

// unquote trims a variable, and drops the quotes that some readers of .env
// files leave on it.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return strings.TrimSpace(text[1 : n-1])
	}
	return text
}
