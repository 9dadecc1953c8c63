package views

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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
	v, err := vs.DB.View(req.PathValue("id"))
	p, status := vs.pageOf(v), http.StatusOK
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && !v.Page:
		p, status = vs.notice("No such page", md.Format("Its address may be incomplete, or it may be very old.")), http.StatusNotFound
	case err != nil:
		vs.fail(w, err)
		return
	case vs.expired(v):
		p, status = vs.notice("This page has expired", md.Format("**Show the rest**, under its message in the chat, still posts the text.")), http.StatusGone
	default:
		p.View = v.ID
		p.Footer += " · expires " + vs.local(v.ExpiresAt).Format(timeLayout)
	}
	html, err := p.Render()
	if err != nil {
		vs.fail(w, err)
		return
	}
	writeHeader(w, status, "text/html; charset=utf-8")
	_, _ = w.Write(html) // the reader has gone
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
