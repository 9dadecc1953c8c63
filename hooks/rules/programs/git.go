package programs

import (
	"path"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

var gitOptions = shell.Options{
	Short:   "pPC:c:",
	Long:    "no-pager paginate no-optional-locks literal-pathspecs bare version help git-dir= work-tree= namespace=",
	Leading: true,
}

// GitCommand returns git's arguments from the subcommand on.
func GitCommand(args []shell.Word) []shell.Word {
	_, rest, _ := gitOptions.Parse(args)
	return rest
}

// Only these settings are safe with git -c, because most others can name a program to run.
var harmlessSetting = lazy.Regexp(`(?i)^(user\.(name|email)|color\.\w+|core\.quotepath|commit\.gpgsign|advice\.\w+)=|^core\.pager=cat$`)

// Each -C is joined to every path, so their number and length are bounded.
const (
	maxGitOptions = 8
	maxGitValue   = 512
)

func git(args []shell.Word) Use {
	options, rest, ok := gitOptions.Parse(args)
	if !ok || len(options) > maxGitOptions || slices.ContainsFunc(options, func(o shell.Option) bool {
		return o.Name == "-c" && !harmlessSetting().MatchString(o.Value.Text) || o.Value.Kind != shell.Literal || len(o.Value.Text) > maxGitValue
	}) {
		return Use{Problem: "its options can make git run another program", Opaque: true, Paths: guess("git", args), Repo: "."}
	}
	if len(rest) == 0 {
		return Use{Level: Reads}
	}
	use, known := gitVerb(rest[0].Text, rest[1:])
	if !known {
		use = Use{Paths: guess("git", rest[1:])}
		if shell.Among(rest[0].Text, "grep diff add archive") {
			use.Paths = Mentions(append(slices.Clone(rest[1:]), literal(".")), Access{Guess: true, Depth: Contents})
		}
	}
	use.Repo = "."
	for _, o := range options {
		switch o.Name {
		case "-C":
			use.Repo = from(use.Repo, o.Value).Text
		case "--git-dir", "--work-tree", "--bare", "--namespace", "-p", "--paginate", "--help":
			use.Level = Unknown
			use.Paths = append(use.Paths, Access{Word: o.Value, Depth: Names, Guess: true})
		}
	}
	if use.Repo != "." {
		use.Paths = append(use.Paths, Access{Word: literal(".")})
		for i, p := range use.Paths {
			use.Paths[i].Word = from(use.Repo, p.Word)
			if p.Word.Kind == shell.Glob { // the shell expands it where it stands
				use.Level = Unknown
			}
		}
	}
	return use
}

func from(dir string, w shell.Word) shell.Word {
	if !path.IsAbs(w.Text) {
		w.Text = dir + "/" + w.Text
	}
	return w
}

// verb is a git subcommand in the forms that stay within its level.
type verb struct {
	level       Level
	short, long string
	files       string // options whose value is a file
	writes      bool   // its operands are files that it changes
}

var gitVerbs = map[string]verb{
	"status":    {level: Reads, short: "bsvzu?", long: "short branch porcelain untracked-files ignored"},
	"blame":     {level: Reads, short: "elnswCML:", long: "porcelain line-porcelain date="},
	"ls-files":  {level: Reads, short: "cdimostuz", long: "cached deleted modified others ignored stage exclude-standard error-unmatch"},
	"add":       {level: Builds, short: "AnNuv", long: "all update intent-to-add"},
	"commit":    {level: Builds, short: "aqsvm:F:", long: "all amend no-edit allow-empty quiet signoff message= file= author= fixup=", files: "-F --file"},
	"init":      {level: Builds, short: "qb:"},
	"mv":        {level: Builds, short: "v", writes: true},
	"rm":        {level: Builds, short: "qr", long: "cached", writes: true},
	"switch":    {level: Builds, short: "qc:", long: "create= detach"},
	"fetch":     {level: Reaches, short: "pqtv", long: "all prune tags depth= unshallow"},
	"pull":      {level: Reaches, short: "qrv", long: "rebase no-rebase ff-only no-edit autostash"},
	"push":      {level: Reaches, short: "quv", long: "set-upstream tags follow-tags dry-run"},
	"merge":     {level: Reaches, short: "qm:", long: "no-ff ff-only squash no-edit abort continue"},
	"rebase":    {level: Reaches, short: "q", long: "onto= abort continue skip autostash autosquash"},
	"revert":    {level: Reaches, short: "n", long: "no-edit abort continue"},
	"ls-remote": {level: Reaches, long: "heads tags"},

	"check-ignore": {level: Reads, short: "qv", long: "verbose no-index"},
	"for-each-ref": {level: Reads, long: "count= format= sort= merged= contains="},
	"cherry-pick":  {level: Reaches, short: "nx", long: "abort continue"},
}

const gitHistory = "log show diff shortlog rev-parse rev-list describe merge-base ls-tree cat-file show-ref name-rev"

func gitVerb(name string, args []shell.Word) (Use, bool) {
	if v, ok := gitVerbs[name]; ok {
		return v.describe(args)
	}
	if shell.Among(name, gitHistory) {
		return history(args)
	}
	first := ""
	if len(args) > 0 {
		first = args[0].Text
	}
	switch name {
	case "grep":
		options, operands, ok := shell.Options{Short: "cEFhHiIlLnoPqvwA:B:C:e:", Long: "cached line-number"}.Parse(args)
		return search(options, operands, Access{Depth: Contents}), ok
	case "branch", "tag":
		if name == "tag" && first == "-a" {
			return verb{level: Builds, short: "am:"}.describe(args)
		}
		return refs(args)
	case "config":
		return config(args)
	case "remote":
		return Use{Level: Reads}, len(args) == 0 || len(args) == 1 && first == "-v" || len(args) == 2 && first == "get-url"
	case "worktree":
		return Use{Level: Reads}, len(args) == 1 && first == "list"
	case "reflog":
		if first == "" || first == "show" || numberOption().MatchString(first) {
			return history(args)
		}
	case "stash":
		if shell.Among(first, "list show") {
			return history(args[1:])
		}
		if first == "" || first[0] == '-' || shell.Among(first, "push pop apply") {
			return verb{level: Builds, short: "qum:", long: "include-untracked keep-index index message="}.describe(args)
		}
	case "checkout":
		return checkout(args)
	case "reset": // these forms leave the files as they are
		return verb{level: Builds, short: "q", long: "soft mixed"}.describe(args)
	case "restore":
		use, ok := verb{level: Builds, long: "staged"}.describe(args)
		return use, ok && first == "--staged"
	}
	return Use{}, false
}

// checkout describes making a branch or moving to one. Its other forms throw away uncommitted work.
func checkout(args []shell.Word) (Use, bool) {
	options, operands, ok := shell.Options{Short: "qb:"}.Parse(args)
	if !ok || len(operands) > 1 || slices.ContainsFunc(operands, func(w shell.Word) bool { return !branchName().MatchString(w.Text) }) {
		return Use{}, false
	}
	paths := append(each(operands, Access{Ref: !shell.Has(options, "-b")}), values(options, "")...)
	return Use{Level: Builds, Paths: paths}, true
}

var (
	branchName   = lazy.Regexp(`^(-|\w[\w./~^-]*)$`)
	numberOption = lazy.Regexp(`^-(n?\d*|-oneline)$`)
	// This matches a refspec that forces or deletes, and a remote that is a command or an address.
	riskyRemote = lazy.Regexp(`^\+|:`)
)

func (v verb) describe(args []shell.Word) (Use, bool) {
	options, operands, ok := shell.Options{Short: v.short, Long: v.long}.Parse(args)
	if v.level == Reaches && slices.ContainsFunc(operands, func(w shell.Word) bool { return riskyRemote().MatchString(w.Text) }) {
		ok = false
	}
	paths := append(each(operands, Access{Write: v.writes, Depth: Names}), values(options, v.files)...)
	return Use{Level: v.level, Paths: paths}, ok
}

// history describes the subcommands that print commits and differences. They
// have too many options to list, so the few that write or run are named.
func history(args []shell.Word) (Use, bool) {
	options, operands, ok := open.Parse(args)
	if !ok || bans("-O --output --ext-diff --no-index --textconv --filters --show-signature --help --resolve-git-dir", withoutText(args)) {
		return Use{}, false
	}
	paths := each(operands, Access{Depth: Names})
	// REV:FILE and -L1,9:FILE print a file too.
	for _, w := range args {
		if at := strings.LastIndexByte(w.Text, ':'); at >= 0 && !strings.HasPrefix(w.Text, "--") {
			paths = append(paths, Access{Word: literal(w.Text[at+1:])})
		}
	}
	return Use{Level: Reads, Paths: append(paths, values(options, "")...)}, true
}

// withoutText drops harmless options that look like abbreviations of banned ones.
func withoutText(args []shell.Word) []shell.Word {
	return slices.DeleteFunc(slices.Clone(args), func(w shell.Word) bool { return w.Text == "--text" })
}

var refOptions = shell.Options{
	Short: "alrv",
	Long:  "all list remotes verbose show-current color no-color merged= no-merged= contains= points-at= sort= format=",
}

// refs describes listing and creating branches and tags.
func refs(args []shell.Word) (Use, bool) {
	if n := len(args); n > 0 && shell.Among(args[n-1].Text, "--merged --no-merged --contains") {
		args = append(slices.Clip(args), literal("HEAD"))
	}
	options, operands, ok := refOptions.Parse(args)
	use := Use{Level: Reads, Paths: globs(args)}
	if len(operands) > 0 && !shell.Has(options, "-l --list") || len(globs(optionValues(options))) > 0 {
		use.Level = Builds
	}
	return use, ok
}

func config(args []shell.Word) (Use, bool) {
	options, operands, ok := shell.Options{
		Short: "l", Long: "get get-all get-regexp list global local system show-origin", Leading: true,
	}.Parse(args)
	reads := shell.Has(options, "-l --list --get --get-all --get-regexp") ||
		len(operands) == 1 && strings.Contains(operands[0].Text, ".") ||
		len(operands) > 0 && shell.Among(operands[0].Text, "get list")
	if !ok || !reads || len(globs(args)) > 0 {
		return guarded("it changes git's settings, which can run code later"), true
	}
	// Only these settings may be read, because others can hold tokens.
	if len(operands) == 1 && shell.Among(operands[0].Text, "user.name user.email") {
		return Use{Level: Reads}, true
	}
	return Use{}, false
}
