package approval

import (
	"regexp"
	"sort"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// ResultLength is how many characters from the end of a tool's result its card can show.
const ResultLength = 3000

// result is how a call that a card allowed has ended.
type result struct {
	Output   string `json:"output"`
	Failed   bool   `json:"failed"`
	ExitCode string `json:"exit_code,omitempty"`
}

// Ended adds a tool's result to its card, if the owner has asked for that.
func (p *Policy) Ended(request, output string, failed bool) error {
	if !p.settings.ShowResults {
		return nil
	}
	output = p.router.Redactor.Replace(ansi.Strip(output)) // first, as a secret that is cut is not recognised
	return p.router.Update(func(tx *store.Tx) error {
		return p.router.Requests.Amend(tx, request, onCard(kindTool, func(q *store.Request, card *toolCard) error {
			card.Result = newResult(q.Call.Tool, output, failed)
			if card.Warning != "" {
				card.Result.Output = "" // it may be what is protected
			}
			return nil
		}))
	})
}

// exitLine is how Claude Code begins the output of a command that failed. It gives no code otherwise.
var exitLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^Exit code (\d{1,3})(\n|$)`) })

func newResult(tool, output string, failed bool) *result {
	r := &result{Failed: failed}
	switch line := exitLine().FindStringSubmatch(output); {
	case failed && line != nil:
		r.ExitCode, output = line[1], output[len(line[0]):]
	case !failed && editsFile(tool): // the card has the diff already
		return r
	}
	output = strings.ReplaceAll(output, "\r\n", "\n")
	r.Output = md.Tail(strings.Trim(output, "\n"), ResultLength)
	return r
}

// markdown shows as much of the output's end as fits in room.
func (r *result) markdown(room int) string {
	if r == nil {
		return ""
	}
	said := "It failed"
	switch {
	case r.ExitCode != "":
		said += " with exit code " + r.ExitCode
	case !r.Failed && r.Output == "":
		said = "It succeeded"
	case !r.Failed:
		said = "Result"
	}
	if r.Output == "" {
		return said + "."
	}
	fits := sort.Search(ResultLength, func(n int) bool { return width(md.Visible(md.Tail(r.Output, n+1))) > room })
	return said + ":\n" + md.Block("", md.Tail(r.Output, fits))
}
