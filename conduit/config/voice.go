package config

import "strings"

// Voice is the [voice] table.
type Voice struct {
	Command  string // for sh, with the recording as $1
	URL      string // with no final slash
	Key      string
	Model    string
	Language string // empty to have it detected
}

// VoiceUnset is a sentence for the owner, who has sent a voice note that nothing can transcribe.
const VoiceUnset = "voice notes need a transcriber: in the `[voice]` table of `config.toml`, set `command` to a program that " +
	"prints the transcript, or `url` and `key` to an OpenAI-compatible service, then send /restart"

// IsSet says whether voice notes can be transcribed.
func (v Voice) IsSet() bool { return v.Command != "" || v.URL != "" }

func (v *Voice) table(string) table {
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
	return table{name: "voice", settings: []setting{{
		key:     "command",
		help:    "A shell command that prints the transcript of a voice note. The recording is $1, or else its last argument. It is used in preference to url.",
		example: "~/bin/transcribe",
		value: value{expected: "a shell command", parse: func(text string) error {
			v.Command = strings.TrimSpace(text)
			return nil
		}},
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
	}}}
}
