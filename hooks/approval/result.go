package approval

import (
	"sort"

	"conduit/conduit"
	"conduit/conduit/claude"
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
	asked, err := p.DB.Request(request)
	if err != nil {
		return err
	}
	ended := p.newResult(asked, output, failed)
	return p.DB.Update(func(tx *store.Tx) error {
		return p.Requests.Amend(tx, request, onCard(kindTool, func(_ *store.Request, card *toolCard) error {
			card.Result = ended
			return nil
		}))
	})
}

func (p *Policy) newResult(q store.Request, output string, failed bool) *result {
	r := &result{Failed: failed}
	if failed {
		r.ExitCode, output = claude.CutExitCode(output)
	} else if editsFile(q.Call.Tool) { // The card shows the diff already.
		return r
	}
	output = conduit.ToolOutput(p.Renderer, output)
	if p.ReasonToWithhold(q, output) == "" {
		r.Output = p.Renderer.Plain(md.Tail(output, ResultLength))
	}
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
