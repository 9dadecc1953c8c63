package voice

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

func TestSpeakingWithEspeak(t *testing.T) {
	bare := t.TempDir() // It gets espeak-ng, and no ffmpeg.
	espeak, err := exec.LookPath("espeak-ng")
	ffmpeg, ffmpegErr := exec.LookPath("ffmpeg")
	if err != nil || ffmpegErr != nil {
		t.Skip("espeak-ng or ffmpeg is not installed")
	}
	conduittest.Must(t, os.Symlink(espeak, filepath.Join(bare, "espeak-ng")))
	full := bare + ":" + filepath.Dir(ffmpeg)
	for _, c := range []struct{ command, path, name string }{
		{"espeak-ng --stdout", full, "answer.ogg"},
		{`espeak-ng -w "$1"`, full, "answer.ogg"},
		{"espeak-ng --stdout | ffmpeg -v error -i - -id3v2_version 0 -f mp3 -", full, "answer.mp3"},
		{"espeak-ng --stdout", bare, "answer.wav"},
	} {
		e := newEngine()
		e.Env, e.Settings.SpeakCommand = []string{"PATH=" + c.path, "HOME=" + bare}, c.command
		file, err := e.Speak(t.Context(), "--help is no option here.\nThe ferry leaves at nine, and it costs $(twelve) euros.")
		conduittest.Must(t, err)
		if file.Name != c.name || file.Voice != (c.name != "answer.wav") {
			t.Errorf("%s gave %s, as a voice message: %t", c.command, file.Name, file.Voice)
		}
		decode := exec.Command(ffmpeg, "-v", "error", "-i", "-", "-ar", "8000", "-f", "u8", "-")
		decode.Stdin = bytes.NewReader(file.Data)
		samples, err := decode.Output()
		if seconds := len(samples) / 8000; err != nil || seconds < 4 || seconds > 12 {
			t.Errorf("%s gave %d seconds of audio: %v", c.command, seconds, err)
		}
	}
}

func TestASpeechCommandThatGivesNoAudioFails(t *testing.T) {
	for command, want := range map[string]string{"true": "no audio", "echo no voice >&2; false": "no voice", "cat": "ffmpeg could not convert"} {
		e := newEngine()
		e.Settings.SpeakCommand = command
		if _, err := e.Speak(t.Context(), "Hello."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", command, err)
		}
	}
}

func TestSpeakingByService(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]string
		err := json.NewDecoder(r.Body).Decode(&body)
		switch {
		case r.URL.Path != "/v1/audio/speech":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer right":
			w.WriteHeader(http.StatusUnauthorized)
		case err != nil || body["model"] != "tts-1" || body["voice"] != "alloy" || body["response_format"] != "mp3":
			http.Error(w, `{"error":{"message":"no such voice"}}`, http.StatusBadRequest)
		default:
			_, _ = w.Write([]byte("ID3 " + body["input"]))
		}
	}))
	defer service.Close()
	url := service.URL + "/v1"
	for _, c := range []struct {
		settings config.Voice
		want     string
	}{
		{config.Voice{SpeakURL: url, SpeakKey: "right", SpeakVoice: "alloy"}, "ID3 Hello."},
		{config.Voice{SpeakURL: url, URL: url, Key: "right", SpeakVoice: "alloy"}, "ID3 Hello."},
		{config.Voice{SpeakURL: url, URL: "https://other.invalid", Key: "right", SpeakVoice: "alloy"}, "voice.speak_key"},
		{config.Voice{SpeakURL: url, SpeakKey: "right", SpeakVoice: "other"}, "no such voice"},
		{config.Voice{SpeakURL: service.URL}, "voice.speak_url"},
	} {
		e := newEngine()
		e.Settings = c.settings
		e.Settings.SpeakModel = "tts-1"
		file, err := e.Speak(t.Context(), "Hello.")
		if (string(file.Data) != c.want || !file.Voice) && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v gave %q, %v", c.settings, file.Data, err)
		}
	}
}

func TestWhatIsSpokenOfAnAnswer(t *testing.T) {
	renderer := md.NewRenderer(secret)
	for markdown, want := range map[string]string{
		"# Plan\n\n- **Buy** `milk` ✅\n- See [the list](https://example.com) &amp; go, at 5 °C": "Plan.\nBuy milk.\nSee the list & go, at 5 °C.",
		"Run this:\n\n```sh\nrm -rf x\n```\n\n| a |\n|---|\n| b |\n\n![chart](c.png)":           "Run this:",
		"👍 https://example.com":                        "",
		"It is made-up:**secret**-0123456789, I think": "It is " + md.Blanked + ", I think.",
	} {
		if got := spokenWords(markdown, renderer); got != want {
			t.Errorf("%q is spoken as %q", markdown, got)
		}
	}
	long := spokenWords(strings.Repeat("Ein schöner Satz. ", 100_000), renderer)
	if n := utf8.RuneCountInString(long); n > maxSpoken || n < maxSpoken-20 || !strings.HasSuffix(long, "Satz.") {
		t.Errorf("a long answer gave %d characters, which end in %q", n, long[len(long)-20:])
	}
}
