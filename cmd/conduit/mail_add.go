package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"conduit/channels/email/backend"
	"conduit/channels/email/davcal"
	"conduit/channels/email/discover"
	"conduit/channels/email/imapbox"
	"conduit/channels/email/letter"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

// noCalDAV is the --caldav of an account whose calendars are to be left alone.
const noCalDAV = "none"

type mailAdd struct {
	Address    string `arg:"" optional:"" help:"Your mail address. It is asked for if you leave it out."`
	IMAP       string `name:"imap" placeholder:"HOST[:PORT]" help:"The server that holds your mail."`
	SMTP       string `name:"smtp" placeholder:"HOST[:PORT]" help:"The server that sends it."`
	CalDAV     string `name:"caldav" placeholder:"URL" help:"The server of your calendars, or \"none\"."`
	User       string `placeholder:"NAME" help:"The name to log in with, if it is not the address."`
	CalDAVUser string `name:"caldav-user" placeholder:"NAME" help:"The calendars' own login, if they have one. Its password is asked for too."`
	Calendar   string `placeholder:"NAME" help:"The calendar that gets new events."`
	CAFile     string `name:"ca-file" type:"path" placeholder:"FILE" help:"A PEM certificate to trust for this account, for a server of your own."`
	DNS        string `name:"dns" placeholder:"HOST[:PORT]" help:"The DNS server to ask for the domain's records."`
}

func (mailAdd) Help() string {
	return "The password is asked for, hidden, or read from a pipe. Servers that you do not give are those that the account had, or are looked up. " +
		"Each is tried before anything is saved."
}

// parseMailAddress takes an address as it is pasted.
func parseMailAddress(text string) (string, error) {
	addresses, err := letter.Addresses([]string{strings.TrimPrefix(strings.Trim(text, " \t\r\n\"'"), "mailto:")})
	if err != nil || len(addresses) != 1 { // it is not quoted, as it may be the password
		return "", errors.New("that is not a mail address, such as name@example.com")
	}
	return strings.ToLower(addresses[0]), nil
}

// mailWizard is one run of `conduit mail add`.
type mailWizard struct {
	mailAdd
	*cli.Machine
	person  *cli.Questioner // nil with a pipe
	account config.MailAccount
	servers discover.Servers
}

func (c mailAdd) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	a := &mailWizard{mailAdd: c, Machine: m, person: cli.NewQuestioner(os.Stdin, os.Stderr)}
	if a.person != nil {
		defer a.person.Close()
	}
	for _, step := range []func(context.Context) error{a.identify, a.findServers, a.askPasswords, a.tryMail, a.tryCalendars, a.save} {
		switch err := step(ctx); {
		case errors.Is(err, cli.ErrInterrupted):
			return err
		case err != nil:
			return errors.New(a.shown(err.Error()))
		}
	}
	return finishMailSetup(ctx, m, settings)
}

// shown makes a server's words safe for the terminal. They may repeat the password.
func (a *mailWizard) shown(text string) string {
	return md.Visible(md.NewRenderer(a.account.Secrets()...).Redact(text))
}

func (a *mailWizard) say(format string, args ...any) {
	fmt.Fprintln(a.Out, a.shown(fmt.Sprintf(format, args...)))
}

// identify starts from what is saved of the account, if anything.
func (a *mailWizard) identify(ctx context.Context) (err error) {
	if a.Address == "" && a.person == nil {
		return errors.New("give the address, as in `conduit mail add name@example.com`")
	}
	if a.Address == "" {
		if a.Address, err = a.person.AskOpenly(ctx, "Your mail address: "); err != nil {
			return err
		}
	}
	address, err := parseMailAddress(a.Address)
	if err != nil {
		return err
	}
	if strings.EqualFold(address, googleAddress(a.Machine)) {
		return fmt.Errorf("%s has a Google login already: to use an app password instead, run `conduit google logout` first", address)
	}
	saved, err := config.ReadMailAccounts(a.Paths)
	if err != nil {
		return err
	}
	a.account = config.MailAccount{Address: address, User: address, Since: time.Now()}
	if i := indexOfAccount(saved, address); i >= 0 {
		a.account = saved[i]
	}
	if a.account.CalDAV.User != a.account.User {
		a.CalDAVUser = cmp.Or(a.CalDAVUser, a.account.CalDAV.User)
	}
	a.account.User = cmp.Or(strings.TrimSpace(a.User), a.account.User)
	if a.CAFile != "" {
		a.account.Authority, err = readCertificates(a.CAFile)
	}
	return err
}

