package google

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
)

const pageSize = "500"

// message is what Conduit reads of Gmail's Message resource.
type message struct {
	ID           string   `json:"id"`
	ThreadID     string   `json:"threadId"`
	LabelIDs     []string `json:"labelIds"`
	Snippet      string   `json:"snippet"`
	InternalDate int64    `json:"internalDate,string"`
	Payload      struct {
		Headers []struct {
			Name  string `json:"name"`
			Value string `json:"value"`
		} `json:"headers"`
	} `json:"payload"`
}

func (m message) header(name string) string {
	for _, h := range m.Payload.Headers {
		if strings.EqualFold(h.Name, name) {
			return h.Value
		}
	}
	return ""
}

type messagePage struct {
	paged
	Messages []message `json:"messages"`
}

type historyPage struct {
	paged
	HistoryID uint64 `json:"historyId,string"`
	History   []struct {
		MessagesAdded []struct {
			Message message `json:"message"`
		} `json:"messagesAdded"`
	} `json:"history"`
}

type profile struct {
	EmailAddress string `json:"emailAddress"`
	HistoryID    uint64 `json:"historyId,string"`
}

func readProfile(ctx context.Context, client *http.Client) (p profile, err error) {
	err = request{url: gmailURL + "/profile"}.do(ctx, client, &p)
	return p, Explain("open the mailbox", err)
}

// CheckMailbox fails if Gmail does not answer under the login.
func (a *Account) CheckMailbox(ctx context.Context) error {
	_, err := readProfile(ctx, a.signed)
	return err
}

// Mailbox is Gmail's API as a backend.Mailbox.
type Mailbox struct{ account *Account }

// NewMailbox makes no network call.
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

func (m Mailbox) followHistory(ctx context.Context, from uint64, found func([]string) error) (to uint64, err error) {
	query := url.Values{"startHistoryId": {strconv.FormatUint(from, 10)}, "historyTypes": {"messageAdded"}, "labelId": {backend.Inbox}, "maxResults": {pageSize}}
	err = eachPage(ctx, m.account.signed, request{url: gmailURL + "/history", query: query}, func(page historyPage) error {
		var added []string
		for _, record := range page.History {
			for _, change := range record.MessagesAdded {
				added = append(added, change.Message.ID)
			}
		}
		to = page.HistoryID
		return found(added)
	})
	return to, Explain("ask Gmail for new mail", err)
}

// resync lists the inbox by date, at first and once Gmail has dropped the history at the cursor.
// The new position is taken first, so that what arrives meanwhile is in one or the other.
func (m Mailbox) resync(ctx context.Context, from backend.Cursor, found func([]string) error) (uint64, error) {
	present, err := readProfile(ctx, m.account.signed)
	if err != nil {
		return 0, err
	}
	query := url.Values{"labelIds": {backend.Inbox}, "q": {fmt.Sprint("after:", from.ResyncFrom().Unix())}, "maxResults": {pageSize}}
	var ids []string
	err = eachPage(ctx, m.account.signed, request{url: gmailURL + "/messages", query: query}, func(page messagePage) error {
		for _, listed := range page.Messages {
			ids = append(ids, listed.ID)
		}
		return nil
	})
	if err != nil {
		return 0, Explain("list the inbox", err)
	}
	slices.Reverse(ids)
	return present.HistoryID, found(ids)
}

// Search leaves out a mail that goes between the listing and its reading.
func (m Mailbox) Search(ctx context.Context, query string, limit int, page string) ([]backend.Summary, string, error) {
	search := request{url: gmailURL + "/messages", query: url.Values{"q": {query}, "maxResults": {strconv.Itoa(limit)}}}
	if page != "" {
		search.query.Set("pageToken", page)
	}
	var list messagePage
	if err := search.do(ctx, m.account.signed, &list); err != nil {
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
			mail, err := m.headers(ctx, listed.ID, "From", "To", "Date", "Subject")
			if backend.KindOf(err) == backend.Gone {
				return nil
			}
			if err != nil {
				return err
			}
			found[i] = backend.Summary{
				ID: mail.ID, Thread: mail.ThreadID, Snippet: html.UnescapeString(mail.Snippet), Labels: index.names(mail.LabelIDs),
				From: mail.header("From"), To: mail.header("To"), Date: mail.header("Date"), Subject: mail.header("Subject"),
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, "", err
	}
	return slices.DeleteFunc(found, func(s backend.Summary) bool { return s.ID == "" }), list.NextPageToken, nil
}

func (m Mailbox) headers(ctx context.Context, id string, names ...string) (mail message, err error) {
	query := url.Values{"format": {"metadata"}, "metadataHeaders": names}
	err = request{url: gmailURL + "/messages/{id}", id: id, query: query}.do(ctx, m.account.signed, &mail)
	return mail, Explain("read the mail", err)
}

// composed is a Message resource to send, or to save as a draft.
type composed struct {
	Raw      string `json:"raw"`
	ThreadID string `json:"threadId,omitempty"`
}

func (m Mailbox) compose(ctx context.Context, mail letter.Outgoing, answers string) (composed, error) {
	var original message
	if answers != "" {
		var err error
		if original, err = m.headers(ctx, answers, "Message-ID", "References", "In-Reply-To"); err != nil {
			return composed{}, backend.Refused.Errorf("the mail to answer could not be read: %w", err)
		}
	}
	parent := letter.Parent{MessageID: original.header("Message-ID"), References: cmp.Or(original.header("References"), original.header("In-Reply-To"))}
	return composed{Raw: base64.URLEncoding.EncodeToString(mail.Raw(letter.Origin{}, parent)), ThreadID: original.ThreadID}, nil
}

// SaveDraft puts a mail in Gmail's drafts.
func (m Mailbox) SaveDraft(ctx context.Context, mail letter.Outgoing, answers string) error {
	draft, err := m.compose(ctx, mail, answers)
	if err != nil {
		return err
	}
	err = request{method: http.MethodPost, url: gmailURL + "/drafts", body: object{"message": draft}}.do(ctx, m.account.signed, nil)
	return Explain("save the draft", err)
}

// Send leaves no copy to file, as Gmail does that.
func (m Mailbox) Send(ctx context.Context, mail letter.Outgoing, answers string) (backend.Sent, error) {
	draft, err := m.compose(ctx, mail, answers)
	if err != nil {
		return backend.Sent{}, err
	}
	var sent message
	err = request{method: http.MethodPost, url: gmailURL + "/messages/send", body: draft}.do(ctx, m.account.signed, &sent)
	if err != nil {
		return backend.Sent{}, Explain("send the mail", err)
	}
	return backend.Sent{ID: sent.ID, NewThread: draft.ThreadID != "" && sent.ThreadID != draft.ThreadID}, nil
}

// FileSent has nothing to do.
func (Mailbox) FileSent(context.Context, []byte) error { return nil }
