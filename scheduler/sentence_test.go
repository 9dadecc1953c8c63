package scheduler

import "testing"

func TestTheTimeInASentence(t *testing.T) {
	ts := storeAt(t, monday)
	for sentence, want := range map[string]string{
		"call Sam tomorrow 9":                      "call Sam|tomorrow 09:00",
		"Tomorrow 9 call Sam":                      "call Sam|tomorrow 09:00",
		"me to call Sam next monday 9am.":          "call Sam|Mon 11 Jan 09:00",
		"me in 1 month to renew the pass":          "renew the pass|Thu 4 Feb 07:00",
		"Remind me on Jan 5, to pay the rent":      "pay the rent|tomorrow 09:00",
		"dentist 25/3 5pm":                         "dentist|Thu 25 Mar 17:00",
		"25/3 5pm: the dentist":                    "the dentist|Thu 25 Mar 17:00",
		"dentist on the 15th at 10":                "dentist|Fri 15 Jan 10:00",
		"turn the heating on tomorrow":             "turn the heating on|tomorrow 09:00",
		"bins tonight":                             "bins|today 20:00",
		"read\nchapter two in 2 hours":             "read\nchapter two|today 09:00",
		"plan Friday's party @ 8":                  "plan Friday's party|today 08:00",
		"tomorrow morning buy 2 apples":            "buy 2 apples|tomorrow 09:00",
		"to-do list review the day after tomorrow": "to-do list review|Wed 6 Jan 09:00",
	} {
		text, when, found := ts.SplitSentence(sentence, ts.Now())
		at, _ := parseFuture(when, ts.localNow())
		if got := text + "|" + ts.When(at); !found || got != want {
			t.Errorf("%q gave %q, %v; want %q", sentence, got, found, want)
		}
	}
	for sentence, mayName := range map[string]bool{
		"milk": false, "get some sun": false, "flour 1/2": false, "book room 9": false, "write to a@b.example": false, "pay 3.50": false, "order 2 marbles": false, "": false,
		"bins every monday 9am": true, "bins every other Monday": true, "read the report from monday": true, "call at 5 tomorrow": true, "tomorrow 5 call Sam": true,
		"call Sam tomorrow about the lease at 9": true, "pay on the last friday": true, "two days before Jan 20 buy flowers": true, "lunch @ the docks": true,
		"standup 9am PST": true, "9am PST standup": true, "tomorrow 9": true, "dentist 5/3 5pm": true, "call friday next week": true,
	} {
		if text, when, found := ts.SplitSentence(sentence, ts.Now()); found || text != sentence || mayNameTime(sentence) != mayName {
			t.Errorf("%q gave %q at %q, and may name a time: %v", sentence, text, when, mayNameTime(sentence))
		}
	}
}
