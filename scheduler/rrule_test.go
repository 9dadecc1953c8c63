package scheduler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/teambition/rrule-go"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

// storeAt is enough of a TaskStore for schedules, in New York.
func storeAt(t *testing.T, now string) *TaskStore {
	return &TaskStore{Settings: config.Config{Timezone: config.NewZone(zoneNamed(t, "America/New_York"))}, Now: func() time.Time { return moment(t, now) }}
}

func TestCalendarSchedules(t *testing.T) {
	ts := storeAt(t, "2027-01-05T07:00:00-05:00") // a Tuesday
	for _, c := range []struct {
		SeriesDraft
		times, words string
	}{
		{SeriesDraft{RRule: "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO"}, "01-11 09:00, 01-25 09:00, 02-08 09:00", "every other week on Monday at 09:00"},
		{SeriesDraft{RRule: "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO", Starts: "2027-01-04 18:30"}, "01-18 18:30, 02-01 18:30, 02-15 18:30", "at 18:30"},
		{SeriesDraft{RRule: " rrule: freq = monthly; byday=-1fr; byhour=17;\r\n"}, "01-29 17:00, 02-26 17:00, 03-26 17:00", "every month on the last Friday at 17:00"},
		{SeriesDraft{RRule: "FREQ=MONTHLY;BYMONTHDAY=-1", Ends: "28 Feb"}, "01-31 09:00, 02-28 09:00", "on the last day at 09:00, until Sun 28 Feb 2027"},
		{SeriesDraft{RRule: "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1"}, "01-29 09:00, 02-26 09:00, 03-31 09:00", "on weekdays at 09:00, but only the last"},
		{SeriesDraft{RRule: "FREQ=DAILY;BYHOUR=6,20;COUNT=2"}, "01-05 20:00, 01-06 06:00", "2 times"},
		{SeriesDraft{RRule: "FREQ=DAILY;UNTIL=20270106"}, "01-05 09:00, 01-06 09:00", "until Wed 6 Jan"},
		{SeriesDraft{RRule: "FREQ=DAILY;UNTIL=20270106T135900Z"}, "01-05 09:00", "every day"},
		{SeriesDraft{RRule: "FREQ=HOURLY;INTERVAL=5"}, "01-05 10:00, 01-05 15:00, 01-05 20:00", "every 5 hours at :00"},
		{SeriesDraft{RRule: "DTSTART;TZID=Europe/Berlin:20270201T080000\r\nRRULE:FREQ=WEEKLY"}, "02-01 08:00, 02-08 08:00, 02-15 08:00", "Monday at 08:00 (Europe/Berlin)"},
		{SeriesDraft{RRule: "FREQ=DAILY;BYHOUR=2;BYMINUTE=30", Starts: "13 March"}, "03-13 02:30, 03-14 03:00, 03-15 02:30", "02:30"},
		{SeriesDraft{RRule: "FREQ=DAILY;BYHOUR=1;BYMINUTE=30", Starts: "6 Nov"}, "11-06 01:30, 11-07 01:30, 11-08 01:30", "01:30"},
		{SeriesDraft{Cron: "0 8 * * *", Starts: "1 Feb", Ends: "2 Feb"}, "02-01 08:00, 02-02 08:00", "every day at 08:00, until"},
		{SeriesDraft{Cron: "@every 3d", Starts: "2027-01-04 12:00"}, "01-07 12:00, 01-10 12:00, 01-13 12:00", "every 3 days"},
	} {
		var r store.Recurrence
		_, err := ts.applySeries(&r, c.SeriesDraft, ts.Now())
		conduittest.Must(t, err)
		s, err := ts.series(r)
		conduittest.Must(t, err)
		var times []string
		for _, at := range s.from(s.first(ts.Now()), 3) {
			times = append(times, at.Format("01-02 15:04"))
		}
		if got := strings.Join(times, ", "); got != c.times {
			t.Errorf("%+v gives %s, want %s", c.SeriesDraft, got, c.times)
		}
		conduittest.Holds(t, s.words(), c.words)
	}
}

