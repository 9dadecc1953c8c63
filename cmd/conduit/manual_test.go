package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/yuin/goldmark/ast"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

// page is one of the manual's.
type page struct {
	path   string
	source []byte
	root   ast.Node
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	source, err := os.ReadFile(path)
	conduittest.Must(t, err)
	return page{path, source, md.Parse(source)}
}

func readManual(t *testing.T) (pages []page) {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	conduittest.Must(t, err)
	for _, path := range append(paths, "../../README.md", "../../CHANGELOG.md") {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

// examples lists a page's blocks of code in one language.
func (p page) examples(language string) (blocks []string) {
	for n := range md.Descendants(p.root) {
		if block, ok := n.(*ast.FencedCodeBlock); ok && string(block.Language(p.source)) == language {
			blocks = append(blocks, string(block.Lines().Value(p.source)))
		}
	}
	return blocks
}

// anchors lists the names by which links reach a page's headings.
func (p page) anchors() (names []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for n := range md.Descendants(p.root) {
		if n.Kind() == ast.KindHeading {
			title := strings.ToLower(string(n.Lines().Value(p.source)))
			names = append(names, strings.ReplaceAll(dropped.ReplaceAllString(title, ""), " ", "-"))
		}
	}
	return names
}

// conduitCalls gives the arguments of each call of the program in a script. Nothing is run.
func conduitCalls(t *testing.T, script string) (calls [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	conduittest.Must(t, err)
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "conduit" {
			continue
		}
		var args []string
		for _, word := range call.Args[1:] {
			arg, err := expand.Literal(nil, word)
			if err != nil { // It is the output of another command.
				arg = "output"
			}
			args = append(args, arg)
		}
		calls = append(calls, args)
	}
	return calls
}

func TestTheManualsCommandLinesAreUnderstood(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, p := range readManual(t) {
		for _, args := range conduitCalls(t, strings.Join(p.examples("sh"), "")) {
			checked++
			parsed, err := kong.Trace(kong.Must(new(commandLine)), respell(args))
			conduittest.Must(t, err)
			if parsed.Error != nil {
				t.Errorf("%s: conduit %q: %v", p.path, args, parsed.Error)
			}
		}
	}
	if checked == 0 {
		t.Error("no command line was found to check")
	}
}

func TestTheManualsSettingsLoad(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, p := range readManual(t) {
		for _, example := range p.examples("toml") {
			if strings.Contains(example, "…") { // It stands for a secret that the reader supplies.
				continue
			}
			checked++
			home := t.TempDir()
			getenv := func(name string) string { return map[string]string{"HOME": home, "CONDUIT_HOME": home}[name] }
			paths, err := config.FindPaths(getenv)
			conduittest.Must(t, err)
			conduittest.Must(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(example), 0o600))
			if _, err := config.Load(paths, getenv); err != nil {
				t.Errorf("%s: %v", p.path, err)
			}
		}
	}
	if checked == 0 {
		t.Error("no settings were found to check")
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, p := range readManual(t) {
		for n := range md.Descendants(p.root) {
			link, ok := n.(*ast.Link)
			if !ok || strings.Contains(string(link.Destination), "://") {
				continue
			}
			checked++
			target := p
			name, anchor, _ := strings.Cut(string(link.Destination), "#")
			if name != "" {
				target = readPage(t, filepath.Join(filepath.Dir(p.path), name))
			}
			if anchor != "" && !slices.Contains(target.anchors(), anchor) {
				t.Errorf("%s: no heading matches %s", p.path, link.Destination)
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found to check")
	}
}
