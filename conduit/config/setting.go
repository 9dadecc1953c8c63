package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A table is one [section] of the file. The top level has no name.
type table struct {
	name     string
	settings []setting
}

// A setting declares one key.
type setting struct {
	key      string
	variable string // the environment variable that overrides it, if any
	help     string // whole sentences, for the template
	fallback string // the default, as the owner would type it
	example  string // for the template, where there is no default
	secret   bool
	value    value
}

// A value is a kind of setting, bound to the field that it fills.
type value struct {
	expected string // completes "expected ..."
	bare     bool   // written without quotes
	// parse fills the field. Its error must not quote the text.
	parse func(text string) error
	// parseList fills the field from a list, if it takes one.
	parseList func(items []string) error
	// canonical spells the field for the file. Where it is nil, the owner's own
	// spelling is kept.
	canonical func() string
}

// errUnexpected is for a bad value of which value.expected says enough.
var errUnexpected = errors.New("unexpected value")

func (s setting) set(text string) error { return s.explain(s.value.parse(text)) }

func (s setting) setList(items []string) error { return s.explain(s.value.parseList(items)) }

// explain adds what the setting takes to an error of its parser.
func (s setting) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errUnexpected):
		return s.expectation()
	default:
		return fmt.Errorf("%w; %w", err, s.expectation())
	}
}

func (s setting) expectation() error {
	return errors.New("expected " + s.value.expected)
}

// settingsOf lists every setting, with its key in full: "claude.mode".
func settingsOf(tables []table) []setting {
	var all []setting
	for _, t := range tables {
		for _, s := range t.settings {
			s.key = joinKey(t.name, s.key)
			all = append(all, s)
		}
	}
	return all
}

func findSetting(settings []setting, key string) (setting, bool) {
	i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key })
	if i < 0 {
		return setting{}, false
	}
	return settings[i], true
}

func joinKey(table, name string) string {
	if table == "" {
		return name
	}
	return table + "." + name
}

func splitKey(key string) (table, name string) {
	if table, name, ok := strings.Cut(key, "."); ok {
		return table, name
	}
	return "", key
}

// foldKey gives a key's canonical spelling. Names in [env] keep their case.
func foldKey(key string) string {
	if table, name := splitKey(key); strings.EqualFold(table, envTable) {
		return joinKey(envTable, name)
	}
	return currentKey(strings.ReplaceAll(strings.ToLower(key), "-", "_"))
}
