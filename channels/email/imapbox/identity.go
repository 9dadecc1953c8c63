package imapbox

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"mime"
	"net/mail"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"conduit/channels/email/backend"
)

// A UID lasts only until its mail is moved or its folder is renumbered. So a mail's id is made of
// what stays: the account's key, the time of arrival, and a digest of its headers. The
// time says where to look for it, and the digest recognises it, even if a restore has changed the time.

const (
	// fetchChunk bounds the length of a command, and the memory for its answer.
	fetchChunk = 200
	maxLocated = 2000
)

var errGone = backend.Gone.Errorf("that mail is no longer there")

// parseID gives the zero time for an id that is malformed.
func parseID(id string) (arrived time.Time, digest string) {
	parts := strings.Split(id, "-")
	if len(parts) != 3 {
		return time.Time{}, ""
	}
	seconds, err := strconv.ParseInt(parts[1], 36, 40)
	if err != nil {
		return time.Time{}, ""
	}
	return time.Unix(seconds, 0).UTC(), parts[2]
}

type location struct {
	folder   string
	validity uint32
	uid      imap.UID
}

// message is a mail in a folder.
type message struct {
	location
	id, digest string
	arrived    time.Time
	flags      []imap.Flag
	header     textproto.MIMEHeader // only a few fields
}

func (m message) has(flag imap.Flag) bool {
	return slices.ContainsFunc(m.flags, func(f imap.Flag) bool { return strings.EqualFold(string(f), string(flag)) })
}

// received is when the last server on its way took it, or else when it arrived. It outlasts a
// restore that gives every mail a new time of arrival.
func (m message) received() time.Time {
	trace := m.header.Get("Received")
	if at, err := mail.ParseDate(strings.TrimSpace(trace[strings.LastIndex(trace, ";")+1:])); err == nil {
		return at
	}
	return m.arrived
}

// describe fetches what identifies mails in the open folder, by rising UID. It leaves out the deleted.
func (m *Mailbox) describe(s *session, uids ...imap.UID) (found []message, err error) {
	fields := &imap.FetchItemBodySection{
		Peek: true, Specifier: imap.PartSpecifierHeader, Partial: &imap.SectionPartial{Size: 32 << 10},
		HeaderFields: []string{"Message-ID", "Date", "From", "Subject", "Received", "References", "In-Reply-To"},
	}
	options := &imap.FetchOptions{UID: true, Flags: true, InternalDate: true, RFC822Size: true, BodySection: []*imap.FetchItemBodySection{fields}}
	for chunk := range slices.Chunk(uids, fetchChunk) {
		fetched, err := s.Fetch(imap.UIDSetNum(chunk...), options).Collect()
		if err != nil {
			return nil, err
		}
		for _, f := range fetched {
			if len(f.BodySection) == 0 { // only news of its flags
				continue
			}
			if described := m.identify(s, f); !described.has(imap.FlagDeleted) {
				found = append(found, described)
			}
		}
	}
	slices.SortFunc(found, func(a, b message) int { return int(a.uid) - int(b.uid) })
	return found, nil
}

func (m *Mailbox) identify(s *session, f *imapclient.FetchMessageBuffer) message {
	// Of a malformed header it gives what came before.
	header, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(f.BodySection[0].Bytes))).ReadMIMEHeader()
	found := message{
		location: location{s.selected, s.folder.UIDValidity, f.UID},
		digest:   digestOf(header, f.RFC822Size), arrived: f.InternalDate, flags: f.Flags, header: header,
	}
	found.id = m.account.Key() + "-" + strconv.FormatInt(max(found.arrived.Unix(), 0), 36) + "-" + found.digest
	if len(m.located) >= maxLocated {
		clear(m.located)
	}
	m.located[found.id] = found.location
	return found
}

// digestOf goes by what the sender has named a mail, since a restore may add headers or encode them
// anew. A Message-ID alone is not enough, because some senders use one for many mails. A mail that
// lacks that or a date is told from others by its size and its last server too.
func digestOf(header textproto.MIMEHeader, size int64) string {
	messageID := header.Get("Message-ID")
	subject, err := new(mime.WordDecoder).DecodeHeader(header.Get("Subject"))
	if err != nil {
		subject = header.Get("Subject")
	}
	date, err := mail.ParseDate(header.Get("Date"))
	marks := fmt.Appendf(nil, "%q %d %q", messageID, date.Unix(), subject)
	if messageID == "" || err != nil {
		marks = fmt.Appendf(marks, " %d %q %q %q", size, header.Get("Date"), header.Get("From"), header.Get("Received"))
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(marks))
}

