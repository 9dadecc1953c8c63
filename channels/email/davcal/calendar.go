// Package davcal is a backend.Calendar over CalDAV. It expands each series itself, as many servers cannot.
package davcal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-ical"
	"github.com/emersion/go-webdav/caldav"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/conduit/config"
)

var errGone = backend.Gone.Errorf("that event has been deleted")

// Calendar is all of an account's calendars. It keeps nothing of them, so a new one shows at once.
type Calendar struct {
	account config.MailAccount
	zone    *config.Zone
	client  *client
	dav     *caldav.Client
}

// New makes no network call.
func New(account config.MailAccount, zone *config.Zone) (*Calendar, error) {
	c := &Calendar{account: account, zone: zone, client: newClient(account)}
	var err error
	if c.dav, err = caldav.NewClient(c.client, account.CalDAV.URL); err != nil {
		return nil, fmt.Errorf("read the address of %s's calendars: %w", account.Address, err)
	}
	return c, nil
}

// Close drops the connections that are kept for reuse.
func (c *Calendar) Close() { c.client.http.CloseIdleConnections() }

// Check logs in, and counts the calendars.
func (c *Calendar) Check(ctx context.Context) (int, error) {
	all, err := c.calendars(ctx)
	return len(all), err
}

// calendars leaves out those that hold no events, such as a list of tasks.
func (c *Calendar) calendars(ctx context.Context) ([]caldav.Calendar, error) {
	all, err := c.dav.FindCalendars(ctx, "")
	if err != nil && len(all) == 0 {
		return nil, fmt.Errorf("list the calendars: %w", err)
	}
	slices.SortFunc(all, func(a, b caldav.Calendar) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(all, func(c caldav.Calendar) bool {
		return len(c.SupportedComponentSet) > 0 && !slices.Contains(c.SupportedComponentSet, ical.CompEvent)
	}), nil
}

func nameOf(c caldav.Calendar) string { return cmp.Or(c.Name, path.Base(c.Path)) }

// choose finds a calendar that takes new events, by its name or else the usual one.
func (c *Calendar) choose(all []caldav.Calendar, name string) (caldav.Calendar, error) {
	writable := slices.DeleteFunc(slices.Clone(all), func(c caldav.Calendar) bool { return c.ReadOnly })
	isNamed := func(name string) func(caldav.Calendar) bool {
		return func(c caldav.Calendar) bool {
			return strings.EqualFold(nameOf(c), name) || strings.EqualFold(path.Base(c.Path), name)
		}
	}
	preferences := []func(caldav.Calendar) bool{isNamed(strings.TrimSpace(name))}
	if name == "" {
		preferences = []func(caldav.Calendar) bool{
			func(candidate caldav.Calendar) bool { return candidate.Path == c.account.CalDAV.Usual },
			isNamed("default"), isNamed("calendar"), isNamed("personal"), isNamed("home"), func(caldav.Calendar) bool { return true },
		}
	}
	for _, prefers := range preferences {
		if i := slices.IndexFunc(writable, prefers); i >= 0 {
			return writable[i], nil
		}
	}
	if len(writable) == 0 {
		return caldav.Calendar{}, backend.Refused.Errorf("%s has no calendar that takes new events: make one in your calendar program", c.account.Address)
	}
	var names []string
	for _, c := range writable {
		names = append(names, fmt.Sprintf("%.40q", nameOf(c)))
	}
	return caldav.Calendar{}, backend.Refused.Errorf("there is no such calendar: new events can go into %s", strings.Join(names, ", "))
}

// An event's id has the account's key, a digest of its calendar's path, the time at which a series
// first had it, and the name of its file. So no id can reach outside the account's calendars.

func digestOf(c caldav.Calendar) string { return fmt.Sprintf("%.3x", sha256.Sum256([]byte(c.Path))) }

func (c *Calendar) idOf(in caldav.Calendar, file string, o occurrence) string {
	instance := ""
	if !o.original.IsZero() {
		instance = strconv.FormatUint(uint64(o.original.Unix()), 36)
	}
	return strings.Join([]string{c.account.Key(), digestOf(in), instance, base64.RawURLEncoding.EncodeToString([]byte(path.Base(file)))}, "-")
}

// address is what an id names.
type address struct {
	calendar caldav.Calendar
	path     string
	original time.Time // zero for an event that does not repeat
}

func (c *Calendar) resolve(ctx context.Context, id string) (at address, err error) {
	parts := strings.SplitN(id, "-", 4)
	if len(parts) != 4 {
		return at, errGone
	}
	file, err := base64.RawURLEncoding.DecodeString(parts[3])
	if name := string(file); err != nil || strings.Trim(name, ".") == "" || strings.Contains(name, "/") {
		return at, errGone
	}
	if parts[2] != "" {
		seconds, err := strconv.ParseUint(parts[2], 36, 64)
		if err != nil {
			return at, errGone
		}
		at.original = time.Unix(int64(seconds), 0)
	}
	all, err := c.calendars(ctx)
	if err != nil {
		return at, err
	}
	i := slices.IndexFunc(all, func(c caldav.Calendar) bool { return digestOf(c) == parts[1] })
	if i < 0 {
		return at, errGone
	}
	at.calendar, at.path = all[i], path.Join(all[i].Path, string(file))
	return at, nil
}

// recoverMalformed makes an error of a panic, which is how the parser meets some malformed lines.
func recoverMalformed(err *error) {
	if recover() != nil {
		*err = backend.Refused.Errorf("an event in the calendar is malformed")
	}
}

// query asks for a day more on each side, as the server does not know in which zone whole days begin.
func (c *Calendar) query(ctx context.Context, in caldav.Calendar, period agenda.Span) (objects []caldav.CalendarObject, err error) {
	defer recoverMalformed(&err)
	events := caldav.CompFilter{Name: ical.CompEvent, Start: period.Start.AddDate(0, 0, -1).UTC(), End: period.End.AddDate(0, 0, 1).UTC()}
	objects, err = c.dav.QueryCalendar(ctx, in.Path, &caldav.CalendarQuery{CompFilter: caldav.CompFilter{Name: ical.CompCalendar, Comps: []caldav.CompFilter{events}}})
	if objects == nil && err != nil { // otherwise only some could not be read
		return nil, fmt.Errorf("look at the calendar: %w", err)
	}
	return objects, nil
}

// Events lists those of every calendar.
func (c *Calendar) Events(ctx context.Context, q backend.Query) (events []backend.Event, err error) {
	all, err := c.calendars(ctx)
	if err != nil {
		return nil, err
	}
	for _, in := range all {
		objects, err := c.query(ctx, in, q.Period)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			for _, o := range newSeries(object.Data, c.zone.Location()).during(q.Period) {
				if e := c.eventOf(in, object, o); matches(e, q) {
					events = append(events, e)
				}
			}
		}
	}
	slices.SortStableFunc(events, func(a, b backend.Event) int { return a.Start.Compare(b.Start) })
	if q.Limit > 0 {
		events = events[:min(len(events), q.Limit)]
	}
	return events, nil
}

