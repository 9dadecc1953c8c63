package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/systemd"
)

func (e *examination) asService() bool { return e.serviceErr == nil }

func (e *examination) checkSettings(context.Context) (string, error) {
	if e.settingsErr != nil {
		return "", e.settingsErr
	}
	source := e.paths.Config()
	if _, err := os.Stat(source); err != nil {
		source = "no config.toml"
	}
	if !e.asService() {
		return source + ", with this shell's environment", nil
	}
	if e.paths != e.shell.Paths {
		return "", fmt.Errorf("the service keeps its state in %s, and this shell in %s: give both the same CONDUIT_HOME, or run `conduit service install` here",
			e.paths.StateDir, e.shell.Paths.StateDir)
	}
	overrides, err := ShellSettings(e.shell)
	if err == nil && len(overrides) > 0 {
		err = fmt.Errorf("the service lacks what only this shell sets (%s): run `conduit service install --save-env`, or unset it", cli.VariableNames(overrides))
	}
	return source + ", with the service's environment", err
}

func (e *examination) checkModes(context.Context) (string, error) {
	var open []string
	for _, path := range slices.Compact([]string{e.paths.ConfigDir, e.paths.StateDir, e.paths.Config(), e.paths.Database(), e.paths.GoogleLogin(), e.paths.MailAccounts()}) {
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return "", fmt.Errorf("%w: make it yours again, with chown", err)
		case info.Mode().Perm()&0o077 != 0:
			open = append(open, path)
		}
	}
	if len(open) > 0 {
		return "", fmt.Errorf("other users may read Conduit's files: run `chmod go= %s`", shellescape.QuoteCommand(open))
	}
	return "only you can read the settings and the state", nil
}

