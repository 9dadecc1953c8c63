package programs

import (
	"path"
	"slices"
	"strings"

	"conduit/hooks/rules/shell"
)

// These lists need not be complete. A program that is missing from them fails inside the
// sandbox, and Claude then asks to run it outside.
const (
	loginPrograms = "gh glab hub ssh scp sftp mosh ssh-add gpg docker podman docker-compose kubectl helm aws gcloud gsutil az " +
		"fly flyctl vercel netlify wrangler heroku doctl twine rclone op pass vault"
	loginGitVerbs  = "push pull fetch clone ls-remote send-email"
	registryTools  = "npm pnpm yarn bun cargo gem poetry uv hatch flit"
	registryVerbs  = "publish unpublish deprecate yank push login adduser"
	systemPrograms = "sudo doas su pkexec systemctl journalctl launchctl apt apt-get dnf pacman brew snap tmux screen"
	processTools   = "ps pgrep pkill pidof killall top lsof fuser ss netstat"
)

func programName(args []shell.Word) string {
	if len(args) == 0 {
		return ""
	}
	return strings.ToLower(path.Base(args[0].Text))
}

func hasWord(args []shell.Word, list string) bool {
	return slices.ContainsFunc(args, func(w shell.Word) bool { return shell.Among(w.Text, list) })
}

// gitSubcommand returns the subcommand of a call of git, and "" for any other program.
func gitSubcommand(args []shell.Word) string {
	if programName(args) != "git" || len(GitCommand(args[1:])) == 0 {
		return ""
	}
	return GitCommand(args[1:])[0].Text
}

// Need says what a command plainly needs that no sandbox has, or returns "".
func Need(args []shell.Word) string {
	switch name := programName(args); {
	case name == "" || len(args) == 2 && hasWord(args[1:], "--version --help"):
	case shell.Among(name, loginPrograms), shell.Among(gitSubcommand(args), loginGitVerbs),
		shell.Among(name, registryTools) && hasWord(args[1:min(len(args), 2)], registryVerbs),
		name == "rsync" && slices.ContainsFunc(args, func(w shell.Word) bool { return strings.Contains(w.Text, ":") }):
		return "it uses your logins"
	case shell.Among(name, systemPrograms), shell.Among(name, registryTools) && hasWord(args, "-g --global") && !hasWord(args, "ls list root prefix"):
		return "it works on the machine itself"
	case shell.Among(name, processTools):
		return "it looks for other processes, which the sandbox hides"
	}
	return ""
}

// RunsProjectCode is false only of programs that read or fetch, and of those that need a login.
func RunsProjectCode(args []shell.Word) bool {
	name := programName(args)
	return name != "git" && !shell.Among(name, "curl wget") && !shell.Among(name, loginPrograms) && Describe(args).Level != Reads
}

// IsRiskyPush is true of a push that forces or deletes, or that has an option which may.
func IsRiskyPush(args []shell.Word) bool {
	return gitSubcommand(args) == "push" && Describe(args).Level == Unknown
}

// TakesOnlyFiles is true of a program that has no subcommands, and changes the files that it is given.
func TakesOnlyFiles(program string) bool { return shell.Among(path.Base(program), writers) }

// Removal is what a command plainly destroys.
type Removal struct {
	Paths []shell.Word
	// Whole means that all which lies under those paths goes, and not only some of it.
	Whole bool
	// OnlyRepositories means that of what no checkpoint holds, only nested repositories go.
	OnlyRepositories bool
	// History names what it drops from a repository, other than branches and tags.
	History string
}

// Removes describes the few commands whose purpose is to destroy.
func Removes(args []shell.Word) Removal {
	name := programName(args)
	switch {
	case shell.Among(name, "rm unlink shred truncate"):
		_, operands, _ := open.Parse(args[1:])
		return Removal{Paths: operands, Whole: true}
	case name == "find" && hasWord(args, "-delete"):
		roots, rest := shell.FindRoots(args[1:])
		return Removal{Paths: roots, Whole: !hasWord(rest, "-name -iname -path -ipath -regex -empty")}
	case gitSubcommand(args) != "":
		return gitRemoves(GitCommand(args[1:]))
	}
	return Removal{}
}

func gitRemoves(args []shell.Word) Removal {
	subcommand, rest := args[0].Text, args[1:]
	first := rest[:min(len(rest), 1)]
	switch {
	case subcommand == "clean":
		options, operands, _ := shell.Options{Short: "e:", Long: "exclude=", Open: true}.Parse(rest)
		forces := slices.DeleteFunc(slices.Clone(options), func(o shell.Option) bool { return !shell.Among(o.Name, "-f --force") })
		takesIgnored := shell.Has(options, "-x -X")
		if (takesIgnored || len(forces) > 1) && !shell.Has(options, "-n --dry-run") {
			return Removal{Paths: orHere(operands), Whole: true, OnlyRepositories: !takesIgnored}
		}
	case subcommand == "stash" && hasWord(first, "drop clear"):
		return Removal{History: "stashed work"}
	case subcommand == "reflog" && hasWord(first, "expire delete"):
		return Removal{History: "git's record of past commits"}
	}
	return Removal{}
}
