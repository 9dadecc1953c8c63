package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"conduit/cmd/conduit/cli"
	"conduit/hooks/terminal"
	"conduit/systemd"
)

// This file has the handlers of the routes by which subcommands and scripts steer the daemon.

// answerJSON serves what answer returns, or its error as text.
func answerJSON(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		result, err := answer(req)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		writeJSON(w, http.StatusOK, result)
	}
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the client has gone
}

// onNudge serves a route by which a subcommand says that it has changed something. See cli.Machine.Nudge.
func onNudge(takeUp func() error) http.HandlerFunc {
	return answerJSON(func(*http.Request) (any, error) { return nil, takeUp() })
}

func refuseOnTCP(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "this is served only on Conduit's Unix socket", http.StatusForbidden)
}

func (d *daemon) status(req *http.Request) (any, error) {
	health := d.health(req.Context())
	report, err := d.router.Conversations.Report()
	return cli.Status{Daemon: &health, Report: report}, err
}

func (d *daemon) showAFK(w http.ResponseWriter, req *http.Request) {
	answerJSON(func(*http.Request) (any, error) { return d.terminals.Status() })(w, req)
}

func (d *daemon) changeAFK(w http.ResponseWriter, req *http.Request) {
	var change terminal.Change
	decoder := json.NewDecoder(io.LimitReader(req.Body, 1<<16))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&change); err != nil {
		http.Error(w, "send a JSON object with mode, hand_back_seconds or both: "+err.Error(), http.StatusBadRequest)
		return
	}
	if err := d.terminals.Change(change); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	d.showAFK(w, req)
}

// shutdownRequest carries POST /shutdown to the service that ends the daemon. It needs room for one.
type shutdownRequest chan struct{}

func (s shutdownRequest) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, map[string]bool{"stopping": true})
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s shutdownRequest) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s:
		return cli.ExitError{Status: systemd.StoppedStatus()}
	}
}