// withDatabase skips the check if there is no database, rather than create one.
func (e *examination) withDatabase(use func(*store.DB) error) error {
	if !store.Exists(e.paths.Database()) {
		return skipped("there is no database until `conduit setup` or the first start")
	}
	db, err := store.Open(e.paths.Database())
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

func (e *examination) checkDatabase(ctx context.Context) (string, error) {
	err := e.withDatabase(func(db *store.DB) error {
		if err := db.Verify(ctx); err != nil {
			return err
		}
		return db.TryWriting()
	})
	detail := e.paths.Database() + " is whole, and takes writes"
	if snapshots := store.Snapshots(e.paths.Database()); len(snapshots) > 0 {
		detail += "; its newest snapshot is " + md.Elapsed(time.Since(snapshots[0].TakenAt)) + " old"
	}
	return detail, e.examined.WithRemedy(err)
}

func (e *examination) checkToken(ctx context.Context) (string, error) {
	if e.settings.Telegram.Token == "" && e.settings.AFK.URL != "" {
		return "", skipped("this machine uses the daemon at " + e.settings.AFK.URL)
	}
	if e.settings.Telegram.Token == "" {
		err := errors.New("there is no bot token: run `conduit setup` in a terminal")
		var choices setupChoices
		if e.withDatabase(func(db *store.DB) error { return db.Var(setupVar, &choices) }) == nil && choices.NoBot {
			err = skipped("you chose to go without a bot; `conduit setup` adds one")
		}
		return "", err
	}
	me, err := askWhoseToken(ctx, e.settings.Telegram)
	if err != nil {
		return "", err
	}
	e.botName = me.Username
	e.bot, err = telegram.NewAPI(e.settings.Telegram, md.NewRenderer())
	return "it belongs to @" + me.Username, err
}

const needsToken = skipped("needs a working token")

func (e *examination) checkWebhook(ctx context.Context) (string, error) {
	if e.bot == nil {
		return "", needsToken
	}
	address, err := e.bot.Webhook(ctx)
	if err != nil || address == "" {
		return "there is none, so Conduit can poll", err
	}
	host := "another address"
	if parsed, err := url.Parse(address); err == nil {
		host = parsed.Hostname() // the rest is the other program's secret
	}
	if e.RemoveWebhook {
		return "removed the webhook to " + host, e.bot.RemoveWebhook(ctx)
	}
	return "", fmt.Errorf("the bot's messages go to %s, not to Conduit: stop the program there, then run `conduit doctor --remove-webhook`", host)
}

func (e *examination) checkPairing(ctx context.Context) (string, error) {
	if e.bot == nil {
		return "", needsToken
	}
	e.owner = e.settings.Telegram.OwnerID
	if e.owner == 0 {
		err := e.withDatabase(func(db *store.DB) error {
			pairing, err := telegram.LoadPairing(db, 0)
			e.owner = pairing.Owner
			return err
		})
		if _, isAbsent := errors.AsType[skipped](err); err != nil && !isAbsent {
			return "", skipped("needs a working database")
		}
	}
	// The link itself stays out, since this report gets pasted into public places.
	switch {
	case e.owner != 0:
		return fmt.Sprint("the owner is Telegram user ", e.owner), nil
	case e.examined.DaemonRuns(ctx):
		return "", errors.New("no owner is paired: run `conduit setup --pair` for the link, and open it on your phone")
	}
	// The owner's tap may be waiting at Telegram, and a new link would void it.
	return "", fmt.Errorf("no owner is paired yet, and %w. A link that you have opened then takes effect, and the log shows the link", cli.ErrNoDaemon)
}

func (e *examination) checkProgram(ctx context.Context) (string, error) {
	installation, err := e.claude()
	if err != nil && e.service.Env[claudeVariable] != "" {
		return "", fmt.Errorf("the service looks for Claude Code at %s, which is gone: run `conduit service install` from a shell that finds it", e.settings.Claude.Program)
	}
	if err != nil {
		return "", err
	}
	if recorded := e.service.Env[claudeVariable]; recorded != "" {
		if inShell, err := e.shell.LoadSettings(); err == nil && strings.HasPrefix(inShell.Claude.Program, "/") && lastingPath(inShell.Claude.Program) != recorded {
			return "", fmt.Errorf("the service runs %s, but your settings name %s: run `conduit service install` again", recorded, inShell.Claude.Program)
		}
	}
	version, err := installation.Version(ctx)
	if err != nil {
		return "", err
	}
	e.installation = installation
	if err := e.checkMode(); err != nil {
		return "", err
	}
	if e.asService() && lastingPath(installation.Path) != installation.Path {
		return "", warning{fmt.Errorf("the service runs %s, through a link that will not outlast a reboot: run `conduit service install` again", installation.Path)}
	}
	return "version " + version + " at " + installation.Path, nil
}

func (e *examination) checkLogin(ctx context.Context) (string, error) {
	if e.installation.Path == "" {
		return "", skipped("needs a working Claude Code")
	}
	login, err := e.installation.Login(ctx)
	detail := "logged in (" + login.Method + ")"
	if note := billingNote(login); note != "" {
		detail += ". " + note
	}
	return detail, explainLogin(err, e.installation, e.asService())
}

func (e *examination) checkFolder(ctx context.Context) (string, error) {
	folder := e.settings.Claude.Workdir
	if refusals := e.askDaemonAboutFolders(ctx); len(refusals) > 0 {
		return "", errors.New(strings.Join(refusals, "\n"))
	}
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) && e.settings.Claude.WorkdirIsDefault {
		return folder + ", which is made on first use", nil
	}
	return folder, claude.CheckFolder(folder)
}

// askDaemonAboutFolders has the daemon try its folders, since it may lack this terminal's rights.
func (e *examination) askDaemonAboutFolders(ctx context.Context) (refusals []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_ = e.examined.CallDaemon(ctx, http.MethodGet, "/folders", nil, &refusals) // a daemon that cannot answer has its own check
	return refusals
}

func (e *examination) checkGit(ctx context.Context) (string, error) {
	if err := e.findGit(ctx); err != nil {
		return "", warning{err}
	}
	return "it is installed, for checkpoints and /diff", nil
}

