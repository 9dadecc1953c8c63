package direct

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// request is what /file, or one of its buttons, asks to see.
type request struct {
	path  string
	lines lineRange // of a file, as the owner typed them
	// page is a folder's, from zero. For a file it is the line to begin with, or, if it is
	// negative, the line to end with.
	page      int
	confirmed string // the stamp of what the owner has agreed to see
}

// routes gathers the paths that a message's buttons lead to, by their ids.
type routes map[string]string

func (rs routes) to(q request) string {
	id := digest(q.path)
	rs[id] = q.path
	return outbox.Route(fileButton, id, q.lines.from, q.lines.to, q.page, q.confirmed)
}

func (rs routes) save(tx *store.Tx) error {
	for id, path := range rs {
		if err := tx.OfferPath(id, path); err != nil {
			return err
		}
	}
	return nil
}

// pager gives the routes of a target's other pages.
func (rs routes) pager(t target) func(page int) string {
	return func(page int) string { return rs.to(request{path: t.path, page: page, confirmed: t.stamp()}) }
}

// up leads to the folder that holds a target.
func (rs routes) up(t target) [][]outbox.Button {
	parent := filepath.Dir(t.real)
	if parent == t.real {
		return nil
	}
	return outbox.Row(outbox.Button{Label: md.Format("⬆️ %s", md.Head(filepath.Base(parent), 30)), Route: rs.to(request{path: parent})})
}

func (f *feature) file(_ context.Context, a *conduit.Action) error {
	const longestPath = 4096
	if len(a.Args) > longestPath {
		return fmt.Errorf("that is longer than any path, which has at most %d bytes", longestPath)
	}
	folder, err := f.MakeFolder(a.Conversation)
	if err != nil {
		return err
	}
	path, lines, err := locate(a.Args, folder, f.Paths.Home)
	if err != nil {
		return err
	}
	return f.show(a, request{path: path, lines: lines})
}

func (f *feature) openOffered(_ context.Context, a *conduit.Action) error {
	path, err := f.DB.OfferedPath(a.Params.Text(0))
	if errors.Is(err, store.ErrNotFound) {
		return errTooOld
	}
	if err != nil {
		return err
	}
	return f.show(a, request{path: path, lines: lineRange{a.Params.Int(1), a.Params.Int(2)}, page: a.Params.Int(3), confirmed: a.Params.Text(4)})
}

// show judges the path afresh each time, as the file and the rules may have changed since a button was made.
func (f *feature) show(a *conduit.Action, q request) error {
	t, err := f.open(a.Conversation, q.path)
	if err != nil {
		return err
	}
	offered := routes{}
	var m outbox.Message
	switch kind := http.DetectContentType(t.data); {
	case t.reason != "" && q.confirmed != t.stamp():
		m = confirmation(t, q, offered)
	case t.info.IsDir():
		m, err = listing(t, q, offered)
	case slices.Contains([]string{"image/jpeg", "image/png", "image/webp", "image/gif"}, kind):
		// As a photo, a GIF would lose its motion.
		m.File = &store.File{Name: filepath.Base(t.real), Data: t.data, Picture: kind != "image/gif"}
	case bytes.IndexByte(t.data, 0) >= 0 || kind == "application/pdf":
		err = fmt.Errorf("`%s` is not text that can be shown (%s, %s): to get the file itself, ask Claude to send it", t.name, kind, humanize.Bytes(uint64(len(t.data))))
	default:
		m, err = f.excerpt(t, q, offered)
	}
	if err != nil {
		return err
	}
	// A page takes the place of the last one. A picture cannot, and nor can a range, which may be long.
	isRange := q.lines.to > 0 && m.File == nil
	switch {
	case m.File != nil:
		a.Say(m)
	case !isRange:
		a.Revise(m)
	case a.Own != "":
		m.Ends = []string{a.Own}
	}
	return a.Update(func(tx *store.Tx) error {
		if err := offered.save(tx); err != nil || !isRange {
			return err
		}
		return f.output.Send(tx, a.From, m)
	})
}

func confirmation(t target, q request, offered routes) outbox.Message {
	text := md.Format("🔒 Show %s in this chat? Conduit asks because %s.", md.Code(t.name), t.reason)
	if t.real != filepath.Clean(t.path) {
		text = md.Format("%s It leads to %s.", text, md.Code(t.real))
	}
	q.confirmed = t.stamp()
	return outbox.Message{Text: text, Buttons: slices.Concat(outbox.Row(outbox.Button{Label: md.Format("Show it"), Route: offered.to(q)}), offered.up(t))}
}
