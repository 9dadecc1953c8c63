package imapbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
	"conduit/conduit/md"
)

const (
	// maxMatches is how many of each folder's matches a search can page through.
	maxMatches = 1000
	// previewBytes leaves some text after the long headers of today's mail.
	previewBytes = 32 << 10
)

// Read only peeks, so the mail stays unread.
func (m *Mailbox) Read(ctx context.Context, id string, read func(io.Reader)) (place backend.Placement, err error) {
	err = m.call(ctx, "read the mail", func(s *session) error {
		found, err := m.locate(s, id, false)
		if err != nil {
			return err
		}
		arrived, _ := parseID(id) // which outlasts a restore
		place = backend.Placement{Arrived: arrived, InInbox: found.folder == backend.Inbox}
		if !place.InInbox {
			fs, err := s.folders()
			if err != nil {
				return err
			}
			place.Discarded = fs.isDiscarded(found.folder)
		}
		return s.stream(found.uid, nil, read)
	})
	return place, err
}

// stream gives read a mail of the open folder, or a part of it.
func (s *session) stream(uid imap.UID, part *imap.SectionPartial, read func(io.Reader)) error {
	fetch := s.Fetch(imap.UIDSetNum(uid), &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{{Peek: true, Partial: part}}})
	given := false
	for data := fetch.Next(); data != nil; data = fetch.Next() {
		for item := data.Next(); item != nil; item = data.Next() {
			if body, ok := item.(imapclient.FetchItemDataBodySection); ok && body.Literal != nil && !given {
				given = true
				read(body.Literal)
			}
		}
	}
	if err := fetch.Close(); err != nil || given {
		return err
	}
	return errGone
}

type match struct {
	location
	arrived time.Time
}

// Search pages by the number of mails listed so far.
func (m *Mailbox) Search(ctx context.Context, text string, limit int, page string) (found []backend.Summary, nextPage string, err error) {
	q, err := parseQuery(text, time.Now())
	if err != nil {
		return nil, "", err
	}
	skip, err := strconv.ParseUint("0"+page, 10, 20)
	if err != nil {
		return nil, "", backend.Refused.Errorf("the page must be the next_page of the same search")
	}
	err = m.call(ctx, "search the mail", func(s *session) error {
		matches, err := s.matches(q)
		if err != nil {
			return err
		}
		matches = matches[min(int(skip), len(matches)):]
		if len(matches) > limit {
			matches, nextPage = matches[:limit], strconv.Itoa(int(skip)+limit)
		}
		for _, match := range matches {
			summary, err := m.summarise(s, match.location)
			switch {
			case backend.KindOf(err) == backend.Gone:
			case err != nil:
				return err
			case !slices.ContainsFunc(found, func(other backend.Summary) bool { return other.ID == summary.ID }):
				found = append(found, summary)
			}
		}
		return nil
	})
	return found, nextPage, err
}

// matches lists the newest first.
func (s *session) matches(q query) (matches []match, err error) {
	names, err := s.scope(&q)
	if err != nil {
		return nil, err
	}
	q.criteria.NotFlag = append(q.criteria.NotFlag, imap.FlagDeleted)
	for _, name := range names {
		if err := s.open(name, false); isOffLimits(name, err) {
			continue
		} else if err != nil {
			return nil, err
		}
		uids, err := s.search(&q.criteria)
		if err != nil {
			return nil, err
		}
		dated, err := s.dates(uids[max(len(uids)-maxMatches, 0):])
		if err != nil {
			return nil, err
		}
		for _, d := range slices.Backward(dated) {
			matches = append(matches, match{location{name, s.folder.UIDValidity, d.UID}, d.InternalDate})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return b.arrived.Compare(a.arrived) })
	return matches, nil
}

// scope lists the folders to search. A label that is no folder becomes a keyword to search for.
func (s *session) scope(q *query) ([]string, error) {
	fs, err := s.folders()
	if err != nil {
		return nil, err
	}
	roles := map[string]role{"sent": sent, "draft": drafts, "drafts": drafts, "spam": junk, "trash": trash, "archive": archive}
	var chosen []string
	anywhere := false
	for _, label := range q.labels {
		switch r, isRole := roles[strings.ToLower(label)]; {
		case strings.EqualFold(label, "anywhere"):
			anywhere = true
		case isRole && fs.withRole(r) == "":
			return nil, nil
		case isRole:
			chosen = append(chosen, fs.withRole(r))
		case fs.named(label) != "":
			chosen = append(chosen, fs.named(label))
		default:
			flag, err := keyword(label)
			if err != nil {
				return nil, err
			}
			q.criteria.Flag = append(q.criteria.Flag, flag)
		}
	}
	switch {
	case len(chosen) > 1:
		return nil, backend.Refused.Errorf("this account is searched one folder at a time: give only one of %s", strings.Join(chosen, ", "))
	case len(chosen) == 1:
		return chosen, nil
	}
	return s.everywhere(anywhere)
}

func (m *Mailbox) summarise(s *session, at location) (backend.Summary, error) {
	if err := s.open(at.folder, false); err != nil {
		return backend.Summary{}, err
	}
	described, err := m.describe(s, at.uid)
	if err != nil {
		return backend.Summary{}, err
	}
	if len(described) == 0 {
		return backend.Summary{}, errGone
	}
	var start bytes.Buffer
	if err := s.stream(at.uid, &imap.SectionPartial{Size: previewBytes}, func(r io.Reader) { _, _ = start.ReadFrom(r) }); err != nil {
		return backend.Summary{}, err
	}
	l, _ := letter.Read(&start, md.NewRenderer()) // it is cut short, and the headers will do
	fs, err := s.folders()
	return backend.Summary{
		ID: described[0].id, From: l.From, To: l.To, Date: l.Date, Subject: l.Subject,
		Snippet: fmt.Sprintf("%.200s", l.Body), Labels: labelsOf(described[0], fs),
	}, err
}
