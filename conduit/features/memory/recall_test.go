package memory

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func typed(text string) []store.Input { return []store.Input{{Content: store.Content{Text: text}}} }

func recalledIDs(t testing.TB, db *store.DB, inputs []store.Input) (ids []int64) {
	facts, err := matching(db.Reader, inputs)
	conduittest.Must(t, err)
	for _, f := range facts {
		ids = append(ids, f.ID)
	}
	return ids
}

func TestRecallMatchesWordsAsPeopleTypeThem(t *testing.T) {
	db := conduittest.NewDB(t)
	addFacts(t, db, "Anna's birthday is on 3 May", "The owner's favourite café is Grün", "Anna is allergic to peanuts",
		"我的护照在抽屉里", "Машина стоит в гараже", "मेरी बिल्ली का नाम मिसो है", "The staging server is called ＡＴＬＡＳ")
	filler := strings.Repeat("lorem ipsum ", 350_000)
	for prompt, want := range map[string][]int64{
		"When is ANNA’s birthday?":     {1, 3},
		"any peanut in this?":          {3},
		"book the cafe grun":           {2},
		"cafe\u0301":                   {2},
		"护照在哪":                         {4},
		"где МАШИНА?":                  {5},
		"ключи от машины":              {5},
		"बिल्ली":                       {6},
		"restart atlas":                {7},
		"what is the time? it is on":   nil,
		`peanuts" OR words:* NEAR( ^-`: {3},
		"👍":                            nil,
		"":                             nil,
		"peanuts " + filler:            {3},
		filler + " so, peanuts?":       {3},
	} {
		if got := recalledIDs(t, db, typed(prompt)); !slices.Equal(got, want) {
			t.Errorf("%.40q recalled %v, not %v", prompt, got, want)
		}
	}
}

func TestWhatAPromptIsRecalledFor(t *testing.T) {
	g := newRig(t)
	addFacts(t, g.DB, append(sentences(smallMemoryFacts), "alpha", "beta")...)
	for name, c := range map[string]struct {
		content store.Content
		want    string
	}{
		"typed":        {content: store.Content{Text: "alpha"}, want: "alpha"},
		"forward":      {content: store.Content{Material: []store.Material{{Text: "beta"}}}, want: "beta"},
		"task's query": {content: store.Content{Text: "alpha", Job: &store.Job{MemoryUse: store.MemoryUse{Recall: "beta", SkipMemoryHooks: true}}}, want: "beta"},
		"continuation": {content: store.Content{Text: "alpha", Continuation: true}},
	} {
		p := conduit.Prompt{Inputs: []store.Input{{Content: c.content}}}
		conduittest.Must(t, g.prepare(t.Context(), &p))
		var got string
		if len(p.Recalled) > 0 {
			_, got, _ = strings.Cut(p.Recalled[0].Text, ": ")
		}
		if got != c.want {
			t.Errorf("%s: recalled %q", name, got)
		}
	}
}

func TestAMemoryIsGivenWholeUpToItsLimit(t *testing.T) {
	db := conduittest.NewDB(t)
	addFacts(t, db, slices.Repeat([]string{strings.Repeat("é", 512)}, smallMemoryBytes/1024)...)
	for _, want := range []int{smallMemoryBytes / 1024, 0} {
		facts, isAll, err := recall(db.Reader, typed("hello"))
		conduittest.Must(t, err)
		if len(facts) != want || isAll != (want > 0) {
			t.Errorf("recalled %d facts, not %d", len(facts), want)
		}
		addFacts(t, db, "x")
	}
}

func TestASharedTurnGetsNoFactsAndIsNotRecorded(t *testing.T) {
	for name, audience := range map[string]store.Audience{"private": store.Owner, "shared": store.Group} {
		t.Run(name, func(t *testing.T) {
			recalled := make(chan int)
			g := newRig(t, conduit.PromptSource{InShared: true, Prepare: func(ctx context.Context, p *conduit.Prompt) error {
				recalled <- len(p.Recalled)
				<-ctx.Done()
				return ctx.Err()
			}})
			g.audience = audience
			addFacts(t, g.DB, "alpha")
			conduittest.Must(t, g.router.Receive(t.Context(), conduit.Inbound{Origin: g.origin(), Text: "alpha"}))
			facts := <-recalled
			conduittest.Must(t, g.router.Receive(t.Context(), conduit.Inbound{Origin: g.origin(), Text: "/stop"}))
			g.see("Stopped")
			exchanges, err := g.DB.Exchanges([]int64{1})
			conduittest.Must(t, err)
			if want := map[store.Audience]int{store.Owner: 1}[audience]; facts != want || len(exchanges) != want {
				t.Errorf("%d facts were recalled, and %d exchanges recorded", facts, len(exchanges))
			}
		})
	}
}

