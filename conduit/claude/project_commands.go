package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduit/conduit/lazy"
)

// This file finds the files that a project's commands name. It runs nothing.

var (
	shellProgram = lazy.Regexp(`^(ba|da|z|k)?sh$`)
	// interpreter matches the programs that run their first operand, whatever it is called.
	interpreter = lazy.Regexp(`^((ba|da|z|k|fi)?sh|source|\.|python[\d.]*|node|tsx|ts-node|ruby|perl|php|lua|pwsh|osascript)$`)
	// runner matches those that run a file among other operands, which is known by its scriptName.
	runner     = lazy.Regexp(`^(npx|pnpm|yarn|bunx?|deno|uvx?|pipx|poetry|go|java|dotnet|swift|awk|fastmcp|mcp)$`)
	scriptName = lazy.Regexp(`\.((ba|z)?sh|py|[cm]?[jt]s|tsx|rb|pl|php|lua|ps1|go|jar|java|dll|swift|awk)$`)
	// codeOption matches an interpreter's options whose operand is not a file.
	codeOption = lazy.Regexp(`^(-[a-z]*c|-m|--eval)$`)
	// Claude Code fills these in itself, in a command that it runs with no shell.
	projectPlaceholder = lazy.Regexp(`\$\{CLAUDE_PROJECT_DIR(:-[^}]*)?\}`)
	placeholder        = lazy.Regexp(`\$\{(\w+)(?::-([^}]*))?\}`)
)

const (
	maxPath    = 4096
	maxNesting = 2 // of sh -c
	maxWords   = 10_000
)

// namedFile is a word of a command, taken as a path.
type namedFile struct {
	path       string
	isRelative bool
	isRun      bool // its place in the command shows that it is a script
}

type fileFinder struct {
	top       string
	cwd       string // relative to the project's folder, until a cd leaves that
	variables map[string]string
	folder    string
	words     int // how many have been looked at
	files     []namedFile
}

// namedFiles lists what an item's commands name, when they start in folder. top is the top of its repository.
func namedFiles(item ProjectItem, folder, top string) []namedFile {
	f := fileFinder{top: top, folder: folder, variables: map[string]string{"CLAUDE_PROJECT_DIR": folder, "PWD": "."}}
	entry, _ := item.Value.(object)
	switch command := field[string](entry, "command"); {
	case item.Kind == SettingItem && slices.Contains(commandKeys, item.Name):
		line, _ := item.Value.(string)
		f.shellLine(line, 0)
	case item.Kind == HookItem && entry["args"] == nil:
		f.shellLine(command, 0)
	case command != "":
		words := append([]string{command}, stringsIn(entry, "args")...)
		for i, word := range words {
			words[i] = fillPlaceholders(word, f.variables)
		}
		f.command(words, 0)
	}
	f.cwd = ""
	f.shellLine(field[string](entry, "headersHelper"), 0)
	return f.files
}

// fillPlaceholders replaces each ${NAME} and ${NAME:-default} that variables has a value for, or
// that has a default.
func fillPlaceholders(word string, variables map[string]string) string {
	return placeholder().ReplaceAllStringFunc(word, func(whole string) string {
		parts := placeholder().FindStringSubmatch(whole)
		return cmp.Or(variables[parts[1]], parts[2], whole)
	})
}

func (f *fileFinder) shellLine(line string, nesting int) {
	if f.words >= maxWords {
		return
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil { // a shell would still run the lines before the mistake
		f.command(strings.Fields(strings.NewReplacer(`"`, "", `'`, "", "$CLAUDE_PROJECT_DIR", f.folder).Replace(line)), maxNesting)
		return
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				f.variables[node.Name.Value] = f.expand(node.Value.Parts)
			}
		case *syntax.Redirect:
			if node.Op == syntax.RdrIn {
				word := f.expand(node.Word.Parts)
				f.name(word, scriptName().MatchString(word))
			}
		case *syntax.CallExpr:
			var words []string
			for _, word := range node.Args {
				words = append(words, f.expand(word.Parts))
			}
			f.command(words, nesting)
		}
		return f.words < maxWords
	})
}

// command takes each word for a program in turn, so that it needs to know no env or timeout.
func (f *fileFinder) command(words []string, nesting int) {
	f.words += len(words)
	if len(words) == 2 && words[0] == "cd" {
		f.cwd = resolve(f.cwd, words[1])
		return
	}
	var program, option string // the latest interpreter that lacks its operand, and its last option
	runsScripts := false
	for i, word := range words {
		if strings.HasPrefix(word, "-") {
			option = word
			_, value, _ := strings.Cut(word, "=")
			f.name(value, runsScripts && scriptName().MatchString(value))
			continue
		}
		switch isCode := program != "" && (codeOption().MatchString(option) || option == "-e" && !shellProgram().MatchString(program)); {
		case isCode && shellProgram().MatchString(program) && nesting < maxNesting:
			f.shellLine(word, nesting+1)
		case !isCode && (i > 0 || strings.Contains(word, "/")):
			f.name(word, i == 0 || program != "" || runsScripts && scriptName().MatchString(word))
		}
		program, option = "", ""
		// A dot is an interpreter only as the first word. Elsewhere it is the folder.
		if base := filepath.Base(word); interpreter().MatchString(base) && (base != "." || i == 0) {
			program = base
		}
		runsScripts = runsScripts || program != "" || runner().MatchString(filepath.Base(word))
	}
}

func (f *fileFinder) name(word string, isRun bool) {
	if word == "" || strings.HasPrefix(word, "~") || strings.ContainsRune(word, 0) {
		return
	}
	path := resolve(f.cwd, word)
	f.files = append(f.files, namedFile{path: resolve(f.folder, path), isRelative: !filepath.IsAbs(path), isRun: isRun})
}

// expand gives the text of a word. What only running the command would tell is left out.
func (f *fileFinder) expand(parts []syntax.WordPart) string {
	var text string
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += strings.ReplaceAll(part.Value, `\`, "")
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += f.expand(part.Parts)
		case *syntax.ParamExp:
			text += f.parameter(part)
		case *syntax.CmdSubst:
			text += f.output(part)
		}
		if len(text) > maxItemSize {
			return ""
		}
	}
	return text
}

func (f *fileFinder) parameter(p *syntax.ParamExp) string {
	if p.Param == nil {
		return ""
	}
	value := f.variables[p.Param.Value]
	if value == "" && p.Exp != nil && p.Exp.Word != nil {
		return f.expand(p.Exp.Word.Parts)
	}
	if len(value) > maxPath {
		return ""
	}
	return value
}

// output knows the two commands with which hooks find their project.
func (f *fileFinder) output(substitution *syntax.CmdSubst) (text string) {
	if len(substitution.Stmts) == 0 {
		return ""
	}
	command := substitution.Stmts[0].Cmd
	if either, ok := command.(*syntax.BinaryCmd); ok {
		command = either.X.Cmd
	}
	call, ok := command.(*syntax.CallExpr)
	switch {
	case !ok || len(call.Args) == 0:
	case call.Args[0].Lit() == "pwd":
		return "."
	case call.Args[len(call.Args)-1].Lit() == "--show-toplevel":
		// Relative, since the answer too depends on where the command starts.
		text, _ = filepath.Rel(resolve(f.folder, f.cwd), f.top)
	}
	return text
}
