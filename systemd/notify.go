package systemd

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Ready tells systemd that the daemon has started. Outside systemd it does nothing.
func Ready() error { return notify(daemon.SdNotifyReady) }

// Stopping tells systemd that the daemon is shutting down. Outside systemd it
// does nothing.
func Stopping() error { return notify(daemon.SdNotifyStopping) }

// StoppedStatus is the exit status that keeps this process's manager, if it has one, from starting it again.
func StoppedStatus() int {
	if os.Getenv("NOTIFY_SOCKET") != "" {
		return ExitStopped
	}
	return 0
}

func notify(state string) error {
	if _, err := daemon.SdNotify(false, state); err != nil {
		return fmt.Errorf("notify systemd of %s: %w", state, err)
	}
	return nil
}

// Watchdog tells systemd that the daemon is alive each time that check passes,
// until ctx ends. If check keeps failing, or hangs, systemd restarts the daemon,
// so it should fail only for what a restart can mend. Failures are logged.
//
// With no watchdog set for this process, Watchdog returns nil at once.
func Watchdog(ctx context.Context, check func(context.Context) error) error {
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		return fmt.Errorf("read systemd's watchdog setting: %w", err)
	}
	if limit == 0 {
		return nil
	}
	// At the customary half, a single failed check would be fatal.
	interval := limit / 4
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := checkAndNotify(ctx, interval, check); err != nil && ctx.Err() == nil {
			slog.Warn("watchdog check failed", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	return nil
}

func checkAndNotify(ctx context.Context, timeout time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := check(ctx); err != nil {
		return err
	}
	return notify(daemon.SdNotifyWatchdog)
}
