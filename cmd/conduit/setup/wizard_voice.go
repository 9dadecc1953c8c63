package setup

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/features/files/voice"
)

// sampleRecording is espeak-ng saying sampleWords, in the format of a voice note.
//
//go:embed sample.ogg
var sampleRecording []byte

const (
	sampleWords = "Hello. Can you hear me?"
	openAI      = "https://api.openai.com/v1"
)

// chooseTranscriber gives the settings of one that has just worked, or nil to leave them as they are.
func (w *wizard) chooseTranscriber(ctx context.Context, bot chosenBot) (*config.Voice, error) {
	if w.person == nil || bot.token == "" {
		return nil, nil
	}
	prompt := "Transcriber (Enter skips it): "
	w.say("\nIf you want to send voice notes, choose a transcriber to turn them into text.")
	if w.settings.Voice.CanTranscribe() {
		prompt = "Transcriber (Enter keeps the present one): "
		if err := w.tryTranscriber(ctx, w.settings.Voice); err != nil && ctx.Err() == nil {
			w.complain(err)
		}
	}
	w.say("  1. whisper  whisper.cpp, on this machine.")
	w.say("  2. service  OpenAI or a compatible service, which is sent your recordings.")
	w.say("  3. command  A command of your own.")
	for {
		answer, err := w.person.Ask(ctx, prompt, false)
		if err != nil {
			return nil, err
		}
		chosen := w.settings.Voice
		switch strings.ToLower(strings.TrimSuffix(answer, ".")) {
		case "", "n", "no", "none", "skip":
			return nil, nil
		case "1", "whisper":
			chosen.Command, err = w.askForWhisper(ctx)
		case "2", "service":
			err = w.askForService(ctx, &chosen)
		case "3", "command":
			w.say("It runs in sh, with the recording as $1, and prints the transcript.")
			chosen.Command, err = w.person.AskOpenly(ctx, "Command: ")
			if err == nil && chosen.Command == "" {
				continue
			}
		default:
			err = errors.New("type a name from the list, or its number")
		}
		if err == nil {
			err = w.tryTranscriber(ctx, chosen)
		}
		switch {
		case ctx.Err() != nil, errors.Is(err, cli.ErrInterrupted):
			return nil, cli.ErrInterrupted
		case err == nil:
			return &chosen, nil
		}
		w.complain(err)
	}
}

// askForWhisper gives the command that runs whisper.cpp. It names programs by their paths, since a service has a PATH of its own.
func (w *wizard) askForWhisper(ctx context.Context) (string, error) {
	whisper, whisperErr := exec.LookPath("whisper-cli")
	ffmpeg, ffmpegErr := exec.LookPath("ffmpeg")
	if whisperErr != nil || ffmpegErr != nil {
		return "", errors.New("this needs `whisper-cli` and `ffmpeg` on PATH: install whisper.cpp and ffmpeg, as with `brew install whisper-cpp ffmpeg`, then choose again")
	}
	suggested := filepath.Join(w.Paths.Home, "models", "ggml-base.bin")
	w.say("It needs a model, such as ggml-base.bin from https://huggingface.co/ggerganov/whisper.cpp.")
	answer, err := w.person.AskOpenly(ctx, "Model file ["+suggested+"]: ")
	if err != nil {
		return "", err
	}
	model, err := filepath.Abs(config.ExpandHome(cmp.Or(strings.Trim(answer, `"'`), suggested), w.Paths.Home))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(model); err != nil {
		return "", fmt.Errorf("there is no model at %s", model)
	}
	var quoted []any
	for _, path := range []string{ffmpeg, whisper, model} {
		word, err := syntax.Quote(path, syntax.LangPOSIX)
		if err != nil {
			return "", fmt.Errorf("put %q in a command: %w", path, err)
		}
		quoted = append(quoted, word)
	}
	return fmt.Sprintf(`%s -v error -i "$1" -ar 16000 -ac 1 voice.wav && %s -m %s -l auto -np -nt voice.wav`, quoted...), nil
}

func (w *wizard) askForService(ctx context.Context, v *config.Voice) error {
	suggested := cmp.Or(v.URL, openAI)
	address, err := w.person.AskOpenly(ctx, "Address ["+suggested+"]: ")
	if err != nil {
		return err
	}
	present := v.URL
	if err := v.Take("url", cmp.Or(address, suggested)); err != nil {
		return err
	}
	prompt := "API key (hidden; Enter keeps the present one): "
	if v.Key == "" || present != "" && v.URL != present { // One service's key is not for another.
		v.Key, prompt = "", "API key (hidden; Enter for none): "
	}
	key, err := w.person.Ask(ctx, prompt, true)
	if err == nil && key != "" {
		err = v.Take("key", key)
	}
	if err != nil {
		return err
	}
	model, err := w.person.AskOpenly(ctx, "Model ["+v.Model+"]: ")
	if err != nil {
		return err
	}
	v.Command = ""
	return v.Take("model", cmp.Or(model, v.Model))
}

func (w *wizard) tryTranscriber(ctx context.Context, v config.Voice) error {
	settings := w.settings
	settings.Voice = v
	engine := voice.Engine{Settings: v, Env: settings.ChildEnv(os.Environ()), Renderer: settings.NewRenderer()}
	w.say("Trying it on a recording that says %q", sampleWords)
	words, err := engine.Transcribe(ctx, ".ogg", sampleRecording)
	if err != nil {
		return fmt.Errorf("the transcriber does not work: %w", err)
	}
	w.say("It heard: %s", w.Cell(engine.Renderer.Redact(words)))
	return nil
}

// saveTranscriber writes only what has changed, so that a key from the environment stays out of the file.
func (w *wizard) saveTranscriber(chosen *config.Voice) error {
	if chosen == nil {
		return nil
	}
	before := w.settings.Voice
	for _, s := range []struct{ key, from, to string }{
		{"voice.command", before.Command, chosen.Command}, {"voice.url", before.URL, chosen.URL},
		{"voice.key", before.Key, chosen.Key}, {"voice.model", before.Model, chosen.Model},
	} {
		var err error
		switch s.to {
		case s.from:
		case "":
			err = config.Unset(w.Paths, s.key)
		default:
			err = config.Set(w.Paths, s.key, s.to)
		}
		if err != nil && !errors.Is(err, config.ErrNotSet) {
			return err
		}
	}
	return nil
}
