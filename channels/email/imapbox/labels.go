package imapbox

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"

	"conduit/channels/email/backend"
	"conduit/conduit/lazy"
)

var validKeyword = lazy.Regexp(`^[\w$&'+,./:;<=>?@^|~!#-]{1,200}$`)

// keyword is a label as IMAP can store it, which is with no spaces.
func keyword(label string) (imap.Flag, error) {
	name := strings.ReplaceAll(label, " ", "_")
	if !validKeyword().MatchString(name) {
		return "", backend.Refused.Errorf("this account cannot have the label %.60q: use ASCII letters, digits and such as / - _", label)
	}
	return imap.Flag(name), nil
}

func keywords(flags []imap.Flag) (names []string) {
	for _, flag := range flags {
		if !strings.HasPrefix(string(flag), `\`) {
			names = append(names, string(flag))
		}
	}
	return names
}

func labelsOf(m message, fs folders) (labels []string) {
	if label := fs.labelOf(m.folder); label != "" {
		labels = append(labels, label)
	}
	if !m.has(imap.FlagSeen) {
		labels = append(labels, backend.Unread)
	}
	if m.has(imap.FlagFlagged) {
		labels = append(labels, backend.Starred)
	}
	return append(labels, keywords(m.flags)...)
}

// Labels lists the folders, and the keywords that the inbox knows.
func (m *Mailbox) Labels(ctx context.Context) (labels []string, err error) {
	err = m.call(ctx, "list the labels", func(s *session) error {
		fs, err := s.folders()
		if err != nil {
			return err
		}
		labels = []string{backend.Inbox, backend.Unread, backend.Starred, backend.Spam, backend.Trash}
		for _, f := range fs {
			if label := fs.labelOf(f.Mailbox); label != "" && !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
		if err := s.open(backend.Inbox, false); err != nil {
			return err
		}
		labels = append(labels, keywords(s.folder.Flags)...)
		return nil
	})
	return labels, err
}

// relabelling is what a change of labels comes to in IMAP.
type relabelling struct {
	set, unset  []imap.Flag
	add, remove []string // the owner's own labels
	// into is the place to move to, and outOf those to leave: the inbox, spam or trash.
	into  string
	outOf []string
}

func plan(add, remove []string) (r relabelling) {
	for _, label := range remove {
		switch name := strings.ToUpper(label); name {
		case backend.Unread:
			r.set = append(r.set, imap.FlagSeen)
		case backend.Starred:
			r.unset = append(r.unset, imap.FlagFlagged)
		case backend.Inbox, backend.Spam, backend.Trash:
			r.outOf = append(r.outOf, name)
		default:
			r.remove = append(r.remove, label)
		}
	}
	for _, label := range add {
		switch name := strings.ToUpper(label); name {
		case backend.Unread:
			r.unset = append(r.unset, imap.FlagSeen)
		case backend.Starred:
			r.set = append(r.set, imap.FlagFlagged)
		case backend.Inbox, backend.Spam, backend.Trash:
			r.into = name
		default:
			r.add = append(r.add, label)
		}
	}
	return r
}

// Relabel keeps labels as keywords, or on Gmail as its own labels. It moves a mail only for
// the inbox, spam and trash, and takes one out of those into the archive.
func (m *Mailbox) Relabel(ctx context.Context, id string, add, remove []string) error {
	r := plan(add, remove)
	return m.call(ctx, "label the mail", func(s *session) error {
		found, err := m.locate(s, id, true)
		if err != nil {
			return err
		}
		if err := s.changeFlags(found, r.set, r.unset); err != nil {
			return err
		}
		if s.isGmail() {
			found, err = m.changeGmailLabels(s, found, r)
		} else {
			err = s.changeKeywords(found, r)
		}
		if err != nil {
			return err
		}
		to, err := s.destination(found, r)
		if err != nil || to == found.folder {
			return err
		}
		return s.move(found, to)
	})
}

func (s *session) changeFlags(m message, set, unset []imap.Flag) error {
	for _, change := range []imap.StoreFlags{{Op: imap.StoreFlagsDel, Flags: unset}, {Op: imap.StoreFlagsAdd, Flags: set}} {
		if len(change.Flags) == 0 {
			continue
		}
		change.Silent = true
		if err := s.Store(imap.UIDSetNum(m.uid), &change, nil).Close(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) changeKeywords(m message, r relabelling) error {
	var flags []imap.Flag
	for _, label := range slices.Concat(r.add, r.remove) {
		flag, err := keyword(label)
		if err != nil {
			return err
		}
		flags = append(flags, flag)
	}
	set, unset := flags[:len(r.add)], flags[len(r.add):]
	// A server that cannot keep a keyword may take it all the same, and forget it at logout.
	if lasting := s.folder.PermanentFlags; len(lasting) > 0 && !slices.Contains(lasting, imap.FlagWildcard) {
		if slices.ContainsFunc(set, func(flag imap.Flag) bool { return !slices.Contains(lasting, flag) }) {
			return backend.Refused.Errorf("this account's server keeps no new keywords, which is what labels are there")
		}
	}
	return s.changeFlags(m, set, unset)
}

// changeGmailLabels adds a label by copying the mail into its folder, and removes one by moving the
// mail from there to All Mail. It leaves the mail's own folder open again.
func (m *Mailbox) changeGmailLabels(s *session, mail message, r relabelling) (message, error) {
	fs, err := s.folders()
	if err != nil {
		return mail, err
	}
	for _, label := range r.add {
		folder := fs.named(label)
		switch {
		case folder == "":
			folder, err = label, s.create(label)
		case fs.isDiscarded(folder): // spam and trash always need a card, which another name would avoid
			err = backend.Refused.Errorf("give that label as %s", fs.labelOf(folder))
		}
		if err != nil {
			return mail, err
		}
		if _, err := s.Copy(imap.UIDSetNum(mail.uid), folder).Wait(); err != nil {
			return mail, err
		}
	}
	for _, label := range r.remove {
		if fs.named(label) == "" {
			return mail, backend.Refused.Errorf("there is no label %q", label)
		}
		labelled, err := m.locateIn(s, fs.named(label), mail.id, true)
		if errors.Is(err, errGone) {
			continue
		}
		if err != nil {
			return mail, err
		}
		to, err := s.archive()
		if err != nil {
			return mail, err
		}
		if err := s.move(labelled, to); err != nil {
			return mail, err
		}
	}
	return m.locate(s, mail.id, true)
}

func (s *session) archive() (string, error) {
	if fs, err := s.folders(); err == nil && s.isGmail() && fs.withRole(allMail) != "" {
		return fs.withRole(allMail), nil
	}
	return s.ensure(archive)
}

// destination is the folder that a mail belongs in after a change.
func (s *session) destination(m message, r relabelling) (string, error) {
	switch {
	case r.into == backend.Inbox:
		return backend.Inbox, nil
	case r.into == backend.Spam:
		return s.ensure(junk)
	case r.into == backend.Trash:
		return s.ensure(trash)
	case len(r.outOf) == 0:
		return m.folder, nil
	}
	fs, err := s.folders()
	if err != nil || !slices.Contains(r.outOf, fs.labelOf(m.folder)) {
		return m.folder, err
	}
	return s.archive()
}

// move does not use the library's stand-in for MOVE, which deletes even if the copy has failed,
// and may expunge other mail.
func (s *session) move(m message, to string) error {
	uid := imap.UIDSetNum(m.uid)
	if s.Caps().Has(imap.CapMove) {
		_, err := s.Move(uid, to).Wait()
		return err
	}
	if _, err := s.Copy(uid, to).Wait(); err != nil {
		return err
	}
	if err := s.changeFlags(m, []imap.Flag{imap.FlagDeleted}, nil); err != nil || !s.Caps().Has(imap.CapUIDPlus) {
		return err
	}
	return s.UIDExpunge(uid).Close()
}
