package rules

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// Commands and patterns are compared as strings, in which these control
// characters carry the structure. A command that holds one is never allowed.
const (
	wordBreak    = "\x00"
	programBreak = "\x02" // between a wrapper and what it runs
	anyText      = "\x03"
	anyName      = "\x04" // a * inside a path, which stays within its word
	anyChar      = "\x05"
	homeMark     = "\x06"
	realStar     = "\x0e"
	realQuery    = "\x0f"
)

type commandPattern struct {
	body  string
	open  bool // any further words may follow
	home  bool // body holds homeMark
	paths bool // body holds anyName
}

var (
	control     = lazy.Regexp(`[\x00-\x08\x0b-\x1f]`)
	hideEscaped = strings.NewReplacer(`\\`, `\\`, `\*`, realStar, `\?`, realQuery)
	toMarks     = strings.NewReplacer("*", anyText, "?", anyChar, realStar, "*", realQuery, "?")
	repeatStars = lazy.Regexp(`\*+`)
)

func parseCommand(spec string) (p commandPattern, canonical string, err error) {
	if control().MatchString(spec) || !utf8.ValidString(spec) {
		return p, "", errors.New("it holds a control character")
	}
	if prefix, ok := strings.CutSuffix(spec, ":*"); ok {
		spec = prefix + " *"
		if strings.TrimSpace(prefix) == "" {
			return p, "", errors.New("it names no program")
		}
	}
	words, err := patternWords(hideEscaped.Replace(spec))
	if err != nil {
		return p, "", err
	}
	var shown, marked []string
	for _, w := range words {
		text, home := repeatStars().ReplaceAllString(w.Text, "*"), ""
		if w.Source == "~" || strings.HasPrefix(w.Source, "~/") {
			text, home = text[1:], homeMark
		}
		mark := home + toMarks.Replace(text)
		if strings.Contains(mark, "/") {
			mark = strings.ReplaceAll(mark, anyText, anyName)
		}
		shown, marked = append(shown, showWord(mark)), append(marked, mark)
	}
	p.open = marked[len(marked)-1] == anyText
	if p.open {
		marked = marked[:len(marked)-1]
	}
	p.body = strings.Join(marked, wordBreak)
	p.home, p.paths = strings.Contains(p.body, homeMark), strings.Contains(p.body, anyName)
	return p, strings.Join(shown, " "), nil
}

var assignment = lazy.Regexp(`^\w+=`)

// patternWords splits a pattern into words the way a step is split.
func patternWords(spec string) ([]shell.Word, error) {
	words, err := shell.Split(spec)
	if err == nil && len(words) == 3 && words[0].Text == "ssh" && strings.Contains(words[2].Text, " ") {
		var remote []shell.Word
		remote, err = shell.Split(words[2].Text)
		words = append(words[:2], remote...)
	}
	switch {
	case err != nil:
		return nil, err
	case len(words) == 0 || words[0].Text == "":
		return nil, errors.New("it names no program")
	case assignment().MatchString(words[0].Text):
		return nil, errors.New("a command that sets a variable always asks, so leave the variable out")
	}
	return withoutKubectlDashes(words), nil
}

// withoutKubectlDashes makes "kubectl exec pod -- ls" equal to "kubectl exec pod ls".
func withoutKubectlDashes(words []shell.Word) []shell.Word {
	at := func(text string) int {
		return slices.IndexFunc(words, func(w shell.Word) bool { return w.Text == text })
	}
	kubectl := at("kubectl")
	if kubectl < 0 || at("exec") < kubectl || at("--") < at("exec") {
		return words
	}
	end := at("--") + 1
	for end < len(words) && words[end].Text == "--" {
		end++
	}
	return slices.Concat(words[:at("--")], words[end:])
}

var (
	wordPieces = lazy.Regexp(`(?s)[\x03-\x06*?]|[^\x03-\x06*?]+`)
	bareText   = lazy.Regexp(`^[\pL\pN_%+,./:=@^{}[\]-][\pL\pN_%+,./:=@^{}[\]~-]*$`)
)

