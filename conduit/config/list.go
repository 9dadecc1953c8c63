package config

import (
	"errors"
	"fmt"
	"strings"

	"conduit/conduit/md"
)

// The sources of a value, besides the name of a variable.
const (
	FromDefault = "default"
	FromFile    = "config.toml"
)

// A Listed is one setting as it now stands. Its Value is as it was typed, unless it may be a secret.
type Listed struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
	Help   string `json:"help"`
}

// List gives every setting, and then the entries of [env].
func List(paths Paths, getenv func(string) string) ([]Listed, error) {
	// A value that does not load may be a secret in the wrong place.
	if _, err := Load(paths, getenv); err != nil {
		return nil, err
	}
	doc, err := readDocument(paths.Config())
	if err != nil {
		return nil, err
	}
	var list []Listed
	for _, s := range settingsOf(new(Config).tables(paths.Home)) {
		l := Listed{s.key, s.fallback, FromDefault, s.help + " Takes " + s.value.expected + "."}
		if e, found := doc.find(s.key); found && !e.scalar {
			l.Value, l.Source = encodeList(e.items), FromFile
		} else if strings.TrimSpace(e.text) != "" {
			l.Value, l.Source = e.text, FromFile
		}
		if s.variable != "" && unquote(getenv(s.variable)) != "" {
			l.Value, l.Source = unquote(getenv(s.variable)), s.variable
		}
		if s.secret && l.Value != "" {
			l.Value = md.Blanked
		}
		list = append(list, l)
	}
	for _, e := range doc.entries {
		if table, _ := splitKey(e.key); table == envTable { // any of these may be a password
			list = append(list, Listed{e.key, md.Blanked, FromFile, "A variable for Claude and the commands it runs."})
		}
	}
	return list, nil
}

// FindKey gives the full key that was meant by one in any case, by its variable, or by a
// name that only one table has.
func FindKey(typed string) (string, error) {
	key := foldKey(strings.TrimSpace(typed))
	table, name := splitKey(key)
	if table == envTable {
		return key, nil
	}
	var keys, named []string
	for _, s := range settingsOf(new(Config).tables("")) {
		if s.key == key || s.variable != "" && strings.EqualFold(s.variable, key) {
			return s.key, nil
		}
		keys = append(keys, s.key)
		if strings.HasSuffix(s.key, "."+name) {
			named = append(named, s.key)
		}
	}
	if len(named) == 1 && table == "" {
		return named[0], nil
	}
	if near, ok := nearest(key, keys); ok && (table != "" || len(named) == 0) {
		named = []string{near}
	}
	if len(named) == 0 {
		return "", errors.New("there is no such setting: `conduit config` lists them, and a variable for Claude is env.NAME")
	}
	if len(named) > 1 {
		return "", fmt.Errorf("several settings have that name, so say which: %s", strings.Join(named, ", "))
	}
	return "", fmt.Errorf("there is no such setting: did you mean %s?", named[0])
}
