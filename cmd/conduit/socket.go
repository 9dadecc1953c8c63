package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"syscall"
)

// This file has both ends of the JSON calls that subcommands make on the daemon's socket.

var errNoDaemon = errors.New("the daemon is not running: start it with `conduit service start`, or `conduit serve`")

// socketClient reaches the local daemon, whatever host a URL names.
func (m *machine) socketClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "unix", m.paths.Socket())
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
				err = errNoDaemon
			}
			return conn, err
		},
	}}
}

// callDaemon sends body and decodes the answer into result. Either may be nil.
func (m *machine) callDaemon(ctx context.Context, method, path string, body, result any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://conduit"+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	resp, err := m.socketClient().Do(req)
	if errors.Is(err, errNoDaemon) {
		return errNoDaemon
	}
	if err != nil {
		return fmt.Errorf("call the daemon: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 300 {
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 4096))
		return errors.New(strings.TrimSpace(string(reason)))
	}
	if result == nil {
		return nil
	}
	return json.NewDecoder(resp.Body).Decode(result)
}

// nudge tells the daemon that its database has been changed. With no daemon there is nobody to tell.
func (m *machine) nudge(ctx context.Context, path string) error {
	if err := m.callDaemon(ctx, http.MethodPost, path, nil, nil); !errors.Is(err, errNoDaemon) {
		return err
	}
	return nil
}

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
