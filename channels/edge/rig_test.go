package edge

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
)

const secret = "0123456789abcdef0123456789abcdef"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// background runs a service until stop is called or the test ends.
func background(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		if err := run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); done.Wait() }
	t.Cleanup(stop)
	return stop
}

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBook) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBook) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBook) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// watched is one way in, as the daemon sees it.
type watched struct {
	*Way
	t   *testing.T
	log logBook
}

func watch(t *testing.T) *watched {
	w := &watched{t: t}
	w.Way = NewWays(w.log.logger(), func(string) {}, func(State) {}).Add("way")
	return w
}

func (w *watched) state() State { return w.ways.States()[0] }

func (w *watched) waitUp() string {
	w.t.Helper()
	var address string
	conduittest.Until(w.t, "the way to be up", func() bool { address = w.state().Address; return address != "" })
	return address
}

// waitDown reads the log, which also has the problems that did not last.
func (w *watched) waitDown(why string) {
	w.t.Helper()
	conduittest.Until(w.t, "the problem "+why, func() bool { return strings.Contains(w.log.String(), why) })
}

type testEdge struct {
	*Relay
	address, url string
	logged       logBook
	stop         func()
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	conduittest.Must(t, err)
	return listener
}

func startEdge(t *testing.T, secure *tls.Config, changes ...func(*Relay)) *testEdge {
	listener := listen(t)
	e := &testEdge{address: listener.Addr().String(), url: "http://" + listener.Addr().String()}
	e.Relay = NewRelay(secret, e.logged.logger())
	for _, change := range changes {
		change(e.Relay)
	}
	e.stop = background(t, func(ctx context.Context) error { return e.Serve(ctx, listener, secure) })
	return e
}

type testDaemon struct {
	*watched
	stop func()
}

func startDaemon(t *testing.T, url string, handler http.HandlerFunc, changes ...func(*Dialler)) testDaemon {
	way := watch(t)
	d := NewDialler(config.Edge{URL: url, Secret: secret}, way.Way, func(ctx context.Context, visitors net.Listener) error {
		server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx }}
		defer server.Close()
		defer context.AfterFunc(ctx, func() { server.Close() })()
		return server.Serve(visitors)
	})
	d.pause = 5 * time.Millisecond
	for _, change := range changes {
		change(d)
	}
	return testDaemon{way, background(t, d.Run)}
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func fetch(t *testing.T, method, url string, body io.Reader, headers ...string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, body)
	conduittest.Must(t, err)
	req.Close = true
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	conduittest.Must(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	conduittest.Must(t, err)
	return resp.StatusCode, string(answer)
}

func expect(t *testing.T, url string, wantStatus int, wantText string) {
	t.Helper()
	if status, text := fetch(t, http.MethodGet, url, nil); status != wantStatus || !strings.Contains(text, wantText) {
		t.Errorf("%s gave %d %q, not %d %q", url, status, text, wantStatus, wantText)
	}
}
