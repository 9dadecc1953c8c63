package conduit_test

import (
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestAPrivatePostIsNeverKeptForASharedChat(t *testing.T) {
	core := conduittest.NewCore(t, conduittest.Options{})
	core.Renderer.AddSecrets("madeup-0123456789")
	home := store.Conversation{Address: store.Address{Channel: "test", Chat: "home"}, Bound: true}
	group := store.Conversation{Address: store.Address{Channel: "test", Chat: "group"}, Bound: true}
	core.Outbox.SetHome(home.Address)
	conduittest.Must(t, core.DB.Update(func(tx *store.Tx) (err error) {
		post := func(text string, audience store.Audience) {
			conduittest.Must(t, core.Outbox.RecordPost(tx, group.Address, outbox.Message{Text: md.Text(text), Audience: audience, Unprompted: true}))
		}
		conduittest.Must(t, tx.AddConversation(&group))
		post("before they joined", store.Owner)
		group, err = tx.ChangeConversation(group.ID, func(c *store.Conversation) { c.Shared = true })
		post("diverted madeup-0123456789", store.Owner)
		post("for all", store.Group)
		return err
	}))
	for conversation, want := range map[store.Conversation]string{group: "for all", home: "diverted " + md.Blanked} {
		posts, err := core.DB.Posts(conversation)
		conduittest.Must(t, err)
		if len(posts) != 1 || posts[0].Text != want {
			t.Errorf("the chat %s has %+v, and should have only %q", conversation.Address.Chat, posts, want)
		}
	}
}
