package terminal

import (
	"cmp"
	"path/filepath"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// label is how a caller is named in cards and notices.
func (e Event) label(renderer *md.Renderer) string {
	return label(renderer, e.Host, e.Folder, cmp.Or(renderer.Plain(md.Line(e.Title, 30)), shortID(renderer, e.Session)))
}

func sessionLabel(renderer *md.Renderer, s store.TerminalSession) string {
	return label(renderer, s.Host, s.Folder, shortID(renderer, s.Name))
}

func label(renderer *md.Renderer, host, folder, name string) string {
	var parts []string
	if folder != "" {
		parts = append(parts, baseName(renderer, folder, 30))
	}
	if name != "" {
		parts = append(parts, name)
	}
	text := cmp.Or(strings.Join(parts, " · "), "a script")
	if host != "" {
		return host + ": " + text
	}
	return text
}

// baseName is the start of a path's last part. The path is blanked first, as a secret may hold a slash.
func baseName(renderer *md.Renderer, path string, limit int) string {
	return renderer.Plain(md.Line(filepath.Base(renderer.Redact(path)), limit))
}

func shortID(renderer *md.Renderer, session string) string {
	return strings.TrimSuffix(renderer.Plain(md.Line(session, 8)), "…")
}
