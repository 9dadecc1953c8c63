package telegram_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"conduit/channels/telegram"
	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestAMessageIsDeliveredOnceTelegramGivesItsID(t *testing.T) {
	for answer, want := range map[string]string{
		`{"ok":true,"result":{"message_id":7,"date":"a type that the library does not expect"}}`: "7",
		`<html>a proxy's page</html>`: "",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			_, _ = io.WriteString(w, answer)
		}))
		t.Cleanup(server.Close)
		api, err := telegram.NewAPI(config.Telegram{Token: tg.Token, APIURL: server.URL}, md.NewRenderer())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(api.Close)
		for _, part := range []store.Part{{Plain: "text"}, {File: &store.File{Name: "file", Data: []byte("x")}}} {
			id, err := api.Send(t.Context(), outbox.Delivery{To: telegram.Address(tg.Owner), Part: part})
			if id != want || (err == nil) != (want != "") || errors.Is(err, outbox.ErrRefused) {
				t.Errorf("%s gave %q, %v", answer, id, err)
			}
		}
	}
}

func TestALinkThatTelegramRefusesDoesNotCostTheMessage(t *testing.T) {
	d := newRig(t)
	buttons := [][]store.Button{{{Label: "Open", URL: "http://localhost/view"}}, {{Label: "Show the rest", Data: outbox.Route("rest")}}}
	_, err := d.channel.Send(t.Context(), outbox.Delivery{To: telegram.Address(tg.Owner), Part: store.Part{Body: "<b>text</b>", Plain: "text", Buttons: buttons}})
	d.must(err)
	if m := d.phone.Shown(tg.Owner)[0]; m.HTML == "" || len(m.Labels()) != 1 || m.Labels()[0] != "Show the rest" {
		t.Errorf("it came as %v", m)
	}
}

func TestAWebPDocumentDoesNotBecomeASticker(t *testing.T) {
	d := newRig(t)
	file := &store.File{Name: "logo.webp", Data: []byte("RIFF\x1a\x00\x00\x00WEBPVP8L")}
	_, err := d.channel.Send(t.Context(), outbox.Delivery{To: telegram.Address(tg.Owner), Part: store.Part{File: file}})
	d.must(err)
	if m := d.phone.Shown(tg.Owner)[0]; m.File == nil || m.File.Name != file.Name {
		t.Errorf("it came as %v", m)
	}
}
