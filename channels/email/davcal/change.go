package davcal

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/emersion/go-ical"
	"github.com/emersion/go-webdav"
	"github.com/emersion/go-webdav/caldav"

	"conduit/channels/email/backend"
)

// tellsGuests says whether the server mails guests by itself, as in RFC 6638.
func (c *Calendar) tellsGuests(ctx context.Context) (bool, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodOptions, c.account.CalDAV.URL, nil)
	if err != nil {
		return false, err
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return false, backend.Unavailable.Errorf("ask whether the calendar tells guests: %w", err)
	}
	resp.Body.Close()
	return strings.Contains(strings.Join(resp.Header.Values("DAV"), ","), "calendar-auto-schedule"), nil
}

// Add refuses guests whom the server would not invite.
func (c *Calendar) Add(ctx context.Context, e backend.Event) (string, error) {
	all, err := c.calendars(ctx)
	if err != nil {
		return "", err
	}
	in, err := c.choose(all, e.Calendar)
	if err != nil {
		return "", err
	}
	if len(e.Guests) > 0 {
		if tells, err := c.tellsGuests(ctx); !tells {
			return "", cmp.Or(err, backend.Refused.Errorf("this calendar's server sends no invitations: add the event without guests, and mail them"))
		}
	}
	e.UID = cmp.Or(e.Key, rand.Text())
	file := path.Join(in.Path, e.UID+".ics")
	if err := c.create(ctx, file, c.objectOf(e)); err != nil {
		return "", fmt.Errorf("add the event: %w", err)
	}
	return c.idOf(in, file, occurrence{}), nil
}

// create leaves a file that is there, which an earlier try has made.
func (c *Calendar) create(ctx context.Context, file string, data *ical.Calendar) error {
	_, err := c.dav.PutCalendarObject(ctx, file, withRequiredProps(data), &caldav.PutCalendarObjectOptions{IfNoneMatch: "*"})
	if backend.KindOf(err) == backend.Changed {
		return nil
	}
	return err
}

// Restore puts the file back as it was, with the owner's notes and alarms.
func (c *Calendar) Restore(ctx context.Context, id, backup string) error {
	at, err := c.resolve(ctx, id)
	if err != nil {
		return err
	}
	data, err := ical.NewDecoder(strings.NewReader(backup)).Decode()
	if err != nil {
		return backend.Refused.Errorf("no copy of the event was kept")
	}
	if err := c.create(ctx, at.path, data); err != nil {
		return fmt.Errorf("bring back the event: %w", err)
	}
	return nil
}

// Move gives an occurrence an override, and leaves the rest of its series.
func (c *Calendar) Move(ctx context.Context, e backend.Event) error {
	return c.edit(ctx, "change the event", e, func(s stored) {
		component := s.series.detach(s.found)
		setSpan(component, e.Span, c.zone.Location())
		setText(component, ical.PropLocation, e.Place)
		revise(component)
	})
}

// Delete takes an occurrence out of its series, and deletes a file that has no event left.
func (c *Calendar) Delete(ctx context.Context, e backend.Event) error {
	return c.edit(ctx, "remove the event", e, func(s stored) { s.series.exclude(s.found) })
}

// edit writes back only if the file has stayed at the event's version throughout.
func (c *Calendar) edit(ctx context.Context, action string, e backend.Event, change func(stored)) error {
	s, err := c.load(ctx, e.ID)
	if err != nil {
		return err
	}
	if e.Version == "" {
		return backend.Refused.Errorf("%s: the server gives it no version, so somebody's edit could be lost", action)
	}
	if s.object.ETag != e.Version {
		return backend.Changed.Errorf("%s: somebody has edited it", action)
	}
	change(s)
	unchanged := webdav.ConditionalMatch(strconv.Quote(e.Version))
	if len(s.object.Data.Events()) == 0 {
		err = c.dav.RemoveAll(ctx, s.path, &webdav.RemoveAllOptions{IfMatch: unchanged})
	} else {
		_, err = c.dav.PutCalendarObject(ctx, s.path, withRequiredProps(s.object.Data), &caldav.PutCalendarObjectOptions{IfMatch: unchanged})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}
