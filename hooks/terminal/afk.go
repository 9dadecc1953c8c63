package terminal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

// This file has /afk, as typed in the chat and in Claude Code.

const modeButton = "afk"

// afkCommand is /afk [MODE [all|PROJECT|SESSION]], and its buttons.
func (s *Service) afkCommand(_ context.Context, a *conduit.Action) error {
	word, target, _ := strings.Cut(strings.Join(strings.Fields(a.Args), " "), " ")
	if word != "" && !strings.EqualFold(word, "status") {
		mode, err := ParseMode(word)
		sw := Switch{Mode: mode, Everywhere: strings.EqualFold(target, "all")}
		if err == nil && target != "" && !sw.Everywhere {
			err = sw.Aim(s.DB.Reader, target)
		}
		if err == nil {
			err = errors.Join(a.Update(sw.Apply), s.ModesChanged())
		}
		if err != nil {
			return err
		}
	}
	status, err := s.Status()
	if err == nil {
		a.Revise(s.statusMessage(status))
	}
	return err
}

func (s *Service) statusMessage(status Status) outbox.Message {
	m := outbox.Message{Text: md.Paragraphs(md.Format("**Terminal sessions**"), md.Text(strings.Join(status.lines(s.Renderer), "\n")))}
	choice := func(label string, mode Mode) outbox.Button {
		return outbox.NewButton(outbox.Ticked(label, mode == status.Global), modeButton, mode)
	}
	m.Buttons = outbox.Row(choice("Remote", Remote), choice("Read-only", ReadOnly), choice("Local", Local))
	if status.HasExceptions() {
		m.Buttons = append(m.Buttons, []outbox.Button{outbox.NewButton("Local everywhere", modeButton, "off all")})
	}
	if status.Global == Remote {
		m.Text = md.Paragraphs(m.Text, md.Sentence(KeyboardHint))
	}
	return m
}

// afkPrompt matches /afk and /afk:WORD as Claude Code passes them to UserPromptSubmit.
var afkPrompt = lazy.Regexp(`(?is)^\s*/afk(?:[:\s](.*))?$`)

const afkHelp = `/afk switches this session between local and remote.
/afk on|off|readonly|inherit sets this session's mode. Add "project" or "global" to set that instead.
/afk project goes through remote, local and inherit for this project, and /afk global switches the global mode.
/afk status shows the modes. A session's own mode beats its project's, which beats the global one.`

// afkInSession carries out /afk for the session in which it was typed, and says what came of it.
func (s *Service) afkInSession(c *call, args string) string {
	said, err := s.switchInSession(c, strings.Fields(strings.ToLower(args)))
	if err != nil {
		return "Conduit: " + err.Error() + ".\n" + afkHelp
	}
	return said
}

func (s *Service) switchInSession(c *call, words []string) (string, error) {
	scope, named := "session", ""
	for _, word := range words {
		switch word {
		case "help":
			return afkHelp, nil
		case "session", "project", "global":
			scope = word
		default:
			named += word
		}
	}
	if named != "status" {
		sw, err := s.sessionSwitch(c, scope, named)
		if err == nil {
			err = s.apply(sw)
		}
		if err != nil {
			return "", err
		}
	}
	session, err1 := s.DB.TerminalSession(c.session.ID)
	modes, err2 := LoadModes(s.DB.Reader)
	mode := modes.of(session)
	said := fmt.Sprintf("Conduit: this session is %s.\nIts project is %s, and the global mode is %s.", mode.Describe(), modes.In(c.Host, session.Folder), modes.Global)
	switch {
	case mode != Remote:
	case session.Mode != "":
		said += "\nWhen it finishes it waits for your reply, and holds what you type. To get the keyboard back, press Esc, then type /afk off."
	default:
		said += "\n" + KeyboardHint
	}
	return said, errors.Join(err1, err2)
}

// sessionSwitch goes on to the next mode if none is named.
func (s *Service) sessionSwitch(c *call, scope, named string) (Switch, error) {
	modes, err := LoadModes(s.DB.Reader)
	sw := Switch{Mode: c.mode.Toggled(), Session: c.session.ID}
	switch {
	case scope == "global" && c.Host != "":
		return sw, errors.New("the global mode can be set only in Telegram, or on the machine where Conduit runs")
	case scope == "global":
		sw = Switch{Mode: modes.Global.Toggled()}
	case scope == "project" && c.session.Folder == "":
		return sw, errors.New("this session has no folder")
	case scope == "project":
		sw = Switch{Mode: Remote, Host: c.Host, Folder: c.session.Folder}
		for _, p := range modes.Projects {
			if p.Host == sw.Host && p.Folder == sw.Folder {
				sw.Mode = map[Mode]Mode{Remote: Local, Local: Inherit, ReadOnly: Inherit}[p.Mode]
			}
		}
	}
	if err == nil && named != "" {
		sw.Mode, err = ParseMode(named)
	}
	return sw, err
}

// modeRequest lets another machine set and see its own mode, and no other.
func (s *Service) modeRequest(c *call) (Result, error) {
	if c.Host == "" || c.Folder == "" {
		return Result{}, errors.New("this request is for another machine, and needs a folder")
	}
	if c.Prompt != "" {
		mode, err := ParseMode(c.Prompt)
		if err == nil {
			err = s.apply(Switch{Mode: mode, Host: c.Host, Folder: c.Folder})
		}
		if err != nil {
			return Result{}, err
		}
	}
	modes, err := LoadModes(s.DB.Reader)
	return Result{Outcome: Answered, Answer: string(modes.In(c.Host, c.Folder))}, err
}
