package programs

import (
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

// reader is a program whose operands are all files that it reads.
type reader struct {
	shell.Options
	banned string // with open options, those that do more than read the operands
	depth  Depth
	here   bool // with no operand it reads the current folder
	single bool // a second operand would be written
}

var open = shell.Options{Open: true}

var readers = map[string]reader{
	"[":         {Options: open},
	"[[":        {Options: open},
	"test":      {Options: open},
	"cat":       {Options: open},
	"cmp":       {Options: open},
	"comm":      {Options: open},
	"df":        {Options: open},
	"fold":      {Options: open},
	"head":      {Options: open},
	"nl":        {Options: open},
	"od":        {Options: open},
	"readlink":  {Options: open},
	"realpath":  {Options: open},
	"rev":       {Options: open},
	"stat":      {Options: open},
	"tac":       {Options: open},
	"tail":      {Options: open},
	"wc":        {Options: open, banned: "--files0-from"},
	"ls":        {Options: open, banned: "-L --dereference", here: true},
	"du":        {Options: open, banned: "-L -X --dereference --files0-from --exclude-from", depth: Names, here: true},
	"md5sum":    {},
	"sha1sum":   {},
	"sha256sum": {},
	"shasum":    {Options: shell.Options{Short: "a:"}},
	"base64":    {Options: shell.Options{Short: "dw:", Long: "decode"}},
	"column":    {Options: shell.Options{Short: "ts:"}},
	"cut":       {Options: shell.Options{Short: "sb:c:d:f:", Long: "complement delimiter= fields= characters="}},
	"diff":      {Options: shell.Options{Short: "abBciNpqrsuwyU:x:", Long: "brief color unified recursive exclude="}, depth: Contents},
	"file":      {Options: shell.Options{Short: "bi", Long: "brief mime mime-type"}},
	"hexdump":   {Options: shell.Options{Short: "Cvn:s:"}},
	"paste":     {Options: shell.Options{Short: "sd:"}},
	"sort":      {Options: shell.Options{Short: "bdfghMnrsuVzk:t:", Long: "reverse unique numeric-sort stable key="}},
	"tree":      {Options: shell.Options{Short: "adfFhiL:I:P:", Long: "dirsfirst gitignore noreport"}, depth: Names, here: true},
	"uniq":      {Options: shell.Options{Short: "cdiuf:s:w:", Long: "count"}, single: true},
	"xxd":       {Options: shell.Options{Short: "pl:s:"}, single: true},
}

func (r reader) describe(args []shell.Word) (Use, bool) {
	options, operands, ok := r.Parse(args)
	if !ok || bans(r.banned, args) || r.single && (len(operands) > 1 || len(globs(args)) > 0 || optionAfterOperand(args, operands)) {
		return Use{}, false
	}
	like := Access{Depth: r.depth, Follows: r.depth == Contents}
	if r.here && (shell.Has(options, "-R") || bans("--recursive", args)) {
		like.Depth = Names
	}
	// The operands may really be the values of options.
	if r.here && (len(operands) == 0 || slices.ContainsFunc(options, mayTakeValue)) {
		operands = append(operands, literal("."))
	}
	paths := slices.Concat(each(operands, like), values(options, ""))
	return Use{Level: Reads, Paths: paths, TakesFound: r.Open}, true
}

func mayTakeValue(o shell.Option) bool {
	return len(o.Name) > 2 && o.Value.Text == "" || shell.Among(o.Name, "-I -w -T -d -B -t")
}

// optionAfterOperand reports whether an option follows an operand. Some programs take such a word
// for a file to write.
func optionAfterOperand(args, operands []shell.Word) bool {
	return len(operands) > 0 && slices.IndexFunc(args, func(w shell.Word) bool { return w.Text == operands[0].Text }) != len(args)-1
}

// bans reports whether any word could be one of the options, in a cluster or
// abbreviated. It ignores position, which unknown options make uncertain.
func bans(banned string, args []shell.Word) bool {
	for option := range strings.FieldsSeq(banned) {
		for _, w := range args {
			name, _, _ := strings.Cut(w.Text, "=")
			long := strings.HasPrefix(name, "--")
			if long && len(name) > 2 && strings.HasPrefix(option, name) ||
				!long && len(option) == 2 && strings.HasPrefix(name, "-") && strings.Contains(name, option[1:]) {
				return true
			}
		}
	}
	return false
}

// values returns the values of the named options as files. A value that is not
// literal counts too, since it may spill over into operands.
func values(options []shell.Option, names string) (paths []Access) {
	for _, o := range options {
		if o.Value.Kind != shell.Literal {
			paths = append(paths, Access{Word: o.Value, Depth: Contents})
		} else if shell.Among(o.Name, names) {
			paths = append(paths, Access{Word: o.Value})
		}
	}
	return paths
}

func changeDir(args []shell.Word) (Use, bool) {
	if len(args) == 0 {
		return Use{}, true
	}
	ok := len(args) == 1 && strings.IndexAny(args[0].Text, "-+") != 0
	return Use{Level: Reads, Paths: each(args, Access{})}, ok
}

func date(args []shell.Word) (Use, bool) {
	options, operands, ok := shell.Options{Short: "uRI?d:", Long: "utc iso-8601 date="}.Parse(args)
	sets := slices.ContainsFunc(operands, func(w shell.Word) bool { return !strings.HasPrefix(w.Text, "+") })
	return Use{Level: Reads, Paths: append(values(options, ""), globs(operands)...)}, ok && !sets
}

var grepOptions = shell.Options{
	Short: "0123456789abcEFGhHiIlLnoPqrRsvwxzZA:B:C:e:f:m:",
	Long: "color colour count extended-regexp fixed-strings perl-regexp ignore-case invert-match line-number " +
		"line-buffered files-with-matches files-without-match no-filename with-filename null only-matching quiet " +
		"recursive word-regexp binary-files= context= after-context= before-context= max-count= regexp= " +
		"include= exclude= exclude-dir=",
}

func grep(args []shell.Word) (Use, bool) {
	options, operands, ok := grepOptions.Parse(args)
	like := Access{Follows: shell.Has(options, "-R")}
	if shell.Has(options, "-r -R --recursive") {
		like.Depth = Contents
	}
	if !shell.Has(options, "--exclude") {
		like.Only = nameFilters(options, "--include")
	}
	return search(options, operands, like), ok
}

var ripgrepOptions = shell.Options{
	Short: "0abcFHiIlLnNopPqsSuUvwxA:B:C:e:f:g:m:M:r:t:T:",
	Long: "files hidden no-ignore count count-matches fixed-strings ignore-case smart-case invert-match line-number " +
		"no-line-number heading no-heading no-filename with-filename files-with-matches files-without-match json " +
		"multiline multiline-dotall no-messages only-matching pcre2 stats vimgrep word-regexp color= context= after-context= " +
		"before-context= glob= max-count= max-columns= max-depth= regexp= replace= sort= type= type-not=",
}

func ripgrep(args []shell.Word) (Use, bool) {
	options, operands, ok := ripgrepOptions.Parse(args)
	like := Access{Depth: Contents, Follows: shell.Has(options, "-L")}
	if shell.Has(options, "--files") {
		like.Depth = Names
	}
	if !shell.Has(options, "-t --type") {
		like.Only = nameFilters(options, "-g --glob")
	}
	return search(options, operands, like), ok
}

func search(options []shell.Option, operands []shell.Word, like Access) Use {
	if !shell.Has(options, "-e -f --regexp --files") && len(operands) > 0 {
		// A pattern that the shell expands may or may not leave operands behind.
		if operands[0].Kind != shell.Literal {
			operands = append(orHere(slices.Clone(operands[1:])), operands[0])
		} else if len(globs(optionValues(options))) == 0 {
			operands = operands[1:]
		}
	}
	if like.Depth != Itself {
		operands = orHere(operands)
	}
	return Use{Level: Reads, Paths: append(each(operands, like), values(options, "-f")...), TakesFound: true}
}

func optionValues(options []shell.Option) []shell.Word {
	words := make([]shell.Word, len(options))
	for i, o := range options {
		words[i] = o.Value
	}
	return words
}

var extensionFilter = lazy.Regexp(`^(?:\*\*/)?(\*\.(?:\w+|\{[\w,]{1,100}\}))$`)

// NameFilter returns a search filter as a glob on file names, if it is as
// simple as "*.go".
func NameFilter(filter string) []string {
	if m := extensionFilter().FindStringSubmatch(filter); m != nil {
		return m[1:]
	}
	return nil
}

func nameFilters(options []shell.Option, names string) (only []string) {
	for _, o := range options {
		if shell.Among(o.Name, names) {
			filter := NameFilter(o.Value.Text)
			if filter == nil {
				return nil
			}
			only = append(only, filter...)
		}
	}
	return only
}

const (
	findFlags = "( ) ! , -a -and -o -or -not -print -print0 -ls -prune -quit -empty -depth -xdev -true -false " +
		"-readable -writable -executable"
	findValued = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type -size -perm -user -group " +
		"-maxdepth -mindepth -mtime -mmin -ctime -cmin -atime -amin -newermt -printf"
)

func find(args []shell.Word) (Use, bool) {
	roots, rest := shell.FindRoots(args)
	use := Use{Level: Reads, Paths: append(each(roots, Access{Depth: Names}), globs(rest)...)}
	if len(args) > 0 && shell.Among(args[0].Text, "-H -L -P") {
		return use, false
	}
	for len(rest) > 0 {
		switch word := rest[0].Text; {
		case shell.Among(word, findFlags):
			rest = rest[1:]
		case len(rest) > 1 && shell.Among(word, findValued):
			rest = rest[2:]
		case len(rest) > 1 && word == "-newer":
			use.Paths, rest = append(use.Paths, Access{Word: rest[1]}), rest[2:]
		default:
			return use, false
		}
	}
	return use, true
}

// A jq filter can read the environment and load modules.
var jqEscapes = lazy.Regexp(`(^|[^.\w])(env|ENV|import|include|modulemeta)\b`)

func jq(args []shell.Word) (Use, bool) {
	_, operands, ok := shell.Options{Short: "acCejMnrRsS", Long: "raw-output compact-output slurp sort-keys tab"}.Parse(args)
	if !ok || len(operands) == 0 || jqEscapes().MatchString(operands[0].Text) {
		return Use{}, false
	}
	return Use{Level: Reads, Paths: append(each(operands[1:], Access{}), globs(operands[:1])...)}, true
}
