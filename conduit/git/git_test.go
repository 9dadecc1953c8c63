package git

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// scratch runs a script in a new folder, which is also its home. The script may name $TRAP as a
// program, which leaves a file named ran.
func scratch(t *testing.T, script string) (dir string, env []string) {
	t.Helper()
	dir = t.TempDir()
	env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "TRAP=" + filepath.Join(dir, "trap")}
	cmd := exec.Command("sh", "-ec", `printf '#!/bin/sh\necho "$*" >> "$HOME/ran"\n' > "$TRAP"; chmod +x "$TRAP"
		git config --global user.name Test; git config --global user.email test@example.invalid
		`+script)
	cmd.Dir, cmd.Env = dir, env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir, env
}

func open(t *testing.T, script string) *Repo {
	t.Helper()
	dir, env := scratch(t, script)
	repo, err := Open(t.Context(), dir, env)
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func TestNoProgramOfTheRepositoryRuns(t *testing.T) {
	t.Parallel()
	repo := open(t, `git init -q; git init -q module
		(cd module; echo '* filter=inner' > .gitattributes; git add .; git commit -qm inner)
		echo 'f filter=a=b diff=x' > .gitattributes; echo 1 > f; git add f .gitattributes module 2>/dev/null; git commit -qm first
		printf 'tree %s\nparent %s\nauthor T <t> 1 +0000\ncommitter T <t> 1 +0000\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n\nsigned\n' \
			$(git rev-parse 'HEAD^{tree}' HEAD) | git hash-object -wt commit --stdin | xargs git update-ref HEAD
		git -C module config filter.inner.clean "$TRAP"; touch -t 202001010000 module/.gitattributes; echo 2 > f
		for key in core.fsmonitor filter.a=b.clean diff.x.textconv diff.x.command diff.external gpg.program; do git config $key "$TRAP"; done
		git config log.showSignature true; git config filter.a=b.required true
		for hook in reference-transaction post-index-change; do cp "$TRAP" .git/hooks/$hook; done`)
	for _, command := range []string{
		"status", "diff", "diff HEAD", "diff-files -p", "log -p", "log --format=%G?", "show HEAD~", "blame f",
		"cat-file --textconv HEAD:f", "add f", "update-ref refs/heads/other HEAD",
	} {
		if _, err := repo.Run(t.Context(), strings.Fields(command)...); err != nil {
			t.Errorf("git %s: %v", command, err)
		}
		if ran, err := os.ReadFile(filepath.Join(repo.folder, "ran")); err == nil {
			t.Fatalf("git %s ran a program with %q", command, ran)
		}
	}
}

func TestOpenGoesByTheFolderAlone(t *testing.T) {
	t.Parallel()
	dir, env := scratch(t, "git init -q repo; mkdir plain")
	env = append(env, "GIT_DIR="+filepath.Join(dir, "repo", ".git"))
	for _, folder := range []string{"plain", "repo/.git"} {
		if _, err := Open(t.Context(), filepath.Join(dir, folder), env); !errors.Is(err, ErrNoRepository) {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}

func TestABareRepositoryHasNoneOfTheOwnersSettings(t *testing.T) {
	t.Parallel()
	dir, env := scratch(t, "git init -q --bare store")
	repo := Bare(filepath.Join(dir, "store"), env)
	_, err := repo.Run(t.Context(), "config", "user.name")
	if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Code != 1 {
		t.Errorf("got %v", err)
	}
	if name, err := repo.WithSetting("user.name", "Other").Run(t.Context(), "config", "user.name"); name != "Other\n" {
		t.Errorf("got %q and %v", name, err)
	}
}

func TestOutputIsBoundedAndGitIsStopped(t *testing.T) {
	t.Parallel()
	repo := open(t, "git init -q")
	hash, err := repo.RunWithInput(t.Context(), strings.NewReader(strings.Repeat("x", 1<<20)), "hash-object", "-w", "--stdin")
	if err != nil {
		t.Fatal(err)
	}
	show := []string{"cat-file", "blob", strings.TrimSpace(hash)}
	if start, err := repo.WithLimit(3).Run(t.Context(), show...); start != "xxx" || !errors.Is(err, ErrTooMuchOutput) {
		t.Errorf("got %.10q and %v", start, err)
	}
	if _, err := repo.WithLimit(1<<20).Run(t.Context(), show...); err != nil {
		t.Errorf("output of exactly the limit gave %v", err)
	}
	refusal := errors.New("enough")
	if err := repo.Stream(t.Context(), nil, func(io.Reader) error { return refusal }, show...); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := repo.Stream(ctx, nil, func(io.Reader) error { cancel(); return nil }, show...); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCheckGivesTheRemedy(t *testing.T) {
	t.Parallel()
	dir, env := scratch(t, `standIn() { mkdir "$1"; printf '#!/bin/sh\n%s\n' "$2" > "$1/git"; chmod +x "$1/git"; }
		standIn old 'echo git version 2.25.1'; standIn broken 'echo no developer tools >&2; exit 1'`)
	if err := Check(t.Context(), env); err != nil {
		t.Error(err)
	}
	for folder, want := range map[string]string{"none": "apt install git", "old": "2.31 or later", "broken": "no developer tools"} {
		if err := Check(t.Context(), []string{"PATH=" + filepath.Join(dir, folder)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}
