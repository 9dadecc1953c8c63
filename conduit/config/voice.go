package config

import "strings"

// Voice is the [voice] table.
type Voice struct {
	Command  string // for sh, with the recording as $1
	URL      string // with no final slash
	Key      string
	Model    string
	Language string // empty to have it detected

	SpeakCommand string // for sh, with the words on its input
	SpeakURL     string // with no final slash
	SpeakKey     string
	SpeakModel   string
	SpeakVoice   string
}

// CanTranscribe says whether there is a transcriber.
func (v Voice) CanTranscribe() bool { return v.Command != "" || v.URL != "" }

// CanSpeak says whether there is a speech command or service.
func (v Voice) CanSpeak() bool { return v.SpeakCommand != "" || v.SpeakURL != "" }

// Take gives one of the table's keys, such as "url", a value as the owner would type it. It writes no file.
func (v *Voice) Take(key, text string) error {
	s, _ := findSetting(settingsOf([]table{v.table()}), "voice."+key)
	return s.set(text)
}

func (v *Voice) table() table {
	word := func(field *string, expected string) value {
		return value{
			expected: expected,
			parse: func(text string) error {
				if len(strings.Fields(text)) != 1 {
					return errUnexpected
				}
				*field = strings.TrimSpace(text)
				return nil
			},
			canonical: func() string { return *field },
		}
	}
	command := func(field *string) value {
		return value{expected: "a shell command", parse: func(text string) error {
			*field = strings.TrimSpace(text)
			return nil
		}}
	}
	return table{name: "voice", settings: []setting{{
		key:     "command",
		help:    "A shell command that prints the transcript of a voice note. The recording is $1, or else its last argument. It is used in preference to url.",
		example: "~/bin/transcribe",
		value:   command(&v.Command),
	}, {
		key:     "url",
		help:    "An OpenAI-compatible service that transcribes voice notes. Recordings are uploaded to it.",
		example: "https://api.openai.com/v1",
		value:   baseURL(&v.URL),
	}, {
		key:      "key",
		variable: "CONDUIT_VOICE_KEY",
		help:     "That service's API key, if it needs one.",
		secret:   true,
		value:    word(&v.Key, "an API key, with no spaces"),
	}, {
		key:      "model",
		help:     "The model to ask that service for.",
		fallback: "whisper-1",
		value:    word(&v.Model, "a model's name, with no spaces"),
	}, {
		key:     "language",
		help:    "The language that you speak, for that service. By default it is detected.",
		example: "en",
		value: value{expected: `a language code, such as "en" or "de"`, parse: func(text string) error {
			// Services take no region.
			v.Language, _, _ = strings.Cut(strings.ReplaceAll(strings.ToLower(text), "_", "-"), "-")
			if n := len(v.Language); n != 2 && n != 3 {
				return errUnexpected
			}
			return nil
		}},
	}, {
		key:     "speak_command",
		help:    "A shell command that speaks the text on its input. It prints the audio, or writes it to $1. It is used in preference to speak_url.",
		example: "espeak-ng --stdout",
		value:   command(&v.SpeakCommand),
	}, {
		key:     "speak_url",
		help:    "An OpenAI-compatible service that speaks answers. Their text is sent to it.",
		example: "https://api.openai.com/v1",
		value:   baseURL(&v.SpeakURL),
	}, {
		key:    "speak_key",
		help:   "That service's API key. It is voice.key by default, if both addresses are the same.",
		secret: true,
		value:  word(&v.SpeakKey, "an API key, with no spaces"),
	}, {
		key:      "speak_model",
		help:     "The speech model to ask that service for.",
		fallback: "tts-1",
		value:    word(&v.SpeakModel, "a model's name, with no spaces"),
	}, {
		key:      "speak_voice",
		help:     "The voice to ask that service for.",
		fallback: "alloy",
		value:    word(&v.SpeakVoice, "a voice's name, with no spaces"),
	}}}
}
