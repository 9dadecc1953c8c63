package memory

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// otherFacts makes facts of the kinds that a memory gathers, with keywords. They share many words
// with the questions, and answer none.
func otherFacts(count int) (facts []store.Fact) {
	people := strings.Fields("Alice Ben Carla Dev Emma Farid Greta Hugo Ines Jack Kofi Lena Marco Nina Omar Paula Quinn Rosa Sven Tara Uma Victor Wanda Yusuf Zoe")
	kinds := [][3]string{ // the fact, its keywords, and the values that it takes
		{"%s's birthday is in %s.", "born date age present gift card party", "January March April June July October November December"},
		{"%s works at the %s office.", "job colleague work team location company", "London Berlin Madrid Oslo Dublin Lyon Turin Porto"},
		{"%s likes %s for dinner.", "food meal favourite restaurant cooking eat", "curry pasta sushi tacos soup risotto pizza salad"},
		{"%s drives a %s.", "car vehicle make model brand", "Ford Fiat Volvo Kia Honda Tesla Seat Mazda"},
		{"%s has a %s at home.", "pet animal house owns", "dog rabbit parrot hamster tortoise goldfish cat pony"},
		{"%s plays %s every week.", "sport hobby exercise club training day", "tennis squash chess football golf netball darts hockey"},
		{"I need to send %s the %s.", "todo email document work deadline reminder", "report invoice contract slides photos minutes budget draft"},
		{"%s went on a trip to %s.", "travel holiday abroad vacation tour visit", "Peru Japan Kenya Norway Canada Vietnam Greece Chile"},
		{"%s runs the %s service.", "server host deploy owner system project", "billing search login mail backup metrics queue chat"},
		{"%s recommended a book about %s.", "reading suggestion author title order", "water history money gardens music time schools cities"},
		{"%s hat am %s einen Termin.", "Kalender Treffen Woche Besprechung anrufen", "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag Abend"},
		{"Mi colega %s vive en %s.", "ciudad casa dirección trabajo", "Sevilla Bilbao Toledo Murcia Vigo Granada Cádiz León"},
		{"%s живёт в квартире на улице %s.", "адрес дом город друг", "Мира Ленина Гагарина Садовой Лесной Школьной Новой Южной"},
		{"我的同事%s在%s工作。", "公司 城市 位置 上班", "北京 上海 广州 深圳 成都 杭州 南京 武汉"},
	}
	for _, kind := range kinds {
		for _, person := range people {
			for value := range strings.FieldsSeq(kind[2]) {
				facts = append(facts, store.Fact{Text: fmt.Sprintf(kind[0], person, value), Keywords: kind[1]})
			}
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
	return facts[:count]
}

// TestRecallQuality counts the questions whose fact comes with the prompt. The facts are the oldest, so ties go against them.
func TestRecallQuality(t *testing.T) {
	data, err := os.ReadFile("testdata/recall.txt")
	conduittest.Must(t, err)
	var cases [][]string
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "#") {
			cases = append(cases, strings.Split(strings.TrimSpace(line), " | "))
		}
	}
	for _, c := range []struct {
		others      int
		hasKeywords bool
		least       int
	}{{0, false, 30}, {2000, true, 27}, {2000, false, 11}} {
		t.Run(fmt.Sprintf("others=%d,keywords=%t", c.others, c.hasKeywords), func(t *testing.T) {
			t.Parallel()
			var facts []store.Fact
			for _, fields := range cases {
				facts = append(facts, store.Fact{Text: fields[0], Keywords: fields[1]})
			}
			db := conduittest.NewDB(t)
			conduittest.Must(t, db.Update(func(tx *store.Tx) error {
				for _, f := range append(facts, otherFacts(c.others)...) {
					f.SavedAt = time.Now()
					if !c.hasKeywords {
						f.Keywords = ""
					}
					conduittest.Must(t, tx.AddFact(&f))
				}
				return nil
			}))
			for set := range 2 {
				var missed []string
				for _, fields := range cases {
					question := fields[2+set]
					given, _, err := recall(db.Reader, typed(question))
					conduittest.Must(t, err)
					if !slices.ContainsFunc(given, func(f store.Fact) bool { return f.Text == fields[0] }) {
						missed = append(missed, question)
					}
				}
				found := len(cases) - len(missed)
				t.Logf("set %d: %d of %d; missed %q", set+1, found, len(cases), missed)
				if found < c.least {
					t.Errorf("want at least %d", c.least)
				}
			}
		})
	}
}
