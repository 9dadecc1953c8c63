package edge

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

var (
	// Only the address in the box counts. Others are Cloudflare's API, or a visitor's request.
	boxedAddress = lazy.Regexp(`^\S+ INF \|\s+(https://[a-z0-9-]+\.trycloudflare\.com)\s+\|$`)
	logPrefix    = lazy.Regexp(`^\d\S+ (DBG|INF|WRN|ERR|FTL) `)
	// A failed request is logged with its path, which may hold a view's id or a token.
	addressPath = lazy.Regexp(`(://[^/?\s"]+)[/?]\S*`)
)

// tunnelLog reads what cloudflared prints, and keeps the two things worth knowing.
type tunnelLog struct {
	renderer *md.Renderer

	mu        sync.Mutex
	partial   []byte
	address   string
	complaint string // the latest since it connected
}

func (l *tunnelLog) Write(p []byte) (int, error) {
	const longestLine = 8 << 10
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece[:min(len(piece), longestLine-len(l.partial))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			l.read(strings.TrimSpace(string(l.partial)))
			l.partial = l.partial[:0]
		}
	}
	return len(p), nil
}

func (l *tunnelLog) read(line string) {
	if box := boxedAddress().FindStringSubmatch(line); box != nil && l.address == "" {
		l.address = box[1]
	}
	if strings.Contains(line, " INF Registered tunnel connection") {
		l.complaint = ""
	}
	if prefix := logPrefix().FindStringSubmatch(line); prefix != nil {
		if level := prefix[1]; level == "DBG" || level == "INF" {
			return
		}
		line = line[len(prefix[0]):]
	}
	// A bad token is followed by advice on cloudflared's usage.
	if line != "" && !strings.HasPrefix(line, "See 'cloudflared") {
		blanked := l.renderer.Plain(md.Draft(line)) // Write may have cut the line inside a secret
		l.complaint = l.renderer.Plain(md.Line(addressPath().ReplaceAllString(blanked, "$1"), 300))
	}
}

func (l *tunnelLog) quickAddress() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.address
}

// explain adds cloudflared's own words to err.
func (l *tunnelLog) explain(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.complaint == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, l.complaint)
}
