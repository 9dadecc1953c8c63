package mailtest

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/emersion/go-ical"
	"github.com/emersion/go-webdav"
	"github.com/emersion/go-webdav/caldav"
)

// calendars is the storage of the library's CalDAV server.
type calendars struct {
	principal string
	objects   map[string]caldav.CalendarObject // by path
}

func (s *Servers) serveCalDAV(tellsGuests bool) string {
	storage := &calendars{principal: "/" + s.Account.Address + "/", objects: map[string]caldav.CalendarObject{}}
	handler := &caldav.Handler{Backend: storage}
	var mu sync.Mutex
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		old, exists := storage.objects[req.URL.Path]
		wanted := req.Header.Get("If-Match")
		switch user, password, _ := req.BasicAuth(); {
		case user != s.Account.User || password != s.presentPassword():
			w.WriteHeader(http.StatusUnauthorized)
		case wanted != "" && wanted != strconv.Quote(old.ETag), exists && req.Header.Get("If-None-Match") == "*":
			w.WriteHeader(http.StatusPreconditionFailed)
		case req.Method == http.MethodOptions && tellsGuests:
			w.Header().Set("DAV", "1, 3, calendar-access, calendar-auto-schedule")
		default:
			handler.ServeHTTP(w, req)
		}
	}))
	server.TLS, server.Config.ErrorLog = s.serverTLS(), log.New(io.Discard, "", 0)
	server.StartTLS()
	s.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func notFound() error { return webdav.NewHTTPError(http.StatusNotFound, errors.New("not found")) }

func (c *calendars) CurrentUserPrincipal(context.Context) (string, error) { return c.principal, nil }

func (c *calendars) CalendarHomeSetPath(context.Context) (string, error) {
	return c.principal + "calendars/", nil
}

func (c *calendars) CreateCalendar(context.Context, *caldav.Calendar) error {
	return errors.ErrUnsupported
}

func (c *calendars) ListCalendars(context.Context) (all []caldav.Calendar, _ error) {
	for name, holds := range map[string]string{"Personal": ical.CompEvent, "Work": ical.CompEvent, "Errands": ical.CompToDo} {
		all = append(all, caldav.Calendar{Path: c.principal + "calendars/" + strings.ToLower(name) + "/", Name: name, SupportedComponentSet: []string{holds}})
	}
	return all, nil
}

func (c *calendars) GetCalendar(ctx context.Context, at string) (*caldav.Calendar, error) {
	all, _ := c.ListCalendars(ctx)
	for _, calendar := range all {
		if path.Clean(calendar.Path) == path.Clean(at) {
			return &calendar, nil
		}
	}
	return nil, notFound()
}

func (c *calendars) GetCalendarObject(_ context.Context, at string, _ *caldav.CalendarCompRequest) (*caldav.CalendarObject, error) {
	if object, exists := c.objects[at]; exists {
		return &object, nil
	}
	return nil, notFound()
}

func (c *calendars) ListCalendarObjects(_ context.Context, in string, _ *caldav.CalendarCompRequest) (found []caldav.CalendarObject, _ error) {
	for at, object := range c.objects {
		if path.Dir(at) == path.Clean(in) {
			found = append(found, object)
		}
	}
	return found, nil
}

// QueryCalendarObjects gives them all, since the library's filter cannot read every zone.
func (c *calendars) QueryCalendarObjects(ctx context.Context, in string, _ *caldav.CalendarQuery) ([]caldav.CalendarObject, error) {
	return c.ListCalendarObjects(ctx, in, nil)
}

func (c *calendars) PutCalendarObject(ctx context.Context, at string, data *ical.Calendar, _ *caldav.PutCalendarObjectOptions) (*caldav.CalendarObject, error) {
	if _, err := c.GetCalendar(ctx, path.Dir(at)); err != nil {
		return nil, err
	}
	if _, _, err := caldav.ValidateCalendarObject(data); err != nil {
		return nil, webdav.NewHTTPError(http.StatusBadRequest, err)
	}
	object := caldav.CalendarObject{Path: at, ETag: rand.Text(), Data: data}
	c.objects[at] = object
	return &object, nil
}

func (c *calendars) DeleteCalendarObject(_ context.Context, at string) error {
	if _, exists := c.objects[at]; !exists {
		return notFound()
	}
	delete(c.objects, at)
	return nil
}
