package terminal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/retry"
)

const (
	// A daemon that says nothing for this long is taken for dead: at first, and once its heartbeat has begun.
	firstReplyTimeout = 10 * time.Second
	heartbeatTimeout  = 4 * heartbeatEvery
	// restartGrace is how long a hook that was waiting looks for the daemon's successor.
	restartGrace = 8 * time.Second
)

var (
	errLost   = errors.New("there is no answer, because Conduit stopped")
	errSilent = errors.New("there is no answer from Conduit: run `conduit doctor` to find out why")
)

// Client is the caller's end of POST /hook.
type Client struct {
	HTTP       *http.Client
	URL        string // of the daemon, with no path
	Token      string
	Host, Home string // this machine's name and home folder
}

// Post sends an event, and waits as long as the daemon does.
func (c Client) Post(ctx context.Context, e Event, answer any) error {
	e.Host, e.Home = c.Host, c.Home
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return fmt.Errorf("write the request: %w", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A slow link gets a further second for each 100 kB.
	watchdog := time.AfterFunc(firstReplyTimeout+time.Duration(body.Len()/100_000)*time.Second, func() { cancel(errSilent) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/hook", &body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(watched{resp.Body, watchdog}, 2*LargestEvent))
	if err != nil {
		return cmp.Or(context.Cause(ctx), errLost)
	}
	var failed failure
	switch err := json.Unmarshal(data, &failed); {
	case failed.Retry:
		return errLost
	case failed.Error != "":
		return errors.New(md.Visible(md.Line(failed.Error, 500).Unredacted()))
	case err != nil || resp.StatusCode != http.StatusOK:
		return fmt.Errorf("%s/hook did not answer as Conduit does (%d)", c.URL, resp.StatusCode)
	}
	return json.Unmarshal(data, answer)
}

// watched resets a watchdog whenever something arrives.
type watched struct {
	io.Reader
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(heartbeatTimeout)
	return w.Reader.Read(p)
}

// PostWithRetry is Post for a session whose owner is away. If the daemon restarts under it, it asks again.
func (c Client) PostWithRetry(ctx context.Context, e Event, answer any) error {
	var giveUp time.Time
	for {
		err := c.Post(ctx, e, answer)
		if errors.Is(err, errLost) {
			giveUp = time.Now().Add(restartGrace)
		}
		if err == nil || time.Now().After(giveUp) || !retry.Sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

// Hook is the hook program: it reads one of Claude Code's events, and prints the daemon's answer.
// If that is to wake an idle session, it returns the words instead, which belong on stderr with
// exit status 2. After an error it has printed nothing, which decides nothing.
func (c Client) Hook(ctx context.Context, in io.Reader, out io.Writer, getenv func(string) string) (wake string, err error) {
	var e Event
	if err := Decode(in, &e); err != nil {
		return "", err
	}
	if !slices.Contains(hookedEvents(), e.Name) {
		return "", nil
	}
	e.Folder, e.Headless = getenv("CLAUDE_PROJECT_DIR"), strings.HasPrefix(getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk")
	// The board shows only a prompt's start. The cut lies far beyond that, so it leaves no part of a secret in sight.
	e.Prompt = strings.TrimSpace(e.Prompt)
	e.Prompt = e.Prompt[:min(len(e.Prompt), 16<<10)]
	if len(e.Response) > 0 {
		e.Response, _ = json.Marshal(cutOutput(toolOutput(e.Response))) // a string always encodes
	}
	if e.Name == permissionRequest || e.Name == stop {
		e.Recent = recentMessages(e.Transcript)
	}
	var answer Output
	if err := c.PostWithRetry(ctx, e, &answer); err != nil || answer == (Output{}) {
		return "", err
	}
	// This hook runs in the background, as nothing else could begin a session's first turn.
	if e.Name == sessionStart {
		return answer.Reason, nil
	}
	return "", json.NewEncoder(out).Encode(answer)
}
