package programs

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"conduit/hooks/rules/shell"
)

func create(args []shell.Word) (Use, bool) {
	_, operands, ok := shell.Options{Short: "pv", Long: "parents"}.Parse(args)
	return Use{Level: Builds, Paths: each(operands, Access{Write: true})}, ok
}

// transfer describes cp and mv.
func transfer(name string, args []shell.Word) (Use, bool) {
	_, operands, ok := shell.Options{Short: "afinprRuv", Long: "recursive force"}.Parse(args)
	if !ok || len(operands) < 2 || operands[len(operands)-1].Kind != shell.Literal {
		return Use{}, false
	}
	sources, target := operands[:len(operands)-1], operands[len(operands)-1]
	if name == "mv" && strings.HasPrefix(target.Text, "/dev/") { // it would replace the device
		return Use{}, false
	}
	paths := slices.Concat(
		// Links in a source are followed now, because later steps use them under a new name that cannot be checked.
		each(sources, Access{Write: name == "mv", Depth: Contents, Follows: true}),
		// cp writes through the links that it meets in the target.
		each(sources, Access{Write: true, Depth: Contents, Follows: true, Into: target.Text}),
		[]Access{{Word: target, Write: true}},
	)
	return Use{Level: Builds, Paths: paths}, true
}

// plainSed matches scripts that only print, delete and substitute. The rest of
// the language can read and write files, and run commands.
var plainSed = sync.OnceValue(func() *regexp.Regexp {
	// A bracket expression may hide the delimiter, so only simple ones pass.
	const (
		pattern     = `(?:[^D\\\[\n]|\\[^\n]|\[\^?\[:\w+:\]\]|\[\^?[^D\\\[\]^\n][^D\\\[\]\n]*\])*`
		replacement = `(?:[^D\\\n]|\\[^\n])*`
	)
	with := func(delimiter, expr string) string { return strings.ReplaceAll(expr, "D", delimiter) }
	address := with("/", `(?:\+?\d+|\$|D`+pattern+`D)`)
	substitute := `|sD` + pattern + `D` + replacement + `D[gpI\d]*`
	action := `[pdq=]` + with("/", substitute) + with(`\|`, substitute) + with("#", substitute)
	command := ` *(?:` + address + `(?:,` + address + `)?)? *(?:` + action + `) *`
	return regexp.MustCompile(`^` + command + `(?:;` + command + `)*;?$`)
})

func sed(args []shell.Word) (Use, bool) {
	options, operands, ok := shell.Options{Short: "nErsi?e:"}.Parse(args)
	var scripts []shell.Word
	for _, o := range options {
		if o.Name == "-e" {
			scripts = append(scripts, o.Value)
		}
		// The suffix of a backup can name another file.
		ok = ok && (o.Name != "-i" || o.Value.Text == "")
	}
	// BSD's -i takes its empty suffix as a word. GNU's sed would then take the script for a file.
	var either []shell.Word
	if scripts == nil && shell.Has(options, "-i") && len(operands) > 1 && operands[0].Text == "" {
		operands = operands[1:]
		either = operands[:1]
	}
	if scripts == nil && len(operands) > 0 {
		scripts, operands = operands[:1], operands[1:]
	}
	for _, script := range scripts {
		ok = ok && script.Kind == shell.Literal && plainSed().MatchString(script.Text)
	}
	if shell.Has(options, "-i") {
		return Use{Level: Builds, Paths: each(slices.Concat(either, operands), Access{Write: true})}, ok
	}
	return Use{Level: Reads, Paths: each(operands, Access{})}, ok
}
