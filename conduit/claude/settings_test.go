package claude

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A cloned repository can make its settings a link to anything, and they are read before every turn.
func TestSettingsThatAreNoRegularFileAreNotRead(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	env, pipe := []string{"HOME=" + home}, filepath.Join(home, "pipe")
	settings := filepath.Join(project, ".claude", "settings.json")
	err := errors.Join(syscall.Mkfifo(pipe, 0o600), os.Mkdir(filepath.Dir(settings), 0o700),
		os.Symlink(pipe, settings), os.Symlink(pipe, filepath.Join(project, ".git")))
	if err != nil {
		t.Fatal(err)
	}

	if _, err := IsolationDigest(project, env); err == nil || !strings.Contains(err.Error(), filepath.Join(".claude", "settings.json")) {
		t.Errorf("a shared chat, whose deny rules are unknown, gets the error %v", err)
	}
	if own, err := ReadOwnSettings(project, env); err != nil || len(own.Deny) > 0 {
		t.Errorf("the owner's settings are %+v (%v)", own, err)
	}
	if _, text, err := ReadMemoryIndex(project, env); err != nil || text != "" {
		t.Errorf("the memory is %q (%v)", text, err)
	}
}

func TestSettingsThatLeadToTheNullDeviceAreEmpty(t *testing.T) {
	config := t.TempDir()
	if err := os.Symlink(os.DevNull, filepath.Join(config, "settings.json")); err != nil {
		t.Fatal(err)
	}
	if _, err := IsolationDigest(t.TempDir(), []string{"CLAUDE_CONFIG_DIR=" + config}); err != nil {
		t.Error(err)
	}
}
