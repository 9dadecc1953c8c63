// Package voice turns speech into text and text into speech, with the owner's own commands or an
// OpenAI-compatible service. It also has answers spoken.
package voice

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/program"
)

// Engine runs what the [voice] settings name.
type Engine struct {
	Settings config.Voice
	Env      []string // for commands
	Renderer *md.Renderer
}

// run gives the shell a file's path as an argument, never as part of the command.
func (e Engine) run(ctx context.Context, command, dir, file string, stdin io.Reader, most int) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command, "voice", file)
	cmd.Dir, cmd.Env, cmd.Stdin = dir, e.Env, stdin
	return program.Run(cmd, most, e.Renderer)
}

// service is one route of an OpenAI-compatible service.
type service struct {
	url, route, key string
	settings        string // what the names of its settings start with
}

// post gives the body of a successful answer.
func (e Engine) post(ctx context.Context, s service, contentType string, body io.Reader, most int) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(s.url, s.route)+s.route, body)
	if err != nil {
		return nil, err
	}
	req.Close = true // Calls are too rare to keep a connection for.
	req.Header.Set("Content-Type", contentType)
	if s.key != "" {
		req.Header.Set("Authorization", "Bearer "+s.key)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, int64(most)+1))
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return nil, fmt.Errorf("the service refused `%skey`", s.settings)
	case resp.StatusCode != http.StatusOK:
		var answer struct{ Error struct{ Message string } }
		_ = json.Unmarshal(data, &answer) // An answer of another shape gets the advice below.
		reason := e.Renderer.Plain(md.Line(answer.Error.Message, 300))
		return nil, fmt.Errorf("the service answered %s: %s", resp.Status, cmp.Or(reason, "check `"+s.settings+"url`"))
	case len(data) > most:
		return nil, fmt.Errorf("the service's answer is over %d MiB", most>>20)
	}
	return data, err
}
