package edge

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

const tunnelToken = "eyJhIjoibWFkZS11cCIsInQiOiJtYWRlLXVwIiwicyI6Im1hZGUtdXAifQ=="

// standIn is a Tunnel over testdata/cloudflared.
type standIn struct {
	*watched
	tunnel *Tunnel
	home   string
}

type launch struct {
	PID  int
	Args []string
	Env  map[string]string
}

func newStandIn(t *testing.T, settings config.Tunnel) *standIn {
	t.Parallel()
	s := &standIn{watched: watch(t), home: t.TempDir()}
	var err error
	settings.Program, err = filepath.Abs("testdata/cloudflared")
	conduittest.Must(t, err)
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "ANTHROPIC_API_KEY=made-up", "TUNNEL_LOGLEVEL=debug", "no_proxy=*"}
	s.tunnel = NewTunnel(settings, config.HTTP{Listen: "0.0.0.0", Port: 8099}, environ, md.NewRenderer(), s.Way)
	s.tunnel.pause = 25 * time.Millisecond
	return s
}

func (s *standIn) set(name string) {
	conduittest.Must(s.t, os.WriteFile(filepath.Join(s.home, name), nil, 0o600))
}
func (s *standIn) clear(name string) { conduittest.Must(s.t, os.Remove(filepath.Join(s.home, name))) }

// launched waits for a cloudflared other than the one before.
func (s *standIn) launched(before launch) (l launch) {
	s.t.Helper()
	conduittest.Until(s.t, "cloudflared to start", func() bool {
		data, _ := os.ReadFile(filepath.Join(s.home, "cloudflared.json"))
		return json.Unmarshal(data, &l) == nil && l.PID != before.PID
	})
	return l
}

func (l launch) address() string { return fmt.Sprintf("https://stand-in-%d.trycloudflare.com", l.PID) }
func (l launch) gone() bool      { return errors.Is(syscall.Kill(l.PID, 0), syscall.ESRCH) }

func TestAQuickTunnelIsUpOnlyWhileConnectedAndIsRestarted(t *testing.T) {
	s := newStandIn(t, config.Tunnel{Quick: true})
	s.set("offline")
	stop := background(t, s.tunnel.Run)
	s.waitDown("cloudflared ended (exit status 1): failed to request quick Tunnel")
	s.clear("offline")
	first := s.launched(launch{})
	conduittest.Until(t, "two checks", func() bool {
		checks, _ := os.ReadFile(filepath.Join(s.home, "checks"))
		return len(checks) >= 2
	})
	if strings.Contains(s.log.String(), "is up") || !slices.Contains(first.Args, "http://127.0.0.1:8099") {
		t.Errorf("it ran with %q, and before it connected:\n%s", first.Args, s.log.String())
	}

	s.set("connected")
	if address := s.waitUp(); address != first.address() {
		t.Errorf("the address was %s", address)
	}
	s.clear("connected")
	s.waitDown("lost its connection")
	s.set("connected")
	s.waitUp()

	conduittest.Must(t, syscall.Kill(first.PID, syscall.SIGKILL))
	second := s.launched(first)
	conduittest.Until(t, "the new address", func() bool { return s.state().Address == second.address() })
	stop()
	if !second.gone() || s.state().Address != "" {
		t.Errorf("after the end, the state is %+v, and gone is %v", s.state(), second.gone())
	}
}

func TestAQuickTunnelConnectsWithoutUDPAndBesideAConfigFile(t *testing.T) {
	s := newStandIn(t, config.Tunnel{Quick: true})
	conduittest.Must(t, os.Mkdir(filepath.Join(s.home, ".cloudflared"), 0o700))
	for _, name := range []string{".cloudflared/config.yml", "no-udp", "connected"} {
		s.set(name)
	}
	background(t, s.tunnel.Run)
	s.waitUp()

	chosen := NewTunnel(config.Tunnel{Quick: true}, config.HTTP{}, []string{"TUNNEL_TRANSPORT_PROTOCOL=http2"}, md.NewRenderer(), nil)
	if args := chosen.arguments(""); slices.Contains(args, "--protocol") {
		t.Errorf("%q overrides the owner's protocol", args)
	}
}

func TestANamedTunnelGetsItsTokenAndNothingElse(t *testing.T) {
	s := newStandIn(t, config.Tunnel{Quick: true, Token: tunnelToken, URL: "https://named.test"})
	s.set("connected")
	background(t, s.tunnel.Run)
	if address := s.waitUp(); address != "https://named.test" {
		t.Errorf("the address was %s", address)
	}
	l := s.launched(launch{})
	if l.Env["TUNNEL_TOKEN"] != tunnelToken || l.Env["no_proxy"] != "*" || l.Env["ANTHROPIC_API_KEY"]+l.Env["TUNNEL_LOGLEVEL"] != "" ||
		strings.Contains(fmt.Sprint(l.Args), tunnelToken) {
		t.Errorf("it ran with %+v", l)
	}
}

func TestATunnelThatNeverConnectsIsReplaced(t *testing.T) {
	s := newStandIn(t, config.Tunnel{Quick: true})
	s.tunnel.patience = 0
	background(t, s.tunnel.Run)
	s.waitDown("cloudflared could not connect")
}

func TestAMissingCloudflaredIsNamedAndCanBeInstalledLater(t *testing.T) {
	s := newStandIn(t, config.Tunnel{Quick: true})
	installed := s.tunnel.settings.Program
	s.tunnel.settings.Program = filepath.Join(s.home, "cloudflared")
	s.set("connected")
	background(t, s.tunnel.Run)
	s.waitDown("install cloudflared")
	conduittest.Must(t, os.Symlink(installed, s.tunnel.settings.Program))
	s.waitUp()
}

func TestCloudflaredsOutputIsRead(t *testing.T) {
	const at = "2026-01-02T03:04:05Z "
	const box = at + "INF |  https://some-words.trycloudflare.com    |\r\n"
	for _, c := range []struct{ output, address, complaint string }{
		{box + at + "INF |  https://later.trycloudflare.com  |\n", "https://some-words.trycloudflare.com", ""},
		{strings.Repeat("x", 100_000) + "\n" + box + at + "INF Registered tunnel connection connIndex=0\n", "https://some-words.trycloudflare.com", ""},
		{"failed: Post \"https://api.trycloudflare.com/tunnel\": EOF\n", "", "failed: Post \"https://api.trycloudflare.com EOF"},
		{at + "ERR Request failed dest=https://x.trycloudflare.com/view/id?token=t type=http\n", "", "Request failed dest=https://x.trycloudflare.com type=http"},
		{"http://x/" + strings.Repeat("y", 8<<10-len("http://x/ ")-len(tunnelToken)+1) + " " + tunnelToken + "\n", "", "http://x"},
		{"Bad token " + tunnelToken + "\nSee 'cloudflared tunnel run --help'.\n\n", "", "Bad token ‹secret›"},
	} {
		log := &tunnelLog{renderer: md.NewRenderer(tunnelToken)}
		_, err := io.Copy(log, iotest.OneByteReader(strings.NewReader(c.output)))
		conduittest.Must(t, err)
		if log.address != c.address || log.complaint != c.complaint {
			t.Errorf("%.100q gave %q and %q", c.output, log.address, log.complaint)
		}
	}
}
