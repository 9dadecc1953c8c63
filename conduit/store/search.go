package store

import (
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Index is a full-text index. Its queries take words, never FTS5's own syntax.
type Index string

// There is an index of the remembered facts, and one of past exchanges.
const (
	FactIndex     Index = "fact_words"
	ExchangeIndex Index = "exchange_words"
)

// Words splits text into lower-case words to search for. Scripts that are written with no
// spaces give each pair of neighbouring characters.
func Words(text string) []string { return split(text, false) }

// split gives those scripts' single characters too if singles is set, as any may be a word.
func split(text string, singles bool) (words []string) {
	var run []rune
	flush := func() {
		switch {
		case len(run) == 0:
		case len(run) == 1 || !unspaced(run[0]):
			words = append(words, string(run))
		default:
			for i := range run {
				if singles {
					words = append(words, string(run[i]))
				}
				if i > 0 {
					words = append(words, string(run[i-1:i+1]))
				}
			}
		}
		run = run[:0]
	}
	for _, r := range norm.NFKC.String(text) {
		inWord := unicode.IsLetter(r) || unicode.IsNumber(r) || len(run) > 0 && unicode.IsMark(r)
		if !inWord || len(run) > 0 && unspaced(r) != unspaced(run[0]) {
			flush()
		}
		if inWord {
			run = append(run, unicode.ToLower(r))
		}
	}
	flush()
	return words
}

func unspaced(r rune) bool {
	const firstThai, longVowel = 0x0E00, 'ー'
	return r >= firstThai && (r == longVowel ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func (tx *Tx) index(in Index, id int64, text string) error {
	return tx.exec("index words", `INSERT INTO `+string(in)+` (rowid, words) VALUES (?, ?)`, id, strings.Join(split(text, true), " "))
}

func quoted(words []string) []string {
	phrases := make([]string, len(words))
	for i, word := range words {
		phrases[i] = `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	return phrases
}

// Span is the range of the ids in an index. It is zero for an empty one.
type Span struct{ First, Last int64 }

// Span measures an index in constant time, which counting its entries would not.
func (r Reader) Span(in Index) (Span, error) {
	ids := string(in) + "_docsize" // FTS5's own table, with a row for each entry
	return one(r, "measure an index", func(s *Span) []any { return []any{&s.First, &s.Last} },
		`SELECT ifnull((SELECT min(id) FROM `+ids+`), 0), ifnull((SELECT max(id) FROM `+ids+`), 0)`)
}

// Holders lists, for each word in turn, the newest entries that hold it, up to limit.
func (r Reader) Holders(in Index, words []string, limit int) ([][]int64, error) {
	return r.holders(in, quoted(words), limit)
}

// PrefixHolders is Holders for the entries with a word that begins with each prefix.
func (r Reader) PrefixHolders(in Index, prefixes []string, limit int) ([][]int64, error) {
	phrases := quoted(prefixes)
	for i := range phrases {
		phrases[i] += "*"
	}
	return r.holders(in, phrases, limit)
}

func (r Reader) holders(in Index, phrases []string, limit int) ([][]int64, error) {
	return all(r, "look up words", func(ids *[]int64) []any { return []any{asJSON{ids}} },
		`SELECT (SELECT '[' || ifnull(group_concat(id), '') || ']' FROM (
			SELECT rowid AS id FROM `+string(in)+`(word.value) ORDER BY rowid DESC LIMIT ?2
		 )) FROM json_each(?1) AS word`, asJSON{phrases}, limit)
}

// HoldersOfAll lists the newest entries below an id that hold every word. With no words, all do.
func (r Reader) HoldersOfAll(in Index, words []string, below int64, limit int) ([]int64, error) {
	if len(words) == 0 {
		return all(r, "list an index", scalar[int64], `SELECT rowid FROM `+string(in)+` WHERE rowid < ? ORDER BY rowid DESC LIMIT ?`, below, limit)
	}
	return all(r, "search an index", scalar[int64],
		`SELECT rowid FROM `+string(in)+`(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT ?`, strings.Join(quoted(words), " AND "), below, limit)
}

// HoldersOfAllFrom is HoldersOfAll the other way: the oldest entries from an id on.
func (r Reader) HoldersOfAllFrom(in Index, words []string, from int64, limit int) ([]int64, error) {
	if len(words) == 0 {
		return all(r, "list an index", scalar[int64], `SELECT rowid FROM `+string(in)+` WHERE rowid >= ? ORDER BY rowid LIMIT ?`, from, limit)
	}
	return all(r, "search an index", scalar[int64],
		`SELECT rowid FROM `+string(in)+`(?) WHERE rowid >= ? ORDER BY rowid LIMIT ?`, strings.Join(quoted(words), " AND "), from, limit)
}

func byIDs[T any](r Reader, action string, fields func(*T) []any, table, columns string, ids []int64) ([]T, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return all(r, action, fields,
		`SELECT `+columns+` FROM (SELECT key AS place, value AS wanted FROM json_each(?)) CROSS JOIN `+table+` ON id = wanted ORDER BY place`, asJSON{ids})
}

// PutSearch keeps a search's words under an id.
func (tx *Tx) PutSearch(id string, words []string) error {
	return tx.put("save a search", "searches", "id, words, made_at", []any{id, asJSON{words}, time.Now().UnixMilli()})
}

// Search gives those words back.
func (r Reader) Search(id string) ([]string, error) {
	return one(r, "load a search", func(words *[]string) []any { return []any{asJSON{words}} }, `SELECT words FROM searches WHERE id = ?`, id)
}

// PruneSearches deletes those made before cutoff.
func (tx *Tx) PruneSearches(cutoff time.Time) error {
	return tx.exec("prune searches", `DELETE FROM searches WHERE made_at < ?`, cutoff.UnixMilli())
}
