package voice

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"conduit/conduit/store"
)

const (
	speakLimit = 3 * time.Minute
	maxSpeech  = 45 << 20 // within what Telegram takes
	toOpus     = "ffmpeg -v error -i - -vn -ac 1 -c:a libopus -b:a 32k -f ogg -"
)

// Speak makes a voice message of some words. Audio that needs converting stays a plain file where there is no ffmpeg.
func (e Engine) Speak(ctx context.Context, words string) (store.File, error) {
	ctx, cancel := context.WithTimeout(ctx, speakLimit)
	defer cancel()
	synthesize := e.callSpeaker
	if e.Settings.SpeakCommand != "" {
		synthesize = e.runSpeaker
	}
	audio, err := synthesize(ctx, words)
	var file store.File
	if err == nil {
		file, err = e.asVoiceMessage(ctx, audio)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return file, fmt.Errorf("it took over %.0f minutes", speakLimit.Minutes())
	}
	return file, err
}

// runSpeaker gives the command the words on its input, where they cannot be taken for options.
func (e Engine) runSpeaker(ctx context.Context, words string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "conduit-voice-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, "speech.wav")
	printed, err := e.run(ctx, e.Settings.SpeakCommand, dir, output, strings.NewReader(words+"\n"), maxSpeech)
	if err != nil {
		return nil, fmt.Errorf("`voice.speak_command` failed: %w", err)
	}
	switch info, err := os.Stat(output); {
	case errors.Is(err, fs.ErrNotExist):
		return printed, nil
	case err == nil && info.Size() > maxSpeech:
		return nil, fmt.Errorf("`voice.speak_command` wrote more than %d MiB", maxSpeech>>20)
	}
	return os.ReadFile(output)
}

func (e Engine) callSpeaker(ctx context.Context, words string) ([]byte, error) {
	settings := e.Settings
	// Every such service can make MP3, and Telegram takes it as it is.
	body, err := json.Marshal(map[string]string{"model": settings.SpeakModel, "voice": settings.SpeakVoice, "input": words, "response_format": "mp3"})
	if err != nil {
		return nil, err
	}
	speaker := service{url: settings.SpeakURL, route: "/audio/speech", key: settings.SpeakKey, settings: "voice.speak_"}
	if speaker.key == "" && settings.SpeakURL == settings.URL {
		speaker.key = settings.Key
	}
	return e.post(ctx, speaker, "application/json", bytes.NewReader(body), maxSpeech)
}

func (e Engine) asVoiceMessage(ctx context.Context, audio []byte) (store.File, error) {
	const notFound = 127 // the shell's exit status
	if extension := voiceExtension(audio); extension != "" {
		return store.File{Name: "answer" + extension, Data: audio, Voice: true}, nil
	}
	if len(audio) == 0 {
		return store.File{}, errors.New("the speech command or service gave no audio")
	}
	converted, err := e.run(ctx, toOpus, "", "", bytes.NewReader(audio), maxSpeech)
	if err == nil {
		return store.File{Name: "answer.ogg", Data: converted, Voice: true}, nil
	}
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	if hasExited && exit.ExitCode() == notFound && http.DetectContentType(audio) == "audio/wave" {
		return store.File{Name: "answer.wav", Data: audio}, nil
	}
	return store.File{}, fmt.Errorf("ffmpeg could not convert the audio: %w", err)
}

// voiceExtension is empty unless audio is in a format that a voice message may have.
func voiceExtension(audio []byte) string {
	start := string(audio[:min(len(audio), 64)])
	isMP3Frame := len(start) > 1 && start[0] == 0xFF && start[1]&0xE6 == 0xE2
	switch {
	case strings.HasPrefix(start, "OggS") && strings.Contains(start, "OpusHead"):
		return ".ogg"
	case strings.HasPrefix(start, "ID3"), isMP3Frame:
		return ".mp3"
	case strings.Contains(start, "ftypM4A"):
		return ".m4a"
	}
	return ""
}
