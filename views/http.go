package views

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/form"
	"conduit/views/page"
)

const (
	maxBody  = 256 << 10
	bodyWait = 30 * time.Second
)

// ServePage handles GET /view/{id}. The id is all the authority that reading takes.
func (vs *Views) ServePage(w http.ResponseWriter, req *http.Request) {
	p, status, err := vs.servedPage(req.PathValue("id"))
	if err != nil {
		vs.fail(w, err)
		return
	}
	html, err := p.Render()
	if err != nil {
		vs.fail(w, err)
		return
	}
	w.Header().Set("Vary", "Accept-Encoding")
	var body io.Writer = w
	if acceptsGzip(req) {
		w.Header().Set("Content-Encoding", "gzip")
		compressed := gzip.NewWriter(w)
		defer compressed.Close()
		body = compressed
	}
	writeHeader(w, status, "text/html; charset=utf-8")
	_, _ = body.Write(html) // the reader has gone
}

func acceptsGzip(req *http.Request) bool {
	for offer := range strings.SplitSeq(strings.Join(req.Header.Values("Accept-Encoding"), ","), ",") {
		if coding, params, err := mime.ParseMediaType(offer); err == nil && coding == "gzip" {
			weight, err := strconv.ParseFloat(cmp.Or(params["q"], "1"), 64)
			return err == nil && weight > 0
		}
	}
	return false
}

func (vs *Views) servedPage(id string) (p page.Page, status int, err error) {
	v, err := vs.DB.View(id)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && !v.Page:
		return vs.notice("No such page", md.Format("Its address may be incomplete, or it may be very old. Send `/views` in the chat to list the pages that you can open.")), http.StatusNotFound, nil
	case err != nil:
		return p, 0, err
	case vs.expired(v):
		return vs.notice("This page has expired", afterExpiry(v)), http.StatusGone, nil
	}
	diff, err := changesOf(vs.DB.Reader, v)
	p = vs.pageOf(v, diff)
	p.Footer += " · expires " + vs.local(v.ExpiresAt).Format(timeLayout)
	if diff == nil {
		p.Unsent, p.AwaitsTap = v.Answer.Latest(), v.Answer.Proposed != nil
	}
	if diff == nil || v.Conversation != 0 { // Otherwise comments have nowhere to go.
		p.View = v.ID
	}
	return p, http.StatusOK, err
}

// afterExpiry says what the owner can do in place of opening a page.
func afterExpiry(v store.View) md.Doc {
	if v.Rest != "" {
		return md.Format("**Show the rest**, under its message in the chat, still posts the text.")
	}
	return md.Format("Its text is still in the chat. To answer it, write to Claude there.")
}

func (vs *Views) notice(title string, text md.Doc) page.Page {
	return page.Page{Title: md.Text(title), Source: md.Format("# %s\n\n%s", title, text), Renderer: vs.Renderer}
}

func (vs *Views) fail(w http.ResponseWriter, err error) {
	vs.Log.Error("serve a page", "error", err)
	http.Error(w, "Conduit could not read this page. Try again.", http.StatusInternalServerError)
}

func writeHeader(w http.ResponseWriter, status int, contentType string) {
	h := w.Header()
	h.Set("Content-Type", contentType)
	// Telegram's web app shows a Mini App in a frame.
	h.Set("Content-Security-Policy", page.Policy()+"; frame-ancestors https://web.telegram.org")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Robots-Tag", "noindex, nofollow")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}

// submission is the body of POST /api/action.
type submission struct {
	ViewID   string      `json:"viewId"`
	Answer   form.Answer `json:"answer"`
	InitData string      `json:"initData"`
}

// outcome is its response.
type outcome struct {
	State   string `json:"state"` // sent, confirm, refused or closed
	Message string `json:"message"`
}

// ServeAction handles POST /api/action.
func (vs *Views) ServeAction(w http.ResponseWriter, req *http.Request) {
	status, result := vs.submit(w, req)
	writeHeader(w, status, "application/json")
	_ = json.NewEncoder(w).Encode(result) // the sender has gone
}

func (vs *Views) submit(w http.ResponseWriter, req *http.Request) (int, outcome) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyWait)) // only a test's recorder has none
	var given submission
	err := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxBody)).Decode(&given)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, outcome{"refused", fmt.Sprintf("The answer is over %d KiB. Shorten it.", maxBody>>10)}
	}
	if err != nil {
		return http.StatusBadRequest, outcome{"refused", `The request must be JSON such as {"viewId": "…", "answer": {"field": ["value"]}}.`}
	}
	signed := vs.signedByOwner(given.InitData)
	// Looked up first, so that a stranger's guesses never take the write lock.
	v, err := vs.DB.View(given.ViewID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !v.Page {
		return http.StatusNotFound, outcome{"closed", errNoForm.Error()}
	}
	if err == nil {
		err = vs.DB.Update(func(tx *store.Tx) error {
			o, err := vs.loadForm(tx, v.ID, v.To)
			switch {
			case err != nil:
				return err
			case signed:
				return o.send(tx, given.Answer)
			}
			return o.propose(tx, given.Answer)
		})
	}
	_, closed := errors.AsType[closedError](err)
	_, refused := errors.AsType[refusedError](err)
	switch {
	case errors.Is(err, errCommentsSent):
		return http.StatusOK, outcome{"sent", "These comments have been sent."}
	case closed:
		return http.StatusConflict, outcome{"closed", err.Error()}
	case refused:
		return http.StatusBadRequest, outcome{"refused", err.Error()}
	case err != nil:
		vs.Log.Error("take a form's answer", "error", err)
		return http.StatusServiceUnavailable, outcome{"refused", "Conduit could not save the answer. Try again."}
	case signed:
		return http.StatusOK, outcome{"sent", "Sent. Claude will answer in the chat."}
	}
	return http.StatusAccepted, outcome{"confirm", "Nearly done: press “Send now” in the chat, to confirm that this is your answer."}
}
