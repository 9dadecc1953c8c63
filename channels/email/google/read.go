package google

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"time"

	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/backend"
)

// Read streams a mail's text. Google's client would hold it whole three times over, so it is
// left only the rest of the answer.
func (m Mailbox) Read(ctx context.Context, id string, read func(raw io.Reader)) (backend.Placement, error) {
	service, err := gmail.NewService(ctx, options(newClient(roundTripper(func(req *http.Request) (*http.Response, error) {
		resp, err := m.account.sign(req)
		if err != nil || resp.StatusCode != http.StatusOK {
			return resp, err
		}
		defer resp.Body.Close()
		rest, err := divertRaw(bufio.NewReader(resp.Body), read)
		if err != nil {
			return nil, err
		}
		resp.Body = io.NopCloser(bytes.NewReader(rest))
		return resp, nil
	})))...)
	if err != nil {
		return backend.Placement{}, Explain("make Google's client", err)
	}
	message, err := service.Users.Messages.Get(Me, id).Format("raw").Context(ctx).Do()
	if err != nil {
		return backend.Placement{}, Explain("read the mail", err)
	}
	has := func(label string) bool { return slices.Contains(message.LabelIds, label) }
	return backend.Placement{Arrived: time.UnixMilli(message.InternalDate), InInbox: has(backend.Inbox), Discarded: has(backend.Spam) || has(backend.Trash)}, nil
}

// divertRaw gives read the field "raw" of a JSON object, decoded, and returns the object less that value.
func divertRaw(object *bufio.Reader, read func(io.Reader)) (rest []byte, err error) {
	// No string can hold this, as its quotes would be escaped.
	for opening := regexp.MustCompile(`[{,]\s*"raw"\s*:\s*"$`); !opening.Match(rest); {
		piece, err := object.ReadBytes('"')
		rest = append(rest, piece...)
		if errors.Is(err, io.EOF) {
			return rest, nil
		}
		if err != nil {
			return nil, err
		}
	}
	value := base64Run{object}
	read(base64.NewDecoder(base64.RawURLEncoding, value))
	if _, err := io.Copy(io.Discard, value); err != nil {
		return nil, err
	}
	end, err := io.ReadAll(object)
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
