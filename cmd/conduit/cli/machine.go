// Package cli holds what the subcommands of conduit share: this machine's folders and
// database, calls to its daemon, questions on the terminal, and exit statuses.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Machine is what every subcommand starts from: where things are, and where to print.
type Machine struct {
	Paths      config.Paths
	Executable string // this program
	Version    string // of this program
	Out        io.Writer

	renderer *md.Renderer // made by the first call of Cell
}

// FindMachine reads the folders from the environment, and prints to the standard output.
func FindMachine(version string) (*Machine, error) {
	paths, err := config.FindPaths(os.Getenv)
	if err != nil {
		return nil, err
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find the conduit program: %w", err)
	}
	return &Machine{Paths: paths, Executable: executable, Version: version, Out: os.Stdout}, nil
}

// LoadSettings reads config.toml, and the variables that override it.
func (m *Machine) LoadSettings() (config.Config, error) { return config.Load(m.Paths, os.Getenv) }

// OpenStore opens the database, which works beside a running daemon too.
func (m *Machine) OpenStore() (*store.DB, error) {
	if err := m.Paths.Create(); err != nil {
		return nil, err
	}
	db, err := store.Open(m.Paths.Database())
	return db, m.WithRemedy(err)
}

// WithRemedy adds what the owner can do to a fault of the database. Any other error stays as it is.
func (m *Machine) WithRemedy(err error) error {
	if !store.IsFault(err) && !store.IsDiskFull(err) {
		return err
	}
	return fmt.Errorf("%w: %s", err, store.Remedy(err, m.Paths.StateDir))
}

// WithStore opens the database for the length of use.
func (m *Machine) WithStore(use func(*store.DB) error) error {
	db, err := m.OpenStore()
	if err != nil {
		return err
	}
	defer db.Close()
	return m.WithRemedy(use(db))
}

// Change writes to the database itself, so it needs no daemon, and prints what change says.
// A daemon that runs is told, at route.
func (m *Machine) Change(ctx context.Context, route string, change func(*store.Tx) (said string, err error)) error {
	var said string
	err := m.WithStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) (err error) {
			said, err = change(tx)
			return err
		})
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(m.Out, md.Visible(said))
	return m.Nudge(ctx, route)
}

// Cell makes outside text safe for one line of a terminal, and blanks the secrets of the settings in it.
func (m *Machine) Cell(text string) string {
	if m.renderer == nil {
		settings, _ := m.LoadSettings() // a mistake in them must not keep a listing from the owner
		m.renderer = settings.NewRenderer()
	}
	return md.Visible(m.renderer.Plain(md.Line(text, 200)))
}

// PrintJSON prints v as indented JSON.
func (m *Machine) PrintJSON(v any) error {
	out := json.NewEncoder(m.Out)
	out.SetIndent("", "  ")
	return out.Encode(v)
}

// PrintList prints a list as JSON, and an empty one as [], not as null.
func PrintList[T any](m *Machine, list []T) error { return m.PrintJSON(append([]T{}, list...)) }

// VariableNames lists, for a message, the variables that override settings.
func VariableNames(overrides []config.Override) string {
	var names []string
	for _, o := range overrides {
		names = append(names, o.Variable)
	}
	return strings.Join(names, ", ")
}
