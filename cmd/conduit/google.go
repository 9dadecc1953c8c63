package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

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

const googleSteps = "for Gmail alone, `conduit mail add` is quicker: it needs only an app password.\n" +
	`This login adds Google Calendar, and needs an OAuth client of your own. At https://console.cloud.google.com:
  1. Create a project, and enable the Gmail API and the Google Calendar API in it.
  2. Under Google Auth Platform, set up an app. With Google Workspace, choose the audience Internal, and skip step 3.
  3. Under Branding, give a home page and a privacy policy, and then publish the app under Audience.
     Or else add yourself as a test user under Audience, and log in again every 7 days.
  4. Under Clients, create one of the type "Desktop app", and download its JSON.
Then run: conduit google login PATH-TO-THAT-FILE`

func withGoogle(m *cli.Machine, use func(config.Config, *google.Account) error) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	account, err := google.Open(m.Paths.GoogleLogin(), settings.Google.APIURL)
	if err != nil {
		return err
	}
	defer account.Close()
	return use(settings, account)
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
	return withGoogle(m, func(settings config.Config, account *google.Account) error {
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
		if !login.Ends.IsZero() {
			fmt.Fprintf(m.Out, "Google ends this login in %s, and you will be warned a day before. %s.\n", md.Elapsed(time.Until(login.Ends).Round(time.Hour)), email.LastingLogin)
		}
		if accounts, _ := config.ReadMailAccounts(m.Paths); indexOfAccount(accounts, login.Address) >= 0 {
			fmt.Fprintf(m.Out, "It takes the place of that account's app password, which `conduit mail remove %s` deletes.\n", md.Visible(login.Address))
		}
		return finishMailSetup(ctx, m, settings)
	})
}

type googleLogout struct{}

func (googleLogout) Run(ctx context.Context, m *cli.Machine) error {
	return withGoogle(m, func(_ config.Config, account *google.Account) error {
		withdrawn, err := account.Logout(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintln(m.Out, "Logged out: the token is deleted, and no more mail is read.")
		if !withdrawn {
			fmt.Fprintln(m.Out, "Google did not confirm it, so also remove the app at https://myaccount.google.com/connections.")
		}
		_ = m.Nudge(ctx, mailChanged) // it only takes the tools away, as each call reads the login file
		return nil
	})
}
