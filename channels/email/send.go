package email

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/google"
	"conduit/channels/email/letter"
	"conduit/conduit"
)

// composeInput holds all that is sent. A reply takes nothing but its place in the thread
// from the mail that it answers, so the card needs no call on Google to be complete.
type composeInput struct {
	To        []string `json:"to" jsonschema:"Addresses, also for a reply: use the original's Reply-To, or else its From."`
	Cc        []string `json:"cc,omitempty"`
	Bcc       []string `json:"bcc,omitempty"`
	Subject   string   `json:"subject" jsonschema:"For a reply, the original's after Re: or Gmail starts a new thread."`
	Body      string   `json:"body"`
	InReplyTo string   `json:"in_reply_to,omitempty" jsonschema:"The id of the mail that this answers."`
}

func (in composeInput) check() (letter.Outgoing, error) {
	return letter.New(in.To, in.Cc, in.Bcc, in.Subject, in.Body)
}

func (t mailTools) checkMail(title string, access conduit.Access) func(conduit.Caller, composeInput) (conduit.CheckResult, error) {
	return func(_ conduit.Caller, in composeInput) (conduit.CheckResult, error) {
		mail, err := in.check()
		if err != nil {
			return conduit.CheckResult{}, err
		}
		var answers string
		if in.InReplyTo != "" {
			if answers, err = t.captions.of(in.InReplyTo); err != nil {
				return conduit.CheckResult{}, err
			}
		}
		login, err := t.account.Login()
		lines := details("From", login.Address, "To", strings.Join(mail.To, ", "), "Cc", strings.Join(mail.Cc, ", "), "Bcc", strings.Join(mail.Bcc, ", "),
			"Subject", mail.Subject, "In reply to", answers)
		return conduit.CheckResult{Access: access, Title: title, Details: append(lines, conduit.Detail{Language: "text", Text: mail.Body})}, err
	}
}

func (t mailTools) compose(ctx context.Context, in composeInput) (*gmail.Message, error) {
	mail, err := in.check()
	if err != nil {
		return nil, err
	}
	original := new(gmail.Message)
	if in.InReplyTo != "" {
		if original, err = t.headers(ctx, in.InReplyTo, "Message-ID", "References", "In-Reply-To"); err != nil {
			return nil, fmt.Errorf("nothing was done, as the mail to answer could not be read: %w", err)
		}
	}
	raw := mail.Raw(letter.Parent{MessageID: header(original, "Message-ID"), References: cmp.Or(header(original, "References"), header(original, "In-Reply-To"))})
	return &gmail.Message{Raw: base64.URLEncoding.EncodeToString(raw), ThreadId: original.ThreadId}, nil
}

func (t mailTools) draft(ctx context.Context, _ conduit.Caller, in composeInput) (string, error) {
	message, err := t.compose(ctx, in)
	if err != nil {
		return "", err
	}
	_, err = t.account.Gmail.Users.Drafts.Create(google.Me, &gmail.Draft{Message: message}).Context(ctx).Do()
	return "Saved in Gmail's drafts. Nothing was sent.", google.Explain("save the draft", err)
}

// send tries once, since Gmail cannot tell a second try from a second mail.
func (t mailTools) send(ctx context.Context, _ conduit.Caller, in composeInput) (string, error) {
	message, err := t.compose(ctx, in)
	if err != nil {
		return "", err
	}
	sent, err := t.account.Gmail.Users.Messages.Send(google.Me, message).Context(ctx).Do()
	switch {
	case google.Uncertain(err):
		return "", fmt.Errorf("%w. It may have gone out all the same: search in:sent and tell the owner, and do not send it again unless they say so", google.Explain("send the mail", err))
	case err != nil:
		return "", google.Explain("the mail was not sent", err)
	case message.ThreadId != "" && sent.ThreadId != message.ThreadId:
		return "Sent, with the id " + sent.Id + ". Gmail shows it in a new thread, as its subject differs from the original's.", nil
	}
	return "Sent, with the id " + sent.Id + ".", nil
}