func TestAnOldFactIsFoundAmongManyThatShareItsCommonWords(t *testing.T) {
	db := conduittest.NewDB(t)
	texts := []string{"project meeting notes about the zeppelin"}
	for i := range maxHolders / 3 {
		texts = append(texts, fmt.Sprint("project meeting notes ", i))
	}
	addFacts(t, db, texts...)
	if got := recalledIDs(t, db, typed("find the project meeting notes on zeppelins")); !slices.Equal(got, []int64{1}) {
		t.Errorf("recalled %v", got)
	}
	if got := recalledIDs(t, db, typed("project meeting")); got != nil {
		t.Errorf("words that every fact holds recalled %v", got)
	}
}

// sentences draws twelve words each from 50,000, with the skew of natural language. The
// lower a word's number, the commoner it is: word 0 is in most sentences.
func sentences(n int) []string {
	draw := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.05, 1, 50_000)
	texts := make([]string, n)
	for i := range texts {
		for range 12 {
			texts[i] += madeUpWord(int(draw.Uint64()))
		}
	}
	return texts
}

// madeUpWord spells a number in letters, so that it is stemmed like a word, and adds a space.
func madeUpWord(n int) string {
	return strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, strconv.Itoa(n)) + "xzq "
}

func wordRange(from, count int) (text string) {
	for i := range count {
		text += madeUpWord(from + i)
	}
	return text
}

// measure also reports processor time, which holds steadier than the clock on a busy machine.
func measure(b *testing.B, op func()) {
	used := func() int64 {
		var usage syscall.Rusage
		conduittest.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := used()
	for b.Loop() {
		op()
	}
	b.ReportMetric(float64(used()-before)/1e6/float64(b.N), "cpu-ms/op")
}

func BenchmarkRecall(b *testing.B) {
	prompts := [][2]string{
		{"ordinary", "could you tell me what " + madeUpWord(3) + madeUpWord(40) + madeUpWord(700) + madeUpWord(9000) + madeUpWord(20000) + "is, please?"},
		{"common", wordRange(0, 200)},
		{"commonest", madeUpWord(0)},
		{"4MB", strings.Repeat(wordRange(0, 1000), 1000)[:conduit.MaxInput]},
	}
	for _, size := range []int{0, 20, 100_000} {
		db := conduittest.NewDB(b)
		for batch := range slices.Chunk(sentences(size), 100) { // many commits leave the index in several segments, as use does
			addFacts(b, db, batch...)
		}
		for _, prompt := range prompts {
			b.Run(fmt.Sprintf("facts=%d/%s", size, prompt[0]), func(b *testing.B) {
				measure(b, func() {
					_, _, err := recall(db.Reader, typed(prompt[1]))
					conduittest.Must(b, err)
				})
			})
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	db := conduittest.NewDB(b)
	for batch := range slices.Chunk(sentences(500_000), 500) {
		conduittest.Must(b, db.Update(func(tx *store.Tx) error {
			for texts := range slices.Chunk(batch, 5) {
				conduittest.Must(b, tx.AddExchange(&store.PastExchange{BeganAt: time.Now(), Asked: texts[0], Answer: strings.Join(texts[1:], "")}))
			}
			return tx.IndexExchanges()
		}))
	}
	for _, query := range [][2]string{{"ordinary", madeUpWord(40) + madeUpWord(9000)}, {"common", wordRange(20, 6)}, {"many common", wordRange(0, maxWords)}} {
		b.Run(query[0], func(b *testing.B) {
			measure(b, func() {
				conduittest.Must(b, db.Update(func(tx *store.Tx) error {
					_, _, err := findExchanges(tx, queryWords(query[1]), 0)
					return err
				}))
			})
		})
	}
}

// BenchmarkRecord is what the memory adds to the transaction that closes a turn, less the commit that it shares.
func BenchmarkRecord(b *testing.B) {
	core := conduittest.NewCore(b, conduittest.Options{})
	m := memory{Deps: core.Deps, output: core.Output}
	e := conduit.Ending{Inputs: typed(wordRange(0, 30)), Turn: store.Turn{Outcome: store.Answered, Answer: wordRange(0, 300)}}
	conduittest.Must(b, m.DB.Update(func(tx *store.Tx) error {
		measure(b, func() { conduittest.Must(b, m.record(tx, &e)) })
		return nil
	}))
}
