package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"conduit/channels/email"
	"conduit/channels/email/backend"
	"conduit/channels/email/davcal"
	"conduit/channels/email/google"
	"conduit/channels/email/imapbox"
	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

type mailCommand struct {
	Add    mailAdd    `cmd:"" help:"Add an account with an app password, or give one a new password."`
	List   mailList   `cmd:"" help:"List the accounts."`
	Remove mailRemove `cmd:"" help:"Forget an account and its password. Its mail stays as it is."`
}

func indexOfAccount(accounts []config.MailAccount, address string) int {
	return slices.IndexFunc(accounts, func(a config.MailAccount) bool { return strings.EqualFold(a.Address, address) })
}

// googleAddress is empty if there is no login that can be read.
func googleAddress(m *cli.Machine) string {
	login, _ := google.ReadLogin(m.Paths.GoogleLogin())
	return login.Address
}

// finishMailSetup says what happens next, and tells the daemon of a new account or login.
func finishMailSetup(ctx context.Context, m *cli.Machine, settings config.Config) error {
	if settings.Mail.Triage {
		if err := email.WriteRules(m.Paths.MailRules()); err != nil {
			return fmt.Errorf("write the mail rules: %w", err)
		}
		fmt.Fprintf(m.Out, "Claude will read and label each new mail, and alert you by the rules in %s, which you can edit.\n", m.Paths.MailRules())
	}
	var takenUp bool
	switch err := m.CallDaemon(ctx, http.MethodPost, mailChanged, nil, &takenUp); {
	case errors.Is(err, cli.ErrNoDaemon):
		fmt.Fprintln(m.Out, "It takes effect when Conduit starts: run `conduit service start`, or `conduit serve`.")
	case takenUp:
		fmt.Fprintln(m.Out, "Conduit is using it already. There is nothing more to do.")
	default:
		fmt.Fprintln(m.Out, "One step is left: restart Conduit. Send /restart to your bot, or run `conduit service restart`.")
	}
	return nil
}

// tellDaemonOfRemoval fails if the daemon may go on reading the mail.
func tellDaemonOfRemoval(ctx context.Context, m *cli.Machine) error {
	var takenUp bool
	if err := m.CallDaemon(ctx, http.MethodPost, mailChanged, nil, &takenUp); !takenUp && !errors.Is(err, cli.ErrNoDaemon) {
		return errors.New("the running Conduit may still read that account: send /restart to your bot, or run `conduit service restart`")
	}
	return nil
}

type mailList struct {
	JSON bool `help:"Print JSON."`
}

type listedAccount struct {
	Address string `json:"address"`
	Login   string `json:"login"` // "password" or "google"
	IMAP    string `json:"imap,omitempty"`
	SMTP    string `json:"smtp,omitempty"`
	CalDAV  string `json:"caldav,omitempty"`
}

func (l listedAccount) String() string {
	if l.Login == "google" {
		return l.Address + ": mail and calendar, by the Google login"
	}
	calendars := "no calendar"
	if l.CalDAV != "" {
		calendars = "calendars at " + l.CalDAV
	}
	return fmt.Sprintf("%s: reads from %s, sends by %s, %s", l.Address, l.IMAP, l.SMTP, calendars)
}

func (c mailList) Run(m *cli.Machine) error {
	accounts, err := config.ReadMailAccounts(m.Paths)
	if err != nil {
		return err
	}
	var listed []listedAccount
	if address := googleAddress(m); address != "" {
		listed = append(listed, listedAccount{Address: address, Login: "google"})
	}
	for _, a := range accounts {
		listed = append(listed, listedAccount{a.Address, "password", a.IMAP.Address, a.SMTP.Address, a.CalDAV.URL})
	}
	if c.JSON {
		return cli.PrintList(m, listed)
	}
	if len(listed) == 0 {
		fmt.Fprintln(m.Out, "There are no accounts. Start with `conduit mail add`.")
	}
	for _, l := range listed {
		fmt.Fprintln(m.Out, md.Visible(l.String()))
	}
	return nil
}

type mailRemove struct {
	Address string `arg:"" help:"The account's address."`
}

func (c mailRemove) Run(ctx context.Context, m *cli.Machine) error {
	address, err := parseMailAddress(c.Address)
	if err != nil {
		return err
	}
	err = config.ChangeMailAccounts(m.Paths, func(accounts []config.MailAccount) ([]config.MailAccount, error) {
		switch i := indexOfAccount(accounts, address); {
		case i >= 0:
			return slices.Delete(accounts, i, i+1), nil
		case strings.EqualFold(address, googleAddress(m)):
			return nil, errors.New("that is the Google login: run `conduit google logout`")
		}
		return nil, fmt.Errorf("there is no account %s: `conduit mail list` shows them", address)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(m.Out, "Removed %s, and deleted its password here. Revoke that at your provider too.\n", address)
	return tellDaemonOfRemoval(ctx, m)
}

// mailChecks are for `conduit doctor`: one for each account.
func mailChecks(m *cli.Machine, settings config.Config) (checks []setup.Check) {
	accounts, err := config.ReadMailAccounts(m.Paths)
	if err != nil {
		return []setup.Check{{Name: "mail", Run: func(context.Context) (string, error) { return "", err }}}
	}
	for _, account := range accounts {
		checks = append(checks, setup.Check{Name: "mail", Run: func(ctx context.Context) (string, error) {
			detail, err := checkMailAccount(ctx, account, settings)
			if err == nil && settings.Mail.Triage {
				_, err = email.ReadRules(m.Paths.MailRules())
			}
			if kind := backend.KindOf(err); kind == backend.Unavailable || backend.IsFinal(err) {
				err = fmt.Errorf("%w (check the network, or run `conduit mail add %s` with the right servers)", err, account.Address)
			}
			if err != nil {
				return "", errors.New(m.Cell(account.Address) + ": " + md.Visible(settings.NewRenderer().Redact(err.Error())))
			}
			return detail, nil
		}})
	}
	return checks
}

func checkMailAccount(ctx context.Context, account config.MailAccount, settings config.Config) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	mailbox := imapbox.New(account)
	defer mailbox.Close()
	if err := mailbox.Check(ctx); err != nil {
		return "", err
	}
	if err := mailbox.CheckSubmission(ctx); err != nil {
		return "", err
	}
	if account.CalDAV.URL == "" {
		return account.Address + ": reading and sending work; it has no calendar", nil
	}
	calendar, err := davcal.New(account, settings.Timezone)
	if err != nil {
		return "", err
	}
	defer calendar.Close()
	count, err := calendar.Check(ctx)
	return fmt.Sprintf("%s: reading, sending and %s work", account.Address, md.Count(count, "calendar")), err
}
