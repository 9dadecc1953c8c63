package memory

import (
	"cmp"
	"math"
	"slices"

	"conduit/conduit/store"
)

// FTS5's own ranking reads every entry that holds any of the words, so its cost grows with
// the memory. This reads at most maxHolders index entries, shared evenly among the words:
// all there are for a rare word, and the newest for a common one.
const maxHolders = 7200

// rank lists the entries that best match some of the words, up to limit. An entry scores
// by the rarity of each word that it holds, and one word that is everywhere is not enough.
func rank(db store.Reader, in store.Index, span store.Span, words []string, limit int) ([]int64, error) {
	if len(words) == 0 || span == (store.Span{}) {
		return nil, nil
	}
	share := maxHolders / len(words)
	holders, err := db.Holders(in, words, share)
	if err != nil {
		return nil, err
	}
	relatives, err := holdersOfOtherForms(db, in, words, share)
	if err != nil {
		return nil, err
	}
	total := float64(span.Last - span.First + 1)
	weight := func(holders float64) float64 { return math.Log(1 + total/holders) }
	rarity := func(ids []int64) float64 {
		count := float64(len(ids))
		if len(ids) == share { // there are more, taken to be as dense as these
			count *= total / max(count, float64(span.Last-slices.Min(ids)+1))
		}
		return weight(count)
	}
	scores, best := map[int64]float64{}, 0.0
	for i, word := range words {
		counted := map[int64]bool{}
		for _, ids := range [][]int64{holders[i], relatives[word]} {
			each := rarity(ids)
			for _, id := range ids {
				if !counted[id] {
					counted[id] = true
					scores[id] += each
					best = max(best, scores[id])
				}
			}
		}
	}
	const few, common = 20, 0.05
	least := max(best/3, weight(max(few, common*total)))
	type match struct {
		id    int64
		score float64
	}
	var matches []match
	for id, score := range scores {
		if score >= least {
			matches = append(matches, match{id, score})
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id)) })
	ids := make([]int64, min(limit, len(matches)))
	for i := range ids {
		ids[i] = matches[i].id
	}
	return ids, nil
}

// holdersOfOtherForms lists, by word, the facts that hold a word with the same stem. The index
// knows only English endings. Exchanges are too many to search this way.
func holdersOfOtherForms(db store.Reader, in store.Index, words []string, limit int) (map[string][]int64, error) {
	var inflected, stems []string
	for _, word := range words {
		if stem := stemOf(word); stem != word && in == store.FactIndex {
			inflected = append(inflected, word)
			stems = append(stems, stem)
		}
	}
	holders, err := db.PrefixHolders(in, stems, limit)
	byWord := map[string][]int64{}
	for i, ids := range holders {
		byWord[inflected[i]] = ids
	}
	return byWord, err
}

// page is one part of a search's results.
type page struct {
	ids   []int64
	older int64 // where the next page starts, or zero
	loose bool  // these are the closest, and may lack some of the words
}

// find lists the entries that hold every word, newest first, from below an id if that is
// not zero. If there are none it lists the closest. A long query goes straight to the closest: it
// seldom matches in full, and finding that out would read the whole index.
func find(db store.Reader, in store.Index, words []string, below int64, limit int) (page, error) {
	const long = 6
	if len(words) <= long || below != 0 {
		ids, err := db.HoldersOfAll(in, words, cmp.Or(below, math.MaxInt64), limit+1)
		switch {
		case len(ids) > limit:
			return page{ids: ids[:limit], older: ids[limit-1]}, nil
		case err != nil || len(ids) > 0 || below != 0:
			return page{ids: ids}, err
		}
	}
	span, err := db.Span(in)
	if err != nil {
		return page{}, err
	}
	ids, err := rank(db, in, span, words, limit)
	return page{ids: ids, loose: len(ids) > 0}, err
}

// newerPage says where the page before the one from below starts. That is zero for the first page.
func newerPage(db store.Reader, in store.Index, words []string, below int64, limit int) (int64, error) {
	ids, err := db.HoldersOfAllFrom(in, words, below, limit+1)
	if len(ids) <= limit {
		return 0, err
	}
	return ids[limit], nil
}
