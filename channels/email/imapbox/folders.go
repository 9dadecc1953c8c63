package imapbox

import (
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"

	"conduit/channels/email/backend"
)

// role is what a folder is for.
type role struct {
	attribute imap.MailboxAttr
	label     string   // by which Gmail's API knows it, if it does
	names     []string // for a server that marks no folder; the first is for making one
}

var (
	allMail = role{imap.MailboxAttrAll, "", []string{"All Mail"}}
	archive = role{imap.MailboxAttrArchive, "", []string{"Archive", "Archives"}}
	drafts  = role{imap.MailboxAttrDrafts, "DRAFT", []string{"Drafts", "Draft"}}
	sent    = role{imap.MailboxAttrSent, "SENT", []string{"Sent", "Sent Messages", "Sent Items", "Sent Mail"}}
	junk    = role{imap.MailboxAttrJunk, backend.Spam, []string{"Junk", "Spam", "Junk E-mail", "Bulk Mail"}}
	trash   = role{imap.MailboxAttrTrash, backend.Trash, []string{"Trash", "Deleted Messages", "Deleted Items", "Bin"}}
)

// folders are those that can hold mail.
type folders []*imap.ListData

func (s *session) folders() (folders, error) {
	if s.listing != nil {
		return s.listing, nil
	}
	var options *imap.ListOptions
	if caps := s.Caps(); caps.Has(imap.CapSpecialUse) && caps.Has(imap.CapListExtended) {
		options = &imap.ListOptions{ReturnSpecialUse: true}
	}
	all, err := s.List("", "*", options).Collect()
	if err != nil {
		return nil, err
	}
	s.listing = slices.DeleteFunc(all, func(f *imap.ListData) bool {
		return slices.Contains(f.Attrs, imap.MailboxAttrNoSelect) || slices.Contains(f.Attrs, imap.MailboxAttrNonExistent)
	})
	return s.listing, nil
}

// withRole is empty if there is no such folder.
func (fs folders) withRole(r role) string {
	for _, f := range fs {
		if slices.Contains(f.Attrs, r.attribute) {
			return f.Mailbox
		}
	}
	for _, name := range r.names {
		for _, parent := range []string{"", "INBOX.", "INBOX/", "[Gmail]/"} {
			if found := fs.named(parent + name); found != "" {
				return found
			}
		}
	}
	return ""
}

// named ignores case, and is empty if there is no such folder.
func (fs folders) named(name string) string {
	for _, f := range fs {
		if strings.EqualFold(f.Mailbox, name) {
			return f.Mailbox
		}
	}
	return ""
}

func (fs folders) isDiscarded(folder string) bool {
	return folder == fs.withRole(junk) || folder == fs.withRole(trash)
}

// labelOf is empty for the folder of all mail, which tells nothing.
func (fs folders) labelOf(folder string) string {
	for _, r := range []role{allMail, drafts, sent, junk, trash} {
		if folder == fs.withRole(r) {
			return r.label
		}
	}
	return folder
}

// everywhere lists the folders that hold all mail between them, the likeliest first.
func (s *session) everywhere(discarded bool) ([]string, error) {
	fs, err := s.folders()
	names := []string{backend.Inbox}
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) && (discarded || !fs.isDiscarded(name)) {
			names = append(names, name)
		}
	}
	for _, r := range []role{archive, allMail, trash, junk, sent} {
		add(fs.withRole(r))
	}
	if !s.isGmail() || fs.withRole(allMail) == "" {
		for _, f := range fs {
			add(f.Mailbox)
		}
	}
	return names, err
}

// ensure finds the folder that has a role, or makes it.
func (s *session) ensure(r role) (string, error) {
	fs, err := s.folders()
	if name := fs.withRole(r); name != "" || err != nil {
		return name, err
	}
	name := r.names[0]
	if s.Caps().Has(imap.CapNamespace) { // some servers keep every folder under the inbox
		spaces, err := s.Namespace().Wait()
		if err != nil {
			return "", err
		}
		if len(spaces.Personal) > 0 {
			name = spaces.Personal[0].Prefix + name
		}
	}
	return name, s.create(name)
}

func (s *session) create(name string) error {
	s.listing = nil
	if err := s.Create(name, nil).Wait(); err != nil {
		return err
	}
	_ = s.Subscribe(name).Wait() // it only makes mail programs show the folder
	return nil
}
