package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"conduit/channels/edge"
	"conduit/channels/location"
	"conduit/channels/telegram"
	"conduit/channels/websocket"
	"conduit/channels/websocket/protocol"
	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/features/checkpoints"
	"conduit/conduit/features/commands"
	"conduit/conduit/features/direct"
	"conduit/conduit/features/files"
	"conduit/conduit/features/memory"
	"conduit/conduit/features/memory/cairn"
	"conduit/conduit/features/projects"
	"conduit/conduit/features/steps"
	"conduit/conduit/features/welcome"
	"conduit/conduit/features/work"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/approval"
	"conduit/hooks/sandbox"
	"conduit/hooks/terminal"
	"conduit/scheduler"
	"conduit/systemd"
	"conduit/views"
)

// process is what the daemon needs of the program that runs it.
type process struct {
	machine  *cli.Machine
	logLevel *slog.LevelVar
	// checkRestart says why the program would not come up again with its present settings.
	checkRestart func(context.Context) error
}

// daemon is Conduit with every feature wired in.
type daemon struct {
	process
	settings  config.Config
	deps      *conduit.Deps
	router    *conduit.Router
	local     *http.ServeMux // on the Unix socket, which only the owner can open
	public    *http.ServeMux // on TCP, where each route authenticates by itself
	address   *publicAddress
	startedAt time.Time

	// These are the features that a later one needs.
	sandboxes   *sandbox.Sandboxes
	policy      *approval.Policy
	telegram    *telegram.Channel // nil with no token
	waysIn      *edge.Ways        // the edge and the tunnel, where set up
	views       *views.Views
	tasks       *scheduler.Scheduler
	terminals   *terminal.Service
	checkpoints *checkpoints.Checkpoints
	welcome     *welcome.Welcome
	work        *work.Feature
	stopDirect  func(conversation int64) int
}

