package davcal

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-ical"
	"github.com/emersion/go-webdav/caldav"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
)

const senderProperty = "X-CONDUIT-SENDER"

// textOf does not use the library's reader, which stops at a comma that was not escaped.
func textOf(c *ical.Component, name string) string {
	prop := c.Props.Get(name)
	if prop == nil {
		return ""
	}
	return strings.NewReplacer(`\\`, `\`, `\;`, ";", `\,`, ",", `\n`, "\n", `\N`, "\n").Replace(prop.Value)
}

func setText(c *ical.Component, name, text string) {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
	c.Props.Del(name)
	if text != "" {
		c.Props.SetText(name, text)
	}
}

// addressOf prefers the EMAIL parameter, as iCloud names its own users by a path.
func addressOf(person ical.Prop) string {
	address := person.Value
	if scheme, rest, _ := strings.Cut(address, ":"); strings.EqualFold(scheme, "mailto") {
		address = rest
	}
	return cmp.Or(person.Params.Get("EMAIL"), address)
}

func (c *Calendar) eventOf(in caldav.Calendar, object caldav.CalendarObject, o occurrence) backend.Event {
	text := func(name string) string { return textOf(o.component, name) }
	e := backend.Event{
		ID: c.idOf(in, object.Path, o), Version: object.ETag, Calendar: nameOf(in), Key: text(ical.PropUID), UID: text(ical.PropUID),
		Title: text(ical.PropSummary), Place: text(ical.PropLocation), Notes: text(ical.PropDescription), Span: o.Span,
		Free: strings.EqualFold(text(ical.PropTransparency), "TRANSPARENT"), Sender: text(senderProperty), Repeats: !o.original.IsZero(),
	}
	isOwner := func(address string) bool {
		return strings.EqualFold(address, c.account.Address) || strings.EqualFold(address, c.account.CalDAV.User)
	}
	if organizer := o.component.Props.Get(ical.PropOrganizer); organizer != nil && !isOwner(addressOf(*organizer)) {
		e.Guests, e.Locked = []string{addressOf(*organizer)}, true
	}
	responses := map[string]string{"ACCEPTED": "accepted", "TENTATIVE": "tentative", "DECLINED": backend.Declined}
	for _, attendee := range o.component.Props.Values(ical.PropAttendee) {
		switch address := addressOf(attendee); {
		case isOwner(address):
			e.Response = cmp.Or(responses[strings.ToUpper(attendee.Params.Get(ical.ParamParticipationStatus))], "needsAction")
		case !e.Locked || !strings.EqualFold(address, e.Guests[0]):
			e.Guests = append(e.Guests, address)
		}
	}
	return e
}

func (c *Calendar) objectOf(e backend.Event) *ical.Calendar {
	event := ical.NewComponent(ical.CompEvent)
	for name, text := range map[string]string{ical.PropUID: e.UID, ical.PropSummary: e.Title, ical.PropLocation: e.Place, ical.PropDescription: e.Notes} {
		setText(event, name, text)
	}
	if e.Sender != "" {
		event.Props.Set(&ical.Prop{Name: senderProperty, Value: e.Sender})
	}
	if e.Free {
		setText(event, ical.PropTransparency, "TRANSPARENT")
	}
	setSpan(event, e.Span, c.zone.Location())
	for _, guest := range e.Guests {
		event.Props.Set(&ical.Prop{Name: ical.PropOrganizer, Value: "mailto:" + c.account.Address})
		event.Props.Add(&ical.Prop{Name: ical.PropAttendee, Value: "mailto:" + guest, Params: ical.Params{
			ical.ParamParticipationStatus: {"NEEDS-ACTION"}, ical.ParamRSVP: {"TRUE"},
		}})
	}
	data := ical.NewCalendar()
	data.Children = []*ical.Component{event}
	return data
}

// setSpan writes times in UTC, which needs no description of a zone beside it.
func setSpan(event *ical.Component, span agenda.Span, zone *time.Location) {
	event.Props.Del(ical.PropDuration)
	for name, at := range map[string]time.Time{ical.PropDateTimeStart: span.Start, ical.PropDateTimeEnd: span.End} {
		if span.AllDay {
			event.Props.SetDate(name, at.In(zone))
		} else {
			event.Props.SetDateTime(name, at.UTC())
		}
	}
}

// revise marks a change, so that other programs and the guests' calendars take it up.
func revise(event *ical.Component) {
	sequence, _ := strconv.Atoi(textOf(event, ical.PropSequence)) // none is zero
	event.Props.Set(&ical.Prop{Name: ical.PropSequence, Value: strconv.Itoa(sequence + 1)})
	event.Props.SetDateTime(ical.PropDateTimeStamp, time.Now().UTC())
	event.Props.SetDateTime(ical.PropLastModified, time.Now().UTC())
}

// withRequiredProps adds what the format demands and some programs leave out.
func withRequiredProps(data *ical.Calendar) *ical.Calendar {
	for name, text := range map[string]string{ical.PropVersion: "2.0", ical.PropProductID: "-//Conduit//EN"} {
		if data.Props.Get(name) == nil {
			data.Props.SetText(name, text)
		}
	}
	for _, event := range data.Events() {
		if event.Props.Get(ical.PropDateTimeStamp) == nil {
			event.Props.SetDateTime(ical.PropDateTimeStamp, time.Now().UTC())
		}
	}
	return data
}

// detach gives the component that stands for one occurrence alone, and makes it if need be.
func (s series) detach(o occurrence) *ical.Component {
	if o.original.IsZero() || o.component != s.master {
		return o.component
	}
	override := ical.NewComponent(ical.CompEvent)
	override.Children = s.master.Children
	for name, props := range s.master.Props {
		if !slices.Contains([]string{ical.PropRecurrenceRule, ical.PropRecurrenceDates, ical.PropExceptionDates, "EXRULE"}, name) {
			override.Props[name] = props
		}
	}
	override.Props.Set(s.instance(ical.PropRecurrenceID, o.original))
	s.data.Children = append(s.data.Children, override)
	return override
}

// exclude takes an occurrence out of the object.
func (s series) exclude(o occurrence) {
	if o.original.IsZero() || o.component != s.master {
		s.data.Children = slices.DeleteFunc(s.data.Children, func(c *ical.Component) bool { return c == o.component })
	}
	if !o.original.IsZero() && s.master != nil {
		s.master.Props.Add(s.instance(ical.PropExceptionDates, o.original))
		revise(s.master)
	}
}

// instance names an occurrence in the form of its series' start, as the format demands.
func (s series) instance(name string, original time.Time) *ical.Prop {
	start := s.master.Props.Get(ical.PropDateTimeStart)
	first, _ := s.parse(start, start.Value) // the series would have no occurrence otherwise
	return &ical.Prop{Name: name, Params: start.Params, Value: first.zone.wall(original).Format(first.layout)}
}
