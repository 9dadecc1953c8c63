package email

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
	"conduit/conduit"
	"conduit/conduit/store"
)

const (
	maxFiles = 20
	// maxFileBytes, for all of a mail's files, comes to the 25 MB that most servers take once it is encoded.
	maxFileBytes = 18_000_000
)

// composeInput holds all that is sent. A reply takes nothing but its place in the thread
// from the mail that it answers, so the card needs no call on a server to be complete.
type composeInput struct {
	To        []string `json:"to" jsonschema:"For a reply, the original's Reply-To, or else its From."`
	Cc        []string `json:"cc,omitempty"`
	Bcc       []string `json:"bcc,omitempty"`
	Subject   string   `json:"subject" jsonschema:"For a reply, Re: and the original's."`
	Body      string   `json:"body"`
	InReplyTo string   `json:"in_reply_to,omitempty" jsonschema:"The id of the mail that this answers."`
	Attach    []string `json:"attach,omitempty" jsonschema:"Paths of files."`
	Account   string   `json:"account,omitempty" jsonschema:"Its address, if not the first or the original's."`
}

// composed is a mail that has been checked, and the account that it is from.
type composed struct {
	account *account
	mail    letter.Outgoing
	answers string
	shown   approved
}

// approved is what a card showed beyond the call's input. It is the call's fingerprint.
type approved struct {
	From     string   `json:"from"`
	Files    []string `json:"files,omitempty"`     // their own fingerprints
	LastSent int64    `json:"last_sent,omitempty"` // the record of the same mail's last sending
}

// digest is the same for two mails that their recipients could not tell apart.
func (c composed) digest() string {
	m := c.mail
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q %q", c.shown.From, m.To, m.Cc, m.Bcc, m.Subject, m.Body, c.shown.Files)))
}

// compose checks a mail and picks its account. It does not read the attachments.
func (t mailTools) compose(in composeInput) (c composed, err error) {
	c.answers = in.InReplyTo
	if c.mail, err = letter.New(in.To, in.Cc, in.Bcc, in.Subject, in.Body); err != nil {
		return c, err
	}
	if t.holdsSecret(in.Subject + "\n" + in.Body) { // which the card would not show
		return c, errors.New("the mail holds one of Conduit's own secrets")
	}
	if c.account, err = t.sendingAccount(in); err != nil {
		return c, err
	}
	login, err := c.account.whose()
	c.shown.From = login.Address
	return c, err
}

func (t mailTools) holdsSecret(text string) bool { return t.renderer.Redact(text) != text }

func (t mailTools) sendingAccount(in composeInput) (*account, error) {
	chosen, err := t.accounts.choose(in.Account)
	if err != nil {
		return nil, err
	}
	if in.InReplyTo == "" {
		return chosen[0], nil
	}
	a, err := t.accounts.holding(in.InReplyTo)
	if err == nil && len(chosen) == 1 && chosen[0] != a {
		err = fmt.Errorf("a reply goes from the account that has the original, which is %s", a.address())
	}
	return a, err
}

// describe gives the lines of a mail's card.
func (t mailTools) describe(caller conduit.Caller, in composeInput) (c composed, lines []conduit.Detail, err error) {
	if c, err = t.compose(in); err != nil {
		return c, nil, err
	}
	var answers string
	if in.InReplyTo != "" {
		if answers, err = t.captions.of(in.InReplyTo); err != nil {
			return c, nil, err
		}
	}
	lines = details("From", c.shown.From, "To", strings.Join(c.mail.To, ", "), "Cc", strings.Join(c.mail.Cc, ", "), "Bcc", strings.Join(c.mail.Bcc, ", "),
		"Subject", c.mail.Subject, "In reply to", answers)
	var total int64
	for i, path := range in.Attach {
		line, size, fingerprint, err := t.files.Describe(caller, path)
		if err != nil {
			return c, nil, err
		}
		total += size
		if i == maxFiles || total > maxFileBytes {
			return c, nil, fmt.Errorf("a mail takes at most %d files, of %d MB in all", maxFiles, maxFileBytes/1_000_000)
		}
		c.shown.Files = append(c.shown.Files, fingerprint)
		lines = append(lines, conduit.Detail{Label: "Attachment", Text: line})
	}
	return c, append(lines, conduit.Detail{Language: "text", Text: c.mail.Body}), nil
}

