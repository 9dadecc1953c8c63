package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"text/tabwriter"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

type statusCommand struct {
	JSON bool `help:"Print JSON."`
}

func (d *daemon) wireStatus() error {
	d.local.HandleFunc("GET /status", answerJSON(func(req *http.Request) (any, error) {
		h := d.health(req.Context())
		report, err := d.router.Report()
		return cli.Status{Daemon: &h, Report: report}, err
	}))
	return nil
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
	if c.JSON {
		return m.PrintJSON(s)
	}
	return printStatus(m.Out, s)
}

func storedReport(m *cli.Machine) (report conduit.Report, err error) {
	settings, err := m.LoadSettings()
	if err != nil {
		return report, err
	}
	err = m.WithStore(func(db *store.DB) error {
		report, err = conduit.New(conduit.Setup{DB: db, Config: settings, Paths: m.Paths}).Report()
		return err
	})
	return report, err
}

func printStatus(to io.Writer, s cli.Status) error {
	out := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	if h := s.Daemon; h == nil {
		fmt.Fprintln(out, "Conduit is not running. Start it with `conduit service start`, or `conduit serve`.")
	} else {
		fmt.Fprintf(out, "Conduit %s has run for %s, and holds %d MiB.\n", h.Version, conduit.Elapsed(time.Since(h.StartedAt)), h.MemoryBytes>>20)
		if h.Problem != "" {
			fmt.Fprintln(out, "Problem:", cell(h.Problem))
		}
		printWaysIn(out, h)
	}
	if s.Hold.ID != "" {
		fmt.Fprintf(out, "Messages are held until %s: %s\n", s.Hold.Until.Local().Format("Mon 15:04"), cell(s.Hold.Detail))
	}
	fmt.Fprintln(out, "Usage today:", conduit.DescribeUsage(s.UsageToday))
	if len(s.Conversations) > 0 {
		fmt.Fprintln(out, "\nCONVERSATION\tSTATE\tACTIVE\tWAITING")
	}
	for _, c := range s.Conversations {
		fmt.Fprintf(out, "%s\t%s\t%s ago\t%s\n", cell(c.Name), c.State, conduit.Elapsed(time.Since(c.ActiveAt)), c.Backlog())
	}
	if len(s.Requests) > 0 {
		fmt.Fprintln(out, "\nREQUEST FROM\tFOR\tTOOL\tABOUT")
	}
	for _, q := range s.Requests {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", cell(q.Source), conduit.Elapsed(time.Since(q.Since)), cell(q.Tool), cell(q.Subject))
	}
	if len(s.Outbox) > 0 {
		fmt.Fprintln(out, "\nUNDELIVERED TO\tWAITING\tREFUSED\tWHY")
	}
	for _, q := range s.Outbox {
		fmt.Fprintf(out, "%s %s\t%d\t%d\t%s\n", q.Chat.Channel, cell(q.Chat.Chat), q.Waiting, q.Failed, cell(q.Failure))
	}
	return out.Flush()
}

func printWaysIn(out io.Writer, h *cli.Health) {
	if h.PublicAddress != "" {
		fmt.Fprintln(out, "Public address:", cell(h.PublicAddress))
	}
	for _, way := range h.WaysIn {
		if lasted := conduit.Elapsed(time.Since(way.Since)); way.Address != "" {
			fmt.Fprintf(out, "The %s has been up for %s, at %s\n", way.Name, lasted, cell(way.Address))
		} else {
			fmt.Fprintf(out, "The %s has been down for %s: %s\n", way.Name, lasted, cell(way.Problem))
		}
	}
}

// cell makes outside text safe for one line of a terminal.
func cell(text string) string { return md.Visible(md.Line(text, 200)) }
