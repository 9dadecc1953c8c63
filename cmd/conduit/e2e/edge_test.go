package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"conduit/channels/edge"
	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/porttest"
	"conduit/systemd"
)

const edgeTestSecret = "5f0c1d7e9a3b48c2b6d4e8f1a7c3950e"

// useEdge points the daemon at a port where startEdge will listen.
func (w *world) useEdge() {
	w.env["EDGE_URL"], w.env["EDGE_API_SECRET"] = fmt.Sprint("http://127.0.0.1:", porttest.Reserve(w)), edgeTestSecret
}

// startEdge runs the real relay with nothing but its secret: no home, state or bot.
func (w *world) startEdge() *process {
	w.Helper()
	p := &process{Cmd: exec.Command(program(w), "edge", "--listen", strings.TrimPrefix(w.env["EDGE_URL"], "http://127.0.0.1:"))}
	p.Env, p.Stderr = []string{"EDGE_API_SECRET=" + edgeTestSecret, "GORACE=atexit_sleep_ms=0"}, &p.stderr
	w.launch(p)
	w.Cleanup(func() {
		_ = p.Process.Kill()
		<-p.exited
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			w.Error(p.stderr.String())
		}
	})
	w.until("the edge to listen", func() bool { return strings.Contains(p.stderr.String(), "listening") })
	return p
}

func (w *world) throughEdge(path string) (status int, answer string) {
	w.Helper()
	resp, err := http.Get(w.env["EDGE_URL"] + path)
	w.must(err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	w.must(err)
	return resp.StatusCode, string(data)
}

// waitWayIn waits for the daemon to say that its first way in is up or down, and returns the public address.
func (w *world) waitWayIn(up bool) string {
	w.Helper()
	type status struct {
		Daemon struct {
			PublicAddress string       `json:"public_address"`
			WaysIn        []edge.State `json:"ways_in"`
		}
	}
	var s status
	w.until(fmt.Sprint("the way in to have up = ", up), func() bool {
		s = status{}
		_, answer := w.onSocket(http.MethodGet, "/status", "")
		w.must(json.Unmarshal([]byte(answer), &s))
		return (s.Daemon.WaysIn[0].Address != "") == up
	})
	return s.Daemon.PublicAddress
}

// edgePageLink has Claude write more than fits a message, and returns the link to its page.
func (w *world) edgePageLink(name string) string {
	w.Helper()
	w.ask(name, claudetest.Say("Report "+name+".\n\n"+strings.Repeat("A line of the report.\n\n", 400)+"The last line."))
	open, _ := w.card("Open", "Report "+name).Button("Open")
	return open.WebApp + open.URL
}

func TestTheEdgeIsRestartedMidTurnAndNothingIsLost(t *testing.T) {
	w := newWorld(t)
	w.useEdge()
	w.env["TUI_AUTH_TOKEN"], w.env["VIEW_BASE_URL"] = "a-made-up-terminal-token", "https://fallback.test"
	first := w.startEdge()
	if status, _ := w.throughEdge("/health"); status != http.StatusServiceUnavailable {
		t.Errorf("with no daemon, the edge answered %d", status)
	}
	w.start()
	if address := w.waitWayIn(true); address != w.env["EDGE_URL"] {
		t.Errorf("the public address was %q", address)
	}
	w.contains(w.cli("status"), "Public address: "+w.env["EDGE_URL"], "The edge has been up")
	for path, want := range map[string]int{"/health": 200, "/config": 403, "/shutdown": 403, "/status": 404, "/chat/token": 404} {
		if status, answer := w.throughEdge(path); status != want || strings.Contains(answer, "{") {
			t.Errorf("%s gave %d %q", path, status, answer)
		}
	}

	release := make(chan struct{})
	client := w.spawn("", "chat", "--host", w.env["EDGE_URL"], w.model.Script("a", claudetest.After(release)))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	w.must(first.Process.Kill())
	w.waitWayIn(false)
	close(release)
	w.contains(w.cli("status"), "Public address: https://fallback.test", "The edge has been down")
	page, fellBack := strings.CutPrefix(w.edgePageLink("b"), "https://fallback.test")
	if !fellBack || w.health() != http.StatusOK {
		t.Fatalf("with the edge away, the link was %s and the health %d", page, w.health())
	}

	second := w.startEdge()
	if status := w.wait(client); status != 0 || client.stdout.String() != claudetest.Answer("a")+"\n" || len(w.model.Requests()) != 2 {
		t.Errorf("after %d calls on the model, the client ended with %d:\n%s%s", len(w.model.Requests()), status, client.stdout.String(), client.stderr.String())
	}
	w.contains(client.stderr.String(), "The connection to Conduit is lost")
	_, html := w.throughEdge(page)
	w.contains(html, "The last line.")

	w.stop()
	w.must(second.Process.Signal(syscall.SIGTERM))
	if status := w.wait(second); status != 0 {
		t.Errorf("SIGTERM gave the edge exit status %d", status)
	}
	logs := first.stderr.String() + second.stderr.String()
	for _, private := range []string{filepath.Base(page), w.env["TUI_AUTH_TOKEN"], edgeTestSecret} {
		if strings.Contains(logs, private) {
			t.Errorf("the edge logged %q", private)
		}
	}
}

func TestAWayInThatIsSetUpUnsafelyIsRefused(t *testing.T) {
	w := newWorld(t)
	w.contains(w.refused("edge"), "EDGE_API_SECRET is missing or weak")
	w.useEdge()
	delete(w.env, "EDGE_API_SECRET")
	daemon := w.spawn("", "serve")
	if status := w.wait(daemon); status != systemd.ExitBadSettings {
		t.Errorf("the daemon ended with %d", status)
	}
	w.contains(daemon.stderr.String(), "edge.secret")
}

func TestTheTunnelGivesLinksGetsNoSecretAndDiesWithTheDaemon(t *testing.T) {
	w := newWorld(t)
	standIn, err := filepath.Abs("../../../channels/edge/testdata/cloudflared")
	w.must(err)
	w.configure(fmt.Sprintf("[tunnel]\nquick = true\nprogram = %q", standIn))
	w.env["EDGE_API_SECRET"] = edgeTestSecret
	w.write(filepath.Join(w.home, "connected"), "")
	w.start()
	address := w.waitWayIn(true)
	if link := w.edgePageLink("a"); !strings.HasSuffix(address, ".trycloudflare.com") || !strings.HasPrefix(link, address+"/view/") {
		t.Errorf("the address was %s, and the link %s", address, link)
	}

	record, err := os.ReadFile(filepath.Join(w.home, "cloudflared.json"))
	w.must(err)
	for _, private := range []string{telegramtest.Token, edgeTestSecret, "ANTHROPIC_"} {
		if strings.Contains(string(record), private) {
			t.Errorf("cloudflared was given %q", private)
		}
	}
	var launch struct{ Args []string }
	w.must(json.Unmarshal(record, &launch))
	w.crash()
	w.until("cloudflared to die", func() bool {
		conn, err := net.Dial("tcp", launch.Args[slices.Index(launch.Args, "--metrics")+1])
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
}
