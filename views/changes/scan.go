package changes

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// maxHeld bounds the hunks that are in memory before it is known which will be shown.
const maxHeld = 32 << 20

// scanner splits git's diff into entries. It counts every line, and keeps only those that may be shown.
type scanner struct {
	entries []*entry
	current *entry
	hunks   bytes.Buffer // of the current entry
	inHunks bool
	held    int
}

func scan(output io.Reader) ([]*entry, error) {
	var s scanner
	lines := bufio.NewReaderSize(output, maxFile+1)
	for {
		line, err := lines.ReadSlice('\n')
		if len(line) > 0 {
			s.take(line)
		}
		for errors.Is(err, bufio.ErrBufferFull) { // The start of such a line is already too large to show.
			_, err = lines.ReadSlice('\n')
		}
		switch {
		case len(s.entries) > maxFiles:
			return nil, errTooMany
		case errors.Is(err, io.EOF):
			s.endFile()
			return s.entries, nil
		case err != nil:
			return nil, err
		}
	}
}

func (s *scanner) take(line []byte) {
	if bytes.HasPrefix(line, []byte("diff --git ")) {
		s.endFile()
		s.current = &entry{isRegular: true}
	}
	if s.current == nil {
		return
	}
	s.inHunks = s.inHunks || line[0] == '@'
	if !s.inHunks {
		s.current.takeHeader(string(line))
		return
	}
	switch line[0] {
	case '+':
		s.current.Added++
	case '-':
		s.current.Removed++
	}
	if s.hunks.Len() <= maxFile {
		s.hunks.Write(line)
	}
}

func (s *scanner) endFile() {
	e := s.current
	if e == nil {
		return
	}
	if s.hunks.Len() > maxFile {
		e.withhold(tooLarge)
	} else {
		e.Hunks = s.hunks.String()
	}
	s.entries = append(s.entries, e)
	s.hunks.Reset()
	s.current, s.inHunks = nil, false
	s.held += len(e.Hunks)
	if s.held > maxHeld {
		fit(slices.Clone(s.entries), maxHeld/2)
		s.held = maxHeld / 2
	}
}

func (e *entry) takeHeader(line string) {
	e.Header += line
	line = strings.TrimSuffix(line, "\n")
	e.identity.ReadHeader(line)
	e.Name, e.OldName, e.State = e.identity.Name, e.identity.OldName, e.identity.State
	after := func(prefix string) (found bool) {
		line, found = strings.CutPrefix(line, prefix)
		return found
	}
	switch {
	case after("new file mode "), after("deleted file mode "):
		e.takeMode(line)
	case line == "new mode 100755":
		e.Note = "Now executable"
	case line == "new mode 100644":
		e.Note = "No longer executable"
	case after("index "):
		blobs, mode, _ := strings.Cut(line, " ")
		before, now, _ := strings.Cut(blobs, "..")
		e.oldBlob, e.newBlob = blobName(before), blobName(now)
		e.takeMode(mode)
	case after("Binary files "):
		e.isBinary = true
		e.withhold(binaryFile)
	}
}

func (e *entry) takeMode(mode string) {
	switch mode {
	case "120000":
		e.Note, e.isRegular = "A link", false
	case "160000":
		e.Note, e.isRegular = "A submodule", false
	}
}

// blobName is "" for the zeros by which git means none.
func blobName(name string) string {
	if strings.Trim(name, "0") == "" {
		return ""
	}
	return name
}

// quote keeps a name on one line, as git does.
func quote(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
