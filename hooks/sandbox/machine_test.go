package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/disk"
)

func put(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		conduittest.WriteProgram(t, filepath.Join(root, name), content)
	}
}

func TestTheProbeGivesTheCauseAndTheRemedy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux needs packages")
	}
	bin := t.TempDir()
	probe := func() string { return Probe(t.Context(), []string{"PATH=" + bin}).Error() }
	put(t, bin, map[string]string{"dnf": ""})
	conduittest.Holds(t, probe(), "`sudo dnf install bubblewrap socat`")
	put(t, bin, map[string]string{"socat": "", "bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"})
	conduittest.Holds(t, probe(), "uid map: Permission denied", "user namespaces")

	for sign, remedy := range map[string]string{
		"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }",
		".dockerenv": "--security-opt seccomp=unconfined",
	} {
		root := t.TempDir()
		put(t, root, map[string]string{sign: "1\n"})
		conduittest.Holds(t, namespaceAdvice(root, "/usr/bin/bwrap"), remedy)
	}
}

func TestOnlyToolchainsAreReadableOfTheHomeFolder(t *testing.T) {
	home := disk.RealPath(t.TempDir())
	put(t, home, map[string]string{
		"tools/zig/bin/zig": "", "tools/zig/lib/std": "", "opt/node/bin/node": "", "opt/node/lib/npm": "", "notes/script": "", "notes/diary": "",
		"work/app/bin/run": "", "work/app/lib/private": "", "work/app/.git/HEAD": "", ".local/bin/tool": "", ".local/lib/a": "", ".local/share/mail": "",
		".npmrc": "//registry.invalid/:_authToken=made-up", ".config/pip/pip.conf": "[global]\nindex-url = https://mirror.invalid/",
		".config/go/env": "GOPROXY=https://me:made-up@mirror.invalid",
	})
	conduittest.Must(t, errors.Join(os.Symlink(home+"/opt/node/bin/node", home+"/.local/bin/node"), os.Symlink(home+"/notes/script", home+"/.local/bin/script")))
	path := strings.Join([]string{home, home + "/tools/zig/bin", home + "/work/app/bin", home + "/.local/bin", "."}, ":")
	readable := findToolchains(home, map[string]string{"PATH": path, "JAVA_HOME": home})
	for name, want := range map[string]bool{
		"tools/zig/lib/std": true, "opt/node/lib/npm": true, "work/app/bin/run": true, ".local/bin/tool": true, "notes/script": true, ".config/pip/pip.conf": true,
		"notes/diary": false, "work/app/lib/private": false, ".local/share/mail": false, ".npmrc": false, ".config/go/env": false,
	} {
		if got := isWithinAny(readable, filepath.Join(home, name)); got != want {
			t.Errorf("%s is readable: %v", name, got)
		}
	}
}

func TestAVariableIsHiddenUnlessItIsKnownToBeHarmless(t *testing.T) {
	p := &plan{env: variables([]string{
		"PATH=/bin", "GOFLAGS=-mod=mod", "DATABASE_URL=x", "WANTED=x", "GOPROXY=https://me:made-up@mirror.invalid", "MISE_GITHUB_TOKEN=x",
	})}
	got := p.hiddenVariables(map[string]string{"APP_MODE": "test", "APP_API_KEY": "x"}, []string{"WANTED"})
	if want := []string{"APP_API_KEY", "DATABASE_URL", "GOPROXY", "MISE_GITHUB_TOKEN"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheCachesOfAnIdleProjectArePruned(t *testing.T) {
	home := disk.RealPath(t.TempDir())
	s := New(Options{Paths: config.Paths{Home: home, StateDir: home + "/state"}, Env: []string{"TMPDIR=" + home}})
	idle, busy := s.placesOf(home+"/idle"), s.placesOf(home+"/busy")
	for _, places := range []places{idle, busy} {
		put(t, "/", map[string]string{places.cache + "/mod/a": "", places.temporary + "/a": "", places.state + "/a": "", home + "/kept/a": ""})
		conduittest.Must(t, errors.Join(os.Symlink(home+"/kept", places.cache+"/link"), os.Chmod(places.cache+"/mod", 0o500)))
	}
	now := time.Now().Add(keepCaches + time.Hour)
	conduittest.Must(t, errors.Join(os.Chtimes(busy.state, now, now), s.prune(now)))
	if exists(idle.cache) || exists(idle.temporary) || exists(idle.state) || !exists(busy.cache+"/mod/a") || !exists(home+"/kept/a") {
		t.Errorf("the caches that are left are %v", entriesOf(s.roots().cache))
	}
	conduittest.Must(t, os.Chmod(busy.cache+"/mod", 0o700))
}
