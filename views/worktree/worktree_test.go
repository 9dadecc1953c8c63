package worktree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// scratch is a folder with a home of its own.
type scratch struct {
	*testing.T
	dir string
	env []string
}

// newRepo runs a shell script in a new repository. It may call `commit`, and name $TRAP as a program.
func newRepo(t *testing.T, script string) scratch {
	t.Parallel()
	home := t.TempDir()
	s := scratch{t, t.TempDir(), []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TRAP=" + filepath.Join(home, "trap")}}
	s.sh(`printf '#!/bin/sh\ntouch "$HOME/ran"\n' > "$TRAP"; chmod +x "$TRAP"
		git config --global user.name Test; git config --global user.email test@example.com; git init -q`)
	s.sh(script)
	return s
}

func (s scratch) sh(script string) string {
	s.Helper()
	cmd := exec.Command("sh", "-ec", "commit() { git add -A; git commit -qm commit; }\n"+script)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// expect checks the changes under a folder. A piece that starts with "!" must be absent.
func (s scratch) expect(folder string, pieces ...string) {
	s.Helper()
	changes, err := Changes(s.Context(), filepath.Join(s.dir, folder), s.env, isDenied)
	if err != nil {
		s.Fatal(err)
	}
	for _, piece := range pieces {
		if text, absent := strings.CutPrefix(piece, "!"); strings.Contains(changes, text) == absent {
			s.Errorf("%q does not hold for:\n%.3000s", piece, changes)
		}
	}
}

func TestChangesAreAPatchThatGitCanApply(t *testing.T) {
	s := newRepo(t, `echo one > edited; echo two > staged; echo three > gone; seq 20 > moved; echo ignored > .gitignore; commit
		git config diff.noprefix true; git config color.ui always
		echo ONE > edited; echo TWO > staged; git add staged; rm gone; git mv moved renamed; echo secret > ignored
		mkdir sub; printf 'no end' > 'sub/né w'; echo x > 'quo"te'; touch empty; echo run > tool; chmod +x tool`)
	s.expect("", "+ONE", "+TWO", "-three", "rename to renamed", "+no end", "!secret")
	changes, err := Changes(t.Context(), s.dir, s.env, isDenied)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "patch")
	if err := os.WriteFile(file, []byte(changes), 0o600); err != nil {
		t.Fatal(err)
	}
	if left := s.sh("git apply --reverse " + file + "; git reset -q; git status --short"); left != "" {
		t.Errorf("undoing the patch left:\n%s", left)
	}
}

func TestOnlyTheFolderIsShown(t *testing.T) {
	s := newRepo(t, `mkdir sub; echo a > sub/a; echo b > b; commit; echo inside > sub/a; echo outside > b; echo outside > c; ln -s ../c sub/link`)
	s.env = append(s.env, "GIT_DIR=/nowhere")
	s.expect("sub", "+++ b/a\n", "+inside", "A link to ../c", "!outside")
}

func TestARepositoryWithNoCommit(t *testing.T) {
	newRepo(t, `echo staged > a; git add a; echo loose > b`).expect("", "+staged", "+loose")
}

func TestNothingChangedAndNoRepository(t *testing.T) {
	s := newRepo(t, `echo a > a; commit; touch -t 200101010000 a`)
	if changes, err := Changes(t.Context(), s.dir, s.env, isDenied); changes != "" || err != nil {
		t.Errorf("got %q, %v", changes, err)
	}
	s.sh(`mkdir "$HOME/elsewhere"; git config core.worktree "$HOME/elsewhere"`)
	for _, folder := range []string{s.dir, t.TempDir(), filepath.Join(s.dir, "missing")} {
		if _, err := Changes(t.Context(), folder, s.env, isDenied); !errors.Is(err, ErrNoRepository) {
			t.Errorf("%s: %v", folder, err)
		}
	}
}

func TestWhatCannotBeShownIsNamed(t *testing.T) {
	s := newRepo(t, `echo a > big; commit; seq 100000 > big; seq 100000 > huge; printf 'a\0b' > binary; mkfifo pipe; git init -q inner; echo small > z`)
	s.expect("", "+++ b/big\nNot shown: too large", "b/huge\nnew file mode 100644\nNot shown: too large", "Binary file", "A repository of its own", "+small", "!99999")
	s.sh(fmt.Sprintf("seq %d | xargs touch", maxFiles))
	if _, err := Changes(t.Context(), s.dir, s.env, isDenied); !errors.Is(err, errTooMuch) {
		t.Errorf("with too many files: %v", err)
	}
}

func TestNoProgramThatARepositoryNamesIsRun(t *testing.T) {
	for name, setup := range map[string]string{
		"fsmonitor":      `git config core.fsmonitor "$TRAP"`,
		"external diff":  `git config diff.external "$TRAP"`,
		"diff driver":    `echo '* diff=x' > .gitattributes; git config diff.x.command "$TRAP"`,
		"textconv":       `echo '* diff=x' > .gitattributes; git config diff.x.textconv "$TRAP"`,
		"clean filter":   `echo '* filter=a=B.c' > .git/info/attributes; git config filter.a=B.c.clean "$TRAP"; git config filter.a=B.c.required true`,
		"process filter": `echo '* filter=x' > .gitattributes; git config -f .git/more filter.x.process "$TRAP"; git config include.path more`,
		"hook":           `cp "$TRAP" .git/hooks/post-index-change; touch -t 200101010000 b`,
		"submodule": `git init -q in; cd in; echo a > a; commit; cd ..; git add in 2>&1
			cd in; echo '* filter=x' > .git/info/attributes; git config filter.x.clean "$TRAP"; echo b > a`,
		"lazy fetch": `git config extensions.partialClone origin; git config remote.origin.promisor true
			git config remote.origin.url "$HOME"; git config remote.origin.uploadpack "$TRAP"
			rm -f .git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|')`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newRepo(t, "echo a > a; echo b > b; commit; echo changed > a\n"+setup)
			const ran = `test ! -e "$HOME/ran" || echo ran`
			index := s.sh("cksum .git/index")
			changes, err := Changes(t.Context(), s.dir, s.env, isDenied)
			if s.sh(ran) != "" || s.sh("cksum .git/index") != index {
				t.Fatal("the program ran, or the index was written")
			}
			if name != "lazy fetch" && !strings.Contains(changes, "+changed") {
				t.Errorf("got %q, %v", changes, err)
			}
			if s.sh("git diff HEAD >/dev/null 2>&1 || true; "+ran) == "" {
				t.Error("a plain git diff does not run it either, so this proves nothing")
			}
		})
	}
}

