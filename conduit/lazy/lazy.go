// Package lazy puts off compiling a regular expression until it is used. The program has hundreds,
// and `conduit hook`, which starts around every tool call, needs almost none of them.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is regexp.MustCompile at the first call of the function that it returns.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
