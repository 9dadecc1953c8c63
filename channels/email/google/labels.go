package google

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/backend"
)

// labelIndex turns names into the ids that Gmail takes. It is read anew for each use, since
// the owner may rename or delete a label at any time.
type labelIndex struct {
	account *Account
	labels  []*gmail.Label
}

func readLabels(ctx context.Context, account *Account) (*labelIndex, error) {
	list, err := account.Gmail.Users.Labels.List(Me).Context(ctx).Do()
	if err != nil {
		return nil, Explain("list the labels", err)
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
	label, err := x.account.Gmail.Users.Labels.Create(Me, &gmail.Label{Name: name}).Context(ctx).Do()
	if status(err) == http.StatusConflict { // somebody has just made it
		if fresh, err := readLabels(ctx, x.account); err == nil {
			if id, ok := fresh.find(name); ok {
				return id, nil
			}
		}
	}
	if err != nil {
		return "", Explain("make the label "+name, err)
	}
	x.labels = append(x.labels, label)
	return label.Id, nil
}

// Labels lists Gmail's own too.
func (m Mailbox) Labels(ctx context.Context) (names []string, err error) {
	index, err := readLabels(ctx, m.account)
	if err != nil {
		return nil, err
	}
	for _, l := range index.labels {
		names = append(names, l.Name)
	}
	return names, nil
}

// Relabel changes the labels of one mail, by name.
func (m Mailbox) Relabel(ctx context.Context, mail string, add, remove []string) error {
	index, err := readLabels(ctx, m.account)
	if err != nil {
		return err
	}
	var change gmail.ModifyMessageRequest
	for _, name := range remove {
		id, ok := index.find(name)
		if !ok {
			return backend.Refused.Errorf("there is no label %q", name)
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
	_, err = m.account.Gmail.Users.Messages.Modify(Me, mail, &change).Context(ctx).Do()
	return Explain("label the mail", err)
}
