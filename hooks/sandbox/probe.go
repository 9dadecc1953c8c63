package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Unavailable says why this machine has no sandbox, and what to do about it.
type Unavailable struct {
	Cause  string
	Remedy string // Commands in it are between backquotes.
}

func (u *Unavailable) Error() string { return u.Cause + ": " + u.Remedy }

// Probe tries the sandbox as Claude Code would start it with env, since Claude Code finds out only
// when each command fails. Its error is an *Unavailable.
func Probe(ctx context.Context, env []string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if runtime.GOOS == "darwin" {
		if complaint := try(ctx, "/usr/bin/sandbox-exec", "-p", "(version 1) (allow default)", "/usr/bin/true"); complaint != "" {
			return &Unavailable{"Seatbelt does not start (" + complaint + ")", "run Conduit outside any other sandbox"}
		}
		return nil
	}
	path := searchPath(variables(env))
	bwrap := lookUp(path, "bwrap")
	var missing []string
	if bwrap == "" {
		missing = append(missing, "bubblewrap")
	}
	if lookUp(path, "socat") == "" {
		missing = append(missing, "socat")
	}
	if len(missing) > 0 {
		return &Unavailable{"it needs " + strings.Join(missing, " and "), installAdvice(path, missing)}
	}
	complaint := try(ctx, bwrap, "--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/sh", "-c", ":")
	if complaint != "" {
		return &Unavailable{"bubblewrap does not start (" + complaint + ")", namespaceAdvice("/", bwrap)}
	}
	return nil
}

// try returns the first line of a program's complaint, or "" if it succeeds.
func try(ctx context.Context, program string, args ...string) string {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = []string{"LC_ALL=C"}, time.Second
	_, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		return line
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func lookUp(path []string, name string) string {
	for _, folder := range path {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program
		}
	}
	return ""
}

func installAdvice(path, packages []string) string {
	names := strings.Join(packages, " ")
	for _, install := range []string{"apt install", "dnf install", "pacman -S", "zypper install", "apk add"} {
		if manager, _, _ := strings.Cut(install, " "); lookUp(path, manager) != "" {
			return fmt.Sprintf("run `sudo %s %s`", install, names)
		}
	}
	return fmt.Sprintf("install with your package manager, as in `sudo apt install %s`", names)
}

// namespaceAdvice looks under root for the sign of what refuses user namespaces.
func namespaceAdvice(root, bwrap string) string {
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(root, name)) // A file that is missing is no sign.
		return strings.TrimSpace(string(data))
	}
	switch {
	case exists(filepath.Join(root, ".dockerenv")), exists(filepath.Join(root, "run/.containerenv")):
		return "this container refuses user namespaces. Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
			"--security-opt systempaths=unconfined`, which weakens the container, or do without the sandbox"
	case read("proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		profile := fmt.Sprintf("abi <abi/4.0>, profile bwrap %s flags=(unconfined) { userns, }", bwrap)
		return "AppArmor refuses it user namespaces, as on Ubuntu 24.04. Allow them for that one program with `echo '" + profile +
			"' | sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor`"
	case read("proc/sys/kernel/unprivileged_userns_clone") == "0":
		return "user namespaces are off. Turn them on with `sudo sysctl kernel.unprivileged_userns_clone=1`, and keep that in /etc/sysctl.d"
	case read("proc/sys/user/max_user_namespaces") == "0":
		return "user namespaces are off. Turn them on with `sudo sysctl user.max_user_namespaces=15000`, and keep that in /etc/sysctl.d"
	}
	return "allow your user to create user namespaces. A container, or a service's RestrictNamespaces, may refuse them"
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
