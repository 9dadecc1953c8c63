// Demo lets a newcomer try Conduit with no account and no bot. It runs the real daemon and
// the real Claude Code in a scratch folder, against the tests' scripted model.
package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() error {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("this needs a terminal")
	}
	claude, err1 := claudetest.FindProgram()
	program, err2 := exec.LookPath("bin/conduit")
	if err := errors.Join(err1, err2); err != nil {
		return fmt.Errorf("start this with `make demo`: %w", err)
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "demo") // short, for the socket's sake
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return err
	}
	state, folder := filepath.Join(root, "state"), filepath.Join(root, "garden")
	if err := errors.Join(os.Mkdir(state, 0o700), os.Mkdir(folder, 0o700)); err != nil {
		return err
	}
	t := &tour{folder: folder, address: fmt.Sprint("http://127.0.0.1:", port)}
	if err := t.prepare(filepath.Join(state, "conduit.db")); err != nil {
		return err
	}
	model := claudetest.Start()
	defer model.Close()
	model.Always(t.reply)

	// Only what describes the terminal is inherited, so no real login or setting is touched.
	env := model.Env(root)
	env["CONDUIT_HOME"], env["CONDUIT_CLAUDE"], env["CONDUIT_WORKDIR"], env["VIEW_PORT"] = state, claude, folder, fmt.Sprint(port)
	for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR"} {
		env[name] = os.Getenv(name)
	}
	if program, err = filepath.Abs(program); err != nil {
		return err
	}
	conduit := exec.Command(program, "run", "--quiet")
	conduit.Dir = folder // Otherwise the client would offer to work in the source tree.
	conduit.Env, conduit.Stdin, conduit.Stdout, conduit.Stderr = claudetest.Environ(env), os.Stdin, os.Stdout, os.Stderr
	if err := supervise(conduit); err != nil {
		return err
	}
	fmt.Println("That was the demo, and its scratch folder is now deleted. `make run` starts Conduit with your own Claude Code.")
	return nil
}

// supervise passes signals on, so that the scratch folder is deleted however this ends.
func supervise(cmd *exec.Cmd) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			_ = cmd.Process.Signal(s) // it may have gone already
		case err := <-ended:
			return err
		}
	}
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// seed changes the database before the daemon has it.
func seed(path string, change func(*store.Tx) error) error {
	db, err := store.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(db.Update(change), db.Close())
}