// readCertificates leaves out any key that is in the same file.
func readCertificates(path string) (certificates string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read --ca-file: %w", err)
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates += string(pem.EncodeToMemory(block))
		}
	}
	if certificates == "" {
		return "", fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return certificates, nil
}

// givenServers are those of the flags, and else those that the account had.
func (a *mailWizard) givenServers() (given discover.Servers, err error) {
	if old := a.account; old.IMAP.Address != "" {
		given = discover.Servers{IMAP: []config.MailServer{old.IMAP}, SMTP: []config.MailServer{old.SMTP}, CalDAV: old.CalDAV.URL}
	}
	var errs [3]error
	if a.IMAP != "" {
		given.IMAP, errs[0] = discover.IMAP().Parse(a.IMAP)
	}
	if a.SMTP != "" {
		given.SMTP, errs[1] = discover.Submission().Parse(a.SMTP)
	}
	if a.CalDAV != "" {
		given.CalDAV, errs[2] = parseCalDAV(a.CalDAV)
	}
	return given, errors.Join(errs[:]...)
}

func parseCalDAV(text string) (string, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, noCalDAV) {
		return "", nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "https" || address.Host == "" || address.User != nil {
		return "", errors.New("--caldav must be an https address with no login in it, such as https://dav.example.com/: a password is never sent in the clear")
	}
	return address.String(), nil
}

func (a *mailWizard) findServers(ctx context.Context) error {
	given, err := a.givenServers()
	if err != nil || len(given.IMAP) > 0 && len(given.SMTP) > 0 {
		a.servers = given
		return err
	}
	_, domain, _ := strings.Cut(a.account.Address, "@")
	resolver := discover.NewResolver(a.DNS)
	web := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Resolver: resolver}).DialContext, TLSClientConfig: a.account.TLS(""), DisableKeepAlives: true,
	}
	found, err := discover.Finder{Resolver: resolver, Web: web}.Find(ctx, domain)
	if err != nil {
		return err
	}
	a.servers = found
	if len(given.IMAP) > 0 {
		a.servers.IMAP, found.IMAP = given.IMAP, nil
	}
	if len(given.SMTP) > 0 {
		a.servers.SMTP, found.SMTP = given.SMTP, nil
	}
	if a.CalDAV != "" {
		a.servers.CalDAV, found.CalDAV = given.CalDAV, ""
	}
	if len(a.servers.IMAP) == 0 || len(a.servers.SMTP) == 0 {
		return fmt.Errorf("%s does not publish its servers: give them, as in `conduit mail add %s --imap HOST --smtp HOST`, with `--caldav URL` for calendars", domain, a.account.Address)
	}
	if found.Provider.Name != "" {
		a.say("That is %s. %s", found.Provider.Name, found.Provider.Help)
	}
	return a.confirm(ctx, domain, found.Strangers(domain))
}

// confirm has the owner vouch for hosts that only DNS has named.
func (a *mailWizard) confirm(ctx context.Context, domain string, strangers []string) error {
	if len(strangers) == 0 {
		return nil
	}
	finding := fmt.Sprintf("The records of %s name %s, outside that domain", domain, strings.Join(strangers, " and "))
	if a.person != nil {
		answer, err := a.person.Ask(ctx, a.shown(finding)+". Send your password there? [y/N] ", false)
		if err != nil || strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") {
			return err
		}
	}
	return fmt.Errorf("nothing was sent. %s: give the servers that you trust with --imap, --smtp and --caldav", finding)
}

// groupedPassword matches an app password as Google and Yahoo show it, with spaces that are no part of it.
var groupedPassword = lazy.Regexp(`^([a-z]{4} ){3}[a-z]{4}$`)

func (a *mailWizard) askPasswords(ctx context.Context) error {
	prompts := []string{"App password: "}
	if a.CalDAVUser != "" && a.servers.CalDAV != "" {
		prompts = append(prompts, "Password for the calendars: ")
	}
	answers, err := a.readSecrets(ctx, prompts)
	if err != nil {
		return err
	}
	for i, answer := range answers {
		answers[i] = strings.TrimSpace(answer)
		if groups := strings.Fields(answer); groupedPassword().MatchString(strings.Join(groups, " ")) {
			answers[i] = strings.Join(groups, "")
		}
		if answers[i] == "" {
			return errors.New("no password was given")
		}
	}
	a.account.Password = answers[0]
	a.account.CalDAV.User, a.account.CalDAV.Password = cmp.Or(strings.TrimSpace(a.CalDAVUser), a.account.User), answers[len(answers)-1]
	return nil
}

