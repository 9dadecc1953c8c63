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

// finding is a reason that stands whatever the allow rules say.
type finding struct {
	weight int
	reason string
}

// The weights, lightest first.
const (
	unobjected = iota
	asks
	guards
	denies
)

func (f *finding) add(weight int, reason string) {
	if weight > f.weight {
		*f = finding{weight, reason}
	}
}

func (f finding) verdict() Verdict {
	if f.weight == denies {
		return Verdict{Action: Deny, Reason: f.reason}
	}
	return Verdict{Reason: f.reason, Guarded: f.weight == guards}
}

// shown shortens a path for a reason.
func (j *judge) shown(name string) string {
	if rest, ok := under(j.disk.place.Folder, name); ok && rest != "" {
		name = rest
	} else if rest, ok := under(j.disk.place.Home, name); ok {
		name = path.Join("~", rest)
	}
	return clip(strings.ReplaceAll(name, shell.Unknown, "…"))
}

// clip keeps a quotation in a reason short. The call itself is shown whole.
func clip(text string) string {
	const most = 120
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// inspect applies deny rules and protections to one path.
func (j *judge) inspect(f *finding, t target, use programs.Access) {
	// A guessed word that names no file is most likely no path.
	if !use.Guess || use.Write || j.disk.exists(t) {
		bans := j.bans()
		for i := range bans {
			b := &bans[i]
			if !slices.ContainsFunc(t.names, b.catches) {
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
		weight := asks
		if use.Depth == programs.Contents {
			weight = guards
		}
		f.add(weight, j.shown(t.written)+" holds protected files")
	}
	if use.Depth == programs.Contents && f.weight < guards {
		if use.Write && !use.Guess && j.protect.holdsStartup(t) {
			f.add(asks, j.shown(t.written)+" can hold files that run code later")
		}
		j.inspectContents(f, t, use)
	}
}

// inspectContents looks in a folder for denied files, and for links that would
// take the command to protected ones.
func (j *judge) inspectContents(f *finding, t target, use programs.Access) {
	bans := slices.DeleteFunc(slices.Clone(j.bans()), func(b ban) bool { return !use.Write && !shell.Among(b.rule.tool, readTools) })
	bans = slices.DeleteFunc(bans, func(b ban) bool {
		return !slices.ContainsFunc(b.bases, func(base string) bool {
			related := slices.ContainsFunc(t.names, func(name string) bool { return within([]string{base}, name) }) || within(t.names, base)
			return related || use.Follows
		})
	})
	if len(bans) == 0 && !use.Follows {
		return
	}
	skip := []string{".git", "node_modules"}
	if use.Follows {
		skip = nil
	}
	for _, root := range t.real {
		j.disk.search(root, skip, func(name string, e fs.DirEntry) bool {
			if use.Follows && e.Type() == fs.ModeSymlink {
				j.inspectLink(f, name, use)
			}
			opened := use.Only == nil || slices.ContainsFunc(use.Only, func(glob string) bool { return doublestar.MatchUnvalidated(glob, e.Name()) })
			if opened && !e.IsDir() {
				lower := strings.ToLower(name)
				if at := slices.IndexFunc(bans, func(b ban) bool { return b.catches(lower) }); at >= 0 {
					f.add(guards, "it reaches "+j.shown(name)+", which "+bans[at].rule.String()+" denies")
				}
			}
			return f.weight >= guards
		})
	}
}

func (j *judge) inspectLink(f *finding, name string, use programs.Access) {
	t := j.disk.locate(name)
	j.strayed = j.strayed || !j.disk.inside(t)
	key := visit{t.real[0], use.Write}
	if j.followed[key] {
		return
	}
	j.followed[key] = true
	var linked finding
	j.inspect(&linked, t, use)
	// The command may never get as far as the link, so a person decides.
	f.add(min(linked.weight, guards), linked.reason)
}

type visit struct {
	name  string
	write bool
}
