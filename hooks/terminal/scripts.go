package terminal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// These are in characters.
const (
	longestText  = 20_000 // of a script's question or notice; more belongs in a file
	longestPiped = 3500   // that a notice shows in the chat; more is attached
)

// script answers a request that names no event. It does so in every mode.
func (s *Service) script(ctx context.Context, c *call) (Result, error) {
	for _, text := range []*string{&c.Question, &c.Text, &c.Piped} {
		*text = s.Renderer.Terminal(*text, md.Cut{})
	}
	c.Question, c.Text = strings.TrimSpace(c.Question), strings.TrimSpace(c.Text)
	tells := c.Text != "" || c.File != nil || c.Piped != "" && c.Question == ""
	var output *store.File
	if tells && utf8.RuneCountInString(c.Piped) > longestPiped {
		output, c.Piped = &store.File{Name: "output.txt", Data: []byte(c.Piped + "\n")}, ""
	}
	kinds := slices.DeleteFunc([]bool{c.Question != "", c.Tool != "", tells}, func(given bool) bool { return !given })
	_, paired := s.Outbox.Home()
	switch {
	case len(kinds) != 1:
		return Result{}, errors.New("give one of question, tool_name, or text and file")
	case utf8.RuneCountInString(c.Question+c.Text+c.Piped+strings.Join(c.Options, "")) > longestText:
		return Result{}, fmt.Errorf("the text is longer than %d characters: send it as a file", longestText)
	case c.Timeout < 0 || c.Timeout > longestWait.Seconds():
		return Result{}, fmt.Errorf("the time-out must be from 0 to %d days", longestWait/(24*time.Hour))
	case !paired:
		return Result{}, errors.New("there is no chat to write to: pair Telegram with `conduit setup`")
	case tells:
		return Result{Outcome: Sent}, s.tell(c, output)
	}
	check, err := c.poseQuestion()
	if err != nil {
		return Result{}, err
	}
	q, err := s.decide(ctx, c, s.request(c), check, func(q *store.Request) {
		// A script takes "allowed" for the owner's word, so silence never gives it.
		q.AllowLate = false
		if c.Timeout > 0 {
			q.Deadline = time.Now().Add(seconds(c.Timeout))
		}
	})
	return resultOf(q), err
}

// poseQuestion makes a tool call of a script's question, if it has one.
func (c *call) poseQuestion() (check *conduit.CheckResult, err error) {
	switch {
	case c.Question == "":
	case len(c.Options) == 0 && !c.FreeText:
		c.Tool = "Ask"
		check = &conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "Decision", Details: []conduit.Detail{{Text: c.Question, Prose: true}}}
		if c.Piped != "" {
			check.Details = append(check.Details, conduit.Detail{Language: "text", Text: c.Piped})
		}
		c.Input, err = json.Marshal(map[string]string{"description": c.Question})
	default:
		var options []map[string]string
		for _, option := range c.Options {
			option = strings.TrimSpace(option)
			if option == "" {
				return nil, errors.New("an option is empty")
			}
			options = append(options, map[string]string{"label": option})
		}
		c.Tool = QuestionTool
		c.Input, err = json.Marshal(map[string]any{
			"description": c.Question, "questions": []any{map[string]any{"question": c.Question, "piped": c.Piped, "options": options}},
		})
	}
	return check, err
}

// tell sends a notice, followed by any piped output that was too long for it.
func (s *Service) tell(c *call, output *store.File) error {
	text := md.Paragraphs(approval.Heading("🔔", "Notice", c.label(s.Renderer)), md.Text(c.Text), approval.PipedText(c.Piped))
	m := outbox.Message{Text: text, Silent: c.Silent}
	if file := c.File; file != nil {
		if len(file.Data) == 0 || len(file.Data) > LargestFile {
			return fmt.Errorf("a file must hold from 1 byte to %d MiB", LargestFile>>20)
		}
		m.File = &store.File{Name: baseName(s.Renderer, cmp.Or(file.Name, "file"), 200), Data: file.Data}
	}
	return s.DB.Update(func(tx *store.Tx) error {
		if err := s.Outbox.Tell(tx, m); err != nil || output == nil {
			return err
		}
		return s.Outbox.Tell(tx, outbox.Message{File: output, Silent: true})
	})
}
