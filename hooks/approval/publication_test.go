package approval

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// newPushRig has a repository on the branch fix, whose first commit has been pushed and whose second has not.
func newPushRig(t *testing.T) *rig {
	g := newRig(t)
	g.sh(`git init -q --bare ../remote.git; git init -qb main; git remote add origin ../remote.git; mkdir sub; commit Base; git push -qu origin main
		git checkout -qb other; commit Elsewhere; git checkout -qb fix main; commit First; git push -qu origin fix; commit 'Second *one*'`)
	return g
}

// sh runs a script in the project. It may call `commit SUBJECT`.
func (g *rig) sh(script string) {
	g.Helper()
	cmd := exec.Command("sh", "-ec", `commit() { echo "$1" > "$1"; git add -A; git commit -qm "$1"; }; `+script)
	cmd.Dir = g.project
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=T", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=T", "GIT_COMMITTER_EMAIL=t@example.com"}
	if out, err := cmd.CombinedOutput(); err != nil {
		g.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// expectCards checks the card of each command, with its buttons in brackets. A piece that starts with "!" must be absent.
func (g *rig) expectCards(cards map[string][]string) {
	g.Helper()
	for command, pieces := range cards {
		q := g.review(g.call("Bash", fields{"command": command}))
		card := g.seen(q)
		for _, m := range g.draw(q) {
			for _, row := range g.Outbox.RenderButtons(m.Buttons) {
				for _, button := range row {
					card += "[" + button.Label + "]"
				}
			}
		}
		for _, piece := range pieces {
			if text, absent := strings.CutPrefix(piece, "!"); strings.Contains(card, text) == absent {
				g.Errorf("%q does not hold for %s:\n%s", piece, command, card)
			}
		}
	}
}

func TestTheCardOfAPushListsItsCommits(t *testing.T) {
	g := newPushRig(t)
	g.sh(`git config alias.p 'push origin'; git config alias.ship '!git push --all'`)
	cards := map[string][]string{
		"git push origin fix:main":                        {"Push to origin/main: 2 commits", "First", "Second", "!Base"},
		"git push origin other":                           {"origin/other: 1 commit", "Elsewhere", "!Base", "!Second"},
		"git push --all":                                  {"Elsewhere", "Second", "!origin/main", "[Diff to origin/fix][Diff to origin/other]"},
		"git push origin main":                            {"no new commits", "![Diff"},
		"git push origin +other:fix":                      {"Elsewhere", "removes 1 commit from origin/fix"},
		"git push -f origin main:fix":                     {"no new commits", "removes 1 commit from"},
		"git push origin --delete fix":                    {"deletes origin/fix", "!Second"},
		"git push origin :fix":                            {"deletes origin/fix"},
		"git push --tags":                                 {"tags on origin: no new commits", "!Second"},
		"gh pr create --fill":                             {"Pull request to origin/main: 2 commits", "First", "Second", "[Diff]"},
		"gh pr new -B fix -t push":                        {"Pull request to origin/fix: 1 commit"},
		`gh pr create --head other --body "$(cat notes)"`: {"Elsewhere", "!Second"},
		"git push && gh pr create":                        {"Push to origin/fix: 1 commit", "Pull request to origin/main: 2 commits", "!so far"},
		"git add -A && git commit -m Third && git push":   {"1 commit so far", "Second", "git commit runs first"},
		"./release.sh; git push":                          {"so far", "./release.sh runs first"},
		"git stash push; git rebase main":                 {"!Push"},
		"rm x; echo git push; gh pr view create":          {"!Push", "!Pull"},
	}
	for _, command := range []string{
		"git push", "git  push -u origin fix", "git push origin HEAD -q", "/usr/bin/git --no-pager -c color.ui=never 'push' --force-with-lease", "git -C sub push",
		"cd sub && git push 2>&1 | tail -3", "cd sub; git push", "cd / && git -C ~/shop push", "git status && timeout 9 git push && git commit -m later",
		`bash -c "git push"`, "GIT_TRACE=1 git push", `git push origin "$(git branch --show-current)"`, "git p fix",
	} {
		cards[command] = []string{"Push to origin/fix: 1 commit\n", "Second *one*", "[Diff]", "!First", "!takes"}
	}
	for _, command := range []string{
		"git checkout other && git push", "git commit --amend --no-edit && git push -f", "git pull --rebase; git push", "git push origin $BRANCH", "cd $X && git push",
		"git push https://example.invalid/x.git", "git push origin missing", "git push --mirror", "git --git-dir=../remote.git push", "GIT_DIR=x git push",
		"git -c push.default=matching push", "git ship", "git -C / push", "ssh host.invalid git push", "gh pr create -R some/other", "git push --prune",
	} {
		cards[command] = []string{"cannot be listed", "!Second", "![Diff"}
	}
	g.expectCards(cards)

	g.sh(`for i in $(seq 14); do commit "Number $i $(printf %0200d 0)"; done; git config push.default upstream; git branch -qu origin/main`)
	g.expectCards(map[string][]string{"git push": {"origin/main: 16 commits", "Number 14", "and 6 more", "!Number 4"}})
}

func TestThePushOfARepositoryThatIsNotToBeShownListsNothing(t *testing.T) {
	g := newPushRig(t)
	remote := g.call("Bash", fields{"command": "git push"})
	remote.Terminal = &store.TerminalCaller{Host: "laptop"}
	inGroup := store.Request{ID: store.NewID(), Audience: store.Group, Call: g.call("Bash", fields{"command": "git push"})}
	inGroup.Call.Folder += "/sub"
	g.must(g.Review(&inGroup, nil))
	inGroup.State = store.Pending
	g.sh(`mkdir -p ../.ssh; cp -R . ../.ssh/keys`)
	protected := g.call("Bash", fields{"command": "cd ~/.ssh/keys && git push"})
	for reason, q := range map[string]store.Request{"on another machine": g.review(remote), "is not shown here": inGroup, "not shown here": g.review(protected)} {
		card := g.seen(q)
		conduittest.Holds(t, card, reason)
		if strings.Contains(card, "Second") {
			t.Errorf("the card is %s", card)
		}
	}
}
