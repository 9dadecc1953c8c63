package commands

import (
	"context"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has /help. Its first page fits a phone's screen, and its buttons turn to the others.

const (
	helpButton = "help"
	// The other pages, as a button or the word after /help names them.
	morePage   = "more"
	topicsPage = "topics"
)

// Section is a heading of /help, with the names of the commands under it.
type Section struct {
	Heading string
	Names   []string
}

// Help says how /help arranges the commands.
type Help struct {
	// Everyday names the commands of the first page, in order. If it is empty, that page has them all.
	Everyday []string
	// Sections group the other commands.
	Sections []Section
	// Topics, if set, is the page that explains topics.
	Topics md.Doc
}

// Arrange sorts commands: the everyday ones, then any that are in no section, then each section's.
func (h Help) Arrange(commands []conduit.Command) []conduit.Command {
	var inSections []string
	for _, section := range h.Sections {
		inSections = append(inSections, section.Names...)
	}
	rank := func(c conduit.Command) int {
		if i := slices.Index(h.Everyday, c.Name); i >= 0 {
			return i
		}
		return len(h.Everyday) + 1 + slices.Index(inSections, c.Name)
	}
	return slices.SortedStableFunc(slices.Values(commands), func(a, b conduit.Command) int { return rank(a) - rank(b) })
}

func (h Help) isEveryday(command string) bool {
	return len(h.Everyday) == 0 || slices.Contains(h.Everyday, command)
}

func (h Help) headingOf(command string) string {
	for _, section := range h.Sections {
		if slices.Contains(section.Names, command) {
			return section.Heading
		}
	}
	return ""
}

// showHelp serves the command and its buttons.
func (f *feature) showHelp(_ context.Context, a *conduit.Action) error {
	help := f.options.Help
	var everyday, others []conduit.Command
	for _, c := range help.Arrange(f.router.Commands()) {
		switch {
		case a.Audience() == store.Group && !c.InShared:
		case help.isEveryday(c.Name):
			everyday = append(everyday, c)
		default:
			others = append(others, c)
		}
	}
	back := outbox.Row(outbox.NewButton("⬅️ Back", helpButton))
	switch page := strings.ToLower(a.Args); {
	case page == morePage:
		passedOn := md.Format("Any other command, such as /compact or a skill, goes to Claude.")
		a.Revise(outbox.Message{Text: md.Paragraphs(help.list(others), passedOn), Buttons: back})
	case page == topicsPage && !help.Topics.IsEmpty():
		a.Revise(outbox.Message{Text: help.Topics, Buttons: back})
	default:
		a.Revise(help.firstPage(everyday))
	}
	return nil
}

func (h Help) firstPage(everyday []conduit.Command) outbox.Message {
	buttons := []outbox.Button{outbox.NewButton("More commands", helpButton, morePage)}
	if !h.Topics.IsEmpty() {
		buttons = append(buttons, outbox.NewButton("About topics", helpButton, topicsPage))
	}
	intro := md.Format("Just write, and Claude Code answers from your machine.")
	return outbox.Message{Text: md.Paragraphs(intro, h.list(everyday)), Buttons: outbox.Row(buttons...)}
}

// list gives each command a line, under the heading of its section.
func (h Help) list(commands []conduit.Command) md.Doc {
	var paragraphs, lines []md.Doc
	heading := ""
	for _, c := range commands {
		if next := h.headingOf(c.Name); next != heading {
			heading = next
			paragraphs = append(paragraphs, md.Lines(lines...))
			lines = []md.Doc{md.Bold(heading)}
		}
		lines = append(lines, md.Format("/%s · %s", c.Name, c.Help))
	}
	return md.Paragraphs(append(paragraphs, md.Lines(lines...))...)
}
