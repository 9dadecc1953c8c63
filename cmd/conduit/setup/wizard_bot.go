package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

// chosenBot has no user if its token could not be checked, and no token if there is no bot.
type chosenBot struct {
	token string
	user  *models.User
}

func askWhoseToken(ctx context.Context, settings config.Telegram) (*models.User, error) {
	api, err := telegram.NewAPI(settings, md.NewRenderer())
	if err != nil {
		return nil, err
	}
	defer api.Close()
	me, err := api.Me(ctx)
	if err != nil && !errors.Is(err, telegram.ErrBadToken) {
		err = fmt.Errorf("the token could not be checked with Telegram (%w): check the network, then run `conduit doctor`", err)
	}
	return me, err
}

func (w *wizard) chooseBot(ctx context.Context) (chosenBot, error) {
	bot := chosenBot{token: w.settings.Telegram.Token}
	fromEnvironment := strings.TrimSpace(os.Getenv("TELEGRAM_BOT_TOKEN")) != "" && bot.token != ""
	if bot.token != "" {
		var err error
		switch bot.user, err = askWhoseToken(ctx, w.settings.Telegram); {
		case ctx.Err() != nil:
			return bot, cli.ErrInterrupted
		case errors.Is(err, telegram.ErrBadToken) && fromEnvironment:
			w.say("Telegram refused the token in TELEGRAM_BOT_TOKEN: set it to the current one from @BotFather, or unset it.")
		case err != nil:
			w.complain(err)
		default:
			w.say("Your bot is @%s.", bot.user.Username)
		}
	}
	switch {
	case w.person != nil && !fromEnvironment: // a token in the environment would override any answer
		return w.askForToken(ctx, bot)
	case bot.token == "":
		w.say("There is no bot token, and no terminal to ask in: run `conduit setup` in a terminal, or set TELEGRAM_BOT_TOKEN.")
	}
	return bot, nil
}

func (w *wizard) askForToken(ctx context.Context, present chosenBot) (chosenBot, error) {
	prompt := "New bot token (hidden; Enter keeps the present one): "
	if present.token == "" {
		w.say("\nConduit needs a bot of its own. Send /newbot to https://t.me/BotFather,\nthen paste the token here, or BotFather's whole message, and press Enter.")
		prompt = "Bot token (hidden; Enter skips it): "
	}
	for {
		answer, err := w.person.Ask(ctx, prompt, true)
		if err != nil {
			return present, err
		}
		if answer == "" {
			if present.token == "" {
				w.say("Going without a bot. `conduit chat` works in a terminal, and `conduit setup` adds a bot later.")
			}
			return present, nil
		}
		settings := w.settings.Telegram
		if settings.Token, err = config.ExtractToken(answer); err != nil {
			w.complain(err)
			continue
		}
		switch user, err := askWhoseToken(ctx, settings); {
		case ctx.Err() != nil:
			return present, cli.ErrInterrupted
		case errors.Is(err, telegram.ErrBadToken):
			w.say("Telegram refused that token: send /token to @BotFather, and paste the current one.")
		case err != nil:
			w.complain(err)
			if keep, err := w.confirm(ctx, "Keep it unchecked?"); keep || err != nil {
				return chosenBot{token: settings.Token}, err
			}
		default:
			w.say("Your bot is @%s.", user.Username)
			return chosenBot{settings.Token, user}, nil
		}
	}
}

// showHowToReach gives the pairing link, or the bot's own if it has an owner.
func (w *wizard) showHowToReach(bot chosenBot) error {
	if bot.user == nil {
		return nil
	}
	if bot.user.HasTopicsEnabled && bot.user.AllowsUsersToCreateTopics {
		w.say("\n%s", telegram.UserTopicsWarning)
	}
	pairing, err := telegram.LoadPairing(w.db, w.settings.Telegram.OwnerID)
	if err != nil {
		return err
	}
	if pairing.Owner != 0 {
		w.say("\nTelegram user %d is the owner, and can write to https://t.me/%s.", pairing.Owner, bot.user.Username)
		if w.settings.Telegram.OwnerID == 0 {
			w.say("`conduit setup --pair` pairs another account instead.")
		}
		return nil
	}
	return w.showLink(pairing.Link(bot.user.Username))
}

func (w *wizard) showLink(link string) error {
	w.say("\nOpen this link on your phone and tap Start. It works once, and whoever uses it becomes the owner.\n\n  %s\n", link)
	if w.person == nil {
		return nil
	}
	code, err := terminalQR(link)
	fmt.Fprint(w.Out, code)
	return err
}

func (w *wizard) pairAnew(ctx context.Context) error {
	switch {
	case w.settings.Telegram.Token == "":
		return errors.New("there is no bot to pair with: run `conduit setup` in a terminal")
	case w.settings.Telegram.OwnerID != 0:
		return errors.New("your settings name the owner: remove telegram.owner_id from config.toml, and unset TELEGRAM_OWNER_ID, then try again")
	}
	user, err := askWhoseToken(ctx, w.settings.Telegram)
	if err != nil {
		return err
	}
	pairing, err := telegram.LoadPairing(w.db, 0)
	if err != nil {
		return err
	}
	// A running daemon would go on serving the old owner. If there is no owner yet, its link is still good.
	if pairing.Owner == 0 && w.DaemonRuns(ctx) {
		return w.showLink(pairing.Link(user.Username))
	}
	unlock, err := w.LockOutDaemon(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := telegram.Unpair(w.db); err != nil {
		return err
	}
	if pairing.Owner != 0 {
		w.say("Telegram user %d is no longer the owner.", pairing.Owner)
		// Going back to the newest snapshot must not make them the owner again.
		if err := w.db.TakeSnapshot(ctx); err != nil {
			w.complain(err)
		}
	}
	if pairing, err = telegram.LoadPairing(w.db, 0); err != nil {
		return err
	}
	if err := w.showLink(pairing.Link(user.Username)); err != nil {
		return err
	}
	w.say("\nConduit answers once it runs: `conduit service start`, or `conduit serve`.")
	return nil
}
