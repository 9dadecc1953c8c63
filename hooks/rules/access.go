package rules

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// finding is an objection to a call, which no allow rule can override.
type finding struct {
	severity int
	reason   string
}

// These are the severities of a finding, from the least to the most severe.
const (
	noObjection = iota
	asks        // No rule can cover it, though a preset may still run it in a sandbox.
	doubts      // It may reach a path that is denied, which a sandbox would hide from it.
	guards      // The owner must decide, with or without a sandbox.
	denies
)

func (f *finding) add(severity int, reason string) {
	if severity > f.severity {
		*f = finding{severity, reason}
	}
}

func (f finding) verdict() Verdict {
	if f.severity == denies {
		return Verdict{Action: Deny, Reason: f.reason}
	}
	return Verdict{Reason: f.reason, Guarded: f.severity >= doubts}
}

// shown shortens a path for use in a verdict's reason.
func (j *judge) shown(name string) string {
	if rest, ok := under(j.disk.place.Folder, name); ok && rest != "" {
		name = rest
	} else if rest, ok := under(j.disk.place.Home, name); ok {
		name = path.Join("~", rest)
	}
	return j.clip(strings.ReplaceAll(name, shell.Unknown, "…"))
}

// clip keeps a quotation in a reason short. The call itself is shown whole.
func (j *judge) clip(text string) string {
	const most = 120
	if redact := j.disk.place.Redact; redact != nil {
		text = redact(text)
	}
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// inspect applies deny rules and protections to one path.
func (j *judge) inspect(f *finding, t target, use programs.Access) {
	if j.finder != nil {
		j.finder.visitPath(t, use)
	}
	// A guessed word that names no file is most likely not a path.
	if !use.Guess || use.Write || j.disk.exists(t) {
		pathDenies := j.pathDenies()
		for i := range pathDenies {
			b := &pathDenies[i]
			if !slices.ContainsFunc(t.names, b.matches) {
				continue
			}
			switch reads := shell.Among(b.rule.tool, readTools); {
			case reads && (!use.Guess || j.disk.exists(t)), use.Write && !use.Guess:
				f.add(denies, "denied by "+b.rule.String())
			case use.Guess:
				f.add(guards, "it may change "+j.shown(t.written)+", which "+b.rule.String()+" denies")
			}
		}
	}
	if use.Write && slices.ContainsFunc(t.names, claudeMemory().MatchString) {
		f.add(guards, "later sessions will read "+j.shown(t.written)+" as Claude Code's memory")
	}
	if j.protect.secret(t, use.Write) {
		f.add(guards, j.shown(t.written)+" is protected")
	}
	if (use.Write || use.Guess) && j.protect.runsLater(t) {
		if use.Write {
			f.add(guards, "changing "+j.shown(t.written)+" can make code run later")
		}
		f.add(asks, "it may change "+j.shown(t.written)+", which can make code run later")
	}
	if use.Depth == programs.Itself {
		return
	}
	if j.protect.holdsSecret(t) {
		severity := asks
		if use.Depth == programs.Contents {
			severity = guards
		}
		f.add(severity, j.shown(t.written)+" holds protected files")
	}
	if use.Depth == programs.Contents && f.severity < doubts {
		if use.Write && !use.Guess && j.protect.holdsStartup(t) {
			f.add(asks, j.shown(t.written)+" can hold files that run code later")
		}
		j.inspectContents(f, t, use)
	}
}

// inspectContents looks in a folder for denied files, and for links that would
// take the command to protected ones.
func (j *judge) inspectContents(f *finding, t target, use programs.Access) {
	pathDenies := slices.DeleteFunc(slices.Clone(j.pathDenies()), func(b pathDeny) bool {
		forbidsUse := use.Write || shell.Among(b.rule.tool, readTools)
		isInReach := use.Follows && len(b.bases) > 0 || slices.ContainsFunc(t.names, b.overlaps)
		return !forbidsUse || !isInReach
	})
	if len(pathDenies) == 0 && !use.Follows {
		return
	}
	for _, root := range t.real {
		j.disk.search(root, unsearchedFolders(use), func(name string, e fs.DirEntry) bool {
			if use.Follows && e.Type() == fs.ModeSymlink {
				j.inspectLink(f, name, use)
			}
			if opensEntry(use, e) {
				lower := strings.ToLower(name)
				if at := slices.IndexFunc(pathDenies, func(b pathDeny) bool { return b.matches(lower) }); at >= 0 {
					f.add(doubts, "it reaches "+j.shown(name)+", which "+pathDenies[at].rule.String()+" denies")
				}
			}
			return f.severity >= doubts
		})
	}
}

// unsearchedFolders names the large folders that a check of a folder's contents skips.
// It skips none if the command follows links, since any of them may hold one.
func unsearchedFolders(use programs.Access) []string {
	if use.Follows {
		return nil
	}
	return []string{".git", "node_modules"}
}

// opensEntry reports whether a command that reads a folder's contents opens this entry as a file.
func opensEntry(use programs.Access, e fs.DirEntry) bool {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, e.Name()) }
	return !e.IsDir() && (use.Only == nil || slices.ContainsFunc(use.Only, matches))
}

func (j *judge) inspectLink(f *finding, name string, use programs.Access) {
	t := j.disk.locate(name)
	j.leavesFolder = j.leavesFolder || !j.disk.inside(t)
	key := visit{t.real[0], use.Write}
	if j.followed[key] {
		return
	}
	j.followed[key] = true
	var linked finding
	j.inspect(&linked, t, use)
	// The command may never get as far as the link, so a person decides.
	f.add(min(linked.severity, doubts), linked.reason)
}

type visit struct {
	name  string
	write bool
}
