// Package publish finds the pushes and pull requests in a command line, and the commits that each
// would publish. It asks no remote, so it knows a remote as it was last fetched or pushed to.
package publish

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/git"
	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// Place is where a command line starts.
type Place struct {
	Cwd, Home string
	Env       []string // for git
	// IsRemote means that it is on another machine.
	IsRemote bool
	// MayShow says whether the repository with a working tree may be described.
	MayShow func(worktree string) bool
}

// Publication is what one step would publish to one branch. Cards store it.
type Publication struct {
	IsPullRequest bool `json:"pull_request,omitempty"`
	// Unknown says why nothing more can be said, as a phrase. If it is set, the rest is not.
	Unknown string `json:"unknown,omitempty"`

	Target  string   `json:"target,omitempty"` // such as origin/main
	Count   int      `json:"count,omitempty"`  // up to MaxCounted
	Commits []Commit `json:"commits,omitempty"`
	Drops   int      `json:"drops,omitempty"` // how many commits a forced push takes off the target
	Deletes bool     `json:"deletes,omitempty"`
	// Earlier is a step before it that may make more commits.
	Earlier string `json:"earlier,omitempty"`

	// From and To, if set, are the ends of the commits' diff in the repository at Worktree.
	Worktree string `json:"worktree,omitempty"`
	From     string `json:"from,omitempty"`
	To       string `json:"to,omitempty"`
}

// Commit is one of the newest that would be published.
type Commit struct {
	ID      string `json:"id"` // abbreviated
	Subject string `json:"subject"`
}

// unknownError says, as a phrase for a card, why a step's commits cannot be listed.
type unknownError string

func (e unknownError) Error() string { return string(e) }

const (
	errElsewhere   unknownError = "the repository is on another machine"
	errFolder      unknownError = "its repository is not known until it runs"
	errComputed    unknownError = "its arguments are not known until it runs"
	errOptions     unknownError = "it has options or settings that Conduit does not follow"
	errRewritten   unknownError = "an earlier step changes the branches first"
	errNotShown    unknownError = "that repository is not shown here"
	errSlow        unknownError = "git took too long"
	errUnreadable  unknownError = "git cannot read them"
	errNoSuchRef   unknownError = "it names a branch that the repository does not have yet"
	errOtherRemote unknownError = "it is not known what that remote has"
)

// Find lists what a command line would publish, in the order of its steps.
func Find(ctx context.Context, line string, at Place) (found []Publication) {
	if !strings.Contains(line, "git") && !strings.Contains(line, "gh") {
		return nil
	}
	commands, _ := shell.Analyse(line, at.Cwd, at.Home) // A line past the limits has none.
	var before history
	for _, command := range commands {
		if command.Carrier || len(command.Args) == 0 {
			continue
		}
		s := newStep(ctx, command, at)
		if s.verb != "push" && s.verb != pullRequest {
			before.add(s)
			continue
		}
		// The analysis does not say which command a variable is set for.
		s.isRedirected = s.isRedirected || redirects(line)
		publications, err := s.publications(ctx, before)
		if err != nil {
			publications = []Publication{{Unknown: reasonOf(ctx, err)}}
		}
		for _, p := range publications {
			p.IsPullRequest = s.verb == pullRequest
			found = append(found, p)
		}
	}
	return found
}

func redirects(line string) bool {
	return slices.ContainsFunc([]string{"GIT_DIR=", "GIT_WORK_TREE=", "GIT_NAMESPACE=", "GIT_CONFIG", "GH_REPO="}, func(v string) bool { return strings.Contains(line, v) })
}

func reasonOf(ctx context.Context, err error) string {
	known, isKnown := errors.AsType[unknownError](err)
	switch {
	case ctx.Err() != nil:
		return string(errSlow)
	case isKnown:
		return string(known)
	}
	return string(errUnreadable)
}

// pullRequest is the verb of `gh pr create`. No git command has a space in its name.
const pullRequest = "pr create"

// step is one simple command.
type step struct {
	shell.Command
	at           Place
	verb         string       // git's subcommand or pullRequest; empty for any other command
	args         []shell.Word // after the verb
	chdirs       []shell.Word // the values of git's -C
	isRedirected bool         // Options point git at another repository, or change what it pushes.
}

func newStep(ctx context.Context, command shell.Command, at Place) step {
	s := step{Command: command, at: at}
	switch command.Program() {
	case "git":
		s.readGit()
		s.expandAlias(ctx)
	case "gh":
		s.readGH()
	}
	return s
}

