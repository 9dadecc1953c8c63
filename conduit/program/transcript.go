package program

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"conduit/conduit/md"
)

// Transcript keeps both ends of what a program prints. It is safe for concurrent use.
type Transcript struct {
	keep     int // bytes at each end
	renderer *md.Renderer

	mu         sync.Mutex
	head, tail []byte
	text       int64 // how many bytes came before the first NUL
	binary     int64 // and from there on, of which none is kept
}

// NewTranscript keeps this many bytes of each end.
func NewTranscript(keep int, renderer *md.Renderer) *Transcript {
	return &Transcript{keep: keep, renderer: renderer}
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text []byte
	if t.binary == 0 {
		text, _, _ = bytes.Cut(p, []byte{0})
	}
	t.text += int64(len(text))
	t.binary += int64(len(p) - len(text))
	n := min(t.keep-len(t.head), len(text))
	t.head, t.tail = append(t.head, text[:n]...), append(t.tail, text[n:]...)
	if len(t.tail) > 2*t.keep { // no sooner, so that each byte is moved at most once
		t.tail = append(t.tail[:0], t.tail[len(t.tail)-t.keep:]...)
	}
	return len(p), nil
}

// Text is what has been kept, as plain lines with secrets blanked, and a note in place of what
// has not. Unless the program has finished, an end that may be the start of a secret is left off.
func (t *Transcript) Text(finished bool) string {
	t.mu.Lock()
	head, tail := string(t.head), string(t.tail[max(len(t.tail)-t.keep, 0):])
	dropped, binary := t.text-int64(len(head)+len(tail)), t.binary
	t.mu.Unlock()
	endIsCut := !finished || binary > 0
	var text string
	if dropped == 0 {
		text = t.renderer.Terminal(head+tail, md.Cut{End: endIsCut})
	} else {
		text = fmt.Sprintf("%s\n[… %s left out …]\n%s", t.renderer.Terminal(head, md.Cut{End: true}),
			humanize.Bytes(uint64(dropped)), t.renderer.Terminal(tail, md.Cut{Start: true, End: endIsCut}))
	}
	if binary > 0 {
		text = strings.TrimPrefix(fmt.Sprintf("%s\n[%s of binary data left out]", text, humanize.Bytes(uint64(binary))), "\n")
	}
	return text
}
