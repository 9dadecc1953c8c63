package store

import (
	"testing"
	"time"
)

func TestAWorktreeKeepsItsProjectInANewHome(t *testing.T) {
	db, _ := openScratch(t)
	check(t, db.Update(func(tx *Tx) error {
		check(t, tx.AddWorktree("/home/old/worktrees/fix", "/home/old/shop"))
		return tx.Rehome("/home/old", "/home/new")
	}))
	project, err := db.Project("/home/new/worktrees/fix")
	check(t, err)
	if project != "/home/new/shop" {
		t.Errorf("its project is %s", project)
	}
}

func TestPagesAndCheckpointsFollowAChatToItsNewID(t *testing.T) {
	db, _ := openScratch(t)
	at := Address{Channel: "telegram", Chat: "-1"}
	check(t, db.Update(func(tx *Tx) error {
		conversation := Conversation{Address: at, Bound: true}
		check(t, tx.AddConversation(&conversation))
		check(t, tx.PutView(View{ID: "page", To: at, ExpiresAt: time.Now().Add(time.Hour)}))
		check(t, tx.AddCheckpoint(&Checkpoint{Conversation: conversation.ID, To: at, Receipt: ReceiptSent}))
		check(t, tx.AddStepList(&StepList{Conversation: conversation.ID, To: at}))
		return tx.MoveChat(at.Channel, at.Chat, "-1001")
	}))
	for _, table := range []string{"views", "checkpoints", "step_lists"} {
		chat, err := one(db.Reader, "find the chat", scalar[string], `SELECT chat FROM `+table)
		check(t, err)
		if chat != "-1001" {
			t.Errorf("%s still has the chat %s", table, chat)
		}
	}
}
