package config

import (
	"cmp"
	"fmt"
	"strings"
)

const templateWidth = 80

// Template is a config.toml that explains every setting and sets none.
func Template() string {
	var b strings.Builder
	writeComment(&b, `Conduit's settings. To change one, remove the "#" before it, edit the value and restart Conduit. "conduit config set" edits it for you. Keep this file private: it holds the bot's token.`)
	for _, t := range new(Config).tables("") {
		if t.name != "" {
			fmt.Fprintf(&b, "\n[%s]\n", t.name)
		}
		for _, s := range t.settings {
			b.WriteString("\n")
			writeComment(&b, s.help)
			writeComment(&b, "Takes "+s.value.expected+".")
			if s.variable != "" {
				writeComment(&b, "The variable "+s.variable+" overrides it.")
			}
			fmt.Fprintf(&b, "# %s = %s\n", s.key, s.value.encode(cmp.Or(s.fallback, s.example)))
		}
	}
	fmt.Fprintf(&b, "\n[%s]\n\n", envTable)
	writeComment(&b, envHelp)
	fmt.Fprintf(&b, "# %s\n", envExample)
	return b.String()
}

func writeComment(b *strings.Builder, text string) {
	line := "#"
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > templateWidth {
			b.WriteString(line + "\n")
			line = "#"
		}
		line += " " + word
	}
	b.WriteString(line + "\n")
}

// encode writes text as a TOML value.
func (v value) encode(text string) string {
	if v.bare && text != "" {
		return text
	}
	return encodeText(text)
}

func encodeList(items []string) string {
	var encoded []string
	for _, item := range items {
		encoded = append(encoded, encodeText(item))
	}
	return "[" + strings.Join(encoded, ", ") + "]"
}

// encodeText uses double quotes, as the rest of the file does. The library's encoder prefers single ones.
func encodeText(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}
