package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"conduit/channels/email"
	"conduit/channels/email/google"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

type googleCommand struct {
	Login  googleLogin  `cmd:"" help:"Let Conduit use your Gmail and Google Calendar."`
	Status googleStatus `cmd:"" help:"Show which account is logged in, and check that it works."`
	Logout googleLogout `cmd:"" help:"Withdraw Conduit's access, and delete its token."`
}

const googleSteps = `the first login needs an OAuth client of your own. At https://console.cloud.google.com:
  1. Create a project, and enable the Gmail API and the Google Calendar API in it.
  2. Under Google Auth Platform, set up an app, and publish it under Audience.
  3. Under Clients, create one of the type "Desktop app", and download its JSON.
Then run: conduit google login PATH-TO-THAT-FILE`

func hasGoogleLogin(m *cli.Machine) bool {
	_, err := os.Stat(m.Paths.GoogleLogin())
	return !errors.Is(err, fs.ErrNotExist)
}

func withGoogle(m *cli.Machine, use func(config.Google, *google.Account) error) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	account, err := google.Open(m.Paths.GoogleLogin(), settings.Google.APIURL)
	if err != nil {
		return err
	}
	defer account.Close()
	return use(settings.Google, account)
}

type googleLogin struct {
	File string `arg:"" optional:"" type:"path" help:"The JSON file of your OAuth desktop client. Only the first login needs it."`
}

func (c googleLogin) client(account *google.Account) (google.Client, error) {
	if c.File != "" {
		return google.ReadClient(c.File)
	}
	old, err := account.Login()
	if errors.Is(err, google.ErrNoLogin) {
		err = errors.New(googleSteps)
	}
	return old.Client, err
}

func (c googleLogin) Run(ctx context.Context, m *cli.Machine) error {
	return withGoogle(m, func(settings config.Google, account *google.Account) error {
		client, err := c.client(account)
		if err != nil {
			return err
		}
		if err := m.Paths.Create(); err != nil {
			return err
		}
		pasted := make(chan string)
		go func() { // a read of the terminal cannot be cancelled, so this ends with the process
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				pasted <- lines.Text()
			}
		}()
		login, err := account.Consent(ctx, client, m.Out, pasted)
		if err != nil {
			return err
		}
		fmt.Fprintf(m.Out, "\nLogged in as %s.\n", md.Visible(login.Address))
		if settings.Triage {
			if err := email.WriteRules(m.Paths.MailRules()); err != nil {
				return fmt.Errorf("write the mail rules: %w", err)
			}
			fmt.Fprintf(m.Out, "Claude will read and label each new mail, by the rules in %s, which you can edit.\n", m.Paths.MailRules())
		}
		fmt.Fprintln(m.Out, googleNextStep(ctx, m))
		return nil
	})
}

// googleNextStep tells the daemon of a login. Tools are fixed when it starts, so the first login needs a restart.
func googleNextStep(ctx context.Context, m *cli.Machine) string {
	var wired bool
	switch err := m.CallDaemon(ctx, http.MethodPost, "/google/changed", nil, &wired); {
	case errors.Is(err, cli.ErrNoDaemon):
		return "It takes effect when the daemon starts: run `conduit service start`, or `conduit serve`."
	case wired:
		return "The daemon has taken it up. There is nothing more to do."
	}
	return "One step is left: restart the daemon. Send /restart to your bot, or run `conduit service restart`."
}

type googleLogout struct{}

func (googleLogout) Run(ctx context.Context, m *cli.Machine) error {
	return withGoogle(m, func(_ config.Google, account *google.Account) error {
		withdrawn, err := account.Logout(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintln(m.Out, "Logged out: the token is deleted, and no more mail is read.")
		if !withdrawn {
			fmt.Fprintln(m.Out, "Google did not confirm it, so also remove the app at https://myaccount.google.com/connections.")
		}
		return nil
	})
}
