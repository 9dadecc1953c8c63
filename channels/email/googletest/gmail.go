package googletest

import (
	"encoding/base64"
	"net/http"
	"net/mail"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/gmail/v1"
)

func (s *Server) routeGmail(mux *http.ServeMux) {
	s.route(mux, "gmail.googleapis.com/gmail/v1/users/me", "gmail.modify",
		method{"GET /profile", "getProfile", "", func(*http.Request) (any, *Fault) {
			return &gmail.Profile{EmailAddress: Owner, HistoryId: s.latest}, nil
		}},
		method{"GET /history", "history.list", "startHistoryId historyTypes labelId maxResults pageToken", s.listHistory},
		method{"GET /messages", "messages.list", "q labelIds maxResults pageToken", s.listMails},
		method{"GET /messages/{id}", "messages.get", "format metadataHeaders", s.getMail},
		method{"POST /messages/{id}/modify", "messages.modify", "", s.modify},
		method{"POST /messages/send", "messages.send", "", s.send},
		method{"POST /drafts", "drafts.create", "", s.draft},
		method{"GET /labels", "labels.list", "", func(*http.Request) (any, *Fault) { return &gmail.ListLabelsResponse{Labels: s.labels}, nil }},
		method{"POST /labels", "labels.create", "", s.createLabel},
		method{"POST /watch", "watch", "", s.watch},
		method{"POST /stop", "stop", "", func(*http.Request) (any, *Fault) {
			s.topic = ""
			return nil, nil
		}},
	)
}

func (s *Server) listHistory(req *http.Request) (any, *Fault) {
	start, err := strconv.ParseUint(req.FormValue("startHistoryId"), 10, 64)
	if err != nil {
		return nil, invalid("Missing/invalid parameter: startHistoryId")
	}
	if start < max(s.oldest, 1) || start > s.latest {
		return nil, notFound()
	}
	label := req.FormValue("labelId")
	records := slices.DeleteFunc(slices.Clone(s.history), func(h *gmail.History) bool {
		return h.Id <= start || label != "" && !slices.Contains(h.MessagesAdded[0].Message.LabelIds, label)
	})
	records, next, fault := page(s, req, records, 100)
	// Every page has the mailbox's newest id, so a client that saves it early loses mail.
	return &gmail.ListHistoryResponse{History: records, NextPageToken: next, HistoryId: s.latest}, fault
}

func (s *Server) listMails(req *http.Request) (any, *Fault) {
	terms := strings.Fields(req.FormValue("q"))
	for _, label := range req.Form["labelIds"] {
		terms = append(terms, "in:"+label)
	}
	var found []*gmail.Message
	for _, m := range slices.Backward(s.mails) {
		if !slices.ContainsFunc(terms, func(term string) bool { return !m.matches(term) }) && !m.matches("in:spam") && !m.matches("in:trash") {
			found = append(found, &gmail.Message{Id: m.ID, ThreadId: m.Thread})
		}
	}
	found, next, fault := page(s, req, found, 100)
	return &gmail.ListMessagesResponse{Messages: found, NextPageToken: next}, fault
}

func (m *Mail) matches(term string) bool {
	switch operator, value, _ := strings.Cut(term, ":"); operator {
	case "in", "is":
		return slices.Contains(m.Labels, strings.ToUpper(value))
	case "after":
		seconds, err := strconv.ParseInt(value, 10, 64)
		return err == nil && m.At.After(time.Unix(seconds, 0))
	case "from", "to", "subject":
		return strings.Contains(m.Header(operator), value)
	}
	return strings.Contains(m.Raw, term)
}

func (s *Server) getMail(req *http.Request) (any, *Fault) {
	m := s.mail(req.PathValue("id"))
	if m == nil {
		return nil, notFound()
	}
	if m.broken {
		return nil, refuse(http.StatusInternalServerError, "backendError", "Backend Error")
	}
	answer := &gmail.Message{Id: m.ID, ThreadId: m.Thread, LabelIds: m.Labels, InternalDate: m.At.UnixMilli()}
	switch req.FormValue("format") {
	case "raw":
		answer.Raw = base64.URLEncoding.EncodeToString([]byte(m.Raw))
	case "metadata":
		answer.Payload, answer.Snippet = new(gmail.MessagePart), m.snippet()
		for _, name := range req.Form["metadataHeaders"] {
			if value := m.Header(name); value != "" { // a header keeps its sender's case
				answer.Payload.Headers = append(answer.Payload.Headers, &gmail.MessagePartHeader{Name: http.CanonicalHeaderKey(name), Value: value})
			}
		}
	default:
		return nil, invalid("this stand-in has only the formats raw and metadata")
	}
	return answer, nil
}

