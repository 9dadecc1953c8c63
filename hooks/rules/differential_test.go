package rules_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"conduit/hooks/rules"
)

var (
	rounds = flag.Int("rounds", 1500, "commands that the differential test generates")
	seed   = flag.Uint64("seed", 1, "seed of the differential test")
)

// generator writes command lines that mix the programs "ok" and "bad", then
// damages them with the characters on which shell parsers disagree.
type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) command(depth int) string {
	if depth == 0 {
		return g.pick("ok", "ok", "ok a", "echo a", "sub safe a", "'ok' \"a\"", "bad", "sub other", "ok >out", "ok 2>&1",
			"ok >/dev/null", "ok &>/dev/null bad", `ok $'\' ; bad ; #'`, "ok a #;bad\nok")
	}
	a, b := g.command(depth-1), g.command(g.IntN(depth))
	quoted := "'" + strings.ReplaceAll(a, "'", `'\''`) + "'"
	form := g.pick(
		"A; B", "A && B", "A || B", "A | B", "A\nB", "A & B", "(A)", "{ A; }", "! A", "if A; then B; fi", "case a in a) A;; esac",
		"for v in a Q; do ok $v \"$v\"; B; done", "for v in Q; do $v; done", "for v in Q; do echo ${v:-a} $((1+2)); done",
		"echo $(A)", "echo \"$(A)\"", "echo `A`", "ok <(A)", "echo ${u:-$(A)}", "echo \"${u:-Q}\"",
		"ok Q", "ok \"A\"", "ok '$(bad)'", "ok \"\\$(bad)\"", "ok \\; bad", "ok $'a' Q", "ok {a,b} Q", "A # ; bad", "A #' \nB", "ok \\\n bad",
		"ok <<E\nA\nE\nB", "ok <<'E'\n$(bad)\nbad\nE\nB", "ok <<-E\n\tbad\n\tE\n", "ok <<< Q", "ok \"$(cat <<'E'\nbad\nE\n)\"",
		"eval Q", "eval A", "sh -c Q", "bash -c Q", "env A", "command A", "time A", "timeout 9 A", "echo a | xargs A",
		"find . -maxdepth 0 -exec A \\;",
	)
	return strings.NewReplacer("A", a, "B", b, "Q", quoted).Replace(form)
}

func (g generator) line() string {
	line := g.command(1 + g.IntN(3))
	for range g.IntN(4) {
		at := g.IntN(len(line) + 1)
		switch g.IntN(4) {
		case 0: // drop a character
			line = line[:at] + line[min(at+1, len(line)):]
			continue
		case 1: // swap a blank for something like one
			line = line[:at] + strings.Replace(line[at:], " ", g.pick("\r", "\\\n", "\t", "\v"), 1)
			continue
		}
		line = line[:at] + g.pick("'", `"`, `\`, "\\\n", "\n", "\r", "\t", " ", "#", " #", "$", "`", "(", ")", "{", "}", ";", "&", "''", "E\n", "-", "=") + line[at:]
	}
	return line
}

// TestAgainstBash runs every generated line that is allowed in a real bash.
// PATH holds only stubs that record their use, and the wrappers that start them.
func TestAgainstBash(t *testing.T) {
	bashPath, err := exec.LookPath("bash")
	must(t, err)
	bin, work := t.TempDir(), t.TempDir()
	for _, name := range []string{"ok", "bad", "sub", "cat"} {
		stub := fmt.Sprintf("#!/bin/sh\nprintf '%%s\\0' \"%s $1\" >&9\n", name)
		must(t, os.WriteFile(bin+"/"+name, []byte(stub), 0o700))
	}
	for _, name := range []string{"sh", "bash", "env", "timeout", "xargs", "find"} {
		if program, err := exec.LookPath(name); err == nil {
			must(t, os.Symlink(program, bin+"/"+name))
		}
	}
	// run returns the stubs that ran. Reading their pipe to its end also waits
	// for background jobs.
	run := func(line string) []string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, bashPath, "-c", `exec 9>&1 >/dev/null 2>&1; eval "$0"`, line)
		cmd.Dir, cmd.Env = work, []string{"PATH=" + bin, "HOME=" + work}
		out, err := cmd.Output()
		if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) || ctx.Err() != nil {
			t.Fatalf("run %q: %v", line, err)
		}
		return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
	}
	if ran := run("ok $(bad x) &"); len(ran) != 2 || ran[0] != "bad x" {
		t.Fatalf("the stubs recorded %q", ran)
	}

	place := rules.Place{Folder: work, Home: t.TempDir()}
	listed := rules.Set{Allow: parse(t, "Bash(ok *)", "Bash(sub safe *)", "Bash(echo *)", "Bash(cat *)", "Bash(find *)",
		"Bash(env ok *)", "Bash(command ok *)", "Bash(timeout * ok *)", "Bash(xargs echo *)")}
	banned := rules.Set{Allow: parse(t, "Bash"), Deny: parse(t, "Bash(bad *)", "Bash(sub other *)")}
	g, allowed := generator{rand.New(rand.NewPCG(*seed, 0))}, 0
	for range *rounds {
		line := g.line()
		covered := listed.Judge(place, bash(line)).Action == rules.Allow
		if !covered && banned.Judge(place, bash(line)).Action != rules.Allow {
			continue
		}
		allowed++
		for _, ran := range run(line) {
			if strings.HasPrefix(ran, "bad ") || ran == "sub other" || covered && strings.HasPrefix(ran, "sub ") && ran != "sub safe" {
				t.Errorf("%q was allowed, and ran %q", line, ran)
			}
		}
		files, err := os.ReadDir(work)
		must(t, err)
		for _, file := range files {
			t.Errorf("%q was allowed, and wrote %q", line, file.Name())
			must(t, os.Remove(work+"/"+file.Name()))
		}
	}
	t.Logf("%d of %d lines were allowed and run", allowed, *rounds)
	if allowed < *rounds/10 {
		t.Error("too few lines were allowed to show anything")
	}
}
