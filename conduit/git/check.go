package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrNotInstalled means that no folder of the PATH has git.
var ErrNotInstalled = errors.New("git is not installed: install it, as with `sudo apt install git` or `xcode-select --install`")

// Before 2.31, git took no settings from the environment.
var errTooOld = errors.New("this version of git is too old for Conduit to run safely: install git 2.31 or later")

// Check fails, with the remedy, if git is missing or too old.
func Check(ctx context.Context, env []string) error {
	printed, err := Bare("/", env).Run(ctx, "version")
	if errors.Is(err, ErrNotInstalled) {
		return err
	}
	if err != nil {
		return fmt.Errorf("git does not run (%w): install it again", err)
	}
	var major, minor int
	if _, err := fmt.Sscanf(printed, "git version %d.%d", &major, &minor); err != nil {
		return errors.New("the program named git does not say its version: install git 2.31 or later")
	}
	if major < 2 || major == 2 && minor < 31 {
		return errTooOld
	}
	return nil
}

// find searches the PATH of env, or this process's if env has none. It passes over relative
// folders, in which a repository could keep a program of its own.
func find(name string, env []string) (string, error) {
	search := os.Getenv("PATH")
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program, nil
		}
	}
	return "", exec.ErrNotFound
}
