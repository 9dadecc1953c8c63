// Package changes reads from git what differs between two states of a folder, and decides which
// lines may be shown. It changes nothing in a repository.
package changes

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"strings"

	"conduit/views/patch"
)

// Set is all that differs. Views store it, so its field names and those of File must not change.
type Set struct {
	Folder string // what the names are relative to
	Files  []File // in order of name
	// The totals include the files that are past the limit of the list.
	Count, Added, Removed int
}

// File is what differs in one file.
type File struct {
	Name           string
	OldName        string // if it was renamed
	State          string // new, deleted, renamed, or empty
	Added, Removed int    // as git counts, whether or not the lines are shown
	// Header and Hunks are together a patch, byte for byte but for blanked secrets.
	Header, Hunks string
	Note          string // what there is to say beside the lines, or in their place
	Withheld      bool   // whether the patch lacks its lines
	Generated     string // why nobody is likely to read it, such as "lock file"
	Text          string // the whole new file, if it has more lines than the hunks and is small enough
	Before, After Picture
}

// Picture is one version of an image file. The zero value is none.
type Picture struct {
	Type string // such as image/png
	Data []byte
}

// Redacted returns f with its secrets blanked.
func (f File) Redacted(redact func(string) string) File {
	for _, text := range []*string{&f.Name, &f.OldName, &f.Header, &f.Hunks, &f.Note, &f.Text} {
		*text = redact(*text)
	}
	return f
}

// Lines lists the hunks' lines. If Text is known, the unchanged lines around them are there too, as patch.Skipped.
func (f File) Lines() []patch.Line {
	if f.Hunks == "" {
		return nil
	}
	return patch.WithSkipped(patch.Parse(f.Hunks)[0].Lines, f.Text)
}

// String is the set as a diff to read, with each file's note under its header.
func (s Set) String() string {
	var out strings.Builder
	for _, f := range s.Files {
		for line := range strings.Lines(f.Header) {
			if !strings.HasPrefix(line, "index ") {
				out.WriteString(line)
			}
		}
		if f.Hunks == "" && f.Note != "" {
			out.WriteString(f.Note + "\n")
		}
		// A changed line end must show, but need not be spelled out on every line.
		out.WriteString(strings.ReplaceAll(f.Hunks, "\r\n", "␍\n"))
	}
	return out.String()
}

// Encode packs a set for the database. It uses gob because JSON would alter text that is not UTF-8.
func (s Set) Encode() ([]byte, error) {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	if err := errors.Join(gob.NewEncoder(packer).Encode(s), packer.Close()); err != nil {
		return nil, fmt.Errorf("pack a diff: %w", err)
	}
	return out.Bytes(), nil
}

// Decode reverses Encode.
func Decode(data []byte) (s Set, err error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = gob.NewDecoder(unpacker).Decode(&s)
	}
	if err != nil {
		return Set{}, fmt.Errorf("unpack a diff: %w", err)
	}
	return s, nil
}