func (s *step) readGit() {
	options, rest, _ := shell.Options{Short: "C:c:", Long: "git-dir= work-tree= namespace= config-env=", Open: true, Leading: true}.Parse(s.Args[1:])
	if len(rest) == 0 {
		return
	}
	s.verb, s.args = rest[0].Text, rest[1:]
	for _, option := range options {
		section, _, _ := strings.Cut(strings.ToLower(option.Value.Text), ".")
		switch option.Name {
		case "-C":
			s.chdirs = append(s.chdirs, option.Value)
		case "-c", "--config-env":
			s.isRedirected = s.isRedirected || option.Value.Kind != shell.Literal || shell.Among(section, "push remote branch include includeif")
		case "--git-dir", "--work-tree", "--namespace", "--bare":
			s.isRedirected = true
		}
	}
}

// expandAlias follows an alias in git's settings that stands for a push.
func (s *step) expandAlias(ctx context.Context) {
	if s.verb == "" || shell.Among(s.verb, "push commit "+movingVerbs+" "+harmlessVerbs) {
		return
	}
	r, err := s.open(ctx)
	if err != nil {
		return
	}
	alias := r.setting(ctx, "alias."+s.verb)
	words, err := shell.Split(alias)
	switch {
	case strings.HasPrefix(alias, "!") && strings.Contains(alias, "push"):
		s.verb, s.isRedirected = "push", true
	case err == nil && len(words) > 0:
		s.verb, s.args = words[0].Text, slices.Concat(words[1:], s.args)
	}
}

func (s *step) readGH() {
	_, operands, _ := ghOptions.Parse(s.Args[1:])
	if len(operands) >= 2 && operands[0].Text == "pr" && shell.Among(operands[1].Text, "create new") {
		s.verb, s.args = pullRequest, s.Args[1:]
	}
}

// open finds the step's repository. Every folder that the step may run in must be in the same one.
func (s *step) open(ctx context.Context) (*repository, error) {
	if s.at.IsRemote || s.Remote() {
		return nil, errElsewhere
	}
	var found *repository
	for _, folder := range s.Dirs {
		for _, to := range s.chdirs {
			switch {
			case to.Kind != shell.Literal:
				return nil, errFolder
			case filepath.IsAbs(to.Text):
				folder = to.Text
			default:
				folder += "/" + to.Text
			}
		}
		if !filepath.IsAbs(folder) {
			return nil, errFolder
		}
		repo, err := git.Open(ctx, folder, s.at.Env)
		if err != nil {
			return nil, errors.Join(errFolder, err)
		}
		r := &repository{Repo: repo}
		r.worktree = r.line(ctx, "rev-parse", "--show-toplevel")
		if r.worktree == "" || found != nil && found.worktree != r.worktree {
			return nil, errFolder
		}
		found = r
	}
	if found == nil {
		return nil, errFolder
	}
	return found, nil
}

func (s *step) publications(ctx context.Context, before history) ([]Publication, error) {
	r, err := s.open(ctx)
	switch {
	case err != nil:
		return nil, err
	case !s.at.MayShow(r.worktree):
		return nil, errNotShown
	case s.isRedirected:
		return nil, errOptions
	case before.movesBranches:
		return nil, errRewritten
	}
	list := r.push
	if s.verb == pullRequest {
		list = r.pullRequest
	}
	publications, err := list(ctx, s.args)
	if err == nil {
		err = ctx.Err() // A setting that git had no time to read was taken as unset.
	}
	for i := range publications {
		publications[i].Earlier = before.mayCommit
	}
	return publications, err
}

// history is what the steps so far may do to a repository.
type history struct {
	movesBranches bool   // What is there now then says nothing of what is published.
	mayCommit     string // the step that is likeliest to add commits
}

const (
	movingVerbs   = "checkout switch reset rebase merge pull branch update-ref symbolic-ref filter-branch filter-repo remote config init clone worktree"
	harmlessVerbs = "add rm mv restore stash fetch status diff log show rev-parse ls-remote clean"
)

func (h *history) add(s step) {
	isAmend := s.verb == "commit" && slices.ContainsFunc(s.args, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "--am") })
	switch {
	case programs.Describe(s.Args).Level == programs.Reads, s.Program() == "cd", s.verb != "" && shell.Among(s.verb, harmlessVerbs):
	case isAmend, s.verb != "" && shell.Among(s.verb, movingVerbs):
		h.movesBranches = true
	case s.verb != "":
		h.mayCommit = "git " + s.verb
	case h.mayCommit == "":
		h.mayCommit = s.Args[0].Source
	}
}
