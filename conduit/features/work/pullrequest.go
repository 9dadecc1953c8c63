package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/program"
	"conduit/conduit/store"
)

// publication is where a pull request's branch would go.
type publication struct {
	remote  string // empty if there is none
	address string // with no login in it
	isFork  bool   // the repository has other remotes, one of which may be where the pull request goes
	// earlier are the commits of the base that the remote lacks, and would get with the work.
	earlier commits
}

var (
	login = lazy.Regexp(`(?m)^([a-z+]+://)[^/\s]*@`)
	// repositoryOwner finds the owner in an address such as git@host:owner/name.git or https://host/owner/name.
	repositoryOwner = lazy.Regexp(`^(?:[a-z+]+://[^/]+/|[^/]+:)([\w.-]+)/[^/\s]+/?$`)
	link            = lazy.Regexp(`https?://[\w.:-]+/[\w./-]+`)

	errNoGH = errors.New("gh is not installed")
)

// findPublication chooses the remote that `git push` would for the base.
func (s *survey) findPublication(ctx context.Context, w store.Work) error {
	printed, err := s.Run(ctx, "remote")
	remotes := strings.Fields(printed)
	if err != nil || len(remotes) == 0 {
		return err
	}
	var choices []string
	for _, key := range []string{"branch." + w.Base + ".pushRemote", "remote.pushDefault", "branch." + w.Base + ".remote"} {
		choice, err := s.lookUp(ctx, "config", "--get", key)
		if err != nil {
			return err
		}
		choices = append(choices, choice)
	}
	choices = slices.DeleteFunc(append(choices, "origin", remotes[0]), func(choice string) bool { return !slices.Contains(remotes, choice) })
	remote := choices[0]
	addresses, err := s.line(ctx, "remote", "get-url", "--push", "--all", "--", remote)
	if err != nil {
		return err
	}
	earlier, err := s.listCommits(ctx, s.fork, "--not", "--remotes="+remote)
	s.publication = publication{remote: remote, address: login().ReplaceAllString(addresses, "$1"), isFork: len(remotes) > 1, earlier: earlier}
	return err
}

// publish pushes the work and returns the link to its pull request. Either may have been done before.
func (p *piece) publish(ctx context.Context, s survey) (string, error) {
	// Nothing that runs with the owner's logins starts in the worktree.
	origin, err := p.open(ctx, p.Origin)
	if err != nil {
		return "", err
	}
	if err := pushLargeFiles(ctx, origin, s); err != nil {
		return "", err
	}
	_, err = origin.Run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--", s.publication.remote, s.head+":"+branchPrefix+s.branch)
	if err != nil {
		return "", err
	}
	args, err := p.pullRequestArguments(ctx, s)
	if err != nil {
		return "", err
	}
	gh, err := origin.With("GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "NO_COLOR=1").Command(ctx, "gh", args...)
	if errors.Is(err, exec.ErrNotFound) {
		return "", errNoGH
	}
	if err != nil {
		return "", err
	}
	printed, err := program.Run(gh, 1<<20, p.f.Renderer)
	if err != nil {
		// The complaint ends with the link to the pull request that the branch has.
		if _, rest, hasOne := strings.Cut(err.Error(), "already exists"); hasOne && link().MatchString(rest) {
			return link().FindString(rest), nil
		}
		return "", fmt.Errorf("`%s` is pushed to `%s`, but gh opened no pull request: %w", s.branch, s.publication.remote, err)
	}
	links := link().FindAllString(string(printed), -1)
	if len(links) == 0 {
		return "", fmt.Errorf("`%s` is pushed to `%s`, but gh gave no link to a pull request", s.branch, s.publication.remote)
	}
	return links[len(links)-1], nil
}

// pushLargeFiles does what the pre-push hook of Git LFS would, since no hook runs.
func pushLargeFiles(ctx context.Context, origin repository, s survey) error {
	pointers, err := s.entries(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil || len(pointers) == 0 {
		return err
	}
	filter, err := origin.lookUp(ctx, "config", "--get-regexp", `^filter\.lfs\.`)
	if filter != "" {
		_, err = origin.Run(ctx, "lfs", "push", s.publication.remote, s.head)
	}
	return err
}

// pullRequestArguments name the pull request after its commit, or after the task if it has several.
func (p *piece) pullRequestArguments(ctx context.Context, s survey) ([]string, error) {
	const mostListed = 100
	messages, err := s.entries(ctx, "log", "-z", "--no-color", "--no-merges", "--reverse", fmt.Sprint("--max-count=", mostListed), "--format=%s%n%b", s.head, "--not", s.fork, "--")
	if err != nil {
		return nil, err
	}
	title, body := p.Title, ""
	for _, message := range messages {
		subject, rest, _ := strings.Cut(message, "\n")
		body += "- " + subject + "\n"
		if len(messages) == 1 {
			title, body = cmp.Or(subject, title), rest
		}
	}
	head := s.branch
	if owner := repositoryOwner().FindStringSubmatch(s.publication.address); owner != nil && s.publication.isFork {
		head = owner[1] + ":" + head
	}
	args := []string{"pr", "create", "--head", head, "--title", p.f.Renderer.Plain(md.Line(title, 250)), "--body", p.f.Renderer.Plain(md.Head(body, 20_000))}
	// A base that was never pushed cannot take a pull request, so gh is left to choose the default branch.
	copies, err := s.Run(ctx, "for-each-ref", "--count=1", "refs/remotes/*/"+p.Base)
	if copies != "" && p.Base != "" {
		args = append(args, "--base", p.Base)
	}
	return args, err
}
