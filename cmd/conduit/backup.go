package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit/config"
	"conduit/conduit/features/backup"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

type backupCommand struct {
	SkipWorkspace bool   `help:"Leave out the default workspace, except for the files that you sent."`
	File          string `arg:"" type:"path" help:"The file to write, such as conduit.tar.gz."`
}

func (c backupCommand) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	contents, err := backup.Create(ctx, backup.Place{Paths: m.Paths, ClaudeDir: transcriptHome(m, settings)}, c.File, !c.SkipWorkspace)
	if store.IsDamage(err) {
		err = m.WithRemedy(err)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", c.File, err)
	}
	fmt.Fprintf(m.Out, "Wrote %s: the database, %s and %s. Keep it private, as it holds your conversations and Conduit's tokens.\n",
		c.File, md.Count(contents.ConfigFiles, "config file"), md.Count(contents.Transcripts, "transcript"))
	fmt.Fprintf(m.Out, "It also holds %s of the default workspace, and %s that you sent to projects. It leaves out the rest of your project folders.\n",
		md.Count(contents.WorkspaceFiles, "file"), md.Count(contents.SentFiles, "file"))
	if len(contents.Skipped) > 0 {
		fmt.Fprintf(m.Out, "It leaves out links and what it cannot read: %d in all, such as %s.\n", len(contents.Skipped), m.Cell(contents.Skipped[0]))
	}
	if len(contents.LeftOut) > 0 {
		fmt.Fprintf(m.Out, "It leaves out Claude's credentials, so its config.toml has no value for %s.\n", strings.Join(contents.LeftOut, " or "))
	}
	if contents.Google {
		fmt.Fprintln(m.Out, "It leaves out your Google login.")
	}
	if contents.Mail {
		fmt.Fprintln(m.Out, "It leaves out your mail accounts and their passwords.")
	}
	if names, err := setup.ShellSettings(m); err == nil && len(names) > 0 {
		fmt.Fprintf(m.Out, "It lacks what only your environment sets: %s.\n", cli.VariableNames(names))
	}
	return nil
}

// transcriptHome is the folder that Conduit's children take as Claude Code's own.
func transcriptHome(m *cli.Machine, settings config.Config) string {
	const variable = "CLAUDE_CONFIG_DIR"
	// A backup that cron makes lacks the variables of the owner's shell, which the service has recorded.
	return filepath.Clean(cmp.Or(settings.Env[variable], os.Getenv(variable), setup.RecordedService(m).Env[variable], filepath.Join(m.Paths.Home, ".claude")))
}
