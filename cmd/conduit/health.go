package main

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/systemd"
)

// serveHealthCode is for TCP, where anybody may ask.
func (d *daemon) serveHealthCode(w http.ResponseWriter, req *http.Request) {
	if d.problem(req.Context()) != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (d *daemon) serveHealth(w http.ResponseWriter, req *http.Request) {
	h, status := d.health(req.Context()), http.StatusOK
	if h.Problem != "" {
		status = http.StatusServiceUnavailable
	}
	writeJSON(w, status, h)
}

func (d *daemon) health(ctx context.Context) cli.Health {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	h := cli.Health{Version: version, Address: d.settings.HTTP.Address(), StartedAt: d.startedAt, MemoryBytes: memory.Sys - memory.HeapReleased}
	h.WaysIn, h.PublicAddress, h.LiveSessions = d.waysIn.States(), d.address.get(), d.router.Conversations.LiveSessions()
	if err := d.problem(ctx); err != nil {
		h.Problem = err.Error()
	}
	return h
}

func (d *daemon) problem(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := errors.Join(d.deps.DB.Check(ctx), d.deps.DB.Fault())
	if d.telegram != nil {
		err = errors.Join(err, d.telegram.Healthy())
	}
	return err
}

// alive fails only for what a restart can mend, which an outage or a full disk is not.
func (d *daemon) alive(ctx context.Context) error {
	err := d.deps.DB.Check(ctx)
	if d.telegram != nil {
		err = errors.Join(err, d.telegram.Alive())
	}
	return err
}

func keepManagerInformed(alive func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := systemd.Ready(); err != nil {
			return err
		}
		if err := systemd.Watchdog(ctx, alive); err != nil {
			return err
		}
		// A restart keeps the process, and so does standing by. The manager must then not be told that it is stopping.
		<-ctx.Done()
		if cause := context.Cause(ctx); errors.Is(cause, conduit.ErrRestart) || needsStandby(cause) {
			return nil
		}
		return systemd.Stopping()
	}
}
