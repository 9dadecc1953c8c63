package systemd

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// listen plays systemd's socket. The function that it returns gives all that
// has arrived.
func listen(t *testing.T) func() []string {
	t.Helper()
	dir, err := os.MkdirTemp("", "n") // t.TempDir may be too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "notify")
	socket, err := net.ListenPacket("unixgram", path)
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_USEC", "20000")
	t.Setenv("WATCHDOG_PID", strconv.Itoa(os.Getpid()))

	return func() []string {
		must(t, notify("END"))
		must(t, socket.SetReadDeadline(time.Now().Add(time.Minute)))
		var messages []string
		for buffer := make([]byte, 64); ; {
			n, _, err := socket.ReadFrom(buffer)
			must(t, err)
			if string(buffer[:n]) == "END" {
				return messages
			}
			messages = append(messages, string(buffer[:n]))
		}
	}
}

func TestReadyAndStopping(t *testing.T) {
	received := listen(t)
	must(t, Ready())
	must(t, Stopping())
	same(t, received(), []string{"READY=1", "STOPPING=1"})

	t.Setenv("NOTIFY_SOCKET", os.Getenv("NOTIFY_SOCKET")+"-gone")
	wantError(t, Ready(), "notify systemd")
	t.Setenv("NOTIFY_SOCKET", "")
	must(t, Ready())
}

func TestWatchdogPetsOnlyWhileHealthy(t *testing.T) {
	received := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var petsBefore []int
	must(t, Watchdog(ctx, func(ctx context.Context) error {
		petsBefore = append(petsBefore, len(received()))
		switch len(petsBefore) {
		case 2:
			return errors.New("the database is locked")
		case 3:
			<-ctx.Done()
			return ctx.Err()
		case 5:
			cancel()
		}
		return nil
	}))
	same(t, petsBefore, []int{0, 1, 0, 0, 1})
	same(t, received(), []string{"WATCHDOG=1"})
}

func TestWatchdogThatIsNotOurs(t *testing.T) {
	for name, value := range map[string]string{"WATCHDOG_USEC": "", "WATCHDOG_PID": strconv.Itoa(os.Getpid() + 1)} {
		listen(t)
		t.Setenv(name, value)
		must(t, Watchdog(t.Context(), func(context.Context) error {
			t.Fatalf("checked with %s=%s", name, value)
			return nil
		}))
	}
}
