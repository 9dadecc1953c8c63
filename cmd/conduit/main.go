// Conduit lets one person talk to their own Claude Code from Telegram or a terminal.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
)

// version is set by the linker.
var version = "dev"

// commandLine has the subcommands in the order of --help.
type commandLine struct {
	Setup   setup.Command        `cmd:"" group:"Start" help:"Find Claude Code, add a bot and pair your phone."`
	Serve   serveCommand         `cmd:"" group:"Start" help:"Run Conduit in this terminal, until Ctrl-C."`
	Service setup.ServiceCommand `cmd:"" group:"Start" help:"Keep Conduit running in the background, as a user service."`
	Chat    chatCommand          `cmd:"" group:"Start" help:"Talk to Claude in this terminal, or pipe in one question."`
	Run     runCommand           `cmd:"" group:"Start" hidden:"" help:"Serve, and with no bot token, chat in this terminal too."`

	Status statusCommand `cmd:"" group:"Every day" help:"Show conversations, queued messages, what waits for you, and usage."`
	Rules  rulesCommand  `cmd:"" group:"Every day" help:"See and change what runs unasked."`
	Task   taskCommand   `cmd:"" group:"Every day" help:"Schedule work for Claude."`
	Remind remindCommand `cmd:"" group:"Every day" help:"Add a reminder."`
	Todo   todoCommand   `cmd:"" group:"Every day" help:"Keep the to-do list and reminders."`
	Place  placeCommand  `cmd:"" group:"Every day" help:"Name places, and act when you arrive or leave."`
	Memory memoryCommand `cmd:"" group:"Every day" help:"See, add and delete the facts that Claude has saved."`
	Mail   mailCommand   `cmd:"" group:"Every day" help:"Add mail and calendar accounts, for triage and for Claude's tools."`
	Google googleCommand `cmd:"" group:"Every day" help:"Use Gmail and Google Calendar through an OAuth client of your own."`

	AFK     afkCommand     `cmd:"" group:"Your own sessions and scripts" name:"afk" help:"Answer your terminal sessions from Telegram, or stop."`
	Hooks   hooksCommand   `cmd:"" group:"Your own sessions and scripts" help:"Put the hooks for Claude Code or opencode in place."`
	Menubar menubarCommand `cmd:"" group:"Your own sessions and scripts" help:"Print or install a menu for SwiftBar, xbar or Argos."`
	Ask     askCommand     `cmd:"" group:"Your own sessions and scripts" help:"Ask for a decision, from any script."`
	Notify  notifyCommand  `cmd:"" group:"Your own sessions and scripts" help:"Send yourself text or a file, from any script."`
	MCP     mcpCommand     `cmd:"" group:"Your own sessions and scripts" name:"mcp" help:"Give Conduit's tools to another agent, as an MCP server on stdio."`
	Hook    hookCommand    `cmd:"" group:"Your own sessions and scripts" help:"Pass one event on to Conduit. The installed hooks run this."`

	Connect connectCommand `cmd:"" group:"Other machines" help:"Use the Conduit that runs on another machine."`
	Edge    edgeCommand    `cmd:"" group:"Other machines" help:"On a public host, pass web requests on to your Conduit. Needs EDGE_API_SECRET."`

	Doctor     setup.DoctorCommand `cmd:"" group:"Upkeep" help:"Check everything, and say how to mend what fails."`
	Config     configCommand       `cmd:"" group:"Upkeep" help:"See and change the settings."`
	Backup     backupCommand       `cmd:"" group:"Upkeep" help:"Save the database, settings, transcripts and workspace to a file."`
	Restore    restoreCommand      `cmd:"" group:"Upkeep" help:"Restore a backup, or go back to a snapshot of the database."`
	Completion completionCommand   `cmd:"" group:"Upkeep" help:"Print a shell's completion script."`
	Version    versionCommand      `cmd:"" group:"Upkeep" help:"Print the version."`
}

// commandsFor returns the commands that kong needs to know in order to parse args. `conduit hook`
// runs at every event of a terminal session, and would spend most of its time on reading the others.
func commandsFor(args []string) any {
	isHook := slices.Equal(args, []string{"hook"}) || len(args) > 1 && args[0] == "hook" && strings.HasPrefix(args[1], "--agent")
	if !isHook {
		return new(commandLine)
	}
	return new(struct {
		Hook hookCommand `cmd:""`
	})
}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	cli.FollowAllProxy()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	parser := kong.Must(commandsFor(args), kong.Name("conduit"), kong.Description("Talk to your own Claude Code from Telegram or a terminal."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindSingletonProvider(findMachine), kong.Bind(setup.FeatureChecks(featureChecks)), kong.PostBuild(ungroupSubcommands))
	kongplete.Complete(parser) // exits, if it is a shell that asks
	chosen, err := parser.Parse(respell(args))
	if showCommands(err) {
		return 1
	}
	if err != nil {
		return reportError(fmt.Errorf("%w (see `%s --help`)", err, commandMeant(err)))
	}
	return reportError(chosen.Run())
}

func findMachine() (*cli.Machine, error) { return cli.FindMachine(version) }

// reportError prints a command's error, if it has one, and returns the exit status.
func reportError(err error) int {
	if err == nil {
		return 0
	}
	status := 1
	if exit, ok := errors.AsType[cli.ExitError](err); ok {
		status, err = exit.Status, exit.Err
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "conduit:", err)
	}
	return status
}

// ungroupSubcommands keeps the headings of the main help out of each command's own.
func ungroupSubcommands(k *kong.Kong) error {
	for _, command := range k.Model.Children {
		for _, sub := range command.Children {
			sub.Group = &kong.Group{Key: "commands", Title: "Commands:"}
		}
	}
	return nil
}

// showCommands prints the help of a command that was given none of its subcommands, if that is the error.
func showCommands(err error) bool {
	failed, ok := errors.AsType[*kong.ParseError](err)
	if !ok || failed.Context == nil || failed.Context.Error != nil {
		return false
	}
	chosen := failed.Context.Selected()
	return chosen != nil && len(chosen.Children) > 0 && chosen.DefaultCmd == nil && failed.Context.PrintUsage(false) == nil
}

// respell takes the usual other ways to ask for help, the version or the service.
func respell(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version", args[0] == "-v":
		return []string{"version"}
	case slices.Contains([]string{"start", "stop", "restart", "logs"}, args[0]):
		return slices.Concat([]string{"service"}, args)
	}
	return args
}

// commandMeant names the subcommand that parsing had reached.
func commandMeant(err error) string {
	words := []string{"conduit"}
	if failed, ok := errors.AsType[*kong.ParseError](err); ok && failed.Context != nil {
		for _, step := range failed.Context.Path {
			if step.Command != nil {
				words = append(words, step.Command.Name)
			}
		}
	}
	return strings.Join(words, " ")
}

type versionCommand struct{}

func (versionCommand) Run() error {
	fmt.Println("conduit", version)
	return nil
}
