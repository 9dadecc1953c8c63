// Package git runs git for all other packages. A repository may be anybody's, so every program
// that its settings or hooks name is turned off. OpenTrusted is the one exception.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// ErrNoRepository means that the folder is not in a git working tree.
var ErrNoRepository = errors.New("not in a git repository")

// A Repo is a place to run git in. It never changes, and so is safe for concurrent use.
type Repo struct {
	folder   string
	env      []string
	settings int        // how many settings env overrides
	limit    int        // the most bytes that Run returns
	held     []*os.File // see Holding
}

// A Range is two tree-ish names in one repository, whose paths are relative to the folder.
type Range struct {
	Repo     *Repo
	From, To string
}

// Open returns the repository whose working tree holds folder. Git runs in that folder. Open
// reads which programs the settings name, so a Repo is for one job and not for keeping.
func Open(ctx context.Context, folder string, env []string) (*Repo, error) {
	r := newRepo(folder, env)
	inside, err := r.Run(ctx, "rev-parse", "--is-inside-work-tree")
	if err != nil && !strings.Contains(err.Error(), "not a git repository") {
		return nil, err
	}
	if strings.TrimSpace(inside) != "true" {
		return nil, ErrNoRepository
	}
	keys, err := r.Run(ctx, "config", "--list", "--name-only", "-z")
	if err != nil {
		return nil, err
	}
	if !strings.Contains(keys, "diff.autorefreshindex") {
		return nil, errTooOld
	}
	for key := range strings.SplitSeq(keys, "\x00") {
		r.disarm(key)
	}
	return r, nil
}

// Bare returns a bare repository of Conduit's own, in which neither the system's settings nor
// the owner's apply. It does no I/O. The folder must exist by the time git runs, and
// `init --bare` makes a repository of it.
func Bare(folder string, env []string) *Repo {
	env = slices.DeleteFunc(slices.Clone(env), func(v string) bool {
		return strings.HasPrefix(v, "HOME=") || strings.HasPrefix(v, "XDG_CONFIG_HOME=")
	})
	return newRepo(folder, env).With("GIT_DIR=.", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1")
}

func newRepo(folder string, env []string) *Repo {
	// With no protocol allowed, a partial clone cannot fetch through a command of its choosing.
	r := newRepoWithTransports(folder, env).With("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	for _, signer := range []string{"gpg.program", "gpg.x509.program", "gpg.ssh.program"} {
		r.set(signer, "/dev/null")
	}
	return r
}

// newRepoWithTransports leaves on the programs that reach a remote, and those that sign.
func newRepoWithTransports(folder string, env []string) *Repo {
	// Variables such as GIT_DIR would point git somewhere else.
	env = slices.DeleteFunc(slices.Clone(env), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	env = append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")
	r := &Repo{folder: folder, env: env, limit: MaxOutput}
	for _, setting := range [][2]string{
		{"core.fsmonitor", ""},
		{"core.hooksPath", "/dev/null"},
		{"core.alternateRefsCommand", "true"},
		{"core.useReplaceRefs", "false"}, // A push sends the real commits, so those are the ones to show.
		{"core.quotePath", "false"},
		{"diff.autoRefreshIndex", "false"},
		{"diff.suppressBlankEmpty", "false"},
		{"diff.submodule", "short"},
		{"submodule.recurse", "false"},
		{"status.submoduleSummary", "false"},
		{"log.showSignature", "false"},
		{"gc.auto", "0"},
		{"maintenance.auto", "false"},
	} {
		r.set(setting[0], setting[1])
	}
	return r
}

// disarm overrides a setting if it is one of those that name a program under a name of the repository's choosing.
func (r *Repo) disarm(key string) {
	section, _, _ := strings.Cut(key, ".")
	switch {
	case section == "filter":
		r.set(key, "") // The filter then has no command, and is not required.
	case section == "diff" && strings.HasSuffix(key, ".textconv"):
		r.set(key, "cat")
	case section == "merge" && strings.HasSuffix(key, ".driver"):
		r.set(key, "false")
	case section == "hook" && strings.HasSuffix(key, ".command"):
		r.set(strings.TrimSuffix(key, "command")+"enabled", "false")
	}
}

// set goes by the environment, since -c cannot name a filter that has "=" in its name.
func (r *Repo) set(key, value string) {
	r.env = append(r.env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", r.settings, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", r.settings, value))
	r.settings++
}

// With returns a copy that runs git with more variables, each written NAME=VALUE.
func (r *Repo) With(variables ...string) *Repo {
	with := *r
	with.env = slices.Concat(r.env, variables)
	return &with
}

// WithSetting returns a copy that runs git with one more setting overridden.
func (r *Repo) WithSetting(key, value string) *Repo {
	with := r.With()
	with.set(key, value)
	return with
}

// WithLimit returns a copy whose Run accepts that many bytes of output, in place of MaxOutput.
func (r *Repo) WithLimit(bytes int) *Repo {
	with := *r
	with.limit = bytes
	return &with
}