// locate finds a mail, and leaves its folder open.
func (m *Mailbox) locate(s *session, id string, writable bool) (message, error) {
	if arrived, _ := parseID(id); arrived.IsZero() {
		return message{}, errGone
	}
	// On Gmail, a mail that was seen in another folder may be in the inbox too.
	if at, known := m.located[id]; known && (at.folder == backend.Inbox || !s.isGmail()) {
		if s.open(at.folder, writable) == nil && s.folder.UIDValidity == at.validity {
			if found, err := m.pick(s, id, at.uid); !errors.Is(err, errGone) {
				return found, err
			}
		}
	}
	names, err := s.everywhere(true)
	if err != nil {
		return message{}, err
	}
	for _, name := range names {
		if found, err := m.locateIn(s, name, id, writable); !errors.Is(err, errGone) {
			return found, err
		}
	}
	return m.locateRestored(s, id, writable)
}

// locateRestored looks in the inbox for a mail that a restore has given a later time of arrival.
// It looks only at the last UIDs, as the mail that triage still needs is the newest, and the search
// for a mail that has been deleted would otherwise read the whole inbox.
func (m *Mailbox) locateRestored(s *session, id string, writable bool) (message, error) {
	const mostSearched = 2000
	if err := s.open(backend.Inbox, writable); err != nil {
		return message{}, err
	}
	arrived, _ := parseID(id)
	later, err := s.search(&imap.SearchCriteria{Since: arrived.AddDate(0, 0, -1)})
	if err != nil {
		return message{}, err
	}
	slices.Reverse(later)
	for chunk := range slices.Chunk(later[:min(len(later), mostSearched)], fetchChunk) {
		found, err := m.pick(s, id, chunk...)
		if err == nil {
			m.located[id] = found.location
		}
		if !errors.Is(err, errGone) {
			return found, err
		}
	}
	return message{}, errGone
}

func (m *Mailbox) locateIn(s *session, folder, id string, writable bool) (message, error) {
	if err := s.open(folder, writable); isOffLimits(folder, err) {
		return message{}, errGone
	} else if err != nil {
		return message{}, err
	}
	// A search goes by whole days, in a zone of the server's choice.
	arrived, _ := parseID(id)
	near, err := s.search(&imap.SearchCriteria{Since: arrived.AddDate(0, 0, -1), Before: arrived.AddDate(0, 0, 2)})
	if err != nil {
		return message{}, err
	}
	dated, err := s.dates(near)
	if err != nil {
		return message{}, err
	}
	var candidates []imap.UID
	for _, d := range dated {
		if max(d.InternalDate.Unix(), 0) == arrived.Unix() {
			candidates = append(candidates, d.UID)
		}
	}
	return m.pick(s, id, candidates...)
}

// isOffLimits says whether a folder that is listed cannot be opened, as a shared one may not.
func isOffLimits(folder string, err error) bool {
	refusal, answered := errors.AsType[*imap.Error](err)
	return answered && !isBusy(refusal) && folder != backend.Inbox
}

// pick finds a mail among some UIDs of the open folder.
func (m *Mailbox) pick(s *session, id string, candidates ...imap.UID) (message, error) {
	found, err := m.describe(s, candidates...)
	if err != nil {
		return message{}, err
	}
	_, digest := parseID(id)
	if i := slices.IndexFunc(found, func(candidate message) bool { return candidate.digest == digest }); i >= 0 {
		return found[i], nil
	}
	return message{}, errGone
}

// search gives rising UIDs from the open folder.
func (s *session) search(criteria *imap.SearchCriteria) ([]imap.UID, error) {
	if s.folder.NumMessages == 0 {
		return nil, nil
	}
	data, err := s.UIDSearch(criteria, nil).Wait()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(data.AllUIDs())), nil
}

// dates fetches the times of arrival alone, which a server has in its index.
func (s *session) dates(uids []imap.UID) (dated []*imapclient.FetchMessageBuffer, err error) {
	for chunk := range slices.Chunk(uids, fetchChunk) {
		fetched, err := s.Fetch(imap.UIDSetNum(chunk...), &imap.FetchOptions{UID: true, InternalDate: true}).Collect()
		if err != nil {
			return nil, err
		}
		dated = append(dated, fetched...)
	}
	return dated, nil
}
