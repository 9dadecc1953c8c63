package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/retry"
)

// killWithParent runs its arguments, and kills their process group once descriptor 3 is closed.
// That happens however the daemon ends, on macOS too, which has no parent-death signal.
const killWithParent = `{ read -r _ <&3; kill -s KILL -- -$$; } >/dev/null 2>&1 & exec "$@" 3<&-`

// Tunnel supervises cloudflared.
type Tunnel struct {
	settings config.Tunnel
	renderer *md.Renderer
	address  string // of a named tunnel
	origin   string // the daemon's TCP port
	env      []string
	way      *Way

	pause    time.Duration // before the first restart, and between checks while it is up
	patience time.Duration // with a cloudflared that runs but is not connected
}

// NewTunnel passes on from environ only what cloudflared needs to reach the network.
func NewTunnel(settings config.Tunnel, listener config.HTTP, environ []string, renderer *md.Renderer, way *Way) *Tunnel {
	if net.ParseIP(listener.Listen).IsUnspecified() {
		listener.Listen = "127.0.0.1"
	}
	renderer.AddSecrets(settings.Token)
	t := &Tunnel{
		settings: settings, renderer: renderer, address: settings.Address(listener), origin: "http://" + listener.Address(), way: way,
		pause: 5 * time.Second, patience: 2 * time.Minute,
	}
	needed := strings.Fields(`PATH HOME TMPDIR SSL_CERT_FILE SSL_CERT_DIR HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY
		TUNNEL_TRANSPORT_PROTOCOL TUNNEL_EDGE_IP_VERSION TUNNEL_REGION`)
	t.env = []string{} // nil would mean all of the daemon's
	for _, pair := range environ {
		if name, _, _ := strings.Cut(pair, "="); slices.Contains(needed, strings.ToUpper(name)) {
			t.env = append(t.env, pair)
		}
	}
	if settings.Token != "" {
		t.env = append(t.env, "TUNNEL_TOKEN="+settings.Token) // any user could read it in the arguments
	}
	return t
}

// Run keeps cloudflared running until ctx ends. It never fails: the daemon is of use without its tunnel.
func (t *Tunnel) Run(ctx context.Context) error {
	t.way.retryForever(ctx, t.pause, 60*t.pause, t.runOnce)
	return nil
}

func (t *Tunnel) runOnce(ctx context.Context) error {
	program, err := exec.LookPath(t.settings.Program)
	if err != nil {
		return fmt.Errorf("the program %q was not found: install cloudflared, or set tunnel.program in config.toml to its path", t.settings.Program)
	}
	metrics, err := freeAddress()
	if err != nil {
		return err
	}
	childEnd, parentEnd, err := os.Pipe()
	if err != nil {
		return fmt.Errorf("start cloudflared: %w", err)
	}
	defer parentEnd.Close()
	defer childEnd.Close()

	args := append([]string{"-c", killWithParent, "sh", program}, t.arguments(metrics)...)
	running, stop := context.WithCancel(ctx)
	defer stop()
	log := &tunnelLog{renderer: t.renderer}
	cmd := exec.CommandContext(running, "/bin/sh", args...)
	cmd.Env, cmd.Dir = t.env, "/"
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{childEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start cloudflared: %w", err)
	}
	watched := make(chan error)
	go func() {
		err := t.watch(running, metrics, log)
		stop()
		watched <- err
	}()
	_ = cmd.Wait() // any exit is a failure, and ProcessState says which
	stop()
	return log.explain(cmp.Or(<-watched, fmt.Errorf("cloudflared ended (%s)", cmd.ProcessState)))
}

func (t *Tunnel) arguments(metrics string) []string {
	args := []string{"tunnel", "--no-autoupdate", "--metrics", metrics}
	if t.settings.Token != "" {
		return append(args, "run")
	}
	// The ingress rules of a config file in a default place would take the visitors elsewhere.
	args = append(args, "--config", "", "--url", t.origin)
	// Left to itself, a quick tunnel tries only QUIC, which needs UDP. The flag would override the owner's choice.
	if !slices.ContainsFunc(t.env, func(pair string) bool { return strings.HasPrefix(pair, "TUNNEL_TRANSPORT_PROTOCOL=") }) {
		args = append(args, "--protocol", "auto")
	}
	return args
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("find a port for cloudflared's health check: %w", err)
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// watch reports the tunnel's state until ctx ends, or until it has been down for too long.
// cloudflared retries for ever, even for a quick tunnel that Cloudflare has since forgotten.
func (t *Tunnel) watch(ctx context.Context, metrics string, log *tunnelLog) error {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	lastUp, up := time.Now(), false
	for pause := t.pause / 5; retry.Sleep(ctx, pause); {
		// A quick tunnel's address is printed before it works.
		address := cmp.Or(t.address, log.quickAddress())
		switch {
		case address != "" && isReady(ctx, client, metrics):
			t.way.up(address)
			lastUp, up, pause = time.Now(), true, t.pause
		case ctx.Err() != nil:
		case up:
			t.way.down(log.explain(errors.New("cloudflared has lost its connection")))
			up, pause = false, t.pause/5
		case time.Since(lastUp) > t.patience:
			return errors.New("cloudflared could not connect")
		}
	}
	return nil
}

func isReady(ctx context.Context, client *http.Client, metrics string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+metrics+"/ready", nil)
	if err != nil {
		return false
	}
	resp, err := client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