func (e *examination) checkService(ctx context.Context) (string, error) {
	if e.manager == nil || errors.Is(e.serviceErr, systemd.ErrNotInstalled) {
		return "", skipped(e.serviceErr.Error())
	}
	if e.serviceErr != nil {
		return "", e.serviceErr
	}
	if _, err := os.Stat(e.service.Executable); err != nil {
		return "", fmt.Errorf("its program, %s, is gone: run `conduit service install` again", e.service.Executable)
	}
	switch state, err := e.manager.State(ctx); {
	case err != nil:
		return "", err
	case state.BadSettings:
		return "", errors.New("it gave up over its settings or token: mend what `conduit service logs` shows, then run `conduit service start`")
	case !state.Running:
		return "", fmt.Errorf("it is not running (%s): run `conduit service start`, and see `conduit service logs` if that fails", state.Detail)
	case !state.Enabled:
		return "", errors.New("it will not start by itself: run `conduit service install` again")
	case !state.Lingering && runtime.GOOS == "linux":
		return "", errors.New("it stops when you log out: run `sudo loginctl enable-linger $USER`")
	case e.manager.IsOutdated():
		return "", warning{fmt.Errorf("%s is not as this version of Conduit writes it: run `conduit service install` again", e.manager.Path())}
	default:
		return fmt.Sprint("running as pid ", state.PID, ", and starts by itself"), nil
	}
}

func (e *examination) checkDaemon(ctx context.Context) (string, error) {
	running := runningDaemon(ctx, e.examined, e.settings.HTTP)
	e.running = running
	switch {
	case running == nil:
		return "", skipped(cli.ErrNoDaemon.Error())
	case running.Version == "":
		return "", fmt.Errorf("it does not answer (%s): see its log, and restart it", running.Problem)
	case running.Problem != "":
		return "", fmt.Errorf("it reports %q: mend any other failure here, and see its log", running.Problem)
	case running.Version != e.shell.Version:
		return "", fmt.Errorf("it is version %s, and this program is %s: restart it", running.Version, e.shell.Version)
	}
	return "healthy, and up for " + md.Elapsed(time.Since(running.StartedAt)), nil
}

func (e *examination) checkPort(context.Context) (string, error) {
	address := e.settings.HTTP.Address()
	if e.running == nil {
		return address + " is free", checkAddress(e.settings.HTTP, "")
	}
	err := checkAddress(e.settings.HTTP, e.running.Address)
	if err == nil && e.running.Address != address {
		err = fmt.Errorf("the daemon is not on %s, where the settings now put it: restart it", address)
	}
	return "the daemon is on " + address, err
}

func (e *examination) sendTest(ctx context.Context) (string, error) {
	if e.owner == 0 {
		return "", errors.New("there is nobody to send to: mend the token and the pairing first")
	}
	err := e.bot.SendTest(ctx, e.owner, "This is a test from conduit doctor. Conduit can reach you.")
	if errors.Is(err, outbox.ErrRefused) {
		err = fmt.Errorf("%w: open https://t.me/%s and tap Start or Unblock", err, e.botName)
	}
	return "sent to your private chat", err
}

func (e *examination) checkWaysIn(context.Context) (string, error) {
	var ways []string
	err := CheckWaysIn(e.settings)
	if e.settings.Edge.URL != "" {
		ways = append(ways, "the edge at "+e.settings.Edge.URL)
	}
	if e.settings.Tunnel.On() {
		program, found := e.lookPath(e.settings.Tunnel.Program)
		if !found {
			err = errors.Join(err, fmt.Errorf("the program %q was not found: install cloudflared, or give its path as tunnel.program in config.toml", e.settings.Tunnel.Program))
		}
		ways = append(ways, "a tunnel through "+program)
	}
	return "set up with " + strings.Join(ways, " and ") + "; `conduit status` shows what is connected", err
}
