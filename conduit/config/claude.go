package config

import (
	"path/filepath"
	"strings"
	"time"

	"conduit/conduit/lazy"
)

const defaultWorkdir = "conduit-workspace"

// Claude is the [claude] table.
type Claude struct {
	Program string // a full path, or a name to look up on PATH
	Workdir string // a full path
	// WorkdirIsDefault tells the folder that Conduit creates from one that the
	// owner chose, whose absence is an error.
	WorkdirIsDefault bool
	Model            string // empty for Claude Code's own choice
	Mode             string // spelt as --permission-mode takes it
	IdleAfter        time.Duration
	HangAfter        time.Duration
}

func (c *Claude) table(home string) table {
	return table{name: "claude", settings: []setting{{
		key:      "program",
		variable: "CONDUIT_CLAUDE",
		help:     "The Claude Code program.",
		fallback: "claude",
		value:    program(&c.Program, home),
	}, {
		key:      "workdir",
		variable: "CONDUIT_WORKDIR",
		help:     "The folder where conversations start. Claude reads inside it without asking. Conduit creates the default; any other must exist.",
		fallback: "~/" + defaultWorkdir,
		value:    c.workdir(home),
	}, {
		key:     "model",
		help:    "The model for new conversations. By default, Claude Code chooses.",
		example: "sonnet",
		value:   modelName(&c.Model),
	}, {
		key:      "mode",
		help:     "The permission mode for new conversations. With bypassPermissions, Claude runs commands without asking you.",
		fallback: "default",
		value:    oneOf(&c.Mode, "default", "acceptEdits", "plan", "auto", "bypassPermissions"),
	}, {
		key:      "idle_after",
		help:     "How long an idle conversation keeps its Claude process. The next message resumes it.",
		fallback: "30m",
		value:    duration(&c.IdleAfter, ""),
	}, {
		key:      "hang_after",
		help:     "How long Claude may be silent, with no tool running, before you are told that it seems hung.",
		fallback: "5m",
		value:    duration(&c.HangAfter, ""),
	}}}
}

func (c *Claude) workdir(home string) value {
	path := fullPath(&c.Workdir, home)
	return value{expected: path.expected, parse: func(text string) error {
		err := path.parse(text)
		c.WorkdirIsDefault = c.Workdir == filepath.Join(home, defaultWorkdir)
		return err
	}}
}

// A name may end in a bracket, as "opus[1m]" does, but not in a sentence's punctuation.
var modelPattern = lazy.Regexp(`^\w([!-~]*[\w\]])?$`)

func modelName(field *string) value {
	return value{
		expected: `a model's name with no spaces or final punctuation, such as "sonnet" or "opus"`,
		parse: func(text string) error {
			if !modelPattern().MatchString(text) {
				return errUnexpected
			}
			// Anthropic's names are lower case. A cloud provider's path may not be.
			if !strings.ContainsAny(text, ":/") {
				text = strings.ToLower(text)
			}
			*field = text
			return nil
		},
	}
}

// IsModelName says whether text could name a model.
func IsModelName(text string) bool { return modelPattern().MatchString(text) }
