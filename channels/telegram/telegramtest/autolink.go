package telegramtest

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-telegram/bot/models"
	"golang.org/x/net/publicsuffix"
)

// Beyond Latin-1's signs, Telegram lets anything into a host but spaces and general punctuation.
const hostCharacter = `(?:[\w~.-]|[^\x00-\xbf\x{2000}-\x{200b}\x{200e}\x{200f}\x{2016}-\x{206f}\pZ])`

var (
	commandPattern = regexp.MustCompile(`/\w+(?:@\w+)?`)
	mentionPattern = regexp.MustCompile(`@\w{4,}`)
	// The groups are the scheme, the user, the host and the path.
	addressPattern = regexp.MustCompile(`([a-zA-Z]+://)?([\w.+:-]+@)?(` + hostCharacter + `*\.` + hostCharacter + `+)(?::\d{1,5})?([/?#][^\s\pZ<>"«»]*)?`)
)

// Tappable lists the stretches that Telegram has made links, mentions or commands of by itself.
func (p Parsed) Tappable() []string {
	var found []string
	text := utf16.Encode([]rune(p.Text))
	for _, e := range p.Entities {
		if isAutomatic(e) {
			found = append(found, string(utf16.Decode(text[e.Offset:e.Offset+e.Length])))
		}
	}
	return found
}

func isAutomatic(e models.MessageEntity) bool {
	return slices.Contains([]models.MessageEntityType{
		models.MessageEntityTypeURL, models.MessageEntityTypeEmail, models.MessageEntityTypeBotCommand, models.MessageEntityTypeMention,
	}, e.Type)
}

// autolink adds the entities that Telegram finds in any text: addresses, mail addresses, commands and
// mentions. It searches the text as shown, and drops what touches code, a link or an earlier find.
func autolink(p Parsed) Parsed {
	finds := slices.Concat(findAddresses(p.Text), findCommands(p.Text), findMentions(p.Text))
	slices.SortStableFunc(finds, func(a, b find) int { return a.start - b.start })
	for _, f := range finds {
		e := models.MessageEntity{Type: f.kind, Offset: unitsOf(p.Text[:f.start]), Length: unitsOf(p.Text[f.start:f.end])}
		isTaken := slices.ContainsFunc(p.Entities, func(other models.MessageEntity) bool {
			overlaps := other.Offset < e.Offset+e.Length && e.Offset < other.Offset+other.Length
			return overlaps && (isCode(other) || isAutomatic(other) || other.Type == models.MessageEntityTypeTextLink)
		})
		if !isTaken {
			p.Entities = append(p.Entities, e)
		}
	}
	sortByPosition(p.Entities)
	return p
}

// find is an automatic entity, measured in bytes.
type find struct {
	kind       models.MessageEntityType
	start, end int
}

// standsApart says whether f has neither a word's character nor one of the others on either side.
func (f find) standsApart(text, others string) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:f.start])
	after, _ := utf8.DecodeRuneInString(text[f.end:])
	return !joins(before, others) && !joins(after, others)
}

func joins(r rune, others string) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' || strings.ContainsRune(others, r)
}

func findCommands(text string) (finds []find) {
	const longest = 64
	for _, at := range commandPattern.FindAllStringIndex(text, -1) {
		f := find{models.MessageEntityTypeBotCommand, at[0], at[1]}
		if name, _, _ := strings.Cut(text[f.start+1:f.end], "@"); len(name) <= longest && f.standsApart(text, "/<>") {
			finds = append(finds, f)
		}
	}
	return finds
}

func findMentions(text string) (finds []find) {
	const longest = 32
	for _, at := range mentionPattern.FindAllStringIndex(text, -1) {
		if f := (find{models.MessageEntityTypeMention, at[0], at[1]}); f.end-f.start-1 <= longest && f.standsApart(text, "") {
			finds = append(finds, f)
		}
	}
	return finds
}

func findAddresses(text string) (finds []find) {
	for _, at := range addressPattern.FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[max(0, at[2*n]):max(0, at[2*n+1])] }
		scheme, user, host, path := strings.ToLower(group(1)), group(2), strings.TrimRight(group(3), "."), group(4)
		f := find{models.MessageEntityTypeURL, at[0], at[0] + len(trimAddress(group(0)))}
		before, _ := utf8.DecodeLastRuneInString(text[:f.start])
		switch {
		case scheme != "":
			if slices.Contains([]string{"http://", "https://", "ftp://"}, scheme) && isHost(host) {
				finds = append(finds, f)
			}
		case joins(before, "/#@") || !isHost(host):
		case user != "" && path == "":
			f.kind = models.MessageEntityTypeEmail
			finds = append(finds, f)
		case hasKnownEnding(host):
			finds = append(finds, f)
		}
	}
	return finds
}

// trimAddress leaves off the punctuation of the sentence around an address.
func trimAddress(address string) string {
	depth := 0
	end := strings.IndexFunc(address, func(r rune) bool {
		if strings.ContainsRune("([{", r) {
			depth++
		}
		if strings.ContainsRune(")]}", r) {
			depth--
		}
		return depth < 0
	})
	if end >= 0 {
		address = address[:end]
	}
	return strings.TrimRight(address, ".:;,('?!`")
}

func isHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	labels := strings.Split(host, ".")
	if len(labels) < 2 || slices.ContainsFunc(labels, func(l string) bool { return l == "" || len(l) > 63 || strings.HasSuffix(l, "-") }) {
		return false
	}
	name, ending := labels[len(labels)-2], labels[len(labels)-1]
	return !strings.Contains(name, "_") && len(ending) > 1 && !strings.ContainsAny(ending, "_-0123456789")
}

// hasKnownEnding is true of an IP address and of a top-level domain, unless that is written like the start of a sentence.
func hasKnownEnding(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	ending := host[strings.LastIndexByte(host, '.')+1:]
	lower := strings.ToLower(ending)
	_, isKnown := publicsuffix.PublicSuffix("example." + lower)
	return isKnown && (ending == lower || ending[1:] != lower[1:])
}

func unitsOf(text string) int { return len(utf16.Encode([]rune(text))) }
