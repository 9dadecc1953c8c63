package email

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/google"
)

// Gmail's own labels.
const (
	labelInbox  = "INBOX"
	labelUnread = "UNREAD"
	labelSpam   = "SPAM"
	labelTrash  = "TRASH"
)

// labelIndex turns names into the ids that Gmail takes. It is read anew for each use, since
// the owner may rename or delete a label at any time.
type labelIndex struct {
	account *google.Account
	labels  []*gmail.Label
}

func readLabels(ctx context.Context, account *google.Account) (*labelIndex, error) {
	list, err := account.Gmail.Users.Labels.List(google.Me).Context(ctx).Do()
	if err != nil {
		return nil, google.Explain("list the labels", err)
	}
	return &labelIndex{account, list.Labels}, nil
}

// find ignores case, as Gmail does.
func (x *labelIndex) find(name string) (id string, ok bool) {
	if i := slices.IndexFunc(x.labels, func(l *gmail.Label) bool { return strings.EqualFold(l.Name, name) }); i >= 0 {
		return x.labels[i].Id, true
	}
	return "", false
}

func (x *labelIndex) names(ids []string) (names []string) {
	for _, l := range x.labels {
		if slices.Contains(ids, l.Id) {
			names = append(names, l.Name)
		}
	}
	return names
}

// ensure makes a label that is missing, and its parents, without which Gmail does not nest it.
func (x *labelIndex) ensure(ctx context.Context, name string) (id string, err error) {
	if id, ok := x.find(name); ok {
		return id, nil
	}
	if i := strings.LastIndex(name, "/"); i > 0 {
		if _, err := x.ensure(ctx, name[:i]); err != nil {
			return "", err
		}
	}
	label, err := x.account.Gmail.Users.Labels.Create(google.Me, &gmail.Label{Name: name}).Context(ctx).Do()
	if google.Status(err) == http.StatusConflict { // somebody has just made it
		if fresh, err := readLabels(ctx, x.account); err == nil {
			if id, ok := fresh.find(name); ok {
				return id, nil
			}
		}
	}
	if err != nil {
		return "", google.Explain("make the label "+name, err)
	}
	x.labels = append(x.labels, label)
	return label.Id, nil
}

// relabel changes the labels of one mail, by name. Doing it twice is harmless.
func relabel(ctx context.Context, account *google.Account, mail string, add, remove []string) error {
	index, err := readLabels(ctx, account)
	if err != nil {
		return err
	}
	var change gmail.ModifyMessageRequest
	for _, name := range remove {
		id, ok := index.find(name)
		if !ok {
			return fmt.Errorf("there is no label %q", name)
		}
		change.RemoveLabelIds = append(change.RemoveLabelIds, id)
	}
	for _, name := range add {
		id, err := index.ensure(ctx, name)
		if err != nil {
			return err
		}
		change.AddLabelIds = append(change.AddLabelIds, id)
	}
	_, err = account.Gmail.Users.Messages.Modify(google.Me, mail, &change).Context(ctx).Do()
	return google.Explain("label the mail", err)
}
