package google

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"time"

	"conduit/channels/email/backend"
	"conduit/conduit/lazy"
)

// Read streams a mail's text, so that a large mail is never in memory whole.
func (m Mailbox) Read(ctx context.Context, id string, read func(raw io.Reader)) (backend.Placement, error) {
	mail, err := m.readRaw(ctx, id, read)
	if err != nil {
		return backend.Placement{}, Explain("read the mail", err)
	}
	has := func(label string) bool { return slices.Contains(mail.LabelIDs, label) }
	return backend.Placement{Arrived: time.UnixMilli(mail.InternalDate), InInbox: has(backend.Inbox), Discarded: has(backend.Spam) || has(backend.Trash)}, nil
}

func (m Mailbox) readRaw(ctx context.Context, id string, read func(raw io.Reader)) (mail message, err error) {
	resp, err := request{url: gmailURL + "/messages/{id}", id: id, query: url.Values{"format": {"raw"}}}.open(ctx, m.account.signed)
	if err != nil {
		return mail, err
	}
	defer resp.Body.Close()
	rest, err := divertRaw(bufio.NewReader(resp.Body), read)
	if err != nil {
		return mail, err
	}
	err = json.Unmarshal(rest, &mail)
	return mail, err
}

// rawOpening matches JSON up to the value of "raw". No string can hold it, as its quotes would be escaped.
var rawOpening = lazy.Regexp(`[{,]\s*"raw"\s*:\s*"$`)

// divertRaw gives read the field "raw" of a JSON object, decoded, and returns the object less that value.
func divertRaw(answer *bufio.Reader, read func(io.Reader)) (rest []byte, err error) {
	for !rawOpening().Match(rest) {
		piece, err := answer.ReadBytes('"')
		rest = append(rest, piece...)
		if errors.Is(err, io.EOF) {
			return rest, nil
		}
		if err != nil {
			return nil, err
		}
	}
	value := base64Run{answer}
	read(base64.NewDecoder(base64.RawURLEncoding, value))
	if _, err := io.Copy(io.Discard, value); err != nil {
		return nil, err
	}
	end, err := io.ReadAll(answer)
	return append(rest, end...), err
}

// base64Run reads up to the end of a JSON string or its padding, which may be escaped.
type base64Run struct{ from *bufio.Reader }

func (r base64Run) Read(p []byte) (int, error) {
	if _, err := r.from.Peek(1); err != nil {
		return 0, err
	}
	ahead, _ := r.from.Peek(min(len(p), r.from.Buffered())) // it is all in the buffer
	switch end := bytes.IndexAny(ahead, `"=\`); {
	case end == 0:
		return 0, io.EOF
	case end > 0:
		ahead = ahead[:end]
	}
	return r.from.Discard(copy(p, ahead))
}
