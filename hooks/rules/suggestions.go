package rules

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

const (
	maxSuggestions = 5
	// A longer command would not fit a button, and is unlikely to recur.
	maxSuggestionBytes = 200
)

// Suggestions returns the rules to offer for "Always…", narrowest first. Each covers the
// whole call by itself, so a chain of different programs has none: see StepSuggestions.
// It is empty when no rule could cover the call.
func Suggestions(place Place, call Call) []Rule {
	d, tool, in := newDisk(place), toolOf(call), parseInput(call.Input)
	var offers []Rule
	switch {
	case runsShell(tool, in):
		return commandSuggestions(place, call)
	case tool == networkTool:
		offers = parseAll(hostSuggestions(in.text("host")))
	case shell.Among(tool, readTools), shell.Among(tool, editTools):
		offers = parseAll(fileSuggestions(d, tool, in))
	case tool == "WebFetch":
		if _, host, ok := parseURL(strings.TrimSpace(in.text("url"))); ok {
			offers = parseAll([]string{"WebFetch(domain:" + host + ")"})
		}
	case strings.ContainsAny(tool, "*()"):
	case strings.HasPrefix(tool, "mcp__"):
		offers = parseAll([]string{tool, mcpServer(tool)})
	case nameField(tool) != "" && !strings.ContainsAny(in.text(nameField(tool)), "*?"):
		offers = parseAll([]string{tool + "(" + in.text(nameField(tool)) + ")", tool})
	default:
		offers = parseAll([]string{tool})
	}
	return slices.DeleteFunc(offers, func(r Rule) bool { return Set{Allow: []Rule{r}}.Judge(place, call).Action != Allow })
}

// commandSuggestions sets aside whether the call asks to leave the sandbox, since a rule saved for that lets it.
func commandSuggestions(place Place, call Call) []Rule {
	in := parseInput(call.Input)
	delete(in, outsideField)
	call.Input, _ = json.Marshal(in) // What was decoded encodes.
	steps := Set{}.Judge(place, call).Steps
	if len(steps) == 0 {
		return nil
	}
	return slices.DeleteFunc(StepSuggestions(place, steps[0]), func(r Rule) bool {
		return Set{Offered: []Rule{r}}.Judge(place, call).Action != Allow
	})
}

// parseAll returns those of the texts that are rules, once each.
func parseAll(texts []string) (all []Rule) {
	for _, text := range texts {
		if r, err := Parse(text); err == nil && len(all) < maxSuggestions && !slices.Contains(all, r) {
			all = append(all, r)
		}
	}
	return all
}

// fileSuggestions names a file by its real, absolute path, so that the rule means the
// same if it is later widened to other projects.
func fileSuggestions(d *disk, tool string, in input) []string {
	name, use, ok := d.fileAccess(tool, in)
	if !ok {
		return nil
	}
	family, real := "Read", d.real(name)
	if use.Write {
		family = "Edit"
	}
	var suggested []string
	offer := func(dir, glob string) {
		// One tap must not allow the whole home folder.
		if within([]string{dir}, d.home) && glob != "" {
			return
		}
		spec := shell.EscapeGlob(dir)
		if rest, ok := under(d.home, dir); ok && d.home != "/" {
			spec = "~/" + shell.EscapeGlob(rest)
		}
		suggested = append(suggested, family+"("+path.Join(spec, glob)+")")
	}
	dir, extension := real, ""
	if use.Depth == programs.Itself || !isDir(real) {
		offer(real, "")
		dir = path.Dir(real)
		if ext := path.Ext(real); ext != path.Base(real) {
			extension = shell.EscapeGlob(ext)
		}
	}
	offer(dir, "**")
	if _, inside := under(d.folder, real); inside {
		if dir == d.folder && extension != "" && len(suggested) == 2 {
			suggested = suggested[:1] // The rule for the whole folder is offered last.
		}
		if extension != "" {
			offer(d.folder, "**/*"+extension)
		}
		offer(d.folder, "**")
	}
	return suggested
}