func TestBadSchedulesAreRefusedInPlainWords(t *testing.T) {
	ts := storeAt(t, monday)
	refuse := func(d SeriesDraft, reason string) {
		_, err := ts.Upcoming(d, "2027-01-04 00:00", 1)
		conduittest.Holds(t, fmt.Sprint(err), reason)
		conduittest.Lacks(t, fmt.Sprint(err), "strconv", "parsing", "Atoi")
	}
	for rule, reason := range map[string]string{
		"every monday": "not a part", "BYDAY=MO": "no FREQ", "FREQ=OFTEN": "FREQ cannot be", "FREQ=DAILY;INTERVAL=x": "INTERVAL cannot be", ";": "not a part",
		"FREQ=DAILY;INTERVAL=0": "INTERVAL cannot be", "FREQ=DAILY;COUNT=-1": "COUNT cannot be", "FREQ=DAILY;BYHOUR=24": "BYHOUR cannot be",
		"FREQ=DAILY;UNTIL=20271301": "UNTIL cannot be", "FREQ=DAILY;FREQ=WEEKLY": "twice", "FREQ=SECONDLY": "a minute", "FREQ=DAILY;BYSECOND=1,2": "a minute",
		"FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30": "no such date", "FREQ=MINUTELY;BYMONTH=2;BYMONTHDAY=30": "FREQ=DAILY", "FREQ=DAILY;UNTIL=20200101": "would never run",
		"FREQ=MONTHLY;BYDAY=53MO": "no such date", "FREQ=WEEKLY;BYDAY=2MO": "numbered day", "FREQ=HOURLY;INTERVAL=2;BYHOUR=1": "never meets",
		"FREQ=MINUTELY;INTERVAL=7;BYDAY=MO;BYHOUR=0;BYMINUTE=1": "never meets", "FREQ=MINUTELY;BYSETPOS=2": "BYSETPOS needs", "FREQ=DAILY;COUNT=99999": "at most", "FREQ=DAILY EXDATE:20270105": "not a part",
	} {
		refuse(SeriesDraft{RRule: rule}, reason)
	}
	for _, spec := range []string{"a b c d e", "0 0 L * *", "0 9 * * mon-funday", "99999999999999999999 * * * *", "@often"} {
		refuse(SeriesDraft{Cron: spec}, "five fields")
	}
}

// The library, left to count from the start, is the reference.
func TestMovingARulesStartChangesNoTime(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 300 {
		rule := pick("FREQ=YEARLY", "FREQ=YEARLY;BYWEEKNO=1,53", "FREQ=MONTHLY", "FREQ=MONTHLY;BYDAY=2TU,-1FR", "FREQ=MONTHLY;BYDAY=SA,SU;BYSETPOS=2", "FREQ=WEEKLY",
			"FREQ=WEEKLY;BYDAY=SU,TU;WKST=SU", "FREQ=WEEKLY;BYDAY=MO,FR;BYSETPOS=1", "FREQ=DAILY", "FREQ=HOURLY", "FREQ=MINUTELY;BYMINUTE=0,1,2,3,4,5,6")
		if !strings.Contains(rule, "HOURLY") && !strings.Contains(rule, "MINUTELY") {
			rule += pick("", ";BYMONTH=1,2,3,4,5,12")
		}
		rule += pick("", ";INTERVAL=2", ";INTERVAL=5")
		start := time.Date(2027, 1, 1+random.IntN(365), random.IntN(24), random.IntN(60), 0, 0, time.UTC)
		after := start.Add(time.Duration(random.IntN(6*365*24)) * time.Hour)
		if strings.Contains(rule, "MINUTELY") {
			after = start.Add(after.Sub(start) / 100)
		}
		p, err := parseRRule(rule, wallTime{Time: start}, time.UTC)
		conduittest.Must(t, err)
		reference, err := rrule.StrToRRule(rule + ";DTSTART=" + start.Format(icalLayout))
		conduittest.Must(t, err)
		if got, want := p.Next(after), reference.After(after, false); !got.Equal(want) {
			t.Errorf("%s from %s gives %s after %s, want %s", rule, start, got, after, want)
		}
	}
}

func TestAnotherHourKeepsTheSameFortnight(t *testing.T) {
	ts := storeAt(t, "2027-01-05T07:00:00-05:00")
	r := store.Recurrence{RRule: "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO", Starts: "2027-01-04 09:00"}
	_, err := ts.applySeries(&r, SeriesDraft{RRule: r.RRule + ";BYHOUR=7"}, ts.Now())
	conduittest.Must(t, err)
	next, err := ts.following(r, time.Time{}, ts.Now())
	conduittest.Must(t, err)
	conduittest.Holds(t, ts.When(next), "Mon 18 Jan 07:00")
}
