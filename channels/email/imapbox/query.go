package imapbox

import (
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"conduit/channels/email/backend"
	"conduit/conduit/lazy"
)

const maxQuery = 2000

// query is a search in Gmail's syntax, as far as IMAP can say it.
type query struct {
	criteria imap.SearchCriteria
	labels   []string // each a folder or a keyword, which only the server can tell
}

func unsupported(term string) error {
	return backend.Refused.Errorf(`this account cannot search for %.60q. It knows words, "phrases", OR, -, from:, to:, cc:, subject:, `+
		"is:unread, is:read, is:starred, has:attachment, in:, label:, after:2027/03/09, before:, newer_than:7d and older_than:", term)
}

// queryTerm captures a minus, an operator, and a value with or without quotes.
var queryTerm = lazy.Regexp(`(-?)(?:([A-Za-z_]+):)?(?:"([^"]*)"|(\S+))`)

func parseQuery(text string, now time.Time) (q query, err error) {
	if len(text) > maxQuery {
		return q, backend.Refused.Errorf("a search has at most %d characters", maxQuery)
	}
	text = strings.NewReplacer("“", `"`, "”", `"`).Replace(text)
	var terms []imap.SearchCriteria
	either, afterLabel := false, false
	for _, m := range queryTerm().FindAllStringSubmatch(text, -1) {
		whole, negated := m[0], m[1] != ""
		operator, value := strings.ToLower(m[2]), m[3]+m[4]
		isLabel := operator == "in" || operator == "label"
		switch {
		case whole == "AND":
			continue
		case strings.ContainsAny(m[4], "(){}"), isLabel && (negated || either), whole == "OR" && (afterLabel || len(terms) == 0):
			return q, unsupported(whole)
		case whole == "OR":
			either = true
			continue
		}
		afterLabel = isLabel
		if isLabel {
			q.labels = append(q.labels, value)
			continue
		}
		term, ok := parseTerm(operator, value, now)
		if !ok {
			return q, unsupported(whole)
		}
		if negated {
			term = imap.SearchCriteria{Not: []imap.SearchCriteria{term}}
		}
		if either {
			term = imap.SearchCriteria{Or: [][2]imap.SearchCriteria{{terms[len(terms)-1], term}}}
			terms = terms[:len(terms)-1]
			either = false
		}
		terms = append(terms, term)
	}
	for _, term := range terms {
		q.criteria.And(&term)
	}
	return q, nil
}

func parseTerm(operator, value string, now time.Time) (c imap.SearchCriteria, ok bool) {
	switch operator + ":" + strings.ToLower(value) {
	case "is:unread":
		return imap.SearchCriteria{NotFlag: []imap.Flag{imap.FlagSeen}}, true
	case "is:read":
		return imap.SearchCriteria{Flag: []imap.Flag{imap.FlagSeen}}, true
	case "is:starred":
		return imap.SearchCriteria{Flag: []imap.Flag{imap.FlagFlagged}}, true
	case "has:attachment":
		return imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: "Content-Type", Value: "multipart/mixed"}}}, true
	}
	ok = true
	switch operator {
	case "":
		c.Text = []string{value}
	case "http", "https":
		c.Text = []string{operator + ":" + value}
	case "from", "to", "cc", "bcc", "subject":
		c.Header = []imap.SearchCriteriaHeaderField{{Key: operator, Value: value}}
	case "after":
		c.Since, ok = parseDay(value)
	case "before":
		c.Before, ok = parseDay(value)
	case "newer_than":
		c.Since, ok = parseAge(value, now)
	case "older_than":
		c.Before, ok = parseAge(value, now)
	default:
		ok = false
	}
	return c, ok
}

func parseDay(text string) (time.Time, bool) {
	day, err := time.Parse("2006/1/2", strings.ReplaceAll(text, "-", "/"))
	return day, err == nil
}

var agePattern = lazy.Regexp(`^(\d{1,4})([hdmy])$`)

func parseAge(text string, now time.Time) (time.Time, bool) {
	m := agePattern().FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return now, false
	}
	n, _ := strconv.Atoi(m[1]) // a few digits
	return map[string]time.Time{
		"h": now.Add(-time.Duration(n) * time.Hour), "d": now.AddDate(0, 0, -n), "m": now.AddDate(0, -n, 0), "y": now.AddDate(-n, 0, 0),
	}[m[2]], true
}