// StepSuggestions returns rules to offer for one step of a verdict, narrowest first.
// It is empty when no rule could cover the step.
func StepSuggestions(place Place, step Step) []Rule {
	if step.Key == "" {
		return nil
	}
	home := newDisk(place).place.Home
	at := strings.LastIndex(step.Key, programBreak) + 1
	wrappers, words := strings.ReplaceAll(step.Key[:at], programBreak, wordBreak), strings.Split(step.Key[at:], wordBreak)
	var suggested []string
	offer := func(words []string, tail string) {
		key := wrappers + strings.Join(words, wordBreak)
		if len(key) > maxSuggestionBytes || strings.ContainsAny(key, shell.Unknown+"\n") {
			return
		}
		var shown []string
		for word := range strings.SplitSeq(key, wordBreak) {
			if rest, ok := under(home, word); ok && home != "/" && (rest != "" || word == home) {
				word = homeMark + word[len(home):]
			}
			shown = append(shown, showWord(word))
		}
		suggested = append(suggested, "Bash("+strings.Join(shown, " ")+tail+")")
	}
	offer(words, "")
	for n := min(len(words), 3); n >= shortestPrefix(words) && !step.ExactOnly; n-- {
		if n == 1 || endsInSubcommand(words[:n]) || n == shortestPrefix(words) {
			offer(words[:n], " *")
		}
	}
	return slices.DeleteFunc(parseAll(suggested), func(r Rule) bool { return !r.command.matchesAllow(step.Key, home) })
}

// endsInSubcommand is true of a prefix worth keeping. After an option or a file, as in
// "rm -rf build *", a wildcard would look as if it were confined to that file.
func endsInSubcommand(prefix []string) bool {
	return !programs.TakesOnlyFiles(prefix[0]) && prefixWord().MatchString(prefix[len(prefix)-1])
}

var (
	prefixWord  = lazy.Regexp(`^[a-zA-Z][\w:-]*$`)
	interpreter = lazy.Regexp(`^(python|pypy|node|nodejs|ruby|perl|php|lua|luajit|rscript|r|julia|java|tclsh|expect|osascript|tsx|ts-node)[\d.]*$`)
)

const (
	// With these programs, any further argument can send data elsewhere or run a command.
	exactOnly = "curl wget http https xh nc ncat netcat socat telnet ftp sftp scp rsync ssh mosh aria2c openssl " +
		"awk gawk mawk sed psql mysql sqlite3 redis-cli mongosh vi vim nvim emacs ed ex gdb claude"
	// What these programs do depends on their subcommand.
	multiTools = "git gh glab npm pnpm yarn bun deno npx bunx uv uvx pip pip3 pipx poetry bundle go cargo docker podman " +
		"docker-compose kubectl helm aws gcloud az rclone terraform nix systemctl"
	// These subcommands run, or send, whatever comes next.
	openVerbs = "run exec x dlx eval api tool compose container submodule bisect shell develop"
)

// shortestPrefix is how many words a rule must fix before its * cannot stand
// for any code or any address. It may exceed the number of words.
func shortestPrefix(words []string) int {
	const never = 1 << 30
	name := strings.ToLower(path.Base(words[0]))
	n := 2
	switch {
	case shell.Among(name, multiTools):
		if len(words) > 1 && shell.Among(words[1], openVerbs) {
			n = 3
		}
		if len(words) > 2 && n == 3 && words[1] != "run" && shell.Among(words[2], openVerbs+" foreach") {
			return never
		}
	case interpreter().MatchString(name):
		if len(words) > 2 && words[1] == "-m" && strings.HasPrefix(name, "py") {
			return 3
		}
	case shell.Among(name, "sh bash zsh dash source ."):
	case shell.Among(name, exactOnly), shell.IsWrapper(name):
		return never
	default:
		return 1
	}
	if len(words) < n || slices.ContainsFunc(words[1:n], func(w string) bool { return strings.HasPrefix(w, "-") }) {
		return never
	}
	return n
}
