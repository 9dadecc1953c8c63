package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"conduit/conduit/disk"
)

// Set gives one key, such as "telegram.owner_id" or "env.EDITOR", a value as the owner
// would type it. It keeps the rest of the file as it is, or starts from the template
// if there is none. The file is replaced atomically, with mode 0600.
func Set(paths Paths, key, text string) error { return set(paths, key, text, false) }

// SetSecret is Set for a value that is meant as it stands: a $ in it names no variable.
func SetSecret(paths Paths, key, text string) error { return set(paths, key, text, true) }

func set(paths Paths, key, text string, secret bool) error {
	key = foldKey(key)
	err := rewrite(paths, func(doc document) ([]byte, error) {
		encoded, err := doc.encode(key, text, paths.Home)
		if err != nil {
			return nil, err
		}
		if table, _ := splitKey(key); secret && table == envTable && (strings.Contains(text, "$") || strings.HasPrefix(text, "~")) {
			encoded = "'''" + text + "'''"
		}
		return doc.with(key, encoded)
	})
	if err != nil {
		return fmt.Errorf("set %s: %w", key, err)
	}
	return nil
}

// ErrNotSet is returned by Unset for a key that the file does not hold.
var ErrNotSet = errors.New("config.toml does not set it")

// Unset takes a key out of the file, even one that is no setting.
func Unset(paths Paths, key string) error {
	return rewrite(paths, func(doc document) ([]byte, error) { return doc.without(foldKey(key)) })
}

// encode checks a value for a key of this file, and spells it in TOML.
func (d document) encode(key, text, home string) (string, error) {
	c := new(Config)
	tables := c.tables(home)
	if table, name := splitKey(key); table == envTable {
		d.apply(tables) // for the secrets; another key's mistake must not stand in the way
		return encodeText(text), checkVariable(name, text, c.Secrets())
	}
	text = strings.TrimSpace(text)
	settings := settingsOf(tables)
	s, known := findSetting(settings, key)
	if !known {
		return "", unknownKey(key, settings)
	}
	if s.value.parseList != nil && strings.HasPrefix(text, "[") {
		var parsed struct{ List []string }
		if toml.Unmarshal([]byte("list = "+text), &parsed) != nil {
			return "", s.expectation()
		}
		return encodeList(parsed.List), s.setList(parsed.List)
	}
	if err := s.set(text); err != nil {
		return "", err
	}
	if s.value.canonical != nil {
		text = s.value.canonical()
	}
	return s.value.encode(text), nil
}

func rewrite(paths Paths, edit func(document) ([]byte, error)) error {
	if err := paths.Create(); err != nil {
		return err
	}

	// The daemon and a command may both be editing. The lock is on the folder,
	// because the file is about to be replaced.
	folder, err := os.Open(paths.ConfigDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", paths.ConfigDir, err)
	}

	path := paths.Config()
	doc, err := readDocument(path)
	if err == nil && len(doc.data) == 0 {
		doc, err = parseDocument(path, []byte(Template()))
	}
	if err != nil {
		return err
	}
	edited, err := edit(doc)
	if err != nil {
		return err
	}
	return disk.ReplacePrivate(path, edited)
}

// with is the file's text with key set to an encoded value.
func (d document) with(key, encoded string) ([]byte, error) {
	edited := d.edit(key, encoded)
	// The owner's layout may be one that edit does not foresee.
	if after, err := parseDocument(d.path, edited); err == nil {
		if e, ok := after.find(key); ok && string(edited[e.valueStart:e.end]) == encoded {
			return edited, nil
		}
	}
	return nil, errors.New("cannot place it in " + d.path + ": edit the file by hand")
}

// without is the file's text less a key, and less its line if nothing else is on that.
func (d document) without(key string) ([]byte, error) {
	e, found := d.find(key)
	if !found {
		return nil, ErrNotSet
	}
	from, to := bytes.LastIndexByte(d.data[:e.start], '\n')+1, len(d.data)
	if n := bytes.IndexByte(d.data[e.end:], '\n'); n >= 0 {
		to = e.end + n + 1
	}
	if len(bytes.TrimSpace(slices.Concat(d.data[from:e.start], d.data[e.end:to]))) > 0 {
		from, to = e.start, e.end
	}
	edited := slices.Concat(d.data[:from], d.data[to:])
	if _, err := parseDocument(d.path, edited); err != nil {
		return nil, errors.New("cannot take it out of " + d.path + ": edit the file by hand")
	}
	return edited, nil
}

func (d document) find(key string) (entry, bool) {
	i := slices.IndexFunc(d.entries, func(e entry) bool { return e.key == key })
	if i < 0 {
		return entry{}, false
	}
	return d.entries[i], true
}

func (d document) edit(key, encoded string) []byte {
	splice := func(from, to int, text string) []byte {
		if bytes.Contains(d.data, []byte("\r\n")) {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		return slices.Concat(d.data[:from], []byte(text), d.data[to:])
	}
	if e, ok := d.find(key); ok {
		return splice(e.valueStart, e.end, encoded)
	}
	table, name := splitKey(key)
	line := name + " = " + encoded

	// The key goes below its commented-out line, so that it stays beside its explanation.
	commented := regexp.MustCompile(`(?m)^[ \t]*#[ \t]*` + name + `[ \t]*=`)
	for _, at := range commented.FindAllIndex(d.data, -1) {
		if d.tableAt(at[0]) == table {
			end := d.lineEnd(at[0])
			return splice(end, end, "\n"+line)
		}
	}
	for _, h := range d.headers {
		if h.name == table {
			end := d.lineEnd(h.start)
			return splice(end, end, "\n"+line)
		}
	}
	// A table that has keys but no header is written with dotted keys.
	if table == "" || slices.ContainsFunc(d.entries, func(e entry) bool { return strings.HasPrefix(e.key, table+".") }) {
		return splice(0, 0, key+" = "+encoded+"\n")
	}
	return splice(len(d.data), len(d.data), "\n["+table+"]\n"+line+"\n")
}

func (d document) lineEnd(offset int) int {
	if n := bytes.IndexAny(d.data[offset:], "\r\n"); n >= 0 {
		return offset + n
	}
	return len(d.data)
}
