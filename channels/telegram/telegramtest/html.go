package telegramtest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-telegram/bot/models"
)

const tagSpace = " \t\r\n\v\x00"

var reference = regexp.MustCompile(`^&(?:(lt|gt|amp|quot)\b|#([0-9]{1,7})|#x([0-9a-fA-F]{1,6}));?`)

// htmlParser reads the dialect of parse_mode=HTML.
type htmlParser struct {
	source   string
	pos      int
	text     []uint16
	open     []openTag
	entities []models.MessageEntity // in the order they close
}

type openTag struct {
	name   string
	entity models.MessageEntity
}

func entityError(format string, args ...any) error {
	return badRequest("can't parse entities: " + fmt.Sprintf(format, args...))
}

func (p *htmlParser) parse() error {
	for p.pos < len(p.source) {
		var err error
		switch rest := p.source[p.pos:]; {
		case strings.HasPrefix(rest, "</"):
			err = p.endTag()
		case rest[0] == '<':
			err = p.startTag()
		default:
			r, size := decodeCharacter(rest)
			p.text = appendShown(p.text, r)
			p.pos += size
		}
		if err != nil {
			return err
		}
	}
	if len(p.open) > 0 {
		return entityError("Can't find end tag corresponding to start tag %q", p.open[len(p.open)-1].name)
	}
	return nil
}

// decodeCharacter reads one character, or one of the few references that
// Telegram knows.
func decodeCharacter(s string) (r rune, size int) {
	if s[0] == '&' {
		if m := reference.FindStringSubmatch(s[:min(len(s), 12)]); m != nil {
			if m[1] != "" {
				return map[string]rune{"lt": '<', "gt": '>', "amp": '&', "quot": '"'}[m[1]], len(m[0])
			}
			digits, base := m[2], 10
			if digits == "" {
				digits, base = m[3], 16
			}
			if n, _ := strconv.ParseInt(digits, base, 32); n > 0 && n < utf8.MaxRune {
				return rune(n), len(m[0])
			}
		}
	}
	return utf8.DecodeRuneInString(s)
}

// appendShown adds r as Telegram would store it.
func appendShown(text []uint16, r rune) []uint16 {
	switch {
	case r == '\r', r >= 0x2028 && r <= 0x202e:
		return text
	case r < ' ' && r != '\n':
		r = ' '
	}
	return utf16.AppendRune(text, r)
}

// until consumes and returns the source up to one of the stop bytes.
func (p *htmlParser) until(stop string) string {
	rest := p.source[p.pos:]
	if i := strings.IndexAny(rest, stop); i >= 0 {
		rest = rest[:i]
	}
	p.pos += len(rest)
	return rest
}

// accept skips spaces, then consumes c if it is next.
func (p *htmlParser) accept(c string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(p.source[p.pos:], tagSpace), c)
	p.pos = len(p.source) - len(rest)
	return found
}

func (p *htmlParser) startTag() error {
	begin := p.pos
	unclosed := entityError("Unclosed start tag at byte offset %d", begin)
	p.pos++
	name := strings.ToLower(p.until(tagSpace + ">"))
	if p.pos == len(p.source) {
		return unclosed
	}
	kind, ok := entityType(name)
	if !ok {
		return entityError("Unsupported start tag %q at byte offset %d", name, begin)
	}
	attributes := map[string]string{}
	for !p.accept(">") {
		if p.pos == len(p.source) {
			return unclosed
		}
		key := p.until(tagSpace + `=>/"'`)
		if key == "" {
			return entityError("Empty attribute name in the tag %q at byte offset %d", name, begin)
		}
		attributes[key] = p.attributeValue()
	}

	entity := models.MessageEntity{Type: kind, Offset: len(p.text)}
	switch name {
	case "span":
		if attributes["class"] != "tg-spoiler" {
			return entityError(`Tag "span" must have class "tg-spoiler" at byte offset %d`, begin)
		}
	case "a":
		entity.URL = attributes["href"]
	case "code":
		if language, ok := strings.CutPrefix(attributes["class"], "language-"); ok {
			entity.Language = language
		}
	case "blockquote":
		if _, ok := attributes["expandable"]; ok {
			entity.Type = models.MessageEntityTypeExpandableBlockquote
		}
	case "tg-emoji":
		entity.CustomEmojiID = attributes["emoji-id"]
	case "tg-time":
		entity.UnixTime, _ = strconv.Atoi(attributes["unix"])
		entity.DateTimeFormat = attributes["format"]
	}
	p.open = append(p.open, openTag{name, entity})
	return nil
}

func (p *htmlParser) attributeValue() string {
	if !p.accept("=") {
		return ""
	}
	for _, quote := range []string{`"`, `'`} {
		if !p.accept(quote) {
			continue
		}
		var value strings.Builder
		for raw := p.until(quote); raw != ""; {
			r, size := decodeCharacter(raw)
			value.WriteRune(r)
			raw = raw[size:]
		}
		p.accept(quote)
		return value.String()
	}
	return strings.ToLower(p.until(tagSpace + ">"))
}

func (p *htmlParser) endTag() error {
	begin := p.pos
	if len(p.open) == 0 {
		return entityError("Unexpected end tag at byte offset %d", begin)
	}
	p.pos += len("</")
	name := strings.ToLower(p.until(tagSpace + ">"))
	if !p.accept(">") {
		return entityError("Unclosed end tag at byte offset %d", begin)
	}
	tag := p.open[len(p.open)-1]
	p.open = p.open[:len(p.open)-1]
	if name != "" && name != tag.name {
		return entityError(`Unmatched end tag at byte offset %d, expected "</%s>", found "</%s>"`, begin, tag.name, name)
	}

	entity := tag.entity
	entity.Length = len(p.text) - entity.Offset
	if entity.Type == models.MessageEntityTypeTextLink && entity.URL == "" {
		entity.URL = string(utf16.Decode(p.text[entity.Offset:]))
	}
	// Code that fills a pre is one entity with it, and names its language.
	if n := len(p.entities); n > 0 && entity.Type == models.MessageEntityTypePre {
		if inner := p.entities[n-1]; inner.Type == models.MessageEntityTypeCode && covers(inner, entity) {
			entity.Language = inner.Language
			p.entities = p.entities[:n-1]
		}
	}
	p.entities = append(p.entities, entity)
	return nil
}

func entityType(tag string) (models.MessageEntityType, bool) {
	switch tag {
	case "b", "strong":
		return models.MessageEntityTypeBold, true
	case "i", "em":
		return models.MessageEntityTypeItalic, true
	case "u", "ins":
		return models.MessageEntityTypeUnderline, true
	case "s", "strike", "del":
		return models.MessageEntityTypeStrikethrough, true
	case "tg-spoiler", "span":
		return models.MessageEntityTypeSpoiler, true
	case "code":
		return models.MessageEntityTypeCode, true
	case "pre":
		return models.MessageEntityTypePre, true
	case "a":
		return models.MessageEntityTypeTextLink, true
	case "blockquote":
		return models.MessageEntityTypeBlockquote, true
	case "tg-emoji":
		return models.MessageEntityTypeCustomEmoji, true
	case "tg-time":
		return models.MessageEntityTypeDateTime, true
	}
	return "", false
}
