package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// machine is what every subcommand starts from: where things are, and where to print.
type machine struct {
	paths      config.Paths
	executable string
	out        io.Writer
}

func findMachine() (*machine, error) {
	paths, err := config.FindPaths(os.Getenv)
	if err != nil {
		return nil, err
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find the conduit program: %w", err)
	}
	return &machine{paths: paths, executable: executable, out: os.Stdout}, nil
}

func (m *machine) settings() (config.Config, error) { return config.Load(m.paths, os.Getenv) }

// openStore works beside a running daemon too.
func (m *machine) openStore() (*store.DB, error) {
	if err := m.paths.Create(); err != nil {
		return nil, err
	}
	return store.Open(m.paths.Database())
}

func (m *machine) withStore(use func(*store.DB) error) error {
	db, err := m.openStore()
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

// change writes to the database itself, so it needs no daemon. One that runs is told, at route.
func (m *machine) change(ctx context.Context, route string, change func(*store.Tx) (said string, err error)) error {
	var said string
	err := m.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) (err error) {
			said, err = change(tx)
			return err
		})
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(m.out, md.Visible(said))
	return m.nudge(ctx, route)
}

func (m *machine) ruleBook(settings config.Config) *approval.Book {
	protected := []string{m.paths.ConfigDir, m.paths.StateDir, m.executable}
	for _, dir := range []string{os.Getenv("CLAUDE_CONFIG_DIR"), settings.Env["CLAUDE_CONFIG_DIR"]} {
		if filepath.IsAbs(dir) {
			protected = append(protected, dir)
		}
	}
	return approval.NewBook(m.paths.Home, protected)
}

func (m *machine) printJSON(v any) error {
	out := json.NewEncoder(m.out)
	out.SetIndent("", "  ")
	return out.Encode(v)
}

// printList prints an empty list as [], not as null.
func printList[T any](m *machine, list []T) error { return m.printJSON(append([]T{}, list...)) }
