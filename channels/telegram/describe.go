package telegram

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/md"
)

// describe puts in words what a message shows that is neither text nor a file. It is empty if
// there is nothing of the kind, or nothing that a bot can see.
func describe(m *models.Message) string {
	at := func(l models.Location) string {
		return fmt.Sprintf("latitude %.6f, longitude %.6f", l.Latitude, l.Longitude)
	}
	switch {
	case m.Venue != nil:
		return "A place: " + m.Venue.Title + ", " + m.Venue.Address + " (" + at(m.Venue.Location) + ")"
	case m.Location != nil:
		return "A location: " + at(*m.Location)
	case m.Contact != nil:
		return md.JoinParagraphs("A contact: "+strings.TrimSpace(m.Contact.FirstName+" "+m.Contact.LastName)+", "+m.Contact.PhoneNumber, m.Contact.VCard)
	case m.Poll != nil:
		return describePoll(m.Poll)
	case m.Checklist != nil:
		return describeChecklist(m.Checklist)
	case m.Sticker != nil:
		return strings.TrimSpace("A sticker " + m.Sticker.Emoji)
	case m.Dice != nil:
		return fmt.Sprintf("A throw of %s, which came out as %d", m.Dice.Emoji, m.Dice.Value)
	case m.Game != nil:
		return md.JoinParagraphs("A game: "+m.Game.Title, m.Game.Description, m.Game.Text)
	case m.Invoice != nil:
		price := fmt.Sprintf("Total: %d, in the smallest unit of %s", m.Invoice.TotalAmount, m.Invoice.Currency)
		return md.JoinParagraphs("An invoice: "+m.Invoice.Title, m.Invoice.Description, price)
	}
	return ""
}

func describePoll(poll *models.Poll) string {
	lines := []string{"A poll: " + poll.Question}
	for _, option := range poll.Options {
		line := "- " + option.Text
		if poll.TotalVoterCount > 0 {
			line += " (" + md.Count(option.VoterCount, "vote") + ")"
		}
		lines = append(lines, line)
	}
	return md.JoinParagraphs(strings.Join(lines, "\n"), poll.Description, poll.Explanation)
}

func describeChecklist(list *models.Checklist) string {
	lines := []string{"A checklist: " + markUp(list.Title, list.TitleEntities)}
	for _, task := range list.Tasks {
		done := task.CompletionDate != 0 || task.CompletedByUser != nil || task.CompletedByChat != nil
		lines = append(lines, "- "+checkbox(done)+" "+markUp(task.Text, task.TextEntities))
	}
	return strings.Join(lines, "\n")
}

// describeKeyboard lists the buttons under a message, which in a forward often hold its only link.
func describeKeyboard(m *models.Message) string {
	if m.ReplyMarkup == nil {
		return ""
	}
	var buttons []string
	for _, button := range slices.Concat(m.ReplyMarkup.InlineKeyboard...) {
		buttons = append(buttons, describeButton(button.Text, button.URL))
	}
	return strings.Join(buttons, " ")
}

func describeButton(label, url string) string {
	if url == "" {
		return "[button: " + label + "]"
	}
	return "[button: " + label + "](" + url + ")"
}

func checkbox(ticked bool) string {
	if ticked {
		return "[x]"
	}
	return "[ ]"
}

func quoteLines(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
