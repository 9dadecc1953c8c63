package conduit

import "conduit/conduit/store"

// ProgressOutside is the snapshot of a conversation's oldest turn that is shown in any chat
// but the given one. It is zero if there is none.
func (o *Outbox) ProgressOutside(conversation int64, chat store.Address) (p Progress) {
	chat.Thread = ""
	o.mu.Lock()
	for at, s := range o.senders {
		for _, st := range s.statuses {
			if at != chat && st.progress.Conversation == conversation && (p.Turn == "" || st.progress.Since.Before(p.Since)) {
				p = st.progress
			}
		}
	}
	o.mu.Unlock()
	return o.r.fitToShow(p)
}
