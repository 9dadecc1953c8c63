package files

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/program"
	"conduit/conduit/store"
)

const (
	transcribeLimit = 10 * time.Minute
	maxTranscript   = 1 << 20
)

// addTranscript replaces a voice note with its transcript, and shows that to the owner.
func (f *feature) addTranscript(ctx context.Context, conversation store.Conversation, in *store.Input, a store.Attachment) error {
	audio, err := f.download(ctx, in.From.Channel, a)
	if err != nil {
		return err
	}
	words, err := f.transcribe(ctx, recordingName(a.MIME), audio)
	if err != nil {
		return fmt.Errorf("could not transcribe the voice note: %w", err)
	}
	shown := outbox.Message{Text: md.Format("🎤 Transcript\n\n%s", md.Quote(words)), Silent: true}
	if err := f.sayOnce(conversation, in, "transcript:"+a.Ref, shown); err != nil {
		return err
	}
	drop(in, a)
	if a.Source != "" {
		in.Material = append(in.Material, store.Material{Source: "the transcript of a voice note: " + a.Source, Text: words})
	} else {
		in.Text = md.JoinParagraphs(in.Text, "(Transcribed from my voice note, so a word may be misheard.) "+words)
	}
	return nil
}

// recordingName has the extension by which transcribers tell the format.
func recordingName(mediaType string) string {
	switch mediaType {
	case "audio/mpeg", "audio/mp3":
		return "voice.mp3"
	case "audio/mp4", "audio/m4a", "audio/x-m4a":
		return "voice.m4a"
	}
	return "voice.ogg"
}

func (f *feature) transcribe(ctx context.Context, name string, audio []byte) (words string, err error) {
	ctx, cancel := context.WithTimeout(ctx, transcribeLimit)
	defer cancel()
	switch {
	case f.Config.Voice.Command != "":
		words, err = f.runTranscriber(ctx, name, audio)
	case f.Config.Voice.URL != "":
		words, err = f.callTranscriber(ctx, name, audio)
	default:
		err = errors.New(config.VoiceUnset)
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

var usesArgument = regexp.MustCompile(`\$\{?[1@*]`)

// runTranscriber gives the shell the recording's path as an argument, never as part of the command.
func (f *feature) runTranscriber(ctx context.Context, name string, audio []byte) (string, error) {
	dir, err := os.MkdirTemp("", "conduit-voice-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	recording := filepath.Join(dir, name)
	if err := os.WriteFile(recording, audio, 0o600); err != nil {
		return "", err
	}
	command := f.Config.Voice.Command
	if !usesArgument.MatchString(command) {
		command += ` "$1"`
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command, "voice.command", recording)
	cmd.Dir, cmd.Env = dir, f.ChildEnv
	words, err := program.Run(cmd, maxTranscript, f.Renderer)
	if err != nil {
		return "", fmt.Errorf("`voice.command` failed: %w", err)
	}
	return string(words), nil
}

func (f *feature) callTranscriber(ctx context.Context, name string, audio []byte) (string, error) {
	const route = "/audio/transcriptions"
	settings := f.Config.Voice
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", name)
	if err != nil {
		return "", err
	}
	_, err = file.Write(audio)
	if settings.Language != "" {
		err = errors.Join(err, form.WriteField("language", settings.Language))
	}
	if err := errors.Join(err, form.WriteField("model", settings.Model), form.Close()); err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(settings.URL, route)+route, &body)
	if err != nil {
		return "", err
	}
	req.Close = true // voice notes are too rare to keep a connection for
	req.Header.Set("Content-Type", form.FormDataContentType())
	if settings.Key != "" {
		req.Header.Set("Authorization", "Bearer "+settings.Key)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var answer struct {
		Text  *string
		Error struct{ Message string }
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxTranscript)).Decode(&answer) // what it lacks is reported below
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return "", errors.New("the service refused `voice.key`")
	case resp.StatusCode != http.StatusOK:
		reason := f.Renderer.Plain(md.Line(answer.Error.Message, 300))
		return "", fmt.Errorf("the service answered %s: %s", resp.Status, cmp.Or(reason, "check `voice.url`"))
	case answer.Text == nil:
		return "", errors.New("the service's answer holds no transcript: check `voice.url`")
	}
	return *answer.Text, nil
}