func matches(e backend.Event, q backend.Query) bool {
	text := strings.ToLower(strings.Join(append([]string{e.Title, e.Place, e.Notes}, e.Guests...), "\n"))
	lacks := func(word string) bool { return !strings.Contains(text, word) }
	return (q.Sender == "" || e.Sender == q.Sender) && !slices.ContainsFunc(strings.Fields(strings.ToLower(q.Words)), lacks)
}

// Busy leaves out what is marked as free, and what the owner has declined.
func (c *Calendar) Busy(ctx context.Context, period agenda.Span) (busy []agenda.Span, err error) {
	events, err := c.Events(ctx, backend.Query{Period: period})
	for _, e := range events {
		if !e.Free && e.Response != backend.Declined {
			busy = append(busy, e.Span)
		}
	}
	return busy, err
}

// stored is an occurrence with the object that holds it.
type stored struct {
	address
	object *caldav.CalendarObject
	series series
	found  occurrence
}

func (c *Calendar) load(ctx context.Context, id string) (s stored, err error) {
	defer recoverMalformed(&err)
	if s.address, err = c.resolve(ctx, id); err != nil {
		return s, err
	}
	s.object, err = c.dav.GetCalendarObject(ctx, s.path)
	if backend.KindOf(err) == backend.Gone {
		return s, errGone
	}
	if err != nil {
		return s, fmt.Errorf("find the event: %w", err)
	}
	s.series = newSeries(s.object.Data, c.zone.Location())
	s.found, err = s.series.find(s.original)
	return s, err
}

// Event has the whole of its object as its Backup.
func (c *Calendar) Event(ctx context.Context, id string) (backend.Event, error) {
	s, err := c.load(ctx, id)
	if err != nil {
		return backend.Event{}, err
	}
	e := c.eventOf(s.calendar, *s.object, s.found)
	var backup strings.Builder
	if err := ical.NewEncoder(&backup).Encode(withRequiredProps(s.object.Data)); err != nil {
		return e, backend.Refused.Errorf("the event is malformed, so change it in your calendar program: %w", err)
	}
	e.Backup = backup.String()
	if len(e.Guests) > 0 {
		tells, err := c.tellsGuests(ctx)
		e.GuestsUntold = !tells
		return e, err
	}
	return e, nil
}
