package davcal

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"
	"github.com/teambition/rrule-go"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
)

const (
	day = 24 * time.Hour
	// Anybody can send an invitation, so a series is followed only so far, and gives only so many
	// occurrences to one listing.
	maxRepetitions = 200_000
	maxOccurrences = 5000
)

// series is the events of one calendar object: a master, and overrides of single occurrences.
// An event that does not repeat is a master alone, and a guest of one occurrence has no master.
type series struct {
	data      *ical.Calendar
	master    *ical.Component
	overrides []*ical.Component
	ownerZone *time.Location  // for whole days, and times that have no zone
	zones     map[string]zone // by TZID
}

// occurrence is one time at which an event takes place.
type occurrence struct {
	agenda.Span
	component *ical.Component
	original  time.Time // when its series would have it; zero if there is none
}

// moment is the value of a property such as DTSTART.
type moment struct {
	wall   time.Time
	zone   zone
	layout string
}

func (m moment) instant() time.Time { return m.zone.instant(m.wall) }

func newSeries(data *ical.Calendar, ownerZone *time.Location) series {
	s := series{data: data, ownerZone: ownerZone, zones: map[string]zone{"": zoneOf(ownerZone)}}
	for _, event := range data.Events() {
		if event.Props.Get(ical.PropRecurrenceID) == nil {
			s.master = event.Component
		} else {
			s.overrides = append(s.overrides, event.Component)
		}
	}
	return s
}

// parse reads one of a property's values.
func (s series) parse(prop *ical.Prop, value string) (m moment, ok bool) {
	id := prop.Params.Get(ical.ParamTimezoneID)
	switch len(value) {
	case len(dateLayout):
		m.layout, id = dateLayout, ""
	case len(utcLayout):
		m.layout, id = utcLayout, "UTC"
	default:
		m.layout = wallLayout
	}
	if s.zones[id] == nil {
		s.zones[id] = findZone(s.data, id, s.zones[""])
	}
	wall, err := time.Parse(m.layout, value)
	m.wall, m.zone = wall, s.zones[id]
	return m, err == nil
}

func (s series) moment(c *ical.Component, name string) (moment, bool) {
	prop := c.Props.Get(name)
	if prop == nil {
		return moment{}, false
	}
	return s.parse(prop, prop.Value)
}

// moments reads a list such as EXDATE. Of a period it takes the start.
func (s series) moments(c *ical.Component, name string) (all []moment) {
	for _, prop := range c.Props.Values(name) {
		for value := range strings.SplitSeq(prop.Value, ",") {
			value, _, _ = strings.Cut(value, "/")
			if m, ok := s.parse(&prop, value); ok {
				all = append(all, m)
			}
		}
	}
	return all
}

// spanAt is a component's span if it starts at another moment than its own first.
func (s series) spanAt(c *ical.Component, first, start moment) agenda.Span {
	allDay := first.layout == dateLayout
	// Days are counted on the wall clock, and the rest as time that passes.
	var days, rest time.Duration
	if end, ok := s.moment(c, ical.PropDateTimeEnd); ok && allDay {
		days = end.wall.Sub(first.wall)
	} else if ok {
		rest = end.instant().Sub(first.instant())
	} else if prop := c.Props.Get(ical.PropDuration); prop != nil {
		length, _ := prop.Duration() // a malformed one is none
		if date, _, _ := strings.Cut(prop.Value, "T"); strings.ContainsAny(date, "DW") {
			days = length.Truncate(day)
		}
		rest = length - days
	}
	if allDay {
		days, rest = max(days, day), 0
	}
	end := start.zone.instant(start.wall.Add(max(days, 0))).Add(max(rest, 0))
	return agenda.Span{Start: start.instant().In(s.ownerZone), End: end.In(s.ownerZone), AllDay: allDay}
}

func isCancelled(c *ical.Component) bool {
	return strings.EqualFold(textOf(c, ical.PropStatus), "CANCELLED")
}

func (s series) repeats() bool {
	return s.master == nil || s.master.Props.Get(ical.PropRecurrenceRule) != nil || s.master.Props.Get(ical.PropRecurrenceDates) != nil
}

