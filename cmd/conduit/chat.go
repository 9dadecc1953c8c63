package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"conduit/channels/tui"
	"conduit/channels/websocket/protocol"
	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/disk"
)

type chatCommand struct {
	Question   []string `arg:"" optional:"" help:"Print the answer to this and exit. Claude also gets any text that is piped in."`
	Name       string   `short:"n" xor:"seat" placeholder:"NAME" help:"The conversation (main, or script for one question)."`
	Telegram   bool     `short:"t" xor:"seat" help:"Carry on the conversation of your private Telegram chat."`
	Attach     string   `xor:"seat" placeholder:"TITLE" help:"Carry on the conversation of a Telegram group or topic."`
	Host       string   `placeholder:"URL" help:"The address of Conduit on another machine. The default is CONDUIT_URL, or the one from conduit connect."`
	Token      string   `placeholder:"TOKEN" help:"Its token (else TUI_AUTH_TOKEN, which other users of this machine cannot see)."`
	PrintToken bool     `help:"Print the token with which another machine can chat through this one."`
}

func (c chatCommand) Run(ctx context.Context, m *cli.Machine) error {
	// What a client sends counts as typed by the owner, commands and all.
	if os.Getenv("CONDUIT_CHILD") != "" {
		return errors.New("`conduit chat` speaks as the owner, so Conduit's own Claude may not run it")
	}
	if c.PrintToken {
		token, err := chatToken(ctx, m)
		if err == nil {
			fmt.Fprintln(m.Out, token)
		}
		return err
	}
	daemon, err := c.daemon(m)
	if err != nil {
		return err
	}
	return c.converse(ctx, m, daemon)
}

func (c chatCommand) converse(ctx context.Context, m *cli.Machine, daemon tui.Daemon) error {
	seat := tui.Seat{Daemon: daemon, Name: c.Name, Attach: c.Attach}
	if c.Telegram {
		seat.Attach = protocol.AttachHome
	}
	if len(c.Question) > 0 || !cli.IsTerminal(os.Stdin) {
		seat.Name = cmp.Or(seat.Name, "script")
		return c.ask(ctx, m, seat)
	}
	if !cli.IsTerminal(os.Stdout) {
		return errors.New("the output is not a terminal: give the question as an argument, or pipe it in")
	}
	seat.Name = cmp.Or(seat.Name, protocol.DefaultName)
	return tui.Run(ctx, seat, tui.Options{
		StateDir: m.Paths.ChatJournals(), Downloads: filepath.Join(m.Paths.Home, "Downloads"), Notes: os.Stderr,
		Folder: folderToOffer(m, seat), Home: m.Paths.Home,
	})
}

// folderToOffer is the present folder, if that may be a project that the seat's conversation is wanted for.
// A new terminal opens in the home folder, and an attached client has come for the work that is there.
func folderToOffer(m *cli.Machine, seat tui.Seat) string {
	folder, err := os.Getwd()
	if err != nil || seat.Daemon.URL != localChatURL || seat.Attach != "" || folder == "/" || disk.RealPath(folder) == disk.RealPath(m.Paths.Home) {
		return ""
	}
	return folder
}

func chatToken(ctx context.Context, m *cli.Machine) (token string, err error) {
	err = m.CallDaemon(ctx, http.MethodGet, "/chat/token", nil, &token)
	return token, err
}

const localChatURL = "ws://conduit/ws"

func localDaemon(m *cli.Machine) tui.Daemon {
	token := func(ctx context.Context) (string, error) { return chatToken(ctx, m) }
	return tui.Daemon{URL: localChatURL, Client: m.SocketClient(), Token: token}
}

func (c chatCommand) daemon(m *cli.Machine) (tui.Daemon, error) {
	settings, err := m.LoadSettings()
	if err != nil {
		return tui.Daemon{}, err
	}
	host, token := cmp.Or(c.Host, settings.AFK.URL), cmp.Or(c.Token, settings.Chat.Token)
	switch {
	case host == "" && c.Token != "":
		return tui.Daemon{}, errors.New("--token is for Conduit on another machine: give its address with --host")
	case host == "":
		return localDaemon(m), nil
	case token == "":
		return tui.Daemon{}, fmt.Errorf("the machine at %s needs its token: run `conduit chat --print-token` there, and give the result in TUI_AUTH_TOKEN or with --token", host)
	}
	return tui.Remote(host, token)
}

func (c chatCommand) ask(ctx context.Context, m *cli.Machine, seat tui.Seat) error {
	var piped string
	if !cli.IsTerminal(os.Stdin) {
		var err error
		if piped, err = cli.ReadStdin(ctx, conduit.MaxInput+1); err != nil {
			return err
		}
	}
	q := tui.Question{Text: piped}
	if len(c.Question) > 0 {
		q = tui.Question{Text: strings.Join(c.Question, " "), Material: piped}
	}
	err := tui.Ask(ctx, seat, q, m.Out, os.Stderr)
	if errors.Is(err, tui.ErrUnanswered) {
		return cli.ExitError{Status: 1}
	}
	return err
}
