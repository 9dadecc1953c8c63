package approval

import (
	"context"
	"errors"

	"conduit/conduit"
	"conduit/conduit/store"
)

// Only a tap approves. Words that do no more than agree are not a refusal either, so they leave the card open.
var (
	errTapAllow   = errors.New("only a tap can allow that, so the card is still open: tap Allow on it")
	errTapApprove = errors.New("only a tap can approve the plan, so its card is still open: tap Approve on it")
)

// Reply refuses the call, and passes the owner's words on to Claude.
func (toolPresenter) Reply(q *store.Request, _ int, words string) error {
	if isAssent(words) {
		return errTapAllow
	}
	settleByOwner(q, store.Denied, words)
	return nil
}

// pointToButton takes a bare assent that is typed below a waiting card. Queued, it would reach
// Claude after the turn, and agree to whatever that had ended by asking.
func (p *Policy) pointToButton(_ context.Context, a *conduit.Action) error {
	if !isAssent(a.Words) {
		return conduit.ErrPass
	}
	waiting, err := p.Requests.PendingAt(a.From, a.Audience())
	if err != nil {
		return err
	}
	for _, q := range waiting {
		switch q.Kind {
		case kindTool:
			return errTapAllow
		case kindPlan:
			return errTapApprove
		}
	}
	return conduit.ErrPass
}
