package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// recordRenames serves editForumTopic in front of the fake Telegram.
func (w *world) recordRenames() *lockedBuffer {
	renames := new(lockedBuffer)
	telegram, err := url.Parse(w.phone.URL)
	w.must(err)
	others := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(telegram) },
		ErrorHandler: func(answer http.ResponseWriter, _ *http.Request, _ error) { answer.WriteHeader(http.StatusBadGateway) },
	}
	front := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/editForumTopic") {
			others.ServeHTTP(answer, r)
			return
		}
		name := r.FormValue("name")
		if length := utf8.RuneCountInString(name); length < 1 || length > 128 {
			http.Error(answer, `{"ok": false, "error_code": 400, "description": "Bad Request: TOPIC_TITLE_EMPTY"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(renames, "%s: %s\n", r.FormValue("message_thread_id"), name)
		fmt.Fprint(answer, `{"ok": true, "result": true}`)
	}))
	w.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	w.env["TELEGRAM_API_URL"] = front.URL
	return renames
}

func TestOnlyATopicWithNoNameOfItsOwnIsNamedAfterItsFirstMessage(t *testing.T) {
	w := newWorld(t)
	renames := w.recordRenames()
	w.start()
	open := func(topic int, created models.ForumTopicCreated) telegramtest.Option {
		w.phone.Say("", telegramtest.InTopic(topic), telegramtest.With(func(m *models.Message) { m.ForumTopicCreated = &created }))
		return telegramtest.InTopic(topic)
	}
	named, unnamed := open(5, models.ForumTopicCreated{Name: "Garden"}), open(6, models.ForumTopicCreated{Name: "New Chat", IsNameImplicit: true})
	w.chat("named", named)
	w.replyTo("/status", "Idle", unnamed)
	w.phone.Say("Why does the\nshopping cart round the taxes wrongly? "+claudetest.Mark("first"), unnamed)
	w.answered("first")
	w.until("the new name", func() bool { return renames.String() != "" })
	w.chat("second", unnamed)
	const name = "Why does the shopping cart round the…"
	w.contains(w.replyTo("/sessions", "Done").Text, "Garden", name)
	if got := renames.String(); got != "6: "+name+"\n" {
		t.Errorf("the renames were %q", got)
	}
}
