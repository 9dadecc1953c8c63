// Conduit lets one person talk to their own Claude Code from Telegram or a terminal.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

// version is set by the linker.
var version = "dev"

type commandLine struct {
	Upkeep     upkeepCommands    `embed:""`
	Serve      serveCommand      `cmd:"" help:"Run the daemon in the foreground."`
	Status     statusCommand     `cmd:"" help:"Show conversations, queues, pending requests and usage."`
	Rules      rulesCommand      `cmd:"" help:"See and change what runs unasked."`
	Terminal   chatCommands      `embed:""`
	Tasks      taskCommands      `embed:""`
	Away       afkCommands       `embed:""`
	Memory     memoryCommands    `embed:""`
	Mail       googleCommands    `embed:""`
	Places     placeCommands     `embed:""`
	Outside    edgeCommands      `embed:""`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parser := kong.Must(new(commandLine), kong.Name("conduit"), kong.Description("Talk to your own Claude Code from Telegram or a terminal."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindSingletonProvider(findMachine))
	kongplete.Complete(parser) // exits, if it is a shell that asks
	chosen, err := parser.Parse(args)
	if err != nil {
		err = fmt.Errorf("%w (see `conduit --help`)", err)
	} else if err = chosen.Run(); err == nil {
		return 0
	}
	status := 1
	if exit, ok := errors.AsType[exitError](err); ok {
		status, err = exit.status, exit.err
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "conduit:", err)
	}
	return status
}

// exitError sets the exit status. With no error inside, nothing is printed.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

type versionCommand struct{}

func (versionCommand) Run() error {
	fmt.Println("conduit", version)
	return nil
}
