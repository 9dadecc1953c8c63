package tghtml

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

// Telegram makes a link of anything that looks like a host, a command of any /word, and a mention of
// any @word, unless it is code. So README.md would lead to a stranger's site in Moldova.

// siteEndings are the top-level domains with which a bare name is far more often a site than a file or a field.
var siteEndings = strings.Fields(`
	com org net edu gov mil io dev app ai co me tv fm gg ly be xyz biz
	uk us eu de fr es it nl ch se no dk fi ie cz ru ua tr il jp cn kr tw hk sg au nz ca mx br ar`)

// wordJoiner shows as nothing, and ends what Telegram takes for a host, a command or a mention.
const wordJoiner = "\u2060"

var joinerInserter = strings.NewReplacer(".", "."+wordJoiner, "/", "/"+wordJoiner, "@", "@"+wordJoiner)

// shieldNames returns d with the names that Telegram would misread set as code. One that is struck out
// gets word joiners instead, as code would lose the stroke, and with it the meaning.
func (d *document) shieldNames(commands []string) *document {
	var shielded document
	copied, blocks := 0, d.blocks
	copyUpTo := func(end int, isName bool) {
		for ; len(blocks) > 0 && blocks[0] < end; blocks = blocks[1:] {
			shielded.blocks = append(shielded.blocks, blocks[0]+len(shielded.text)-copied)
		}
		for run, s := range d.runs(copied, end) {
			switch {
			case isName && s.strike:
				shielded.add(joinerInserter.Replace(string(run)), s)
			case isName:
				s.code = true
				fallthrough
			default:
				shielded.add(string(run), s)
			}
		}
		copied = end
	}
	for from, to := range d.proseStretches() {
		for start, end := range misreadNames(string(d.text[from:to]), commands) {
			copyUpTo(from+start, false)
			copyUpTo(from+end, true)
		}
	}
	if copied == 0 {
		return d
	}
	copyUpTo(len(d.text), false)
	return &shielded
}

// proseStretches yields the bounds of the text between code and links.
func (d *document) proseStretches() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		start, end := 0, 0
		for _, s := range d.spans {
			if s.code || s.pre || s.href != "" {
				if !yield(start, end) {
					return
				}
				start = s.end
			}
			end = s.end
		}
		yield(start, end)
	}
}

// misreadNames yields the bounds of each file name or path of which Telegram would make something to tap.
func misreadNames(text string, commands []string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start, end := 0, 0; start < len(text); start = end {
			end = nameEnd(text, start)
			name := strings.TrimRight(text[start:end], ".")
			switch {
			case !strings.ContainsAny(name, "./"), isOneOfCommands(name, commands):
			case isWebAddress(name):
				if strings.Contains(name, "/") || strings.HasPrefix(text[end:], "?") {
					end += addressLength(text[end:])
				}
			case looksLikeHost(name, text[:start]) || looksLikeCommand(name, text[:start], text[end:]) || isScopedPackage(name):
				if !yield(start, start+len(name)) {
					return
				}
			}
		}
	}
}

// nameEnd is the end of the word, path or address at start, or else of the one character there.
func nameEnd(text string, start int) int {
	var previous rune
	for i, r := range text[start:] {
		at := start + i
		continues := isWordCharacter(r) || strings.ContainsRune(`-.~/\@*+$%`, r) || r == ':' && colonJoins(text[at+1:])
		// No space parts a name from the Chinese or Japanese around it.
		changesScript := isWordCharacter(r) && isWordCharacter(previous) && isCJK(r) != isCJK(previous)
		switch {
		case !continues && i == 0:
			_, size := utf8.DecodeRuneInString(text[start:])
			return start + size
		case !continues || changesScript:
			return at
		}
		previous = r
	}
	return len(text)
}

// colonJoins is true of what follows the colon in https://a, C:\a and main.py:12.
func colonJoins(rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	return strings.HasPrefix(rest, "//") || next == '\\' || unicode.IsDigit(next)
}

func isWordCharacter(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
}

func isCJK(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// isWebAddress is true of a name that was meant to be tapped: an address on the web, or one for mail.
func isWebAddress(name string) bool {
	if lower := strings.ToLower(name); strings.Contains(lower, "http://") || strings.Contains(lower, "https://") {
		return true
	}
	host, _, hasPath := strings.Cut(name, "/")
	host, _, _ = strings.Cut(host, ":")
	if user, domain, isMail := strings.Cut(host, "@"); isMail {
		return user != "" && !hasPath && isTopLevelDomain(endingOf(domain))
	}
	isPlainHost := host == strings.ToLower(host) && !strings.ContainsAny(host, `\_*$%~`) && !strings.HasPrefix(host, ".")
	return isPlainHost && (strings.HasPrefix(host, "www.") || slices.Contains(siteEndings, endingOf(host)))
}

// addressLength is how much of the text after an address's first part Telegram counts to its path.
func addressLength(rest string) int {
	if end := strings.IndexFunc(rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`<>"«»`, r) }); end >= 0 {
		return end
	}
	return len(rest)
}

// looksLikeHost says whether any part of a name ends as a domain does. Telegram also takes icon@2x.png for mail.
func looksLikeHost(name, before string) bool {
	if _, domain, found := strings.Cut(name, "@"); found && strings.ContainsFunc(endingOf(domain), unicode.IsLetter) {
		return true
	}
	// Telegram lets a sign or an emoji be the name that an ending follows.
	if last, _ := utf8.DecodeLastRuneInString(before); before != "" && last >= utf8.RuneSelf && !unicode.IsSpace(last) {
		name = string(last) + name
	}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune(`/\@*+$%:`, r) }) {
		if isTopLevelDomain(endingOf(strings.Trim(part, "."))) {
			return true
		}
	}
	return false
}

// endingOf is what follows the last dot, if there is one.
func endingOf(name string) string {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		return name[dot+1:]
	}
	return ""
}

// isTopLevelDomain is false of a word with a capital, which Telegram takes for the start of a sentence.
func isTopLevelDomain(ending string) bool {
	lower := strings.ToLower(ending)
	if len(lower) < 2 || ending != lower && ending[1:] == lower[1:] {
		return false
	}
	_, isKnown := publicsuffix.PublicSuffix("example." + lower)
	return isKnown
}

// isOneOfCommands is true of /stop and /stop@bot, if stop is among the commands.
func isOneOfCommands(name string, commands []string) bool {
	command, bot, _ := strings.Cut(strings.TrimLeft(name, "."), "@")
	return strings.HasPrefix(command, "/") && slices.Contains(commands, command[1:]) && !strings.ContainsAny(bot, "./")
}

// looksLikeCommand is true of /tmp and ~/bin, but not of and/or, /etc/hosts or </b>.
func looksLikeCommand(name, before, after string) bool {
	previous, _ := utf8.DecodeLastRuneInString(before)
	for i, r := range name {
		if r == '/' && !joinsCommand(previous) {
			rest := strings.TrimLeftFunc(name[i+1:], func(r rune) bool { return r < utf8.RuneSelf && isWordCharacter(r) })
			next, _ := utf8.DecodeRuneInString(cmp.Or(rest, after))
			if len(rest) < len(name[i+1:]) && !joinsCommand(next) {
				return true
			}
		}
		previous = r
	}
	return false
}

// joinsCommand is true of a character beside which Telegram sees no command.
func joinsCommand(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || strings.ContainsRune("_/<>", r)
}

// isScopedPackage is true of @types/node, whose start Telegram would take for somebody's account.
func isScopedPackage(name string) bool {
	return strings.HasPrefix(name, "@") && strings.Contains(name, "/") || strings.Contains(name, "/@")
}