// upTo yields every override, and the master's occurrences that start by a time.
func (s series) upTo(last time.Time) iter.Seq[occurrence] {
	return func(yield func(occurrence) bool) {
		taken := map[int64]bool{} // the original times that are overridden, excluded or given
		for _, override := range s.overrides {
			original, hasOriginal := s.moment(override, ical.PropRecurrenceID)
			if !hasOriginal {
				continue
			}
			taken[original.instant().Unix()] = true
			start, hasStart := s.moment(override, ical.PropDateTimeStart)
			if hasStart && !isCancelled(override) && !yield(occurrence{s.spanAt(override, start, start), override, original.instant()}) {
				return
			}
		}
		if s.master == nil || isCancelled(s.master) {
			return
		}
		first, ok := s.moment(s.master, ical.PropDateTimeStart)
		if !ok {
			return
		}
		for _, excluded := range s.moments(s.master, ical.PropExceptionDates) {
			taken[inFormOf(first, excluded).instant().Unix()] = true
		}
		for start := range s.starts(first, last) {
			o := occurrence{Span: s.spanAt(s.master, first, start), component: s.master}
			if s.repeats() {
				o.original = o.Start
			}
			if !taken[o.Start.Unix()] && !yield(o) {
				return
			}
			taken[o.Start.Unix()] = true
		}
	}
}

// inFormOf reads a date as that day's occurrence of a series with times, and the other way round,
// since programs mix the two.
func inFormOf(first, m moment) moment {
	if (first.layout == dateLayout) != (m.layout == dateLayout) {
		first.wall = m.wall.Truncate(day).Add(first.wall.Sub(first.wall.Truncate(day)))
		return first
	}
	return m
}

func (s series) starts(first moment, last time.Time) iter.Seq[moment] {
	return func(yield func(moment) bool) {
		for _, added := range s.moments(s.master, ical.PropRecurrenceDates) {
			if !yield(inFormOf(first, added)) {
				return
			}
		}
		start := first
		for start.wall = range repetitions(s.master, first.wall, first.zone) {
			if start.instant().After(last) || !yield(start) {
				return
			}
		}
	}
}

// repetitions yields a component's start and then what its RRULE adds, all on the wall clock.
func repetitions(c *ical.Component, start time.Time, z zone) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		text := strings.Trim(strings.ToUpper(textOf(c, ical.PropRecurrenceRule)), "; ")
		options, err := rrule.StrToROption(text)
		// The library may never return from a rule that picks among hours, minutes or seconds.
		if !yield(start) || err != nil || options.Freq > rrule.HOURLY || options.Freq == rrule.HOURLY && len(options.Byhour) > 0 {
			return
		}
		_, until, _ := strings.Cut(text, "UNTIL=")
		until, _, _ = strings.Cut(until, ";")
		switch len(until) {
		case 0: // the library would stop after 290 years, and Outlook's zones start in 1601
			options.Until = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
		case len(dateLayout):
			options.Until = options.Until.Add(day - time.Second)
		case len(utcLayout):
			options.Until = z.wall(options.Until)
		}
		options.Dtstart = start
		rule, err := rrule.NewRRule(*options)
		if err != nil {
			return
		}
		next := iterate(rule)
		for range maxRepetitions {
			wall, more := next()
			if !more || !wall.Equal(start) && !yield(wall) {
				return
			}
		}
	}
}

// iterate ends a rule where the library panics, as it does on the 53rd Monday of a month.
func iterate(rule *rrule.RRule) rrule.Next {
	var next rrule.Next
	return func() (wall time.Time, more bool) {
		defer func() { _ = recover() }()
		if next == nil {
			next = rule.Iterator()
		}
		return next()
	}
}

// during lists the occurrences that overlap a period. One of no length counts at its start.
func (s series) during(period agenda.Span) (found []occurrence) {
	for o := range s.upTo(period.End) {
		if o.Start.Before(period.End) && (o.End.After(period.Start) || !o.Start.Before(period.Start)) {
			found = append(found, o)
		}
		if len(found) == maxOccurrences {
			break
		}
	}
	slices.SortStableFunc(found, func(a, b occurrence) int { return a.Start.Compare(b.Start) })
	return found
}

// find gives the occurrence that has an original time, which is zero for an event that does not repeat.
func (s series) find(original time.Time) (occurrence, error) {
	last := original
	if original.IsZero() {
		if s.repeats() {
			return occurrence{}, backend.Refused.Errorf("that is a whole series, which is changed one occurrence at a time")
		}
		last = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	for o := range s.upTo(last) {
		if o.original.Equal(original) {
			return o, nil
		}
	}
	return occurrence{}, errGone
}
