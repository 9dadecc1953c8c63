package changes

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"conduit/conduit/git"
	"conduit/conduit/md"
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
		git config --global user.name Test; git config --global user.email test@example.com; git init -qb main`)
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

func reader(folder string) Reader {
	return Reader{Folder: folder, Redact: md.NewRenderer("made-up-secret", "made-up\nin-two-lines").Redact, MayRead: func(path string) bool { return !strings.HasSuffix(path, ".denied") }}
}

func (s scratch) uncommitted(folder string) (Set, error) {
	repo, err := Open(s.Context(), folder, s.env)
	if err != nil {
		return Set{}, err
	}
	return reader(folder).Uncommitted(s.Context(), repo)
}

// stored reads the last commit from a bare repository, as a turn's changes are read.
func (s scratch) stored() Set {
	s.Helper()
	bare := s.TempDir()
	s.sh("git clone -q --bare . " + bare)
	set, err := reader(s.dir).Between(s.Context(), git.Range{Repo: git.Bare(bare, s.env), From: "HEAD~^{tree}", To: "HEAD^{tree}"})
	s.must(err)
	return set
}

func (s scratch) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// expect checks the changes under a folder. A piece that starts with "!" must be absent.
func (s scratch) expect(folder string, pieces ...string) {
	s.Helper()
	set, err := s.uncommitted(filepath.Join(s.dir, folder))
	s.must(err)
	s.holds(set, pieces...)
}

// holds looks for pieces in all that a set has, its context and pictures too.
func (s scratch) holds(set Set, pieces ...string) {
	s.Helper()
	changes := set.String()
	for _, f := range set.Files {
		changes += f.Text + string(f.Before.Data) + string(f.After.Data)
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
	set, err := s.uncommitted(s.dir)
	s.must(err)
	var changes string
	for _, f := range set.Files {
		changes += f.Header + f.Hunks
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
	s.expect("sub", "+++ b/a\n", "+inside", "+../c", "!outside")
}

func TestARepositoryWithNoCommit(t *testing.T) {
	newRepo(t, `echo staged > a; git add a; echo loose > b`).expect("", "+staged", "+loose")
}

func TestNothingChangedAndNoRepository(t *testing.T) {
	s := newRepo(t, `echo a > a; commit; touch -t 200101010000 a`)
	if changes, err := s.uncommitted(s.dir); changes.Count != 0 || err != nil {
		t.Errorf("got %v, %v", changes, err)
	}
	s.sh(`mkdir "$HOME/elsewhere"; git config core.worktree "$HOME/elsewhere"`)
	for _, folder := range []string{s.dir, t.TempDir(), filepath.Join(s.dir, "missing")} {
		if _, err := s.uncommitted(folder); !errors.Is(err, git.ErrNoRepository) {
			t.Errorf("%s: %v", folder, err)
		}
	}
}

func TestWhatCannotBeShownIsNamed(t *testing.T) {
	s := newRepo(t, `echo a > big; commit; seq 100000 > big; seq 100000 > huge; printf 'a\0b' > binary; mkfifo pipe; git init -q inner; echo small > z`)
	s.expect("", "+++ b/big\nNot shown: too large", "+++ b/huge\nNot shown: too large", "Binary file", "A repository of its own", "+small", "!99999")
	s.sh(fmt.Sprintf("seq %d | xargs touch", maxFiles))
	if _, err := s.uncommitted(s.dir); !errors.Is(err, errTooMany) {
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
		"split index":    `git config core.splitIndex true; git config splitIndex.maxPercentChange 0; git add b; git config diff.external "$TRAP"`,
		"hook":           `cp "$TRAP" .git/hooks/post-index-change; touch -t 200101010000 b`,
		"submodule": `git init -q in; cd in; echo a > a; commit; cd ..; git add in 2>&1
			cd in; echo '* filter=x' > .git/info/attributes; git config filter.x.clean "$TRAP"; echo b > a`,
		"lazy fetch": `git config extensions.partialClone origin; git config remote.origin.promisor true
			git config remote.origin.url "$HOME"; git config remote.origin.uploadpack "$TRAP"
			rm -f .git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|')`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newRepo(t, "echo a > a; echo b > b; commit; echo changed > a; echo new > new\n"+setup)
			const ran = `test ! -e "$HOME/ran" || echo ran`
			const state = "find .git -type f | sort | xargs cksum"
			before := s.sh(state)
			changes, err := s.uncommitted(s.dir)
			if s.sh(ran) != "" || s.sh(state) != before {
				t.Fatal("the program ran, or the repository was written to")
			}
			if name != "lazy fetch" && !strings.Contains(changes.String(), "+changed") {
				t.Errorf("got %v, %v", changes, err)
			}
			if s.sh("git diff HEAD >/dev/null 2>&1 || true; "+ran) == "" {
				t.Error("a plain git diff does not run it either, so this proves nothing")
			}
		})
	}
}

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
	s.sh(`head -3 notes > few; rm notes`)
	s.expect(".", "!hunter", "a secret file under another name")
}

