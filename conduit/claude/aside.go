package claude

import (
	"context"
	"errors"
	"strings"
)

// Aside is a question that is answered from the session's history and does not join it. It may be
// asked during a turn, and an Interrupt does not end it.
type Aside struct {
	Question string
	Answer   string
}

func (a *Aside) ask(ctx context.Context, c *Child) error {
	var answer struct {
		Response string `json:"response"`
		// Synthetic marks the CLI's own words, such as "(API error: …)", in place of the model's.
		Synthetic bool `json:"synthetic"`
	}
	if err := c.call(ctx, object{"subtype": "side_question", "question": a.Question}, &answer); err != nil {
		return err
	}
	text := strings.TrimSpace(answer.Response)
	switch {
	case text == "":
		return errors.New("the answer was empty")
	case answer.Synthetic:
		return errors.New(strings.TrimSuffix(strings.TrimPrefix(text, "("), ")"))
	}
	a.Answer = text
	return nil
}
