package fingerprint

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// kind is how far files can decide what a simple command does.
type kind int

const (
	runsCode      kind = iota // which is assumed of any program that is not known
	usesData                  // no file can make it do anything else
	usesGit                   // a repository's settings and hooks can
	runsElsewhere             // on another host, where only the files that it is sent can
)

// dataPrograms run nothing that a file tells them to, beside those that the rules know to only read.
const dataPrograms = "dig host nslookup ping whois ps pgrep free uptime ss lsof journalctl grep egrep fgrep cut uniq date " +
	"curl wget awk jq md5sum sha1sum sha256sum shasum tee"

var (
	// dataVerbs are the subcommands that do the same.
	dataVerbs = map[string]string{
		"docker": "ps images inspect logs", "kubectl": "get describe logs top", "systemctl": "status show is-active is-failed list-units list-timers --failed",
	}
	// These have a program take its options or its code from a file, or run a command.
	codeOptions = map[string]func() *regexp.Regexp{
		"curl":    lazy.Regexp(`^-[a-zA-Z#]*K|^--conf`),
		"wget":    lazy.Regexp(`^-[a-zA-Z]*[ie]|^--(conf|in|ex|use-ask)`),
		"awk":     lazy.Regexp(`^-[^Fv]|system|getline|\||@`),
		"jq":      lazy.Regexp(`^-[a-zA-Z]*[fL]|^--from|\b(import|include)\b`),
		"ssh":     lazy.Regexp(`^-[a-zA-Z]*F|(?i)command`),
		"kubectl": lazy.Regexp(`^--kubeconfig`),
		"docker":  lazy.Regexp(`^--config`),
	}
)

func kindOf(step shell.Command) kind {
	overSSH := slices.ContainsFunc(step.Wrappers, func(w shell.Wrapper) bool { return w.Remote && w.Words[0].Text == "ssh" })
	switch {
	case overSSH:
		return runsElsewhere
	case step.Opaque || step.Problem != "" || step.Remote():
		return runsCode
	case len(step.Args) == 0:
		return usesData
	}
	name, args := step.Args[0].Text, step.Args[1:]
	codeOption := codeOptions[name]
	if codeOption != nil && slices.ContainsFunc(args, func(w shell.Word) bool { return codeOption().MatchString(w.Text) }) {
		return runsCode
	}
	onlyReads := programs.Describe(step.Args).Level == programs.Reads
	switch {
	case name == "git" && (onlyReads || hasVerb(args, "fetch ls-remote")), name == "gh" && hasVerb(args, "api issue pr release repo run search status workflow"):
		return usesGit
	case name == "ssh" && !step.Carrier:
		return runsElsewhere
	case step.Carrier, onlyReads, shell.Among(name, dataPrograms), hasVerb(args, dataVerbs[name]):
		return usesData
	}
	return runsCode
}

func hasVerb(args []shell.Word, verbs string) bool {
	return len(args) > 0 && shell.Among(args[0].Text, verbs)
}

const dataExtensions = ".txt .log .out .md .csv .tsv .jsonl .html .pdf .png .jpg .jpeg .gif .webp .ogg .db .sqlite .db-wal .db-shm"

func hasDataName(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return shell.Among(filepath.Ext(name), dataExtensions) && name != "cmakelists.txt" && !strings.HasPrefix(name, "requirements")
}

// isData says whether a file is of a kind that programs read and write, and do not run.
func isData(path string) bool {
	if !hasDataName(path) {
		return false
	}
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0
}

// isCode picks the files of a project that a program in it may run.
func isCode(path string) bool {
	if strings.Contains(path, "/.git/") {
		return isGitSetting(path)
	}
	return !isData(path)
}

// isGitSetting picks the files that can have git run a program.
func isGitSetting(path string) bool {
	name := filepath.Base(path)
	isHook := strings.Contains(path, ".git/") && filepath.Base(filepath.Dir(path)) == "hooks" && filepath.Ext(name) != ".sample"
	return isHook || shell.Among(name, ".git config config.worktree commondir")
}
