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

func (d *doctor) asService() bool { return d.serviceErr == nil }

func (d *doctor) checkSettings(context.Context) (string, error) {
	if d.settingsErr != nil {
		return "", d.settingsErr
	}
	source := d.paths.Config()
	if _, err := os.Stat(source); err != nil {
		source = "no config.toml"
	}
	if !d.asService() {
		return source + ", with this shell's environment", nil
	}
	if d.paths != d.shell.Paths {
		return "", fmt.Errorf("the service keeps its state in %s, and this shell in %s: give both the same CONDUIT_HOME, or run `conduit service install` here",
			d.paths.StateDir, d.shell.Paths.StateDir)
	}
	overrides, err := ShellSettings(d.shell)
	if err == nil && len(overrides) > 0 {
		err = fmt.Errorf("the service lacks what only this shell sets (%s): run `conduit service install --save-env`, or unset it", cli.VariableNames(overrides))
	}
	return source + ", with the service's environment", err
}

func (d *doctor) checkModes(context.Context) (string, error) {
	var open []string
	for _, path := range slices.Compact([]string{d.paths.ConfigDir, d.paths.StateDir, d.paths.Config(), d.paths.Database(), d.paths.GoogleLogin(), d.paths.MailAccounts()}) {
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
func (d *doctor) withDatabase(use func(*store.DB) error) error {
	if !store.Exists(d.paths.Database()) {
		return skipped("there is no database until `conduit setup` or the first start")
	}
	db, err := store.Open(d.paths.Database())
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

func (d *doctor) checkDatabase(ctx context.Context) (string, error) {
	err := d.withDatabase(func(db *store.DB) error {
		if err := db.Verify(ctx); err != nil {
			return err
		}
		return db.TryWriting()
	})
	detail := d.paths.Database() + " is undamaged, and can be written"
	if snapshots := store.Snapshots(d.paths.Database()); len(snapshots) > 0 {
		detail += "; its newest snapshot is " + md.Elapsed(time.Since(snapshots[0].TakenAt)) + " old"
	}
	return detail, d.examined.WithRemedy(err)
}

func (d *doctor) checkToken(ctx context.Context) (string, error) {
	if d.settings.Telegram.Token == "" && d.settings.AFK.URL != "" {
		return "", skipped("this machine uses Conduit at " + d.settings.AFK.URL)
	}
	if d.settings.Telegram.Token == "" {
		err := errors.New("there is no bot token: run `conduit setup` in a terminal")
		var choices setupChoices
		if d.withDatabase(func(db *store.DB) error { return db.Var(setupVar, &choices) }) == nil && choices.NoBot {
			err = skipped("you chose to go without a bot; `conduit setup` adds one")
		}
		return "", err
	}
	me, err := askWhoseToken(ctx, d.settings.Telegram)
	if err != nil {
		return "", err
	}
	d.botName = me.Username
	d.bot, err = telegram.NewAPI(d.settings.Telegram, md.NewRenderer())
	return "it belongs to @" + me.Username, err
}

const needsToken = skipped("needs a working token")

func (d *doctor) checkWebhook(ctx context.Context) (string, error) {
	if d.bot == nil {
		return "", needsToken
	}
	address, err := d.bot.Webhook(ctx)
	if err != nil || address == "" {
		return "there is none, so the bot's messages come to Conduit", err
	}
	host := "another address"
	if parsed, err := url.Parse(address); err == nil {
		host = parsed.Hostname() // the rest is the other program's secret
	}
	if d.RemoveWebhook {
		return "removed the webhook to " + host, d.bot.RemoveWebhook(ctx)
	}
	return "", fmt.Errorf("the bot's messages go to %s, not to Conduit: stop the program there, then run `conduit doctor --remove-webhook`", host)
}

func (d *doctor) checkPairing(ctx context.Context) (string, error) {
	if d.bot == nil {
		return "", needsToken
	}
	d.owner = d.settings.Telegram.OwnerID
	if d.owner == 0 {
		err := d.withDatabase(func(db *store.DB) error {
			pairing, err := telegram.LoadPairing(db, 0)
			d.owner = pairing.Owner
			return err
		})
		if _, isAbsent := errors.AsType[skipped](err); err != nil && !isAbsent {
			return "", skipped("needs a working database")
		}
	}
	// The link itself stays out, since this report gets pasted into public places.
	switch {
	case d.owner != 0:
		return fmt.Sprint("the owner is Telegram user ", d.owner), nil
	case d.examined.DaemonRuns(ctx):
		return "", errors.New("no owner is paired: run `conduit setup --pair` for the link, and open it on your phone")
	}
	// The owner's tap may be waiting at Telegram, and a new link would void it.
	return "", fmt.Errorf("no owner is paired yet, and %w. A link that you have opened then takes effect, and the log shows the link", cli.ErrNoDaemon)
}

func (d *doctor) checkProgram(ctx context.Context) (string, error) {
	installation, err := d.claude()
	if err != nil && d.service.Env[claudeVariable] != "" {
		return "", fmt.Errorf("the service looks for Claude Code at %s, which is gone: run `conduit service install` from a shell that finds it", d.settings.Claude.Program)
	}
	if err != nil {
		return "", err
	}
	if recorded := d.service.Env[claudeVariable]; recorded != "" {
		if inShell, err := d.shell.LoadSettings(); err == nil && strings.HasPrefix(inShell.Claude.Program, "/") && lastingPath(inShell.Claude.Program) != recorded {
			return "", fmt.Errorf("the service runs %s, but your settings name %s: run `conduit service install` again", recorded, inShell.Claude.Program)
		}
	}
	version, err := installation.Version(ctx)
	if err != nil {
		return "", err
	}
	d.installation = installation
	if err := d.checkMode(); err != nil {
		return "", err
	}
	if d.asService() && lastingPath(installation.Path) != installation.Path {
		return "", warning{fmt.Errorf("the service runs %s, through a link that will not outlast a reboot: run `conduit service install` again", installation.Path)}
	}
	return "version " + version + " at " + installation.Path, nil
}

func (d *doctor) checkLogin(ctx context.Context) (string, error) {
	if d.installation.Path == "" {
		return "", skipped("needs a working Claude Code")
	}
	login, err := d.installation.Login(ctx)
	detail := "logged in (" + login.Method + ")"
	if note := billingNote(login); note != "" {
		detail += ". " + note
	}
	return detail, explainLogin(err, d.installation, d.asService())
}

func (d *doctor) checkFolder(ctx context.Context) (string, error) {
	folder := d.settings.Claude.Workdir
	if refusals := d.askDaemonAboutFolders(ctx); len(refusals) > 0 {
		return "", errors.New(strings.Join(refusals, "\n"))
	}
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) && d.settings.Claude.WorkdirIsDefault {
		return folder + ", which is made on first use", nil
	}
	return folder, claude.CheckFolder(folder)
}

// askDaemonAboutFolders has the daemon try its folders, since it may lack this terminal's rights.
func (d *doctor) askDaemonAboutFolders(ctx context.Context) (refusals []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_ = d.examined.CallDaemon(ctx, http.MethodGet, "/folders", nil, &refusals) // a daemon that cannot answer has its own check
	return refusals
}

func (d *doctor) checkGit(ctx context.Context) (string, error) {
	if err := d.findGit(ctx); err != nil {
		return "", warning{err}
	}
	return "it is installed, for checkpoints and /diff", nil
}

func (d *doctor) checkService(ctx context.Context) (string, error) {
	if d.manager == nil || errors.Is(d.serviceErr, systemd.ErrNotInstalled) {
		return "", skipped(d.serviceErr.Error())
	}
	if d.serviceErr != nil {
		return "", d.serviceErr
	}
	if _, err := os.Stat(d.service.Executable); err != nil {
		return "", fmt.Errorf("its program, %s, is gone: run `conduit service install` again", d.service.Executable)
	}
	switch state, err := d.manager.State(ctx); {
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
	case d.manager.IsOutdated():
		return "", warning{fmt.Errorf("%s is not as this version of Conduit writes it: run `conduit service install` again", d.manager.Path())}
	default:
		return fmt.Sprint("running as pid ", state.PID, ", and starts by itself"), nil
	}
}

func (d *doctor) checkDaemon(ctx context.Context) (string, error) {
	running := runningDaemon(ctx, d.examined, d.settings.HTTP)
	d.running = running
	switch {
	case running == nil:
		return "", skipped(cli.ErrNoDaemon.Error())
	case running.Version == "":
		return "", fmt.Errorf("the running Conduit does not answer (%s): see its log, and restart it", running.Problem)
	case running.Problem != "":
		return "", fmt.Errorf("the running Conduit reports %q: mend any other failure here, and see its log", running.Problem)
	case running.Version != d.shell.Version:
		return "", fmt.Errorf("the running Conduit is version %s, and this program is %s: restart it", running.Version, d.shell.Version)
	}
	return "Conduit's background process is healthy, and has run for " + md.Elapsed(time.Since(running.StartedAt)), nil
}

func (d *doctor) checkPort(context.Context) (string, error) {
	address := d.settings.HTTP.Address()
	if d.running == nil {
		return address + " is free", checkAddress(d.settings.HTTP, "")
	}
	err := checkAddress(d.settings.HTTP, d.running.Address)
	if err == nil && d.running.Address != address {
		err = fmt.Errorf("the running Conduit is not on %s, where the settings now put it: restart it", address)
	}
	return "Conduit listens on " + address, err
}

func (d *doctor) sendTest(ctx context.Context) (string, error) {
	if d.owner == 0 {
		return "", errors.New("there is nobody to send to: mend the token and the pairing first")
	}
	err := d.bot.SendTest(ctx, d.owner, "This is a test from conduit doctor. Conduit can reach you.")
	if errors.Is(err, outbox.ErrRefused) {
		err = fmt.Errorf("%w: open https://t.me/%s and tap Start or Unblock", err, d.botName)
	}
	return "sent to your private chat", err
}

func (d *doctor) checkWaysIn(context.Context) (string, error) {
	var ways []string
	err := CheckWaysIn(d.settings)
	if d.settings.Edge.URL != "" {
		ways = append(ways, "the edge at "+d.settings.Edge.URL)
	}
	if d.settings.Tunnel.On() {
		program, found := d.lookPath(d.settings.Tunnel.Program)
		if !found {
			err = errors.Join(err, fmt.Errorf("the program %q was not found: install cloudflared, or give its path as tunnel.program in config.toml", d.settings.Tunnel.Program))
		}
		ways = append(ways, "a tunnel through "+program)
	}
	return "set up with " + strings.Join(ways, " and ") + "; `conduit status` shows what is connected", err
}
