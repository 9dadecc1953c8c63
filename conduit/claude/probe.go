package claude

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// OldestVersion is the first Claude Code whose protocol Conduit is tested against.
const OldestVersion = "2.1.358"

// Installation is a Claude Code program and the environment that it would run in.
type Installation struct {
	Path string
	Env  []string
}

// Version fails, with a sentence for the owner, if the program does not run or is too old.
func (in Installation) Version(ctx context.Context) (string, error) {
	said, err := in.ask(ctx, "--version")
	if err != nil {
		return "", err
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(said)), " ")
	switch numbers := versionNumbers(version); {
	case numbers == nil:
		return "", fmt.Errorf("%s does not answer as Claude Code does: set claude.program in config.toml to the right program", in.Path)
	case slices.Compare(numbers, versionNumbers(OldestVersion)) < 0:
		return "", fmt.Errorf("this is Claude Code %s, and Conduit needs %s or later: run `%s update`", version, OldestVersion, in.Path)
	}
	return version, nil
}

func versionNumbers(version string) []int {
	n := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
		return nil
	}
	return n
}

// CheckMode fails for a permission mode in which the program would exit at once.
func (in Installation) CheckMode(mode string) error {
	isContained := slices.Contains(in.Env, "IS_SANDBOX=1") || slices.Contains(in.Env, "CLAUDE_CODE_BUBBLEWRAP=1")
	if mode == ModeBypass && os.Getuid() == 0 && !isContained {
		return errors.New("the mode bypassPermissions is one that Claude Code refuses as root: run Conduit as an ordinary user, or choose another claude.mode in config.toml")
	}
	return nil
}

func (in Installation) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var said bytes.Buffer
	var complaint tail
	cmd := exec.CommandContext(ctx, in.Path, args...)
	cmd.Env = append(slices.Clone(in.Env), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	cmd.Dir = "/" // where no project's settings apply
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &said, &complaint, pipeGrace
	if err := cmd.Run(); err != nil {
		why := strings.TrimSpace(err.Error() + " " + complaint.String())
		return said.Bytes(), fmt.Errorf("%s does not run (%s): install Claude Code again, or put what it lacks on PATH", in.Path, why)
	}
	return said.Bytes(), nil
}
