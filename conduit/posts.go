package conduit

import (
	"slices"

	"conduit/conduit/store"
)

// maxPostBytes bounds what the posts add to one prompt. The newest always goes.
const maxPostBytes = 24_000

// addPosts gives a turn what Conduit has said in its chat since the last one. The owner has read
// that, and may well be writing about it.
func (d *Deps) addPosts(p *Prompt) error {
	if !p.Conversation.Bound || store.JobOf(p.Inputs) != nil {
		return nil
	}
	posts, err := d.DB.Posts(p.Conversation)
	if err != nil || len(posts) == 0 {
		return err
	}
	size := 0
	for _, post := range slices.Backward(posts) {
		size += len(post.Text)
		if size > maxPostBytes && len(p.posts) > 0 {
			break
		}
		source := "posted in this chat by Conduit on " + localTime(post.PostedAt, d.Config.Timezone.Location())
		p.posts = append(p.posts, store.Material{Source: source, Text: post.Text})
	}
	slices.Reverse(p.posts)
	newest := posts[len(posts)-1]
	p.OnReceived(func(tx *store.Tx, _ store.Conversation) error { return tx.DeletePosts(newest.At, newest.ID) })
	return nil
}
