package google

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"

	"google.golang.org/api/googleapi"
)

// Where the owner's mailbox and calendar are.
const (
	gmailURL    = "https://gmail.googleapis.com/gmail/v1/users/me"
	calendarURL = "https://www.googleapis.com/calendar/v3"
	eventsURL   = calendarURL + "/calendars/" + primary + "/events"
)

// object is the JSON of a request. A nil value clears a field.
type object = map[string]any

// request is one call of a REST API.
type request struct {
	method  string // GET if empty
	url     string
	id      string // escaped, and put in place of {id} in the URL
	query   url.Values
	body    any
	ifMatch string
}

// open makes the call, and leaves the answer to be read and closed. A refusal is a *googleapi.Error.
func (r request) open(ctx context.Context, client *http.Client) (*http.Response, error) {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	googleapi.Expand(req.URL, map[string]string{"id": r.id})
	req.URL.RawQuery = r.query.Encode()
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.ifMatch != "" {
		req.Header.Set("If-Match", r.ifMatch)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := googleapi.CheckResponse(resp); err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

// do makes the call, and decodes its answer unless answer is nil.
func (r request) do(ctx context.Context, client *http.Client, answer any) error {
	resp, err := r.open(ctx, client)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || answer == nil || resp.StatusCode == http.StatusNoContent {
		return err
	}
	return json.Unmarshal(data, answer)
}

// paged is embedded in each answer that has pages.
type paged struct {
	NextPageToken string `json:"nextPageToken"`
}

func (p paged) nextPage() string { return p.NextPageToken }

// eachPage calls visit with every page of a listing, until visit fails.
func eachPage[Page interface{ nextPage() string }](ctx context.Context, client *http.Client, r request, visit func(Page) error) error {
	r.query = maps.Clone(r.query)
	for {
		var page Page
		if err := r.do(ctx, client, &page); err != nil {
			return err
		}
		if err := visit(page); err != nil || page.nextPage() == "" {
			return err
		}
		r.query.Set("pageToken", page.nextPage())
	}
}