// checkDraft always asks for a draft with files, which leave the machine with it.
func (t mailTools) checkDraft(caller conduit.Caller, in composeInput) (conduit.CheckResult, error) {
	c, lines, err := t.describe(caller, in)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	result := conduit.CheckResult{Access: conduit.Asks, Title: "Save a draft", Details: lines}
	if len(in.Attach) > 0 {
		result.Access = conduit.AlwaysAsks
	}
	result.Fingerprint, err = asJSON(c.shown)
	return result, err
}

func (t mailTools) checkSend(caller conduit.Caller, in composeInput) (conduit.CheckResult, error) {
	c, lines, err := t.describe(caller, in)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	last, err := lastSent(t.sent.DB.Reader, c.digest())
	if err != nil {
		return conduit.CheckResult{}, err
	}
	result := conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "Send a mail", Details: lines}
	if last.ID != 0 {
		label := "May have been sent already"
		if last.State == store.MailSent || last.State == store.MailUnfiled {
			label = "Sent already"
		}
		when := last.SentAt.In(t.sent.Config.Timezone.Location()).Format("Mon 2 Jan, 15:04")
		result.Title = "Send the same mail again"
		result.Details = append(details(label, when), lines...)
	}
	c.shown.LastSent = last.ID
	result.Fingerprint, err = asJSON(c.shown)
	return result, err
}

// composeApproved gives the mail as its card showed it, or fails.
func (t mailTools) composeApproved(caller conduit.Caller, in composeInput) (composed, error) {
	c, err := t.compose(in)
	if err != nil {
		return c, err
	}
	// A card from 0.1.0 has no fingerprint, and could show no files.
	from := c.shown.From
	if json.Unmarshal([]byte(cmp.Or(caller.Fingerprint, "{}")), &c.shown) != nil || c.shown.From != from || len(c.shown.Files) != len(in.Attach) {
		return c, errors.New("nothing was done, as the approval was for another account or other files: make the call again")
	}
	for _, fingerprint := range c.shown.Files {
		name, data, err := t.files.Read(fingerprint)
		if err != nil {
			return c, err
		}
		if t.holdsSecret(string(data)) {
			return c, fmt.Errorf("nothing was done, as %s holds one of Conduit's own secrets", name)
		}
		c.mail.Files = append(c.mail.Files, letter.File{Name: name, Data: data})
	}
	return c, nil
}

func (t mailTools) draft(ctx context.Context, caller conduit.Caller, in composeInput) (string, error) {
	c, err := t.composeApproved(caller, in)
	if err != nil {
		return "", err
	}
	return "Saved among the drafts. Nothing was sent.", c.account.mailbox.SaveDraft(ctx, c.mail, c.answers)
}

func (t mailTools) send(ctx context.Context, caller conduit.Caller, in composeInput) (string, error) {
	c, err := t.composeApproved(caller, in)
	if err != nil {
		return "", err
	}
	switch sent, err := t.sent.send(ctx, c, c.shown.LastSent); {
	case backend.KindOf(err) == backend.Uncertain:
		return "", fmt.Errorf("%w. It may have gone out all the same, and the owner is being told: do not send it again unless they say so", err)
	case err != nil:
		return "", fmt.Errorf("the mail was not sent: %w", err)
	case sent.NewThread:
		return "Sent, with the id " + sent.ID + ". Gmail shows it in a new thread, as its subject differs from the original's.", nil
	case sent.ID != "":
		return "Sent, with the id " + sent.ID + ".", nil
	}
	return "Sent.", nil
}
