package google

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"html"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
)

const pageSize = 500

// Mailbox is Gmail's API as a backend.Mailbox.
type Mailbox struct{ account *Account }

// NewMailbox calls nobody.
func NewMailbox(a *Account) Mailbox { return Mailbox{a} }

// Arrivals follows Gmail's history.
func (m Mailbox) Arrivals(ctx context.Context, from backend.Cursor, found func([]string) error) (next backend.Cursor, err error) {
	next = from
	if from.Position == 0 {
		next.Position, err = m.resync(ctx, from, found)
		return next, err
	}
	next.Position, err = m.followHistory(ctx, from.Position, found)
	if backend.KindOf(err) == backend.Gone {
		next.Position, err = m.resync(ctx, from, found)
	}
	return next, err
}

func (m Mailbox) presentHistory(ctx context.Context) (uint64, error) {
	profile, err := m.account.Gmail.Users.GetProfile(Me).Context(ctx).Do()
	if err != nil {
		return 0, Explain("open the mailbox", err)
	}
	return profile.HistoryId, nil
}

func (m Mailbox) followHistory(ctx context.Context, from uint64, found func([]string) error) (to uint64, err error) {
	call := m.account.Gmail.Users.History.List(Me).StartHistoryId(from).HistoryTypes("messageAdded").LabelId(backend.Inbox).MaxResults(pageSize)
	err = call.Pages(ctx, func(page *gmail.ListHistoryResponse) error {
		var added []string
		for _, record := range page.History {
			for _, change := range record.MessagesAdded {
				added = append(added, change.Message.Id)
			}
		}
		to = page.HistoryId
		return found(added)
	})
	return to, Explain("ask Gmail for new mail", err)
}

// resync lists the inbox by date, at first and once Gmail has dropped the history at the cursor.
// The new position is taken first, so that what arrives meanwhile is in one or the other.
func (m Mailbox) resync(ctx context.Context, from backend.Cursor, found func([]string) error) (uint64, error) {
	present, err := m.presentHistory(ctx)
	if err != nil {
		return 0, err
	}
	call := m.account.Gmail.Users.Messages.List(Me).LabelIds(backend.Inbox).Q(fmt.Sprint("after:", from.ResyncFrom().Unix())).MaxResults(pageSize)
	var ids []string
	err = call.Pages(ctx, func(page *gmail.ListMessagesResponse) error {
		for _, message := range page.Messages {
			ids = append(ids, message.Id)
		}
		return nil
	})
	if err != nil {
		return 0, Explain("list the inbox", err)
	}
	slices.Reverse(ids)
	return present, found(ids)
}

// Search leaves out a mail that goes between the listing and its reading.
func (m Mailbox) Search(ctx context.Context, query string, limit int, page string) ([]backend.Summary, string, error) {
	call := m.account.Gmail.Users.Messages.List(Me).Q(query).MaxResults(int64(limit))
	if page != "" {
		call.PageToken(page)
	}
	list, err := call.Context(ctx).Do()
	if err != nil {
		return nil, "", Explain("search the mail", err)
	}
	index, err := readLabels(ctx, m.account)
	if err != nil {
		return nil, "", err
	}
	found := make([]backend.Summary, len(list.Messages))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, listed := range list.Messages {
		group.Go(func() error {
			message, err := m.headers(ctx, listed.Id, "From", "To", "Date", "Subject")
			if backend.KindOf(err) == backend.Gone {
				return nil
			}
			if err != nil {
				return err
			}
			found[i] = backend.Summary{
				ID: message.Id, Thread: message.ThreadId, Snippet: html.UnescapeString(message.Snippet), Labels: index.names(message.LabelIds),
				From: header(message, "From"), To: header(message, "To"), Date: header(message, "Date"), Subject: header(message, "Subject"),
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, "", err
	}
	return slices.DeleteFunc(found, func(s backend.Summary) bool { return s.ID == "" }), list.NextPageToken, nil
}

func (m Mailbox) headers(ctx context.Context, id string, names ...string) (*gmail.Message, error) {
	message, err := m.account.Gmail.Users.Messages.Get(Me, id).Format("metadata").MetadataHeaders(names...).Context(ctx).Do()
	return message, Explain("read the mail", err)
}

func header(m *gmail.Message, name string) string {
	if m.Payload != nil {
		for _, h := range m.Payload.Headers {
			if strings.EqualFold(h.Name, name) {
				return h.Value
			}
		}
	}
	return ""
}

func (m Mailbox) compose(ctx context.Context, mail letter.Outgoing, answers string) (*gmail.Message, error) {
	original := new(gmail.Message)
	if answers != "" {
		var err error
		if original, err = m.headers(ctx, answers, "Message-ID", "References", "In-Reply-To"); err != nil {
			return nil, backend.Refused.Errorf("the mail to answer could not be read: %w", err)
		}
	}
	parent := letter.Parent{MessageID: header(original, "Message-ID"), References: cmp.Or(header(original, "References"), header(original, "In-Reply-To"))}
	return &gmail.Message{Raw: base64.URLEncoding.EncodeToString(mail.Raw(letter.Origin{}, parent)), ThreadId: original.ThreadId}, nil
}

// SaveDraft puts a mail in Gmail's drafts.
func (m Mailbox) SaveDraft(ctx context.Context, mail letter.Outgoing, answers string) error {
	message, err := m.compose(ctx, mail, answers)
	if err != nil {
		return err
	}
	_, err = m.account.Gmail.Users.Drafts.Create(Me, &gmail.Draft{Message: message}).Context(ctx).Do()
	return Explain("save the draft", err)
}

// Send leaves no copy to file, as Gmail does that.
func (m Mailbox) Send(ctx context.Context, mail letter.Outgoing, answers string) (backend.Sent, error) {
	message, err := m.compose(ctx, mail, answers)
	if err != nil {
		return backend.Sent{}, err
	}
	sent, err := m.account.Gmail.Users.Messages.Send(Me, message).Context(ctx).Do()
	if err != nil {
		return backend.Sent{}, Explain("send the mail", err)
	}
	return backend.Sent{ID: sent.Id, NewThread: message.ThreadId != "" && sent.ThreadId != message.ThreadId}, nil
}

// FileSent has nothing to do.
func (Mailbox) FileSent(context.Context, []byte) error { return nil }
