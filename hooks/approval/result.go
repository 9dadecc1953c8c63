package approval

import (
	"path/filepath"
	"sort"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/rules"
	"conduit/hooks/rules/lazy"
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
	// An unfinished escape sequence would take the start of a secret with it, so blanking comes first.
	output = ansi.Strip(p.Renderer.Redact(output))
	asked, err := p.DB.Request(request)
	if err != nil {
		return err
	}
	// A card has a warning if its call may have read something protected.
	secret := cardOf[toolCard](asked).Warning != "" || p.mayQuoteSecretFile(asked.Call, output)
	return p.DB.Update(func(tx *store.Tx) error {
		return p.Requests.Amend(tx, request, onCard(kindTool, func(q *store.Request, card *toolCard) error {
			card.Result = p.newResult(q.Call.Tool, output, failed)
			if secret {
				card.Result.Output = ""
			}
			return nil
		}))
	})
}

// mayQuoteSecretFile reports whether a call's output may have lines of a file that usually holds
// secrets: the call uses such a file, or the output has a private key or a diff of such a file.
func (p *Policy) mayQuoteSecretFile(call store.ToolCall, output string) bool {
	if disk.SecretReason("", []byte(output)) != "" {
		return true
	}
	isSecret := func(path string) bool { return disk.SecretReason(path) != "" }
	for _, header := range diffHeader().FindAllString(output, -1) {
		for word := range strings.FieldsSeq(header) {
			if isSecret(filepath.Base(strings.Trim(word, `"`))) {
				return true
			}
		}
	}
	return rules.UsesFile(p.ruleStore.place(call), ruleCall(call), isSecret)
}

// diffHeader matches the lines of a diff that name its files.
var diffHeader = lazy.Regexp(`(?m)^(diff|---|\+\+\+) .*`)

// exitLine is how Claude Code begins the output of a command that failed. It gives no code otherwise.
var exitLine = lazy.Regexp(`^Exit code (\d{1,3})(\n|$)`)

func (p *Policy) newResult(tool, output string, failed bool) *result {
	r := &result{Failed: failed}
	switch line := exitLine().FindStringSubmatch(output); {
	case failed && line != nil:
		r.ExitCode, output = line[1], output[len(line[0]):]
	case !failed && editsFile(tool): // The card shows the diff already.
		return r
	}
	output = strings.ReplaceAll(output, "\r\n", "\n")
	r.Output = p.Renderer.Plain(md.Tail(strings.Trim(output, "\n"), ResultLength))
	return r
}

// doc shows as much of the output's end as fits in room.
func (r *result) doc(renderer *md.Renderer, room int) md.Doc {
	if r == nil {
		return md.Doc{}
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
		return md.Format("%s.", said)
	}
	fits := sort.Search(ResultLength, func(n int) bool { return width(md.Visible(renderer.Plain(md.Tail(r.Output, n+1)))) > room })
	return md.Format("%s:\n%s", said, md.Block("", md.Tail(r.Output, fits)))
}
