package scheduler

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func zoneNamed(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func moment(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestCronTimes(t *testing.T) {
	const newYear = "2027-01-01T00:00:00Z" // a Friday
	for _, c := range []struct{ spec, zone, from, want string }{
		{"30 2 * * *", "America/New_York", "2027-03-13T12:00:00Z", "03-14 07:00, 03-15 06:30"},
		{"30 1 * * *", "America/New_York", "2027-11-06T12:00:00Z", "11-07 05:30, 11-08 06:30"},
		{"30 1 * * *", "America/New_York", "2027-11-07T06:10:00Z", "11-08 06:30"}, // from inside the repeat
		{"0,30 2,3 * * *", "America/New_York", "2027-03-14T05:00:00Z", "03-14 07:00, 03-14 07:30, 03-15 06:00"},
		{"*/30 * * * *", "America/New_York", "2027-11-07T05:00:00Z", "11-07 05:30, 11-07 06:00, 11-07 06:30, 11-07 07:00"},
		{"@hourly", "America/New_York", "2027-03-14T05:30:00Z", "03-14 06:00, 03-14 07:00, 03-14 08:00"},
		{"0 9 * * *", "Australia/Lord_Howe", "2027-10-01T12:00:00Z", "10-01 22:30, 10-02 22:00, 10-03 22:00"},
		{"@daily", "America/Santiago", "2027-09-04T12:00:00Z", "09-05 04:00, 09-06 03:00"}, // it has no midnight that day
		{"@hourly", "Asia/Kolkata", newYear, "01-01 00:30"},
		{"0 9 * * 7", "UTC", newYear, "01-03 09:00, 01-10 09:00"},
		{"0 9 * * 5-7", "UTC", newYear, "01-01 09:00, 01-02 09:00, 01-03 09:00, 01-08 09:00"},
		{"0 9 * * 1-7/2", "UTC", newYear, "01-01 09:00, 01-03 09:00, 01-04 09:00, 01-06 09:00"},
		{"0 9 * * SAT-Sun", "UTC", newYear, "01-02 09:00, 01-03 09:00, 01-09 09:00"},
		{"0 9 * * sun-sun", "UTC", newYear, "01-03 09:00, 01-10 09:00"},
		{"\t0  9 * February Monday , tues \r\n", "UTC", newYear, "02-01 09:00, 02-02 09:00, 02-08 09:00"},
		{" @DAILY ", "UTC", newYear, "01-02 00:00"},
		{"@every 1 hour 30 minutes", "UTC", newYear, "01-01 01:30, 01-01 03:00"},
		{"0 0 13 * fri", "UTC", newYear, "01-08 00:00, 01-13 00:00"},
		{"0 0 29 2 *", "UTC", newYear, "02-29 00:00"},
	} {
		schedule, err := ParseCron(c.spec, zoneNamed(t, c.zone))
		if err != nil {
			t.Error(err)
			continue
		}
		var times []string
		for _, at := range upcoming(schedule, moment(t, c.from), strings.Count(c.want, ",")+1) {
			times = append(times, at.UTC().Format("01-02 15:04"))
		}
		if got := strings.Join(times, ", "); got != c.want {
			t.Errorf("%q in %s runs at %s, want %s", c.spec, c.zone, got, c.want)
		}
	}
}

func TestADailyScheduleRunsOnceOnEveryDayOfTheYear(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "America/Havana", "Africa/Casablanca", "Antarctica/Troll"} {
		zone := zoneNamed(t, name)
		for hour := range 4 {
			clock := time.Date(0, 1, 1, hour, random.IntN(60), 0, 0, time.UTC)
			schedule, err := ParseCron(clock.Format("4 15 * * *"), zone)
			if err != nil {
				t.Fatal(err)
			}
			for i, at := range upcoming(schedule, time.Date(2026, 12, 31, 12, 0, 0, 0, zone), 365) {
				if at.YearDay() != i+1 {
					t.Fatalf("run %d of %q in %s is at %s", i+1, schedule, name, at)
				}
			}
		}
	}
}

func TestBadCronIsRefusedWithItsReason(t *testing.T) {
	for spec, reason := range map[string]string{
		"0 0 30 2 *": "no such date", "0 0 31 apr,jun *": "no such date", "CRON_TZ=UTC": "zone", "TZ=UTC 0 8 * * *": "zone",
		"61 * * * *": "from 0 to 59", "0 9 * * 8": "from 0 to 7", "0 9 * * 9-7": "five fields", "0 9 * * 1-7/0": "five fields",
		", * * * *": "five fields", "1,,2 * * * *": "not a value", "0 0 L * *": "five fields", "": "five fields", "@reboot": "five fields",
		"*/10 * * * * *": "a minute", "@every 30s": "a minute", "@every 0s": "a minute", "@every -5m": "length of time",
		"*/90 * * * *": "@every 90m", "*/99999999999999999999 * * * *": "@every 90m", strings.Repeat("1,", 300) + "1 * * * *": "at most",
	} {
		if _, err := ParseCron(spec, time.UTC); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q gave %v, want %q", spec, err, reason)
		}
	}
}

func TestCronInWords(t *testing.T) {
	for spec, want := range map[string]string{
		"0 8 * * 1-5":       "every weekday at 08:00",
		"@daily":            "every day at 00:00",
		"30 9,17 * * 1,3":   "every Monday and Wednesday at 09:30 and 17:30",
		"0 8 * * 0-7":       "every day at 08:00",
		"* * * * *":         "every minute",
		"*/15 9-17 * * 1-4": "every 15 minutes from 09:00 to 17:45, every Monday to Thursday",
		"5 * * * *":         "every hour at :05",
		"*/25 * * * *":      "every hour at :00, :25 and :50",
		"10 */2 * * *":      "every 2 hours from 00:10",
		"0 9 1,15 * *":      "on the 1st and 15th of each month at 09:00",
		"@yearly":           "on the 1st of January at 00:00",
		"0 0 13 * fri":      "on the 13th of each month and also every Friday at 00:00",
		"0 0 1-31 * fri":    "every day at 00:00",
		"0 7 * jun-aug *":   "every day in June to August at 07:00",
		"@every 1h":         "every hour",
		"@every 90m":        "every 1 hour 30 minutes",
	} {
		schedule, err := ParseCron(spec, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		if got := schedule.Words(); got != want {
			t.Errorf("%q reads %q, want %q", spec, got, want)
		}
	}
}

func upcoming(c Cron, after time.Time, count int) []time.Time {
	return series{pattern: c, every: c.every, zone: c.zone}.from(c.Next(after), count)
}
