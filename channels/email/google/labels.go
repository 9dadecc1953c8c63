package google

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"conduit/channels/email/backend"
)

type label struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// labelIndex turns names into the ids that Gmail takes. It is read anew for each use, since
// the owner may rename or delete a label at any time.
type labelIndex struct {
	account *Account
	labels  []label
}

func readLabels(ctx context.Context, account *Account) (*labelIndex, error) {
	var list struct {
		Labels []label `json:"labels"`
	}
	if err := (request{url: gmailURL + "/labels"}).do(ctx, account.signed, &list); err != nil {
		return nil, Explain("list the labels", err)
	}
	return &labelIndex{account, list.Labels}, nil
}

// find ignores case, as Gmail does.
func (x *labelIndex) find(name string) (id string, ok bool) {
	if i := slices.IndexFunc(x.labels, func(l label) bool { return strings.EqualFold(l.Name, name) }); i >= 0 {
		return x.labels[i].ID, true
	}
	return "", false
}

func (x *labelIndex) names(ids []string) (names []string) {
	for _, l := range x.labels {
		if slices.Contains(ids, l.ID) {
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
	var made label
	err = request{method: http.MethodPost, url: gmailURL + "/labels", body: object{"name": name}}.do(ctx, x.account.signed, &made)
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
	x.labels = append(x.labels, made)
	return made.ID, nil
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
	var change struct {
		Add    []string `json:"addLabelIds,omitempty"`
		Remove []string `json:"removeLabelIds,omitempty"`
	}
	for _, name := range remove {
		id, ok := index.find(name)
		if !ok {
			return backend.Refused.Errorf("there is no label %q", name)
		}
		change.Remove = append(change.Remove, id)
	}
	for _, name := range add {
		id, err := index.ensure(ctx, name)
		if err != nil {
			return err
		}
		change.Add = append(change.Add, id)
	}
	err = request{method: http.MethodPost, url: gmailURL + "/messages/{id}/modify", id: mail, body: change}.do(ctx, m.account.signed, nil)
	return Explain("label the mail", err)
}
