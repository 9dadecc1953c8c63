package voice

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

const secret = "made-up:secret-0123456789"

func newEngine() Engine {
	return Engine{Env: []string{"PATH=/usr/bin:/bin"}, Renderer: md.NewRenderer(secret)}
}

func TestTranscribingByCommand(t *testing.T) {
	e := newEngine()
	awkward := filepath.Join(t.TempDir(), "a b; $(false)")
	conduittest.Must(t, os.Mkdir(awkward, 0o700))
	t.Setenv("TMPDIR", awkward)
	for command, want := range map[string]string{
		"cat": "spoken", `tr a-z A-Z <"$1" | cat`: "SPOKEN", "true": "no words", "echo no model >&2; false": "no model", "head -c 2000000 /dev/zero; true": "more than 1.0 MiB",
		`cat "$1"; while echo; do sleep 0.2; done &`: "spoken", // ends when its pipe does
	} {
		e.Settings.Command = command
		words, err := e.Transcribe(t.Context(), ".ogg", []byte(" spoken\n"))
		if words != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %q, %v", command, words, err)
		}
	}
	if left, _ := os.ReadDir(awkward); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestTranscribingByService(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		switch {
		case r.URL.Path != "/v1/audio/transcriptions":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer right":
			w.WriteHeader(http.StatusUnauthorized)
		case err != nil || filepath.Ext(header.Filename) != ".ogg" || r.FormValue("model") != "whisper-1":
			http.Error(w, `{"error":{"message":"no such model"}}`, http.StatusBadRequest)
		default:
			audio, _ := io.ReadAll(file)
			fmt.Fprintf(w, `{"text":"%s in %s"}`, audio, r.FormValue("language"))
		}
	}))
	defer service.Close()
	e := newEngine()
	for _, c := range []struct{ path, key, model, want string }{
		{"/v1", "right", "whisper-1", "spoken in de"}, {"/v1/audio/transcriptions", "right", "whisper-1", "spoken in de"},
		{"/v1", "wrong", "whisper-1", "voice.key"}, {"/v1", "right", "other", "no such model"}, {"", "right", "whisper-1", "voice.url"},
	} {
		e.Settings = config.Voice{URL: service.URL + c.path, Key: c.key, Model: c.model, Language: "de"}
		words, err := e.Transcribe(t.Context(), ".ogg", []byte("spoken"))
		if words != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v gave %q, %v", c, words, err)
		}
	}
}

func TestATranscribersFailureIsBlankedBeforeItIsCut(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":"`+strings.Repeat("x", 285)+secret+`"}}`, http.StatusBadRequest)
	}))
	defer service.Close()
	e := newEngine()
	for _, voice := range []config.Voice{{URL: service.URL}, {Command: "echo " + secret + strings.Repeat("x", 285) + " >&2; false"}} {
		e.Settings = voice
		_, err := e.Transcribe(t.Context(), ".ogg", []byte("spoken"))
		conduittest.Holds(t, fmt.Sprint(err), md.Blanked)
		conduittest.Lacks(t, fmt.Sprint(err), secret[:10], secret[len(secret)-10:])
	}
}