func (s *Server) modify(req *http.Request) (any, *Fault) {
	var change gmail.ModifyMessageRequest
	if fault := decode(req, &change); fault != nil {
		return nil, fault
	}
	m, all := s.mail(req.PathValue("id")), slices.Concat(change.AddLabelIds, change.RemoveLabelIds)
	if m == nil {
		return nil, notFound()
	}
	if len(all) == 0 {
		return nil, invalid("No label or Classification Label updates provided")
	}
	for _, id := range all {
		if id == "SENT" || id == "DRAFT" || !slices.ContainsFunc(s.labels, func(l *gmail.Label) bool { return l.Id == id }) {
			return nil, invalid("Invalid label: " + id)
		}
	}
	m.Labels = append(slices.DeleteFunc(m.Labels, func(id string) bool { return slices.Contains(all, id) }), change.AddLabelIds...)
	s.latest++
	return &gmail.Message{Id: m.ID, LabelIds: m.Labels}, nil
}

func (s *Server) createLabel(req *http.Request) (any, *Fault) {
	label := new(gmail.Label)
	switch fault := decode(req, label); {
	case fault != nil:
		return nil, fault
	case strings.TrimSpace(label.Name) == "" || len(label.Name) > 225:
		return nil, invalid("Invalid label name")
	case slices.ContainsFunc(s.labels, func(l *gmail.Label) bool { return strings.EqualFold(l.Name, label.Name) }):
		return nil, refuse(http.StatusConflict, "aborted", "Label name exists or conflicts")
	}
	label.Id, label.Type = "Label_"+strconv.Itoa(len(s.labels)), "user"
	s.labels = append(s.labels, label)
	return label, nil
}

func (s *Server) send(req *http.Request) (any, *Fault) {
	var message gmail.Message
	if fault := decode(req, &message); fault != nil {
		return nil, fault
	}
	return s.accept(&message, "SENT")
}

func (s *Server) draft(req *http.Request) (any, *Fault) {
	draft := gmail.Draft{Message: new(gmail.Message)}
	fault := decode(req, &draft)
	if fault == nil {
		draft.Message, fault = s.accept(draft.Message, "DRAFT")
	}
	return &draft, fault
}

// accept joins a mail to its thread only if it has the thread's id, its subject and both headers of a reply.
func (s *Server) accept(message *gmail.Message, label string) (*gmail.Message, *Fault) {
	raw, err := base64.URLEncoding.DecodeString(message.Raw)
	if err != nil || regexp.MustCompile(`[^\r]\n|[^\r\n]{999}|[^\x00-\x7f]`).Match(raw) {
		return nil, invalid("raw must be an RFC 2822 message in base64url")
	}
	m, recipients := Mail{Raw: string(raw), Labels: []string{label}}, 0
	for _, name := range []string{"To", "Cc", "Bcc"} {
		list, err := mail.ParseAddressList(m.Header(name))
		recipients += len(list)
		if err != nil && m.Header(name) != "" {
			return nil, invalid("Invalid " + name + " header")
		}
	}
	if recipients == 0 && label == "SENT" {
		return nil, invalid("Recipient address required")
	}
	if message.ThreadId != "" && !slices.ContainsFunc(s.mails, func(other *Mail) bool { return other.Thread == message.ThreadId }) {
		return nil, notFound()
	}
	topic := func(m *Mail) string { return strings.TrimPrefix(m.Header("Subject"), "Re: ") }
	for _, other := range s.mails {
		if other.Thread != message.ThreadId {
			continue
		}
		if id := other.Header("Message-ID"); topic(other) == topic(&m) && id != "" && m.Header("In-Reply-To") == id && strings.Contains(m.Header("References"), id) {
			m.Thread = other.Thread
		}
	}
	added := s.add(m)
	return &gmail.Message{Id: added.ID, ThreadId: added.Thread}, nil
}

func (s *Server) watch(req *http.Request) (any, *Fault) {
	var order gmail.WatchRequest
	if fault := decode(req, &order); fault != nil {
		return nil, fault
	}
	if !strings.HasPrefix(order.TopicName, "projects/made-up/topics/") {
		return nil, invalid("Invalid topicName does not match projects/made-up/topics/*")
	}
	s.topic = order.TopicName
	return &gmail.WatchResponse{HistoryId: s.latest, Expiration: time.Now().AddDate(0, 0, 7).UnixMilli()}, nil
}