// showWord writes a word of a pattern so that it parses back to the same.
func showWord(marked string) string {
	if marked == "" {
		return "''"
	}
	shown := wordPieces().ReplaceAllStringFunc(marked, func(piece string) string {
		switch piece {
		case anyText, anyName:
			return "*"
		case anyChar:
			return "?"
		case homeMark:
			return "~"
		case "*", "?":
			return `\` + piece
		}
		if bareText().MatchString(piece) {
			return piece
		}
		return "'" + strings.ReplaceAll(piece, "'", `'\''`) + "'"
	})
	if prefix, ok := strings.CutSuffix(shown, ":*"); ok { // not the legacy suffix
		return prefix + "':'*"
	}
	return shown
}

func (p commandPattern) at(home string) string {
	if p.home {
		return strings.ReplaceAll(p.body, homeMark, home)
	}
	return p.body
}

var climbs = lazy.Regexp(`(^|[/\x00\x02])\.[.\x01]($|[/\x00\x02])`)

// matchesAllow matches a command as an allow rule does. Only a final * can match the command inside a wrapper.
func (p commandPattern) matchesAllow(key, home string) bool {
	return p.match(key, home, false) && (!p.paths || !climbs().MatchString(key))
}

// matchesDeny matches a command as a deny rule does. Its wildcards cross words and wrappers.
func (p commandPattern) matchesDeny(key, home string) bool { return p.match(key, home, true) }

func (p commandPattern) match(key, home string, loose bool) bool {
	body := p.at(home)
	if body == "" {
		return p.open
	}
	star, resume := -1, 0
	for i, k := 0, 0; ; {
		more := k < len(key)
		atBreak := more && (key[k] == wordBreak[0] || key[k] == programBreak[0])
		switch {
		case i == len(body):
			// "npm run deploy:*" is also meant to stop deploy:prod.
			if !more || p.open && (atBreak || loose && key[k] == ':') {
				return true
			}
		case body[i] == anyText[0] || body[i] == anyName[0]:
			star, resume = i, k
			i++
			continue
		case more && (body[i] == key[k] || atBreak && body[i] == wordBreak[0]):
			i, k = i+1, k+1
			continue
		case more && body[i] == anyChar[0] && key[k] >= ' ':
			_, size := utf8.DecodeRuneInString(key[k:])
			i, k = i+1, k+size
			continue
		}
		if star < 0 || resume == len(key) ||
			!loose && (key[resume] == programBreak[0] || key[resume] == wordBreak[0] && body[star] == anyName[0]) {
			return false
		}
		resume++
		i, k = star+1, resume
	}
}

// mayMatchDeny reports whether some value of the key's unknown parts would match.
func (p commandPattern) mayMatchDeny(key, home string) bool {
	first, last := strings.Index(key, shell.Unknown), strings.LastIndex(key, shell.Unknown)
	if first < 0 {
		return false
	}
	// An unknown word may expand to nothing, which also removes the word break beside it.
	before, after := strings.TrimSuffix(key[:first], wordBreak), strings.TrimPrefix(key[last+1:], wordBreak)
	body := p.at(home)
	head, tail := body, body
	if at := strings.IndexAny(body, anyText+anyName+anyChar); at >= 0 {
		head, tail = body[:at], body[strings.LastIndexAny(body, anyText+anyName+anyChar)+1:]
	} else if len(before) > len(body) {
		return false // The known part already rules out a match.
	}
	starts := strings.HasPrefix(key[:first], head) || strings.HasPrefix(head, key[:first]) || body == before
	return starts && (p.open || strings.HasSuffix(after, tail) || strings.HasSuffix(tail, after))
}

func joinShapes(words []shell.Word) string {
	shapes := make([]string, len(words))
	for i, w := range words {
		shapes[i] = w.Shape()
	}
	return strings.Join(shapes, wordBreak)
}

// commandKey is what allow rules are compared with: every wrapper as written.
func commandKey(c shell.Command) string {
	var key strings.Builder
	for _, w := range c.Wrappers {
		key.WriteString(joinShapes(withoutKubectlDashes(w.Words)) + programBreak)
	}
	return key.String() + joinShapes(c.Args)
}

// maxWrapperVariants bounds how many wrappers are peeled off one at a time.
const maxWrapperVariants = 6

// denyKeys are what deny rules are compared with: the command behind each of
// its local wrappers, as written and without folders and wrapper options.
func denyKeys(c shell.Command) []string {
	written, plain := joinShapes(c.Args), plainKey(c.Args)
	keys := []string{}
	add := func(key string) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	// reached is the command behind its remote wrappers only.
	bare, reached := plain, plain
	for i := len(c.Wrappers); ; i-- {
		if len(c.Wrappers)-i <= maxWrapperVariants || i == 0 {
			if !(shell.Command{Wrappers: c.Wrappers[:i]}).Remote() {
				add(written)
				add(bare)
				add(reached)
			}
		}
		if i == 0 {
			return keys
		}
		w := c.Wrappers[i-1]
		name := plainKey(w.Bare) + wordBreak
		written, bare = joinShapes(withoutKubectlDashes(w.Words))+wordBreak+written, name+bare
		if w.Remote {
			reached = name + reached
		} else if len(c.Wrappers)-i < maxWrapperVariants && !(shell.Command{Wrappers: c.Wrappers[:i]}).Remote() {
			add(name + reached)
		}
	}
}

func plainKey(words []shell.Word) string {
	name, args := strings.ToLower(path.Base(words[0].Shape())), words[1:]
	if name == "git" {
		args = programs.GitCommand(args)
	}
	if len(args) == 0 {
		return name
	}
	return name + wordBreak + joinShapes(args)
}
