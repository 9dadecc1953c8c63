package email

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/google"
	"conduit/conduit"
	"conduit/conduit/md"
)

const (
	maxFound   = 50
	readLength = 20_000 // characters of a body at a time
)

type mailTools struct {
	account  *google.Account
	renderer *md.Renderer
	captions *captions
}

func newMailTools(d *conduit.Deps, account *google.Account) mailTools {
	return mailTools{account, d.Renderer, &captions{db: d.DB.Reader, renderer: d.Renderer}}
}

func (t mailTools) add(r *conduit.Router) {
	conduit.AddTool(r, conduit.Tool[searchInput]{
		Name: "mail_search", Description: "Searches the owner's Gmail, newest first.",
		Access: conduit.Free, Material: "a search of the owner's mail", Run: t.search,
	})
	conduit.AddTool(r, conduit.Tool[readInput]{
		Name: "mail_read", Description: "Reads one mail. It stays unread.",
		Access: conduit.Free, Material: "a mail", Run: t.read,
	})
	conduit.AddTool(r, conduit.Tool[struct{}]{
		Name: "mail_labels", Description: "Lists the labels in the owner's Gmail.", Access: conduit.Free, Run: t.labels,
	})
	conduit.AddTool(r, conduit.Tool[labelInput]{
		Name: "mail_label", Description: "Adds and removes labels by name, making any that is new. Remove UNREAD to mark as read, and INBOX to archive.",
		Check: t.checkLabel, Run: t.label,
	})
	conduit.AddTool(r, conduit.Tool[composeInput]{
		Name: "mail_draft", Description: "Saves a plain-text draft in Gmail, for the owner to finish and send there.",
		Check: t.checkMail("Save a draft", conduit.Asks), Run: t.draft,
	})
	conduit.AddTool(r, conduit.Tool[composeInput]{
		Name: "mail_send", Description: "Sends a plain-text mail as the owner, once they have approved it on a card.",
		Check: t.checkMail("Send a mail", conduit.AlwaysAsks), Run: t.send,
	})
}

type searchInput struct {
	Query string `json:"query,omitempty" jsonschema:"As in Gmail's search box, such as from:example.com newer_than:7d. By default, is:unread in:inbox."`
	Limit int    `json:"limit,omitempty" jsonschema:"How many to list: 20 by default, 50 at most."`
	Page  string `json:"page,omitempty" jsonschema:"The next_page of the same search."`
}

