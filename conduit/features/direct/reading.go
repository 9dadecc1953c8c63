package direct

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

// This file finds the command line in what a phone has made of it.

const (
	// maxPhoneCommand is less than one message holds. An app cuts a longer text into pieces, and
	// drops the space or the line break at each cut.
	maxPhoneCommand = 4000 // characters
	// maxCommand is less than Linux allows one argument.
	maxCommand = 100_000 // bytes
)

// The channel writes a message's code and links as Markdown.
var (
	innerBlock = lazy.Regexp("(?s)\n?```[^\n`]*\n(.*?)\n```\n?")
	innerSpan  = lazy.Regexp("`([^`]+)`")
	innerLink  = lazy.Regexp(`\[([^\]\n]+)\]\((?:https?|tg)://[^\s)]+\)`)
)

// checkCommand says why a command line cannot be run as it is, from any channel.
func checkCommand(text string) error {
	switch {
	case len(text) > maxCommand:
		return fmt.Errorf("the command is longer than %d kB, so it was not run: save it as a script", maxCommand/1000)
	case strings.ContainsRune(text, 0):
		return errors.New("the command holds a NUL character, which no shell takes, so it was not run")
	case strings.Contains(text, md.Blanked):
		return errors.New("the command holds one of Conduit's own secrets, which are blanked as they arrive, so it was not run")
	}
	return nil
}

// readFromPhone gives the command line as it arrived, less any code formatting around the whole
// of it. plain differs from that if the phone may have changed what was typed.
func readFromPhone(text string) (arrived, plain string, err error) {
	if utf8.RuneCountInString(text) > maxPhoneCommand {
		return "", "", fmt.Errorf("the command is longer than %d characters, and the app may have cut it up, so it was not run: send it as a script", maxPhoneCommand)
	}
	if code, language, isCode := md.WholeCode(text); isCode {
		// An app takes the first word after the fence for a language, though it may be the command.
		if !slices.Contains([]string{"", "sh", "bash", "zsh", "fish", "shell", "console"}, strings.ToLower(language)) {
			return "", "", fmt.Errorf("the code block begins with `%s`, which may be its language or a part of the command, so it was not run: start the command on the line after the fence", language)
		}
		return code, plainPunctuation(code), nil
	}
	plain = text
	for _, markup := range []*regexp.Regexp{innerBlock(), innerSpan(), innerLink()} {
		plain = markup.ReplaceAllString(plain, "$1")
	}
	return text, plainPunctuation(plain), nil
}

// plainPunctuation undoes what a keyboard's smart punctuation, or a web page, does to a command.
func plainPunctuation(text string) string {
	return strings.NewReplacer(
		"“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`, "‘", "'", "’", "'", "‚", "'",
		"—", "--", "–", "-", "−", "-", "…", "...", "\u00a0", " ", "\u202f", " ", "\u200b", "", "\u200e", "", "\u200f", "", "\ufeff", "",
	).Replace(text)
}
