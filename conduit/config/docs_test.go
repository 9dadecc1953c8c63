package config

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

const (
	docsPath  = "../../docs/settings.md"
	tableHead = "| Key | Default | Variable | Meaning |\n|---|---|---|---|\n"
)

var update = flag.Bool("update", false, "rewrite the table of keys in docs/settings.md")

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func declaredRows() string {
	var rows []string
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	for _, s := range settingsOf(new(Config).tables("")) {
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s Takes %s. |", code(s.key), code(s.fallback), code(s.variable), escape(s.help), escape(s.value.expected)))
	}
	return strings.Join(rows, "\n")
}

func TestDocsMatchTheDeclarations(t *testing.T) {
	page := read(t, docsPath)
	before, rest, _ := strings.Cut(page, tableHead)
	table, after, _ := strings.Cut(rest, "\n\n")
	if *update {
		if err := os.WriteFile(docsPath, []byte(before+tableHead+declaredRows()+"\n\n"+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if table != declaredRows() {
		t.Error("the table of keys is out of date: run `go test ./conduit/config -run Docs -update`")
	}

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