type foundMail struct {
	ID      string   `json:"id"`
	Thread  string   `json:"thread"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Date    string   `json:"date"`
	Subject string   `json:"subject"`
	Snippet string   `json:"snippet"`
	Labels  []string `json:"labels"`
}

func (t mailTools) search(ctx context.Context, _ conduit.Caller, in searchInput) (string, error) {
	if in.Limit < 0 || in.Limit > maxFound {
		return "", fmt.Errorf("the limit must be from 1 to %d", maxFound)
	}
	call := t.account.Gmail.Users.Messages.List(google.Me).Q(cmp.Or(strings.TrimSpace(in.Query), "is:unread in:inbox")).MaxResults(int64(cmp.Or(in.Limit, 20)))
	if in.Page != "" {
		call.PageToken(in.Page)
	}
	list, err := call.Context(ctx).Do()
	if err != nil {
		return "", google.Explain("search the mail", err)
	}
	index, err := readLabels(ctx, t.account)
	if err != nil {
		return "", err
	}
	found := make([]foundMail, len(list.Messages))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, listed := range list.Messages {
		group.Go(func() error {
			m, err := t.headers(ctx, listed.Id, "From", "To", "Date", "Subject")
			if err == nil {
				line := func(name string) string { return t.renderer.Plain(md.Line(header(m, name), 300)) }
				// Gmail has cut the snippet, perhaps in the middle of a secret.
				snippet := t.renderer.Plain(md.Draft(html.UnescapeString(m.Snippet)))
				t.captions.note(m.Id, header(m, "From"), header(m, "Subject"))
				found[i] = foundMail{m.Id, m.ThreadId, line("From"), line("To"), line("Date"), line("Subject"), snippet, index.names(m.LabelIds)}
			} else if !google.Gone(err) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return asJSON(struct {
		Mails    []foundMail `json:"mails"`
		NextPage string      `json:"next_page,omitempty"`
	}{slices.DeleteFunc(found, func(m foundMail) bool { return m.ID == "" }), list.NextPageToken})
}

func (t mailTools) headers(ctx context.Context, id string, names ...string) (*gmail.Message, error) {
	m, err := t.account.Gmail.Users.Messages.Get(google.Me, id).Format("metadata").MetadataHeaders(names...).Context(ctx).Do()
	return m, google.Explain("read the mail", err)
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

func asJSON(v any) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSpace(out.String()), err
}

type readInput struct {
	ID     string `json:"id"`
	Offset uint   `json:"offset,omitempty" jsonschema:"The character at which to go on, in a long mail."`
}

func (t mailTools) read(ctx context.Context, _ conduit.Caller, in readInput) (string, error) {
	if err := checkID(in.ID); err != nil {
		return "", err
	}
	_, l, err := fetch(ctx, t.account, t.renderer, in.ID)
	if err != nil {
		return "", err
	}
	t.captions.note(in.ID, l.From, l.Subject)
	head, body := "Id: "+in.ID+"\n", []rune(l.Body)
	if end := in.Offset + readLength; end < uint(len(body)) {
		head += fmt.Sprintf("Cut: it has %d characters, and goes on at offset %d\n", len(body), end)
	}
	l.Body = string(body[min(in.Offset, uint(len(body))):])
	return head + l.Text(readLength), nil
}

func (t mailTools) labels(ctx context.Context, _ conduit.Caller, _ struct{}) (string, error) {
	index, err := readLabels(ctx, t.account)
	if err != nil {
		return "", err
	}
	var names []string
	for _, l := range index.labels {
		names = append(names, l.Name)
	}
	return asJSON(names)
}

type labelInput struct {
	IDs    []string `json:"ids" jsonschema:"The mails, 50 at most."`
	Add    []string `json:"add,omitempty"`
	Remove []string `json:"remove,omitempty"`
}

func (t mailTools) checkLabel(_ conduit.Caller, in labelInput) (conduit.CheckResult, error) {
	result := conduit.CheckResult{Title: "Label " + md.Count(len(in.IDs), "mail"), Details: details(
		"Add", strings.Join(in.Add, ", "), "Remove", strings.Join(in.Remove, ", "),
	)}
	if n := len(in.Add) + len(in.Remove); len(in.IDs) == 0 || len(in.IDs) > maxFound || n == 0 || n > 20 {
		return result, fmt.Errorf("give from 1 to %d mails, and from 1 to 20 labels to add or remove", maxFound)
	}
	for _, id := range in.IDs {
		text, err := t.captions.of(id)
		if err != nil {
			return result, err
		}
		result.Details = append(result.Details, conduit.Detail{Label: "Mail", Text: text})
	}
	// Gmail empties both after a month, so a rule for labelling must not cover them.
	if slices.ContainsFunc(trimmed(in.Add), func(name string) bool {
		return strings.EqualFold(name, labelTrash) || strings.EqualFold(name, labelSpam)
	}) {
		result.Access = conduit.AlwaysAsks
	}
	return result, nil
}

func (t mailTools) label(ctx context.Context, _ conduit.Caller, in labelInput) (string, error) {
	for i, id := range in.IDs {
		if err := relabel(ctx, t.account, id, trimmed(in.Add), trimmed(in.Remove)); err != nil {
			return "", errors.Join(fmt.Errorf("stopped at %s, after %s", id, md.Count(i, "mail")), err)
		}
	}
	return "Labelled " + md.Count(len(in.IDs), "mail") + ".", nil
}

func trimmed(texts []string) (out []string) {
	for _, text := range texts {
		out = append(out, strings.TrimSpace(text))
	}
	return out
}

// details makes a card's lines from labels and texts in turn, leaving out the empty.
func details(pairs ...string) (lines []conduit.Detail) {
	for pair := range slices.Chunk(pairs, 2) {
		line := conduit.Detail{Label: pair[0], Text: pair[1]}
		if strings.Contains(line.Text, "\n") {
			line.Language = "text"
		}
		if line.Text != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
