package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

type askCommand struct {
	Question []string `arg:"" optional:"" help:"What to ask. It gets Allow and Deny, and a typed reply counts as Deny."`
	Option   []string `sep:"none" placeholder:"LABEL" help:"Offer this answer instead. Repeat it for each. You can still type your own."`
	Text     bool     `help:"Ask for a typed answer instead."`
	Timeout  string   `placeholder:"DURATION" help:"How long to wait, such as 10m. The default is approvals.timeout."`
	JSON     bool     `help:"Print JSON. With no question, read a tool call from stdin: tool_name, tool_input, and perhaps cwd and session_id."`
}

// Run exits 0 for allowed or answered, 2 for denied, and 1 for anything else.
func (c askCommand) Run(ctx context.Context, m *cli.Machine) error {
	e := terminal.Event{Question: strings.Join(c.Question, " "), Options: c.Option, FreeText: c.Text}
	switch {
	case strings.TrimSpace(e.Question) != "":
	case !c.JSON:
		return errors.New(`give a question, as in: conduit ask "Deploy to production?"`)
	default:
		if err := terminal.Decode(os.Stdin, &e); err != nil {
			return err
		}
		e.Name, e.Text, e.File = "", "", nil
		if e.Tool == "" && e.Question == "" {
			return errors.New("the JSON on stdin has no tool_name")
		}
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
	Text []string `arg:"" optional:"" help:"What to say. With no text and no file, it is read from stdin."`
	File string   `placeholder:"PATH" help:"A file to send, of at most 20 MiB."`
}

func (c notifyCommand) Run(ctx context.Context, m *cli.Machine) error {
	e := terminal.Event{Text: strings.Join(c.Text, " ")}
	switch {
	case c.File != "":
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		e.File = &store.File{Name: filepath.Base(c.File)}
		if e.File.Data, err = readAtMostAFile(file); err != nil {
			return err
		}
	case len(c.Text) == 0 && !term.IsTerminal(int(os.Stdin.Fd())):
		data, err := readAtMostAFile(os.Stdin)
		if err != nil {
			return err
		}
		e.Text = string(data)
	}
	if strings.TrimSpace(e.Text) == "" && e.File == nil {
		return errors.New("there is nothing to send: give text, or --file")
	}
	_, err := postScript(ctx, m, e)
	return err
}

func readAtMostAFile(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, terminal.LargestFile+1))
	if len(data) > terminal.LargestFile {
		return nil, fmt.Errorf("that is larger than %d MiB", terminal.LargestFile>>20)
	}
	return data, err
}