// readSecrets takes a line of a pipe for each prompt.
func (a *mailWizard) readSecrets(ctx context.Context, prompts []string) (answers []string, err error) {
	if a.person == nil {
		piped, err := cli.AskForSecret(ctx, "")
		answers = strings.Split(strings.TrimSpace(piped), "\n")
		if err == nil && len(answers) != len(prompts) {
			err = fmt.Errorf("pipe in %s, each on a line", md.Count(len(prompts), "password"))
		}
		return answers, err
	}
	for _, prompt := range prompts {
		answer, err := a.person.Ask(ctx, prompt, true)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

func (a *mailWizard) tryMail(ctx context.Context) error {
	if err := a.tryEach(ctx, a.servers.IMAP, &a.account.IMAP, (*imapbox.Mailbox).Check); err != nil {
		return err
	}
	a.say("Reading mail works, at %s.", a.account.IMAP.Address)
	if err := a.tryEach(ctx, a.servers.SMTP, &a.account.SMTP, (*imapbox.Mailbox).CheckSubmission); err != nil {
		return err
	}
	a.say("Sending mail works, at %s.", a.account.SMTP.Address)
	return nil
}

// tryEach leaves in chosen the first server that works. It stops at one that refuses the password or has a bad certificate.
func (a *mailWizard) tryEach(ctx context.Context, servers []config.MailServer, chosen *config.MailServer, check func(*imapbox.Mailbox, context.Context) error) error {
	var failure error
	for _, *chosen = range servers {
		mailbox := imapbox.New(a.account)
		err := check(mailbox, ctx)
		mailbox.Close()
		if err == nil {
			return nil
		}
		if remedy := remedyFor(err); remedy != "" {
			return fmt.Errorf("nothing was saved: %s", remedy)
		}
		if _, wasPlain := errors.AsType[tls.RecordHeaderError](failure); failure == nil || wasPlain { // that says only that TLS comes later
			failure = err
		}
	}
	return fmt.Errorf("nothing was saved: %w. Check the network, and the servers, which --imap and --smtp give. They must offer TLS", failure)
}

// remedyFor words a failure that another server would not mend, and is empty for any other.
func remedyFor(err error) string {
	if refusal, ok := errors.AsType[*backend.PasswordError](err); ok {
		return fmt.Sprintf("%s refused the password (%s). Most providers want an app password, not your usual one. If the login is not your address, give it with --user or --caldav-user",
			refusal.Server, refusal.Reason)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err.Error() + ". The password was not sent. If the server is your own, give its certificate with --ca-file"
	}
	return ""
}

// tryCalendars lets an account do without calendars that were only guessed at.
func (a *mailWizard) tryCalendars(ctx context.Context) error {
	wanted := a.account.CalDAV.URL != "" || a.CalDAV != "" || a.Calendar != ""
	if a.servers.CalDAV == "" {
		a.account.CalDAV = config.CalDAV{}
		a.say("%s", cmp.Or(a.servers.Provider.Remark, "It has no calendar. To add one, run this again with --caldav URL."))
		return nil
	}
	a.account.CalDAV.URL = a.servers.CalDAV
	found, names, err := davcal.Find(ctx, a.account, strings.TrimSpace(a.Calendar))
	if err != nil {
		reason := cmp.Or(remedyFor(err), err.Error())
		if wanted {
			return fmt.Errorf("nothing was saved: %s. To do without calendars, give --caldav %s", reason, noCalDAV)
		}
		a.say("Its calendars are left out: %s. To add them, run this again with --caldav URL.", reason)
	}
	a.account.CalDAV = found
	switch {
	case err != nil:
	case found.Usual == "":
		a.say("The calendar server works, but has no calendar that takes new events.")
	default:
		a.say("Calendars work: %s. New events go into %s, unless you choose another with --calendar.", strings.Join(names, ", "), names[0])
	}
	return nil
}

func (a *mailWizard) save(context.Context) error {
	if err := a.Paths.Create(); err != nil {
		return err
	}
	done := "Added"
	err := config.ChangeMailAccounts(a.Paths, func(accounts []config.MailAccount) ([]config.MailAccount, error) {
		if i := indexOfAccount(accounts, a.account.Address); i >= 0 {
			accounts[i], done = a.account, "Updated"
			return accounts, nil
		}
		return append(accounts, a.account), nil
	})
	if err == nil {
		a.say("%s %s.", done, a.account.Address)
	}
	return err
}
