package config

import (
	"regexp"
	"strings"
	"testing"
)

func TestDocsMatchTheDeclarations(t *testing.T) {
	page := read(t, "../../docs/settings.md")
	code := func(text string) string {
		if text == "" {
			return ""
		}
		return "`" + text + "`"
	}

	var documented, declared []string
	for _, row := range regexp.MustCompile("(?m)^\\| (`[a-z][^|]*)\\|([^|]*)\\|([^|]*)\\|").FindAllStringSubmatch(page, -1) {
		documented = append(documented, strings.Join(strings.Fields(row[1]+"|"+row[2]+"|"+row[3]), ""))
	}
	for _, s := range settingsOf(new(Config).tables("")) {
		declared = append(declared, code(s.key)+"|"+code(s.fallback)+"|"+code(s.variable))
	}
	same(t, documented, declared)

	_, children, _ := strings.Cut(page, "## Claude's environment")
	for _, name := range secretVariables() {
		if !strings.Contains(children, code(name)) {
			t.Errorf("the page does not say that %s is kept from children", name)
		}
	}
	examples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(examples) == 0 {
		t.Error("the page has no example")
	}
	for _, example := range examples {
		load(t, example[1], nil)
	}
}