// wire makes the daemon, which neither listens nor runs yet. The order of the features is also
// that of their prompt sources, output filters and turn hooks.
func wire(p process, base conduit.Setup) (*daemon, error) {
	base.QuietUntil = func(t time.Time) time.Time { return scheduler.QuietUntil(base.Config, t) }
	deps := conduit.NewDeps(base)
	d := &daemon{
		process: p, settings: base.Config, deps: deps, router: conduit.New(deps), local: http.NewServeMux(), public: http.NewServeMux(),
		address: newPublicAddress(base.Config), startedAt: time.Now(),
	}
	for _, wireFeature := range []func() error{
		d.wireApprovals, d.wireTelegram, d.wireChat, d.wireEdge, d.wireViews, d.wireWork, d.wireProjects, d.wireFiles, d.wireDirect, d.wireSteps, d.wireTasks,
		d.wireMemory, d.wireMCP, d.wireTerminals, d.wireMail, d.wirePlaces, d.wireSpeech, d.wireCheckpoints, d.wireSandbox,
		d.wireWelcome, d.wireCommands, d.wireUpkeep,
	} {
		if err := wireFeature(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *daemon) wireApprovals() error {
	d.sandboxes = d.machine.Sandboxes(d.settings, d.deps.ChildEnv)
	cover := func(conversation int64, folder string) (bool, func() []string) {
		return d.checkpoints.Cover(conversation, folder)
	}
	d.policy = approval.Wire(d.router, d.deps, newRuleStore(d.machine, d.settings).WithSandboxes(d.sandboxes, cover))
	d.local.Handle("POST "+rulesChanged, onNudge(func() error { return d.deps.DB.Update(d.policy.Reconsider) }))
	return nil
}

func (d *daemon) wireTelegram() error {
	if d.settings.Telegram.Token == "" {
		fmt.Fprintln(d.machine.Out, "Telegram is off, as there is no bot token: run `conduit setup` in a terminal, or set TELEGRAM_BOT_TOKEN.")
		return nil
	}
	channel, err := telegram.New(d.router, d.deps, telegram.Options{
		Telegram: d.settings.Telegram, Commands: d.chatCommands, Menu: chatHelp().Everyday, Console: d.machine.Out,
	})
	if err != nil {
		return err
	}
	d.telegram = channel
	d.router.AddChannel(telegram.Name, channel, telegram.Pace())
	return nil
}

func (d *daemon) wireChat() error {
	channel, err := websocket.New(d.router, d.deps, websocket.Options{
		Token: d.settings.Chat.Token, PublicAddress: d.address.get, Commands: d.chatCommands,
		WithoutTags: d.withoutTags,
		AuthWithin:  10 * time.Second, Grace: 3 * time.Second,
	})
	if err != nil {
		return err
	}
	d.router.AddChannel(websocket.Name, channel, websocket.Pace())
	if d.telegram == nil { // reminders, tasks and notices need somewhere to go
		d.deps.Outbox.SetHome(websocket.Address(protocol.DefaultName))
	}
	d.public.Handle("GET /ws", channel)
	d.local.Handle("GET /ws", channel)
	d.local.Handle("GET /chat/token", answerJSON(func(*http.Request) (any, error) { return channel.Token(), nil }))
	return nil
}

// withoutTags takes the buttons and forms out of an answer.
func (d *daemon) withoutTags(answer string) string { return views.WithoutTags(d.deps.Renderer, answer) }

func (d *daemon) wireEdge() error {
	if err := setup.CheckWaysIn(d.settings); err != nil {
		return cli.ExitError{Status: systemd.ExitBadSettings, Err: err}
	}
	d.waysIn = edge.NewWays(d.deps.Log, d.address.learn, d.reportOutage)
	if d.settings.Edge.URL != "" {
		serve := func(ctx context.Context, visitors net.Listener) error { return serveHTTP(visitors, d.public)(ctx) }
		d.router.AddService(edge.NewDialler(d.settings.Edge, d.waysIn.Add("edge"), serve).Run)
	}
	if d.settings.Tunnel.On() {
		d.router.AddService(edge.NewTunnel(d.settings.Tunnel, d.settings.HTTP, d.deps.ChildEnv, d.deps.Renderer, d.waysIn.Add("tunnel")).Run)
	}
	return nil
}

func (d *daemon) wireViews() error {
	options := views.Options{Address: d.address.get, MayRead: func(folder, path string) bool {
		reason, err := d.policy.CheckRead(conduit.Caller{Folder: folder}, path)
		return reason == "" && err == nil
	}}
	if d.telegram != nil {
		options.Channel, options.BotToken = telegram.Name, d.settings.Telegram.Token
		options.Fits = func(markdown string) bool { return len(d.telegram.Split(markdown)) <= 1 }
	}
	options.LastTurn = func(ctx context.Context, c store.Conversation) (git.Range, string, error) {
		return d.checkpoints.LastTurn(ctx, c)
	}
	d.views = views.Wire(d.router, d.deps, options)
	d.policy.WireDiffs(d.router, d.views.ShowRange)
	d.public.HandleFunc("GET /view/{id}", d.views.ServePage)
	d.public.HandleFunc("POST /api/action", d.views.ServeAction)
	return nil
}

func (d *daemon) wireProjects() error {
	projects.Wire(d.router, d.deps, func(folder string) (string, error) {
		// Judged from the default folder: from inside, a protected folder would count as the project's own.
		return d.policy.CheckRead(conduit.Caller{Folder: d.settings.Claude.Workdir}, folder)
	}, d.work.Offer)
	return nil
}

func (d *daemon) wireFiles() error {
	downloaders := map[string]files.Downloader{}
	if d.telegram != nil {
		downloaders[telegram.Name] = d.telegram.Download
	}
	files.Wire(d.router, d.deps, files.Options{Downloaders: downloaders, Guard: d.policy.CheckRead})
	return nil
}

func (d *daemon) wireSteps() error {
	steps.Wire(d.router, d.deps, steps.Options{Describe: d.policy.Describe, ReasonToWithhold: d.policy.ReasonToWithhold})
	return nil
}

func (d *daemon) wireDirect() error {
	d.stopDirect = direct.Wire(d.router, d.deps, direct.Options{Terminal: websocket.Name, Guard: d.policy.CheckRead})
	d.router.AddStopper(d.stopDirect)
	return nil
}

func (d *daemon) wireMemory() error {
	cairn.Wire(d.router, d.deps) // first, so that the turns it hides are not recorded
	memory.Wire(d.router, d.deps)
	return nil
}

func (d *daemon) wireMCP() error {
	d.local.Handle("GET /mcp/tools", answerJSON(d.listTools))
	d.local.Handle("POST /mcp/call", answerJSON(d.callTool))
	d.local.HandleFunc("GET /mcp/end", answerAtEnd)
	return nil
}

func (d *daemon) wireTerminals() error {
	d.terminals = terminal.Wire(d.router, d.deps, d.policy, d.views.Diff)
	d.local.HandleFunc("POST /hook", d.terminals.ServeLocal)
	d.public.HandleFunc("POST /hook", d.terminals.ServeRemote)
	d.local.Handle("POST /afk/changed", onNudge(d.terminals.ModesChanged))
	d.local.Handle("POST /afk/token", onNudge(d.terminals.HideToken))
	d.local.HandleFunc("GET /config", d.showAFK)
	d.local.HandleFunc("PUT /config", d.changeAFK)
	d.public.HandleFunc("/config", refuseOnTCP)
	return d.terminals.HideToken()
}

func (d *daemon) wirePlaces() error {
	now := func() time.Time { return time.Now().In(d.settings.Timezone.Location()) }
	tracker, err := location.Wire(d.router, d.deps, d.tasks, d.settings.Places.OwnTracksPassword, now)
	if err != nil {
		return err
	}
	d.public.HandleFunc("POST /owntracks", tracker.ServeOwnTracks)
	d.local.Handle("POST "+placesChanged, onNudge(tracker.Refresh))
	if d.telegram != nil {
		d.telegram.OnLocation(func(_ context.Context, f telegram.Fix) error { return tracker.Take(location.Share(f)) })
	}
	return nil
}

// wireCheckpoints comes after the features that rewrite or silence a reply, since it adds the receipt.
func (d *daemon) wireCheckpoints() error {
	d.checkpoints = checkpoints.Wire(d.router, d.deps, checkpoints.Options{ShowDiff: d.views.ShowRange, StepsButton: steps.Button, IsScript: websocket.IsScript})
	return nil
}

func (d *daemon) wireSandbox() error {
	sandbox.Wire(d.router, d.deps, d.sandboxes, d.policy.DenyRules)
	return nil
}

func (d *daemon) wireCommands() error {
	options := commands.Options{
		Help: chatHelp(), OtherSessions: d.terminals.BoardRows, StopOthers: d.stopDirect, CheckSandbox: d.sandboxes.Check, CheckRestart: d.checkRestart,
		LinkTo: telegram.LinkTo, WithoutTags: d.withoutTags,
	}
	if d.telegram != nil {
		options.Help.Topics = md.Format(telegram.TopicsHelp)
		d.telegram.WireTopicNames()
	}
	commands.Wire(d.router, d.deps, options)
	// People expect /settings of a Telegram bot, and Claude Code would take it for its /config.
	d.router.AddCommand(conduit.Command{Name: "settings", Help: "Show where the settings are", InShared: true, Run: explainSettings})
	return nil
}

func (d *daemon) wireUpkeep() error {
	d.local.Handle("GET /status", answerJSON(d.status))
	d.local.Handle("GET /folders", answerJSON(d.tryFolders))
	d.local.HandleFunc("GET /health", d.serveHealth)
	d.public.HandleFunc("GET /health", d.serveHealthCode)
	d.local.Handle("POST /log/level", onNudge(d.reloadLogLevel))
	shutdown := make(shutdownRequest, 1)
	d.local.Handle("POST /shutdown", shutdown)
	d.public.HandleFunc("/shutdown", refuseOnTCP)
	d.router.AddService(shutdown.await)
	return nil
}
