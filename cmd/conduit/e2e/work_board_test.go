package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestTheBoardAndTheDeskFollowAConversationIntoAWorktree(t *testing.T) {
	w := withTopics(newWorld(t))
	create := exec.Command("sh", "-ec", "git init -q -b main; echo one > a.txt; git add -A; git -c user.name=T -c user.email=t@example.invalid commit -qm Begin")
	create.Dir, create.Env = w.work, claudetest.Environ(w.env)
	w.must(create.Run())
	w.start()
	w.startWork("cart")
	w.answered("cart")
	w.ask("enter", claudetest.Tool("EnterWorktree", map[string]any{"name": "trial"}))
	w.answered("enter")
	w.contains(w.replyTo("/sessions", "Done").Text, "fix the cart · project · work/fix-the-cart", "worktree-trial")

	inWork := []telegramtest.Option{telegramtest.InChat(telegramtest.Forum), telegramtest.InTopic(w.topic("cart").ID)}
	for name, c := range map[string]struct {
		folder string
		at     []telegramtest.Option
	}{
		"cart":  {w.worktree("cart"), inWork},
		"enter": {filepath.Join(w.work, ".claude/worktrees/trial"), nil},
	} {
		w.waitTranscript(claudetest.Answer(name))
		w.atDesk("desk_"+name, c.at...)
		w.contains(w.model.WaitSaw(t, claudetest.Mark("desk_"+name)).Said, claudetest.Answer(name))
		w.chat("back_"+name, c.at...)
		w.contains(w.model.WaitSaw(t, claudetest.Mark("back_"+name)).Said, claudetest.Answer("desk_"+name))
		w.replyTo("/status", "Folder: "+c.folder+"\n", c.at...)
	}
}