func TestARangeInABareStoreHidesWhatTheWorkingTreeWould(t *testing.T) {
	s := newRepo(t, `echo hunter1 > .env; seq -f hunterA%g 20 > .npmrc; echo hunter2 > a.denied; echo one > plain; echo made-up-secret > token
		(echo "-----BEGIN RSA PRIVATE" "KEY-----"; seq -f hunterB%g 20) > deploy; printf 'made-up\nin-two-lines\n' > split; commit
		echo hunter3 > .env; mv .npmrc registry; echo more >> registry; echo hunter4 > a.denied; echo two | tee -a plain deploy split token
		printf 'GIF89a\0hunter' > shot.gif; commit; rm deploy; ln -sf a.denied .env`)
	r := reader(s.dir)
	r.MayRead = func(path string) bool { return !strings.HasSuffix(path, ".denied") && !strings.HasSuffix(path, ".gif") }
	set, err := r.Between(t.Context(), git.Range{Repo: git.Bare(filepath.Join(s.dir, ".git"), s.env), From: "HEAD~", To: "HEAD"})
	s.must(err)
	s.holds(set, "!hunter", "!made-up", "!in-two-lines", "+two", "rename to registry", "b/deploy\nNot shown: it holds a private key")
}

func TestFilesAreInOneOrderAndMovesAreFound(t *testing.T) {
	s := newRepo(t, `mkdir sub; cd sub; seq 30 > a; echo 1 > c; echo 1 > e; echo 1 > f; commit; echo e > ../.git/order; git config diff.orderFile .git/order
		mv a d; echo 31 >> d; echo 2 > b; echo 3 > c; chmod +x e; rm f; mkdir f; echo 4 > f/g; touch "$(printf 'z\303\251\t')"`)
	set, err := s.uncommitted(filepath.Join(s.dir, "sub"))
	s.must(err)
	var got []string
	for _, f := range set.Files {
		got = append(got, fmt.Sprintf("%s<%s %s +%d -%d %s", f.Name, f.OldName, f.State, f.Added, f.Removed, f.Note))
	}
	want := []string{"b< new +1 -0 ", "c<  +1 -1 ", "d<a renamed +1 -0 ", "e<  +0 -0 Now executable", "f< deleted +0 -1 ", "f/g< new +1 -0 ", "zé\t< new +0 -0 "}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestGeneratedFilesAndPicturesAreKnownInBothSources(t *testing.T) {
	s := newRepo(t, `printf 'api/* linguist-generated\nvendor/ours.go -linguist-vendored\n' > .gitattributes; printf 'GIF89a\0old' > a.gif; commit
		mkdir api vendor; echo 1 | tee api/x.ts vendor/ours.go vendor/theirs.go yarn.lock plain.js; seq 900 | tr -d '\n' | sed 'p;p' > app.js
		echo '// Code generated by x. DO NOT EDIT.' > x.go; printf 'GIF89a\0new' > a.gif; printf '<html>\0' > fake.png`)
	uncommitted, err := s.uncommitted(s.dir)
	s.must(err)
	s.sh("commit")
	want := map[string]string{"api/x.ts": "generated", "vendor/theirs.go": "vendored", "yarn.lock": "lock file", "app.js": "minified", "x.go": "generated"}
	for _, set := range []Set{uncommitted, s.stored()} {
		for _, f := range set.Files {
			if f.Generated != want[f.Name] || (f.After.Type != "") != (f.Name == "a.gif") {
				t.Errorf("%s is %q, with the picture %q", f.Name, f.Generated, f.After.Type)
			}
		}
		s.holds(set, "GIF89a\x00old", "GIF89a\x00new")
		encoded, err := set.Encode()
		s.must(err)
		if decoded, err := Decode(encoded); err != nil || !reflect.DeepEqual(decoded, set) {
			t.Errorf("it was stored as %+v, %v", decoded, err)
		}
	}
}
