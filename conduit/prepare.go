package conduit

import (
	"context"
	"reflect"
	"slices"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// prepare lets the features work on a prompt, away from the loop, and then calls done in
// the loop. done is called even after the returned function has cancelled the work.
func (c *conversation) prepare(inputs []store.Input, done func(*Prompt, error)) context.CancelFunc {
	r := c.r
	p := &Prompt{Conversation: c.row, Folder: r.Folder(c.row), Inputs: slices.Clone(inputs), Blocks: map[int64][]claude.Block{}}
	for i := range p.Inputs {
		in := &p.Inputs[i]
		in.Material, in.Attachments = slices.Clone(in.Material), slices.Clone(in.Attachments)
	}
	ctx, cancel := context.WithCancel(r.closing)
	c.preparing++
	r.loops.Go(func() {
		defer cancel()
		err := r.makeFolder(p.Conversation)
		for _, prepare := range r.preparers {
			if err == nil && !p.Inputs[0].Command {
				err = r.contain(func() error { return prepare(ctx, p) })
			}
		}
		r.post(p.Conversation.ID, func(c *conversation) {
			c.preparing--
			c.keepPrepared(inputs, p.Inputs)
			done(p, err)
		})
	})
	return cancel
}

// keepPrepared saves what preparers have changed, whatever has become of the inputs meanwhile.
func (c *conversation) keepPrepared(before, after []store.Input) {
	for i, in := range after {
		if !reflect.DeepEqual(in.Content, before[i].Content) {
			c.save(func(tx *store.Tx) error { return tx.SetInputContent(in.ID, in.Content) })
		}
	}
}
