package approval

import "conduit/conduit/store"

// Reply refuses the call, and passes the owner's words on to Claude.
func (toolPresenter) Reply(q *store.Request, _ int, words string) error {
	settleByOwner(q, store.Denied, words)
	return nil
}
