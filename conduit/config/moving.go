package config

import (
	"reflect"
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

// This file serves settings that move: from a shell to the service, or to another machine.

// An Override is a variable that makes a setting differ from what the file alone gives.
type Override struct {
	Variable, Key string
	Text          string // as Set takes it; it may be a secret
}

// Overrides lists the settings that exist only in an environment.
func Overrides(paths Paths, getenv func(string) string) ([]Override, error) {
	settings := slices.DeleteFunc(settingsOf(new(Config).tables(paths.Home)), func(s setting) bool { return s.variable == "" })
	loadWithOnly := func(variable string) (Config, error) {
		c, err := Load(paths, func(name string) string {
			if name != variable && slices.ContainsFunc(settings, func(s setting) bool { return s.variable == name }) {
				return ""
			}
			return getenv(name)
		})
		c.seenSecrets = nil
		return c, err
	}
	fromFile, err := loadWithOnly("")
	if err != nil {
		return nil, err
	}
	var found []Override
	for _, s := range settings {
		if text := unquote(getenv(s.variable)); text != "" {
			// An error means that it needs another variable, and so that it matters.
			if c, err := loadWithOnly(s.variable); err != nil || !reflect.DeepEqual(c, fromFile) {
				found = append(found, Override{s.variable, s.key, text})
			}
		}
	}
	return found, nil
}

var loginVariable = lazy.Regexp(`^(ANTHROPIC|CLAUDE|AWS)_(\w+_)?(KEY|TOKEN|SECRET|PASSPHRASE|HEADERS|TOKEN_BEDROCK)$`)

// WithoutLogin is a settings file with the values of [env] that log Claude in made empty.
// It also returns their names.
func WithoutLogin(path string) (file []byte, names []string, err error) {
	doc, err := readDocument(path)
	if err != nil {
		return nil, nil, err
	}
	file = doc.data
	for _, e := range slices.Backward(doc.entries) {
		table, name := splitKey(e.key)
		// A bare reference to another variable gives nothing away.
		isReference := !e.literal && variableReference().FindString(e.text) == e.text
		if table == envTable && loginVariable().MatchString(name) && e.text != "" && !isReference {
			file = slices.Concat(file[:e.valueStart], []byte(`""`), file[e.end:])
			names = append(names, name)
		}
	}
	return file, names, nil
}

// MovePath is a path in one home folder, moved to another. Any other text stays as it is.
func MovePath(path, from, to string) string {
	if rest, ok := strings.CutPrefix(path, from); ok && (rest == "" || rest[0] == '/') {
		return to + rest
	}
	return path
}

// Rehomed is a settings file with its paths in one home folder moved to another.
func Rehomed(path, from, to string) ([]byte, error) {
	doc, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	move := func(text string) string { return MovePath(text, from, to) }
	file := doc.data
	for _, e := range slices.Backward(doc.entries) {
		encoded := encodeText(move(e.text))
		changed := move(e.text) != e.text
		if !e.scalar {
			var items []string
			for _, item := range e.items {
				items = append(items, move(item))
			}
			encoded = encodeList(items)
			changed = !slices.Equal(items, e.items)
		}
		if changed {
			file = slices.Concat(file[:e.valueStart], []byte(encoded), file[e.end:])
		}
	}
	return file, nil
}
