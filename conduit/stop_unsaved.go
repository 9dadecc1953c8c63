package conduit

import (
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

// While the database takes no writes, intake waits, and so may any loop. What is running may be
// what fills the disk, so this file has a Stop that needs neither the database nor a loop. The
// channel still delivers that Stop in the usual way, once it can be stored.

// AddStopper adds a function that ends what runs in a conversation besides Claude, and counts it.
// It must neither write nor wait.
func (r *Router) AddStopper(stop func(conversation int64) int) { r.stoppers = append(r.stoppers, stop) }

// IsStop says whether typed words are /stop, under any of its names.
func (r *Router) IsStop(text string) bool {
	match := commandPattern().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	command, _ := r.command(match[1])
	return command.Name == "stop"
}

// StopUnsaved is /stop for a database that takes no writes. It ends the processes of every
// conversation, since the owner cannot then find out which is to blame, and a task has no chat.
func (r *Router) StopUnsaved() {
	for _, ch := range r.Conversations.children.Range {
		ch.(*child).stopUnsaved()
	}
	conversations, err := r.deps.DB.Conversations()
	if err != nil {
		r.deps.Log.Error("stop the owner's own commands", "error", err)
	}
	for _, c := range conversations {
		for _, stop := range r.stoppers {
			stop(c.ID)
		}
	}
	r.deps.Outbox.Alarm(md.Format("Stopped all that was running, in every conversation. Your messages wait until Conduit can save its state again."))
}

// PressUnsaved is the same for a tap. It acts only on the Stop button of a turn that is open, and
// only in that turn's conversation.
func (r *Router) PressUnsaved(data string) {
	name, params := outbox.ParseRoute(data)
	ch, hasChild := r.Conversations.children.Load(params.ID(0))
	if name != stopButton || !hasChild {
		return
	}
	turns, err := r.deps.DB.OpenTurns()
	if err != nil {
		r.deps.Log.Error("stop a turn", "error", err)
	}
	for _, t := range turns {
		if t.ID == params.Text(1) {
			ch.(*child).stopUnsaved()
			r.deps.Outbox.Alarm(md.Format("Stopped that turn. Send /stop to stop everything else too."))
		}
	}
}

// stopUnsaved may be called outside the loop, which learns of it when the child exits.
func (ch *child) stopUnsaved() {
	ch.isStoppedUnsaved.Store(true)
	ch.Stop()
}

// settleUnsavedStop records such a stop, so that its turn does not run again.
func (c *conversation) settleUnsavedStop() {
	c.stopChild(because("you stopped it while Conduit could not save its state"))
	if turns := c.unstoppedTurns(); len(turns) > 0 {
		notice := outbox.Message{Text: md.Format("This turn has ended, as you stopped it while Conduit could not save its state."), Audience: turns[0].audience, Silent: true}
		_ = c.halt(haltOrder{by: "/stop", from: turns[0].To, notice: notice}) // a failure to save has been reported
	}
}
