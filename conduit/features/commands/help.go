package commands

import (
	"context"
	"slices"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Section is a heading of /help, with the names of the commands under it.
type Section struct {
	Heading string
	Names   []string
}

// Arrange puts commands in the order of the sections. Those that are in none come first.
func Arrange(commands []conduit.Command, sections []Section) []conduit.Command {
	var order []string
	for _, section := range sections {
		order = append(order, section.Names...)
	}
	return slices.SortedStableFunc(slices.Values(commands), func(a, b conduit.Command) int {
		return slices.Index(order, a.Name) - slices.Index(order, b.Name)
	})
}

func (f *feature) headingOf(command string) string {
	for _, section := range f.options.Sections {
		if slices.Contains(section.Names, command) {
			return section.Heading
		}
	}
	return ""
}

func (f *feature) showHelp(_ context.Context, a *conduit.Action) error {
	lines := []md.Doc{md.Format("Write to talk to Claude Code on your machine. What you send while it works is queued for its next turn.")}
	heading := ""
	for _, c := range Arrange(f.router.Commands(), f.options.Sections) {
		if a.Audience() == store.Group && !c.InShared {
			continue
		}
		if next := f.headingOf(c.Name); next != heading {
			heading = next
			lines = append(lines, md.Format("\n%s", md.Bold(heading)))
		}
		lines = append(lines, md.Format("/%s · %s", c.Name, c.Help))
	}
	others := md.Format("Any other command, such as /compact or a skill, goes to Claude.")
	a.Say(outbox.Message{Text: md.Paragraphs(md.Lines(lines...), others, f.options.HelpFooter)})
	return nil
}
