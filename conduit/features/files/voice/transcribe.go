package voice

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"os"
	"path/filepath"
	"strings"
	"time"

	"conduit/conduit/lazy"
)

const (
	transcribeLimit = 10 * time.Minute
	maxTranscript   = 1 << 20
)

// ErrNoTranscriber is a sentence for the owner.
var ErrNoTranscriber = errors.New("there is no transcriber yet: run `conduit setup` on Conduit's machine, or fill in the `[voice]` table " +
	"of `config.toml`. Then send /restart, and tap Retry")

// Transcribe gives the words of a recording. Transcribers tell its format by its extension, such as ".ogg".
func (e Engine) Transcribe(ctx context.Context, extension string, audio []byte) (words string, err error) {
	ctx, cancel := context.WithTimeout(ctx, transcribeLimit)
	defer cancel()
	name := "recording" + extension
	switch {
	case e.Settings.Command != "":
		words, err = e.runTranscriber(ctx, name, audio)
	case e.Settings.URL != "":
		words, err = e.callTranscriber(ctx, name, audio)
	default:
		err = ErrNoTranscriber
	}
	words = strings.TrimSpace(strings.ToValidUTF8(words, "\uFFFD"))
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("it took over %.0f minutes", transcribeLimit.Minutes())
	case err == nil && words == "":
		return "", errors.New("the transcriber heard no words in it")
	}
	return words, err
}

var usesArgument = lazy.Regexp(`\$\{?[1@*]`)

func (e Engine) runTranscriber(ctx context.Context, name string, audio []byte) (string, error) {
	dir, err := os.MkdirTemp("", "conduit-voice-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	recording := filepath.Join(dir, name)
	if err := os.WriteFile(recording, audio, 0o600); err != nil {
		return "", err
	}
	command := e.Settings.Command
	if !usesArgument().MatchString(command) {
		command += ` "$1"`
	}
	words, err := e.run(ctx, command, dir, recording, nil, maxTranscript)
	if err != nil {
		return "", fmt.Errorf("`voice.command` failed: %w", err)
	}
	return string(words), nil
}

func (e Engine) callTranscriber(ctx context.Context, name string, audio []byte) (string, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", name)
	if err != nil {
		return "", err
	}
	_, err = file.Write(audio)
	if e.Settings.Language != "" {
		err = errors.Join(err, form.WriteField("language", e.Settings.Language))
	}
	if err := errors.Join(err, form.WriteField("model", e.Settings.Model), form.Close()); err != nil {
		return "", err
	}
	transcriber := service{url: e.Settings.URL, route: "/audio/transcriptions", key: e.Settings.Key, settings: "voice."}
	data, err := e.post(ctx, transcriber, form.FormDataContentType(), &body, maxTranscript)
	if err != nil {
		return "", err
	}
	var answer struct{ Text *string }
	if json.Unmarshal(data, &answer) != nil || answer.Text == nil {
		return "", errors.New("the service's answer holds no transcript: check `voice.url`")
	}
	return *answer.Text, nil
}
