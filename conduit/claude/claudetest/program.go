package claudetest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// FindProgram finds the pinned Claude Code at or above the current folder. It never
// falls back to PATH, where the developer's own is.
func FindProgram() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		program := filepath.Join(dir, ".tools", "claude", "node_modules", ".bin", "claude")
		if _, err := os.Stat(program); err == nil {
			return program, nil
		}
	}
	return "", errors.New("the pinned Claude Code is not installed: run `make test` once")
}

// Program is FindProgram for a test.
func Program(t testing.TB) string {
	t.Helper()
	program, err := FindProgram()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// Env is a whole environment for Claude Code, with a scratch home and this API. Nothing
// is inherited, so no real login or setting can reach a test.
func (a *API) Env(home string) map[string]string {
	return map[string]string{
		"HOME": home, "TMPDIR": home, "PATH": "/usr/bin:/bin", "SHELL": "/bin/bash", "LANG": "C.UTF-8", "TZ": "UTC",
		"ANTHROPIC_BASE_URL": a.URL, "ANTHROPIC_API_KEY": "made-up-key",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "1",
	}
}

// Subscription changes env to a made-up subscription login.
func Subscription(env map[string]string) {
	delete(env, "ANTHROPIC_API_KEY")
	env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-token"
}

// Environ spells env as os/exec takes it.
func Environ(env map[string]string) []string {
	var list []string
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}
