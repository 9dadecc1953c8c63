package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"text/tabwriter"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/features/commands"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

type statusCommand struct {
	JSON bool `help:"Print JSON."`
}

func (c statusCommand) Run(ctx context.Context, m *cli.Machine) error {
	var s cli.Status
	err := m.CallDaemon(ctx, http.MethodGet, "/status", nil, &s)
	if errors.Is(err, cli.ErrNoDaemon) {
		s.Report, err = storedReport(m)
	}
	if err != nil {
		return err
	}
	s.Space = measureSpace(m)
	if c.JSON {
		return m.PrintJSON(s)
	}
	return printStatus(m, s)
}

func storedReport(m *cli.Machine) (report conduit.Report, err error) {
	settings, err := m.LoadSettings()
	if err != nil {
		return report, err
	}
	err = m.WithStore(func(db *store.DB) error {
		deps := conduit.NewDeps(conduit.Setup{DB: db, Config: settings, Paths: m.Paths, Log: slog.Default()})
		report, err = conduit.New(deps).Conversations.Report()
		return err
	})
	return report, err
}

func printStatus(m *cli.Machine, s cli.Status) error {
	out := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
	if h := s.Daemon; h != nil && h.IsStandingBy {
		fmt.Fprintf(out, "Conduit runs nothing until this is mended: %s.\nSpace used: %s\n", md.Visible(h.Problem), describeSpace(s.Space))
		return out.Flush()
	}
	if h := s.Daemon; h == nil {
		fmt.Fprintln(out, "Conduit is not running. Start it with `conduit service start`, or `conduit serve`.")
	} else {
		fmt.Fprintf(out, "Conduit %s has run for %s, and uses %d MiB of memory.\n", h.Version, md.Elapsed(time.Since(h.StartedAt)), h.MemoryBytes>>20)
		if h.Problem != "" {
			fmt.Fprintln(out, "Problem:", m.Cell(h.Problem))
		}
		printWaysIn(m, out, h)
	}
	printSuspensions(m, out, s.Report)
	fmt.Fprintln(out, "Usage today:", commands.DescribeUsage(s.UsageToday))
	fmt.Fprintln(out, "Space used:", describeSpace(s.Space))
	if len(s.Conversations) > 0 {
		fmt.Fprintln(out, "\nCONVERSATION\tSTATE\tACTIVE\tWAITING")
	}
	for _, c := range s.Conversations {
		fmt.Fprintf(out, "%s\t%s\t%s ago\t%s\n", m.Cell(c.Name), c.State, md.Elapsed(time.Since(c.ActiveAt)), c.Backlog())
	}
	if len(s.Requests) > 0 {
		fmt.Fprintln(out, "\nREQUEST FROM\tFOR\tTOOL\tABOUT")
	}
	for _, q := range s.Requests {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", m.Cell(q.Source), md.Elapsed(time.Since(q.Since)), m.Cell(q.Tool), m.Cell(q.Subject))
	}
	if len(s.Outbox) > 0 {
		fmt.Fprintln(out, "\nUNDELIVERED TO\tWAITING\tREFUSED\tWHY")
	}
	for _, q := range s.Outbox {
		fmt.Fprintf(out, "%s %s\t%d\t%d\t%s\n", q.Chat.Channel, m.Cell(q.Chat.Chat), q.Waiting, q.Failed, m.Cell(q.Failure))
	}
	return out.Flush()
}

func printSuspensions(m *cli.Machine, out io.Writer, report conduit.Report) {
	const when = "Mon 15:04"
	if s := report.Suspension; s.ID != "" {
		fmt.Fprintf(out, "Messages are held until %s: %s\n", s.Until.Local().Format(when), m.Cell(s.Detail))
	}
	for _, s := range report.ModelSuspensions {
		fmt.Fprintf(out, "Messages for %s are held until %s: %s\n", m.Cell(s.Model.Name), s.Until.Local().Format(when), m.Cell(s.Detail))
	}
}

func printWaysIn(m *cli.Machine, out io.Writer, h *cli.Health) {
	if h.PublicAddress != "" {
		fmt.Fprintln(out, "Public address:", m.Cell(h.PublicAddress))
	}
	for _, way := range h.WaysIn {
		lasted := md.Elapsed(time.Since(way.Since))
		if way.Address != "" {
			fmt.Fprintf(out, "The %s has been up for %s, at %s\n", way.Name, lasted, m.Cell(way.Address))
		} else {
			fmt.Fprintf(out, "The %s has been down for %s: %s\n", way.Name, lasted, m.Cell(way.Problem))
		}
	}
}
