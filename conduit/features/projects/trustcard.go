package projects

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// As on a tool's card, what is too long for the card goes before it, in the chat or as a file.
const (
	fitsCard       = 1800
	fitsChat       = 7000
	sectionsOnCard = 25
)

const hidden = "‹hidden›"

var (
	secretName  = lazy.Regexp(`(?i)(TOKEN|SECRET|PASS(WORD|WD|PHRASE)|KEY|DSN|HEADERS|_(PAT|PASS|AUTH))$`)
	urlPassword = lazy.Regexp(`(://[^\s/:@]*:)[\w%.~+=!*-]+@`)
	reference   = lazy.Regexp(`\$\{\w+\}?|\$[A-Z_]{4,}\b`)
)

// section is one thing on a card. Both parts are outside text.
type section struct{ title, body string }

// drawCard shows a project in full between head and foot. The card has no buttons yet.
func (f *feature) drawCard(head md.Doc, p claude.Project, foot md.Doc) (before []outbox.Message, card outbox.Message) {
	sections := f.sections(p)
	var blocks []md.Doc
	var plain []string
	for _, e := range sections {
		blocks = append(blocks, md.Lines(md.Text(md.Visible(e.title)), md.Block("", e.body)))
		plain = append(plain, md.Visible(e.title+"\n    "+strings.ReplaceAll(e.body, "\n", "\n    ")))
	}
	body := md.Paragraphs(blocks...)
	switch size := utf8.RuneCountInString(f.Renderer.Markdown(body)); {
	case size > fitsChat:
		file := &store.File{Name: "settings.txt", Data: []byte(strings.Join(plain, "\n\n") + "\n")}
		before = append(before, outbox.Message{File: file, Silent: true})
		body = md.Format("Its settings are too long for the chat. All of them are in `settings.txt`, above.")
	case size > fitsCard, len(sections) > sectionsOnCard:
		before = append(before, outbox.Message{Text: md.Paragraphs(head, body), Silent: true})
		body = md.Format("Its settings are too long for one card. All of them are above.")
	}
	var warning md.Doc
	if len(p.Items) > 0 {
		warning = md.Format("⚠️ Hooks, servers, plugins and helper commands run outside the sandbox, with all your rights, and can run the folder's other files too.")
	}
	return before, outbox.Message{Text: md.Paragraphs(head, body, warning, foot)}
}

// sections has each item, followed by those of its scripts that no earlier one names, and then the omissions.
func (f *feature) sections(p claude.Project) (sections []section) {
	name := func(path string) string {
		if relative, err := filepath.Rel(p.Folder, path); err == nil && disk.IsWithin(p.Folder, path) {
			path = relative
		}
		return oneLine(f.withTilde(path))
	}
	listed := map[string]bool{}
	for _, item := range p.Items {
		sections = append(sections, section{title: itemTitle(item) + ", from " + name(item.File), body: itemBody(item)})
		for _, script := range item.Scripts {
			if script.Exists() && !listed[script.Path] {
				sections = append(sections, section{title: "Its script " + name(script.Path), body: f.scriptBody(script)})
				listed[script.Path] = true
			}
		}
	}
	var omitted []string
	for _, o := range p.Omissions {
		omitted = append(omitted, name(o.File)+": "+oneLine(o.What))
	}
	if len(omitted) > 0 {
		sections = append(sections, section{title: "Never used by Conduit", body: strings.Join(omitted, "\n")})
	}
	return sections
}

// oneLine keeps a name from passing for more lines of the card.
func oneLine(name string) string { return strings.ReplaceAll(name, "\n", `\n`) }

func itemTitle(item claude.ProjectItem) string {
	title := strings.ToUpper(string(item.Kind[:1])) + string(item.Kind[1:]) + " " + item.Name
	if item.Matcher != "" {
		title += " for " + item.Matcher
	}
	return oneLine(title)
}

// itemBody gives the command of a hook or a server, and then each of its other fields.
func itemBody(item claude.ProjectItem) string {
	fields, isObject := item.Value.(map[string]any)
	switch {
	case item.Kind == claude.VariableItem:
		return maskedValue(item.Name, text(item.Value), false)
	case item.Kind == claude.PluginItem && item.Value == true:
		return "turned on, with its hooks and servers"
	case item.Kind == claude.PluginItem:
		return "turned off"
	case !isObject:
		return text(item.Value)
	}
	fields = maps.Clone(fields)
	var lines []string
	if command, ok := fields["command"].(string); ok {
		args, _ := fields["args"].([]any)
		for _, arg := range args {
			command += " " + shellescape.Quote(text(arg))
		}
		lines = append(lines, command)
		delete(fields, "command")
		delete(fields, "args")
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		values, isMap := fields[key].(map[string]any)
		switch {
		case key == "type" && (fields[key] == "command" || fields[key] == "stdio"):
		case isMap && (key == "env" || key == "headers"):
			for _, name := range slices.Sorted(maps.Keys(values)) {
				lines = append(lines, fmt.Sprintf("%s: %s=%s", key, name, maskedValue(name, text(values[name]), key == "headers")))
			}
		default:
			lines = append(lines, key+": "+text(fields[key]))
		}
	}
	return strings.Join(lines, "\n")
}

// maskedValue hides a value that is likely to be a secret, but names the variables that it would
// take from the owner's environment. Any other value is shown, since it may say what runs.
func maskedValue(name, value string, isHeader bool) string {
	if !isHeader && !secretName().MatchString(name) {
		return urlPassword().ReplaceAllString(value, "${1}"+hidden+"@")
	}
	if rest := strings.TrimSpace(reference().ReplaceAllString(value, "")); rest == "" || rest == "Bearer" {
		return value
	}
	return strings.Join(append([]string{hidden}, reference().FindAllString(value, -1)...), " with ")
}

func text(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	data, _ := json.Marshal(value) // it was decoded from JSON
	return string(data)
}

func (f *feature) scriptBody(script claude.Script) string {
	reason, err := f.guard(script.Path)
	switch {
	case err != nil || reason != "" || disk.SecretReason(script.Path, []byte(script.Text)) != "":
		return "(not shown, because it may hold secrets)"
	case script.Text == "":
		return "(empty, binary or too long to show; SHA-256 " + script.Sum + ")"
	}
	return strings.TrimRight(script.Text, "\n")
}
