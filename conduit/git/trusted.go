package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

// Tree is a working tree, with the folders of its repository. The paths are absolute.
type Tree struct {
	Top       string `json:"top"`
	GitDir    string `json:"git_dir"`
	CommonDir string `json:"common_dir"` // differs from GitDir in a linked worktree
}

// ownersVariable matches git's variables that say who the owner is and how they log in.
var ownersVariable = lazy.Regexp(`^GIT_(SSH|ASKPASS=|SSL_|PROXY_|(AUTHOR|COMMITTER)_(NAME|EMAIL)=|LFS_)`)

// OpenTrusted is for making, committing, merging and pushing a worktree of a repository that the
// owner trusts. It keeps their filters, without which LFS files would be pointers and git-crypt's
// files would be committed in the clear. It also keeps their logins and their signing. Hooks and
// all other programs stay off.
//
// Code in a sandbox can write the files that lead git from a tree to its settings. So git is told
// where those are, and OpenTrusted fails unless git would find the same by itself.
//
// A filter may load code from the folder that it starts in, as `python -m nbstripout` does. So it
// starts in the owner's checkout, unless it is given the names of files. Such a filter may look
// at the file by its name, as Git LFS does, and in the checkout it would find another version.
func OpenTrusted(ctx context.Context, t Tree, checkout string, env []string) (*Repo, error) {
	// Git would pass over a filter that cannot start, and commit the file as it is.
	if _, err := os.Stat(checkout); err != nil {
		return nil, fmt.Errorf("the folder `%s` is gone", checkout)
	}
	l, err := Inspect(ctx, t.Top, env)
	if err != nil {
		return nil, err
	}
	if l.Tree != t {
		return nil, fmt.Errorf("`%s` no longer leads git to the repository in `%s`", t.Top, t.CommonDir)
	}
	r := newRepoWithTransports(t.Top, env)
	r.env = append(r.env, "GIT_WORK_TREE="+t.Top, "GIT_DIR="+t.GitDir, "GIT_COMMON_DIR="+t.CommonDir, "CONDUIT_CHECKOUT="+checkout)
	r.env = append(r.env, slices.DeleteFunc(slices.Clone(env), func(v string) bool { return !ownersVariable().MatchString(v) })...)
	for _, s := range l.Settings {
		if !strings.HasPrefix(s.Key, "filter.") {
			r.disarm(s.Key)
		} else if command := l.Get(s.Key); isStreamFilter(s.Key, command) {
			r.set(s.Key, `cd "$CONDUIT_CHECKOUT" || exit; GIT_WORK_TREE=$CONDUIT_CHECKOUT; `+command)
		}
	}
	return r, nil
}

// isStreamFilter is true of a filter's command that gets only the content of a file.
func isStreamFilter(key, command string) bool {
	isCommand := strings.HasSuffix(key, ".clean") || strings.HasSuffix(key, ".smudge")
	return isCommand && command != "" && !strings.Contains(command, "%f")
}

// InScratchTree returns a copy that takes another folder for the working tree, and starts there.
func (r *Repo) InScratchTree(folder string) *Repo {
	with := r.With("GIT_WORK_TREE=" + folder)
	with.folder = folder
	return with
}

// Holding returns a copy whose processes inherit a file. A lock on it then lasts until they have
// ended, even if this process has been killed.
func (r *Repo) Holding(file *os.File) *Repo {
	with := *r
	with.held = []*os.File{file}
	return &with
}

// Command is for a program that runs git by itself, such as gh. That git gets the same folder
// and the same overrides. The error is exec.ErrNotFound if the program is not installed.
func (r *Repo) Command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	program, err := find(name, r.env)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = r.folder, r.environment(), r.held
	return cmd, nil
}

// HasStatus says whether git ran and ended with that exit status.
func HasStatus(err error, status int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Code == status
}
