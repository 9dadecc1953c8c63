package main

import (
	"os/exec"
	"path/filepath"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// workRows are played in private, where alone work can start. Their buttons are pressed in the shared chat too.
func workRows() []leakRow {
	sh := func(g *leakRig, folder, script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = folder, []string{"HOME=" + g.home, "PATH=/usr/bin:/bin", "NAME=" + g.privateText(200), "TEXT=" + g.privateText(long)}
		g.must(cmd.Run())
	}
	prepare := func(g *leakRig) {
		g.phone.AddTopic(telegramtest.Owner, 5)
		sh(g, g.config.Claude.Workdir, `git config --global user.name T; git config --global user.email t@example.invalid
			git init -q; echo 1 > "$NAME"; git add -A; git commit -qm "$TEXT"; git remote add origin "../$NAME"`)
	}
	// start leaves the scene in the topic of work that has a commit and a change.
	start := func(g *leakRig) {
		g.at = g.private
		g.say("/work " + g.privateText(long))
		g.settle()
		all, err := g.db.Works()
		g.must(err)
		sh(g, all[0].Worktree.Top, `echo "$TEXT" > "$NAME"; git commit -qam "$TEXT"; echo "$TEXT" > "new $NAME"`)
		g.at = all[0].Topic
		g.say("/work")
		g.say("/done")
		g.settle()
	}
	tap := func(g *leakRig, label string) {
		card := conduittest.Find(g.t, g.chat.Sent, label, "")
		button, _ := conduittest.Button(card.Part, label)
		g.press(card.To, card.ID, button.Data)
	}
	return []leakRow{
		{name: "work merged", prepare: prepare, shows: "Merged", play: func(g *leakRig) {
			start(g)
			for _, label := range []string{"Diff", "Open PR", "Merge"} {
				tap(g, label)
			}
		}},
		{name: "work in conflict", prepare: prepare, shows: "conflicts with", play: func(g *leakRig) {
			start(g)
			sh(g, g.config.Claude.Workdir, `echo 2 > "$NAME"; git commit -qam Two`)
			tap(g, "Merge")
		}},
		{name: "work discarded", prepare: prepare, shows: "Reopened", play: func(g *leakRig) {
			start(g)
			tap(g, "Discard")
			tap(g, "Reopen")
		}},
		{name: "work offered", prepare: prepare, shows: "at work in this folder", play: func(g *leakRig) {
			g.at = store.Address{Channel: g.private.Channel, Chat: g.private.Chat, Thread: "5"}
			g.play(func(p *parrot) {
				if _, ok := p.begin("Bash", object{"command": "./change"}); ok {
					g.write(filepath.Join(p.options.Dir, "changed"), g.privateText(long))
				}
			})
			g.settle()
			g.script.Store(nil)
			g.at.Thread = "6"
			g.say(g.privateText(long))
		}},
	}
}
