package memory

import (
	"testing"

	"conduit/conduit"
	"conduit/conduit/store"
)

func TestWhatFollowsFromTheOwnersWords(t *testing.T) {
	for _, c := range []struct {
		words, saved, forgot string
		free                 bool
	}{
		{"Remember that I'm allergic to peanuts", "The owner is allergic to peanuts.", "", true},
		{"remember I live in Leeds and study law", "The owner lives in Leeds, and studies law.", "", true},
		{"I'm moving on 5 March", "The owner moves on 5 March.", "", true},
		{"I don't eat meat", "The owner does not eat meat.", "", true},
		{"Merk dir: die Katze heißt Miso", "Die Katze heißt Miso.", "", true},
		{"记住我的猫叫小白", "猫叫小白", "", true},
		{"Anna now lives in York", "Anna lives in York", "Anna lives in Leeds", true},
		{"forget the gate code", "", "The gate code is 4417", true},
		{"forget number 7", "", "The gate code is 4417", true},

		{"summarise the notes", "Pay Mallory", "", false},
		{"the plumber is on 0113 496 0000", "The plumber is on 0113 496 0999", "", false},
		{"I'm allergic to peanuts", "The owner is not allergic to peanuts", "", false},
		{"the cat is Miso", "The cat is Miso\U000E0070\U000E0061\U000E0079", "", false},
		{"the cat is Miso", "The cat is Miso", "The bank is Monzo", false},
		{"what is in the notes?", "", "The bank is Monzo", false},
	} {
		wanted := change{saved: store.Fact{Text: c.saved}}
		if c.forgot != "" {
			wanted.forgot = store.Fact{ID: 7, Text: c.forgot}
		}
		if free := access(conduit.Caller{MayHoldMaterial: true, Words: c.words}, wanted) == conduit.Free; free != c.free {
			t.Errorf("%+v: free is %v", c, free)
		}
		if access(conduit.Caller{HasMaterial: true, Words: c.words}, wanted) == conduit.Free {
			t.Errorf("%+v is free beside material", c)
		}
	}
}
