package programs

import (
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

// ReadsRemote is true of a command that only reads from one of these remotes, which are addresses by name.
func ReadsRemote(args []shell.Word, remotes map[string]string) bool {
	if len(remotes) == 0 {
		return false
	}
	if args[0].Text == "gh" {
		return readsGitHub(args[1:], remotes)
	}
	subcommand := gitSubcommand(args)
	if !shell.Among(subcommand, "fetch ls-remote") || Describe(args).Level != Reaches {
		return false
	}
	verb := gitVerbs[subcommand]
	_, operands, _ := shell.Options{Short: verb.short, Long: verb.long}.Parse(GitCommand(args[1:])[1:])
	return len(operands) == 0 || remotes[operands[0].Text] != ""
}

var (
	gitHubReads = map[string]string{
		"pr": "view list diff checks status", "issue": "view list status", "run": "view list",
		"workflow": "view list", "release": "view list", "repo": "view",
	}
	// No option here opens a browser, waits, searches other repositories, or sends a field.
	gitHubReadOptions = shell.Options{
		Short: "cR:q:t:L:s:B:H:A:l:a:b:j:",
		Long: "comments name-only patch log log-failed verbose draft required exit-status repo= json= jq= template= limit= state= " +
			"base= head= author= label= assignee= branch= workflow= status= job= commit= event= color=",
	}
	gitHubAPIOptions = shell.Options{Short: "iq:t:X:H:", Long: "paginate slurp include jq= template= method= header="}

	repositoryOfAddress = lazy.Regexp(`^(?:\w+://)?(?:[^@/]+@)?[\w.-]+(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$`)
	repositoryOfPage    = lazy.Regexp(`^https://github\.com/([\w.-]+/[\w.-]+)(?:/[\w/-]*)?$`)
	repositoryEndpoint  = lazy.Regexp(`^/?repos/([\w.{}:-]+/[\w.{}:-]+)(?:/[\w./@-]*)?(?:\?[\w=&.,:/-]*)?$`)
)

func readsGitHub(args []shell.Word, remotes map[string]string) bool {
	isOwn := func(repository string) bool {
		for _, address := range remotes {
			if m := repositoryOfAddress().FindStringSubmatch(address); m != nil && strings.EqualFold(m[1], repository) {
				return true
			}
		}
		return false
	}
	// gh's own jq can print the environment too.
	if len(args) < 2 || slices.ContainsFunc(args, func(w shell.Word) bool { return jqEscapes().MatchString(w.Text) }) {
		return false
	}
	if args[0].Text == "api" {
		return getsEndpoint(args[1:], isOwn)
	}
	options, operands, ok := gitHubReadOptions.Parse(args[2:])
	namesOther := func(o shell.Option) bool { return shell.Among(o.Name, "-R --repo") && !isOwn(o.Value.Text) }
	leadsElsewhere := func(w shell.Word) bool {
		if m := repositoryOfPage().FindStringSubmatch(w.Text); m != nil {
			return !isOwn(m[1])
		}
		return strings.Contains(w.Text, ":") || args[0].Text == "repo" && !isOwn(w.Text)
	}
	return ok && shell.Among(args[1].Text, gitHubReads[args[0].Text]) &&
		!slices.ContainsFunc(options, namesOther) && !slices.ContainsFunc(operands, leadsElsewhere)
}

func getsEndpoint(args []shell.Word, isOwn func(repository string) bool) bool {
	options, operands, ok := gitHubAPIOptions.Parse(args)
	if !ok || len(operands) != 1 || strings.Contains(operands[0].Text+"/", "/../") {
		return false
	}
	doesMore := func(o shell.Option) bool {
		value := strings.ToLower(o.Value.Text)
		return shell.Among(o.Name, "-X --method") && value != "get" || shell.Among(o.Name, "-H --header") && !strings.HasPrefix(value, "accept:")
	}
	m := repositoryEndpoint().FindStringSubmatch(operands[0].Text)
	return m != nil && (shell.Among(m[1], "{owner}/{repo} :owner/:repo") || isOwn(m[1])) && !slices.ContainsFunc(options, doesMore)
}
