package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
)

var errTooMuch = errors.New("the changes are too large to show: look at them with `git diff`, and put generated files in `.gitignore`")

// git runs in a folder whose repository may be anybody's, so nothing in that may name a program to run.
type git struct {
	folder string
	env    []string
	config int // how many settings env overrides
}

func openGit(ctx context.Context, folder string, env []string) (*git, error) {
	// Variables such as GIT_DIR would point git somewhere else.
	env = slices.DeleteFunc(slices.Clone(env), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	// With no protocol allowed, a partial clone cannot fetch through a command of its choosing.
	g := &git{folder: folder, env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")}
	g.set("core.fsmonitor", "")
	g.set("core.hooksPath", "/dev/null")
	g.set("core.quotePath", "false")
	g.set("diff.autoRefreshIndex", "false")
	g.set("diff.suppressBlankEmpty", "false")

	inside, err := g.run(ctx, "rev-parse", "--is-inside-work-tree")
	if err != nil && !strings.Contains(err.Error(), "not a git repository") {
		return nil, err
	}
	if strings.TrimSpace(inside) != "true" {
		return nil, ErrNoRepository
	}
	keys, err := g.run(ctx, "config", "--list", "--name-only", "-z")
	if err != nil {
		return nil, err
	}
	if !strings.Contains(keys, "diff.autorefreshindex") {
		return nil, errors.New("this git is too old to be told not to run a repository's programs: install 2.31 or later")
	}
	for key := range strings.SplitSeq(keys, "\x00") {
		if strings.HasPrefix(key, "filter.") {
			g.set(key, "") // no command, and not required
		}
	}
	return g, nil
}

// set goes by the environment, since -c cannot name a filter that has "=" in its name.
func (g *git) set(key, value string) {
	g.env = append(g.env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", g.config, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", g.config, value))
	g.config++
}

func (g *git) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-pager", "-C", g.folder}, args...)...)
	cmd.Env, cmd.WaitDelay = append(slices.Clip(g.env), fmt.Sprint("GIT_CONFIG_COUNT=", g.config)), time.Second
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", fmt.Errorf("run git: %w", err)
	}
	out, err := io.ReadAll(io.LimitReader(pipe, maxOutput+1))
	pipe.Close() // ends a git that has more to say
	err = errors.Join(err, cmd.Wait())
	switch {
	case len(out) > maxOutput:
		return "", errTooMuch
	case ctx.Err() != nil:
		return "", fmt.Errorf("wait for git: %w", ctx.Err())
	case err != nil:
		return "", fmt.Errorf("git %s failed (%w): %s", args[0], err, strings.TrimSpace(complaint.String()))
	}
	return string(out), nil
}