func isDenied(name string) bool { return strings.HasSuffix(name, ".denied") }

func TestADeniedFileIsNamedWithoutItsLines(t *testing.T) {
	s := newRepo(t, `echo hunter1 > 'é "a".denied'; echo hunter2 > gone.denied; seq -f hunter%g 20 > moved.denied; commit
		echo hunter3 > 'é "a".denied'; rm gone.denied; git mv moved.denied plain; echo more >> plain; echo hunter4 > new.denied; echo shown > notes`)
	s.expect(".", "!hunter", "gone.denied", "new.denied", "rename to plain", "+shown")
}

func TestFilesThatUsuallyHoldSecretsNeedNoRule(t *testing.T) {
	s := newRepo(t, `pem() { echo "-----BEGIN RSA PRIVATE" "KEY-----"; seq -f "$1%g" 20; }
		pem hunterA > edited; pem hunterB > deleted; echo hunter1 > .env; seq -f hunterC%g 20 > .npmrc; seq -f hunterD%g 20 > settings
		mkdir 'two
lines'; (cd two*; echo hunter2 > tls.pem); commit
		echo hunter3 >> edited; rm deleted; pem hunterE > added; echo hunter4 > .env; echo hunter5 > Prod.ENV; (cd two*; echo hunter6 > tls.pem)
		git mv .npmrc registry; echo more >> registry; git mv settings .env.local; echo more >> .env.local; echo KEY=shown > .env.example`)
	s.expect(".", "!hunter", "b/edited\nNot shown: it holds a private key", "Not shown: a file named Prod.ENV usually holds secrets", "+KEY=shown")
}

func TestASecretFileThatWasMovedWithoutGitKeepsItsLinesOut(t *testing.T) {
	s := newRepo(t, `seq -f hunterA%g 20 > .env; seq -f hunterB%g 20 > settings; echo removed > old; commit
		mv .env notes; echo more >> notes; mv settings .env.local; rm old; echo added > new`)
	s.expect(".", "!hunter", "b/notes", "a/settings", "-removed", "+added")
}
