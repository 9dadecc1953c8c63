package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// standby is the daemon while it cannot use its database. It runs nothing, says why, and restarts
// once the database works. It takes the lock only to try that, so `conduit restore` can run beside it.
type standby struct {
	machine   *cli.Machine
	settings  config.Config
	cause     error
	startedAt time.Time

	busy sync.Mutex // with a restore from the chat, or with a try of the database
}

// standBy returns cause at once if there is nobody to tell in a chat.
func standBy(ctx context.Context, m *cli.Machine, settings config.Config, cause error) error {
	s := &standby{machine: m, settings: settings, cause: cause, startedAt: time.Now()}
	s.endOrphans()
	owner := s.findOwner()
	if settings.Telegram.Token == "" || owner == 0 {
		return s.problem()
	}
	renderer := settings.NewRenderer()
	api, err := telegram.NewAPI(settings.Telegram, renderer)
	if err != nil {
		return errors.Join(s.problem(), err)
	}
	defer api.Close()
	log, _ := newLog(settings, renderer)
	log.Error("nothing runs until the database works", "error", s.problem())

	chat := telegram.Standby{API: api, Log: log, Owner: owner, Notice: s.notice()}
	if _, ok := s.snapshotToOffer(); ok {
		chat.Button, chat.OnTap = "Restore", s.restore
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		chat.Run(ctx)
		return nil
	})
	for _, serve := range append(s.listen(log), s.awaitRepair, keepManagerInformed(func(context.Context) error { return nil })) {
		group.Go(func() error { return serve(ctx) })
	}
	return group.Wait()
}

func (s *standby) problem() error { return s.machine.WithRemedy(s.cause) }

// endOrphans ends what a daemon that crashed has left running, as that may be what fills the disk.
func (s *standby) endOrphans() {
	unlock, err := s.machine.Lock()
	if err != nil { // they may be another daemon's
		return
	}
	defer unlock()
	var children []store.Child
	// What cannot be read now is ended at the next proper start.
	_ = s.machine.WithStore(func(db *store.DB) (err error) {
		children, err = db.Children()
		return err
	})
	for _, child := range children {
		child.Family.End()
	}
}

// findOwner gives zero if it cannot. A snapshot is taken whenever the pairing changes, so the newest knows.
func (s *standby) findOwner() int64 {
	pairing := telegram.Pairing{Owner: s.settings.Telegram.OwnerID}
	if pairing.Owner != 0 {
		return pairing.Owner
	}
	database := s.machine.Paths.Database()
	read := func(r store.Reader) error { return r.Var(telegram.PairingVar, &pairing) }
	if s.machine.WithStore(func(db *store.DB) error { return read(db.Reader) }) == nil {
		return pairing.Owner
	}
	if snapshots := store.Snapshots(database); len(snapshots) == 0 || store.Peek(snapshots[0].Path, read) != nil {
		_ = store.Peek(database, read) // there is nowhere else to look
	}
	return pairing.Owner
}

func (s *standby) snapshotToOffer() (store.Snapshot, bool) {
	snapshots := store.Snapshots(s.machine.Paths.Database())
	if len(snapshots) == 0 || !store.IsDamage(s.cause) {
		return store.Snapshot{}, false
	}
	return snapshots[0], true
}

func (s *standby) notice() md.Doc {
	const waiting = "Telegram keeps your messages for 24 hours, and they are answered once this is mended."
	detail := md.Code(md.Line(s.cause.Error(), 300))
	if !store.IsDamage(s.cause) {
		return md.Format("⚠️ Conduit cannot save its state, so it runs nothing. %s It then starts by itself. "+waiting+"\n\n%s",
			md.Sentence(store.Remedy(s.cause, s.machine.Paths.StateDir)), detail)
	}
	remedy := md.Format("There is no snapshot. On its machine, run `conduit restore --force FILE` with a backup, or delete %s to start with nothing.", md.Code(s.machine.Paths.Database()))
	if snapshot, ok := s.snapshotToOffer(); ok {
		remedy = md.Format("Tap Restore, or run `conduit restore`, to go back to the snapshot of %s. What Conduit has stored since then is lost, such as new facts and tasks. Your files stay as they are.",
			snapshot.TakenAt.In(s.settings.Timezone.Location()).Format("Mon 2 Jan 15:04"))
	}
	return md.Format("⚠️ Conduit's database is damaged. It holds your rules, so nothing runs. "+waiting+"\n\n%s\n\n%s", remedy, detail)
}

// restore answers a tap on the notice. awaitRepair then finds the new database.
func (s *standby) restore(ctx context.Context) md.Doc {
	s.busy.Lock()
	defer s.busy.Unlock()
	var said strings.Builder
	m := &cli.Machine{Paths: s.machine.Paths, Executable: s.machine.Executable, Version: s.machine.Version, Out: &said}
	if err := (restoreCommand{}).restore(ctx, m); err != nil {
		return md.Format("⚠️ Nothing was restored. %s", md.Sentence(err.Error()))
	}
	return md.Text(strings.TrimSpace(said.String()))
}

// awaitRepair returns conduit.ErrRestart once a daemon could start.
func (s *standby) awaitRepair(ctx context.Context) error {
	tried, triedAt := s.fileState(), time.Now()
	for retry.Sleep(ctx, 3*time.Second) {
		// Reading all of a damaged file again is worth it only once that has changed.
		if store.IsDamage(s.cause) && s.fileState() == tried && time.Since(triedAt) < time.Hour {
			continue
		}
		isLocked, err := s.tryDatabase(ctx)
		if isLocked && err == nil {
			return conduit.ErrRestart
		}
		if isLocked {
			tried, triedAt = s.fileState(), time.Now()
		}
	}
	return nil
}

func (s *standby) fileState() string {
	path := s.machine.Paths.Database()
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Sprint(store.Exists(path))
	}
	return fmt.Sprint(info.Size(), info.ModTime())
}

func (s *standby) tryDatabase(ctx context.Context) (isLocked bool, err error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	unlock, err := s.machine.Lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	db, err := openForDaemon(ctx, s.machine)
	if err != nil {
		return true, err
	}
	return true, db.Close()
}

// listen answers the subcommands and health checks, as far as it can. A full disk may have no room for a socket.
func (s *standby) listen(log *slog.Logger) (services []func(context.Context) error) {
	health := cli.Health{Version: version, Address: s.settings.HTTP.Address(), StartedAt: s.startedAt, Problem: s.problem().Error(), IsStandingBy: true}
	shutdown := make(shutdownRequest, 1)
	local := http.NewServeMux()
	local.Handle("POST /shutdown", shutdown)
	local.Handle("GET /status", answerJSON(func(*http.Request) (any, error) { return cli.Status{Daemon: &health}, nil }))
	local.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusServiceUnavailable, health) })
	local.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, health.Problem, http.StatusServiceUnavailable)
	})
	if socket, err := listenSocket(s.machine.Paths.Socket()); err != nil {
		log.Warn("open the local socket", "error", err)
	} else {
		services = append(services, serveHTTP(socket, local), shutdown.await)
	}
	unavailable := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	if port, err := cli.ListenTCP(s.settings.HTTP); err != nil {
		log.Warn("open the port", "error", err)
	} else {
		services = append(services, serveHTTP(port, unavailable))
	}
	return services
}
