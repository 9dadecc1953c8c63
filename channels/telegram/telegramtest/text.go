package telegramtest

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-telegram/bot/models"
)

const (
	maxSourceBytes = 32768
	maxText        = 4096 // code points
	maxCaption     = 1024
	maxEntities    = 100
	maxEntityBytes = 9500
)

// Parsed is text as a phone shows it. Entity offsets count UTF-16 units.
type Parsed struct {
	Text     string
	Entities []models.MessageEntity
}

// ParseHTML returns what sendMessage makes of source with parse_mode=HTML, or
// its refusal as an [*Error]. Every limit of a text message applies.
func ParseHTML(source string) (Parsed, error) { return parseMessage(source, "HTML", tooLongToSend) }

// ParsePlain is [ParseHTML] for a message with no parse mode.
func ParsePlain(source string) (Parsed, error) { return parseMessage(source, "", tooLongToSend) }

const (
	tooLongToSend = "message is too long"
	tooLongToEdit = "MESSAGE_TOO_LONG"
)

func parseMessage(source, mode, tooLong string) (Parsed, error) {
	if source == "" {
		return Parsed{}, badRequest("message text is empty")
	}
	parsed, err := parseText(source, mode)
	switch {
	case err != nil:
		return Parsed{}, err
	case strings.TrimSpace(parsed.Text) == "":
		return Parsed{}, badRequest("text must be non-empty")
	case utf8.RuneCountInString(parsed.Text) > maxText:
		return Parsed{}, badRequest(tooLong)
	}
	return parsed, nil
}

func parseCaption(source, mode string) (Parsed, error) {
	parsed, err := parseText(source, mode)
	if utf8.RuneCountInString(parsed.Text) > maxCaption {
		return Parsed{}, badRequest("message caption is too long")
	}
	return parsed, err
}

func parseText(source, mode string) (Parsed, error) {
	if len(source) > maxSourceBytes {
		return Parsed{}, badRequest("text is too long")
	}
	p := htmlParser{source: source}
	switch strings.ToLower(mode) {
	case "":
		if !utf8.ValidString(source) {
			return Parsed{}, badRequest("strings must be encoded in UTF-8")
		}
		for _, r := range source {
			p.text = appendShown(p.text, r)
		}
	case "html":
		if !utf8.ValidString(source) {
			return Parsed{}, badRequest("text must be encoded in UTF-8")
		}
		if err := p.parse(); err != nil {
			return Parsed{}, err
		}
	default:
		return Parsed{}, badRequest("unsupported parse_mode")
	}

	parsed := trim(p.text, repair(p.entities))
	data := 0
	for _, e := range parsed.Entities {
		data += len(e.URL) + len(e.Language)
	}
	if len(parsed.Entities) > maxEntities || data > maxEntityBytes {
		return Parsed{}, badRequest("ENTITIES_TOO_LONG")
	}
	return autolink(parsed), nil
}

// trim drops blank ends. Leading blanks inside an entity stay, such as the
// indentation of code.
func trim(text []uint16, entities []models.MessageEntity) Parsed {
	blank := func(i int) bool { return text[i] == ' ' || text[i] == '\n' }
	start, end := 0, len(text)
	for end > 0 && blank(end-1) {
		end--
	}
	for start < end && blank(start) && (len(entities) == 0 || start < entities[0].Offset) {
		start++
	}
	parsed := Parsed{Text: string(utf16.Decode(text[start:end]))}
	for _, e := range entities {
		e.Length = min(e.Length, end-e.Offset)
		e.Offset -= start
		if e.Length > 0 {
			parsed.Entities = append(parsed.Entities, e)
		}
	}
	return parsed
}

// repair mends nesting as Telegram silently does, and sorts by position. The
// entities come in the order they closed, so an outer one follows its inner.
func repair(entities []models.MessageEntity) []models.MessageEntity {
	entities = slices.DeleteFunc(entities, func(e models.MessageEntity) bool {
		return e.Length == 0 || e.Type == models.MessageEntityTypeTextLink && !validLink(e.URL)
	})
	var kept []models.MessageEntity
	for i, e := range entities {
		swallows := func(outer models.MessageEntity) bool {
			return covers(outer, e) && (isCode(outer) || outer.Type == e.Type || isQuote(outer) && isQuote(e))
		}
		if slices.ContainsFunc(entities[i+1:], swallows) {
			continue
		}
		if e.Type != models.MessageEntityTypePre {
			e.Language = ""
		}
		var code []models.MessageEntity
		for _, inner := range kept {
			if isCode(inner) && covers(e, inner) {
				code = append(code, inner)
			}
		}
		switch {
		case isQuote(e) || len(code) == 0:
			kept = append(kept, e)
		case e.Type != models.MessageEntityTypeTextLink:
			kept = append(kept, around(e, code)...)
		case !covers(code[0], e):
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	sortByPosition(kept)
	return kept
}

func sortByPosition(entities []models.MessageEntity) {
	slices.SortStableFunc(entities, func(a, b models.MessageEntity) int {
		return cmp.Or(a.Offset-b.Offset, b.Length-a.Length)
	})
}

// around splits a style into the pieces that lie outside the code it holds.
func around(style models.MessageEntity, code []models.MessageEntity) []models.MessageEntity {
	var pieces []models.MessageEntity
	for _, c := range append(code, models.MessageEntity{Offset: style.Offset + style.Length}) {
		style.Length = c.Offset - style.Offset
		if style.Length > 0 {
			pieces = append(pieces, style)
		}
		style.Offset = c.Offset + c.Length
	}
	return pieces
}

func covers(outer, inner models.MessageEntity) bool {
	return outer.Offset <= inner.Offset && inner.Offset+inner.Length <= outer.Offset+outer.Length
}

func isCode(e models.MessageEntity) bool {
	return e.Type == models.MessageEntityTypeCode || e.Type == models.MessageEntityTypePre
}

func isQuote(e models.MessageEntity) bool {
	return e.Type == models.MessageEntityTypeBlockquote || e.Type == models.MessageEntityTypeExpandableBlockquote
}

// validLink reports whether Telegram takes target for a URL. It assumes http
// where there is no scheme.
func validLink(target string) bool {
	if strings.HasPrefix(target, "tg:") || strings.HasPrefix(target, "ton:") {
		return true
	}
	if !strings.Contains(target, "://") {
		target = "http://" + target
	}
	u, err := url.Parse(target)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && strings.ContainsAny(strings.Trim(u.Hostname(), "."), ".:")
}
