package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

type askCommand struct {
	Question []string `arg:"" optional:"" help:"What to ask. It gets Allow and Deny. Text from stdin is shown under it, and a last argument of - waits for all of that."`
	Option   []string `sep:"none" placeholder:"LABEL" help:"Offer this answer instead. Repeat it for each. You can still type your own."`
	Text     bool     `help:"Ask for a typed answer instead."`
	Timeout  string   `placeholder:"DURATION" help:"How long to wait, such as 10m. The default is approvals.timeout."`
	JSON     bool     `help:"Print JSON. With no question, read a tool call from stdin: tool_name, tool_input, and perhaps cwd and session_id."`
}

// Run exits 0 for allowed or answered, 2 for denied, and 1 for anything else.
func (c askCommand) Run(ctx context.Context, m *cli.Machine) error {
	e, err := c.event(ctx)
	if err != nil {
		return err
	}
	if c.Timeout != "" {
		timeout, err := config.ParseDelay(c.Timeout)
		if err != nil || timeout == 0 {
			return errors.New(`--timeout takes a length of time with its unit, such as "90s" or "10m"`)
		}
		e.Timeout = timeout.Seconds()
	}
	result, err := postScript(ctx, m, e)
	if err != nil {
		return err
	}
	answered := result.Outcome == terminal.Allowed || result.Outcome == terminal.Answered || result.Outcome == terminal.Denied
	if c.JSON {
		err = m.PrintJSON(result)
	} else if answered {
		_, err = fmt.Fprintln(m.Out, cmp.Or(result.Answer, result.Outcome))
	}
	switch {
	case result.Outcome == terminal.TimedOut:
		return errors.New("no answer came in time")
	case !answered:
		return errors.New("the question was withdrawn")
	case result.Outcome == terminal.Denied:
		return cli.ExitError{Status: 2, Err: err}
	}
	return err
}

// event is the question, or else the tool call on stdin.
func (c askCommand) event(ctx context.Context) (terminal.Event, error) {
	e := terminal.Event{Options: c.Option, FreeText: c.Text}
	if c.JSON && strings.TrimSpace(strings.Join(c.Question, "")) == "" {
		if err := terminal.Decode(os.Stdin, &e); err != nil {
			return e, err
		}
		e.Name, e.Text, e.File = "", "", nil
		if e.Tool == "" && e.Question == "" {
			return e, errors.New("the JSON on stdin has no tool_name")
		}
		return e, nil
	}
	in, err := readScriptInput(ctx, c.Question, false)
	if err != nil {
		return e, err
	}
	e.Question, e.Piped = in.words, in.piped
	if strings.TrimSpace(in.words) == "" {
		e.Question, e.Piped = in.piped, ""
	}
	if strings.TrimSpace(e.Question) == "" {
		return e, errors.New(`give a question, as in: conduit ask "Deploy to production?"`)
	}
	return e, nil
}

func postScript(ctx context.Context, m *cli.Machine, e terminal.Event) (result terminal.Result, err error) {
	settings, err := m.LoadSettings()
	if err != nil {
		return result, err
	}
	if !filepath.IsAbs(e.Cwd) {
		e.Cwd, _ = projectFolder(e.Cwd) // a script can outlive its folder, and then names none
	}
	return postHook(ctx, m, settings, e)
}

type notifyCommand struct {
	Text   []string `arg:"" optional:"" help:"What to say. Text from stdin is shown under it, and a last argument of - waits for all of that."`
	File   string   `placeholder:"PATH" help:"A file to send, of at most 20 MiB."`
	Silent bool     `help:"Make no sound."`
}

func (c notifyCommand) Run(ctx context.Context, m *cli.Machine) error {
	e := terminal.Event{Silent: c.Silent}
	if c.File != "" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		e.File = &store.File{Name: filepath.Base(c.File)}
		if e.File.Data, err = readAtMostAFile(file); err != nil {
			return err
		}
	}
	stdinIsAll := len(c.Text) == 0 && e.File == nil
	in, err := readScriptInput(ctx, c.Text, stdinIsAll)
	if err != nil {
		return err
	}
	e.Text, e.Piped = in.words, in.piped
	if stdinIsAll {
		e.Text, e.Piped = in.piped, ""
	}
	if strings.TrimSpace(e.Text+e.Piped) == "" && e.File == nil {
		return errors.New("there is nothing to send: give text, or --file")
	}
	_, err = postScript(ctx, m, e)
	return err
}
