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

	"conduit/conduit/disk"
)

// Set gives one key, such as "telegram.owner_id", a value as the owner would
// type it. It keeps the rest of the file as it is, or starts from the template
// if there is none. The file is replaced atomically, with mode 0600.
func Set(paths Paths, key, text string) error {
	settings := settingsOf(new(Config).tables(paths.Home))
	s, known := findSetting(settings, foldKey(key))
	if !known {
		return fmt.Errorf("set %s: %w", key, unknownKey(foldKey(key), settings))
	}
	if err := store(paths, s, strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("set %s: %w", s.key, err)
	}
	return nil
}

func store(paths Paths, s setting, text string) error {
	if err := s.set(text); err != nil {
		return err
	}
	if s.value.canonical != nil {
		text = s.value.canonical()
	}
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
	edited, err := doc.with(s.key, s.value.encode(text))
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

	// Below the key's commented-out line is where its explanation is.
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
