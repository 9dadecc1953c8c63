package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestNotesThatComeBeforeATranscriberWaitBehindRetry(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.phone.Say("", tg.Voice([]byte("spoken "+claudetest.Mark("a"))))
	w.contains(w.card("Retry", "the voice note").Text, "conduit setup")

	// One that shares its turn with other words holds up none of them.
	release := make(chan struct{})
	w.ask("busy", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("busy"))
	w.phone.Say("", tg.RoundVideo([]byte("filmed "+claudetest.Mark("b"))))
	w.phone.Say("and " + claudetest.Mark("c"))
	w.phone.Say("/status")
	w.see("2 queued")
	close(release)
	w.answered("c")
	w.card("Retry", "the video message")

	w.stop()
	w.configure("[voice]\ncommand = 'cat'\n")
	w.start()
	w.press("Retry", "the voice note")
	w.answered("a")
	w.press("Retry", "the video message")
	w.answered("b")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("b")).Latest, "misheard.) filmed", "video.mp4")
}

func TestAnAudioFileIsSavedAndItsWordsAreMaterial(t *testing.T) {
	w := newWorld(t)
	w.configure("[voice]\ncommand = 'basename \"$1\"; grep -v noise \"$1\"'\n")
	w.start()
	w.phone.Say("sum up "+claudetest.Mark("a"), tg.Audio("talk.mp3", []byte("ferry fares rise")))
	w.answered("a")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("a")).Latest, "the audio file talk.mp3\">\nrecording.mp3\nferry fares rise", "-talk.mp3")
	w.phone.Say("and this "+claudetest.Mark("b"), tg.Audio("hum.mp3", []byte("noise")))
	w.see("Claude gets only the file")
	w.answered("b")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("b")).Latest, "-hum.mp3")
}

func TestAnswersAreSpokenAsTheOwnerChooses(t *testing.T) {
	w := newWorld(t)
	for _, program := range []string{"espeak-ng", "ffmpeg"} {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Skip(program, "is not installed")
		}
		w.env["PATH"] += ":" + filepath.Dir(path)
	}
	w.configure(fmt.Sprintf("[voice]\ncommand = 'cat'\nspeak_command = 'test ! -e %s/mute && tee -a %[1]s/spoken | espeak-ng --stdout'\n", w.work))
	w.start()
	waitForVoices := func(want int) {
		t.Helper()
		w.until("a voice message", func() bool {
			isOther := func(m tg.Message) bool { return !m.FromBot() || m.File == nil || !m.File.Voice || !m.Silent }
			return len(slices.DeleteFunc(w.phone.Messages(), isOther)) == want
		})
	}
	w.chat("typed")
	w.phone.Say("", tg.Voice([]byte(claudetest.Mark("said"))))
	w.answered("said")
	waitForVoices(1)

	w.phone.Say("/speak OFF")
	w.see("No answer is spoken")
	w.phone.Say("", tg.Voice([]byte(claudetest.Mark("muted"))))
	w.answered("muted")
	w.press("Always", "No answer is spoken")
	w.chat("always")
	waitForVoices(2)
	if got, want := w.read("spoken"), claudetest.Answer("said")+"\n"+claudetest.Answer("always")+"\n"; got != want {
		t.Errorf("it spoke %q", got)
	}

	w.write(filepath.Join(w.work, "mute"), "")
	w.chat("broken")
	w.see("Could not speak the answer")
}

func TestSetupTriesATranscriberAndSavesOnlyOneThatWorks(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, header, err := r.FormFile("file"); err != nil || header.Size < 1000 || r.Header.Get("Authorization") != "Bearer made-up-voice-key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"text": "Heard by the service."}`)
	}))
	defer service.Close()
	w := newWorld(t)
	w.emptyPath()
	s := w.setupOnTerminal()
	s.answer("Preset [", "\r")
	s.answer("Transcriber (Enter skips it): ", "1\r")
	s.expect("needs `whisper-cli` and `ffmpeg`")
	w.standIn("ffmpeg", "")
	w.standIn("whisper-cli", "echo Heard by whisper.")
	w.write(filepath.Join(w.home, "my model.bin"), "weights")
	s.answer("Transcriber (Enter skips it): ", "Whisper\r")
	s.answer("Model file [", "~/my model.bin\r")
	w.contains(s.ends(0), "It heard: Heard by whisper.")
	w.contains(w.read("calls"), "-m "+w.home+"/my model.bin -l auto")

	s = w.setupOnTerminal()
	s.answer("Preset [", "\r")
	s.expect("Heard by whisper.")
	for _, attempt := range [][2]string{{"wrong", "refused `voice.key`"}, {"made-up-voice-key", "Heard by the service."}} {
		s.answer("Transcriber (Enter keeps the present one): ", "2\r")
		s.answer("Address [", service.URL+"/\r")
		s.answer("API key", attempt[0]+"\r")
		s.answer("Model [whisper-1]: ", "\r")
		s.expect(attempt[1])
	}
	w.lacks(s.ends(0), "made-up-voice-key")
	settings, err := os.ReadFile(filepath.Join(w.state, "config.toml"))
	w.must(err)
	w.contains(string(settings), service.URL, "made-up-voice-key")
	w.lacks(string(settings), "whisper-cli", "wrong")
}
