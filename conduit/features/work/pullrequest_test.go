package work

import (
	"testing"

	"conduit/conduit/conduittest"
)

// withRemote adds an origin that has main, and a gh that opens one pull request and then refuses as the real one does.
func (r *rig) withRemote() {
	r.sh(r.project, "git init -q --bare ../origin.git && git remote add origin ../origin.git && git push -qu origin main")
	r.program("gh", `if [ -e ~/gh.args ]; then printf 'a pull request for branch "x" into branch "main" already exists:\nhttps://forge.invalid/o/shop/pull/7\n' >&2; exit 1; fi
		printf '%s|' "$PWD" "$@" > ~/gh.args; echo https://forge.invalid/o/shop/pull/7`)
}

func TestOpenPRPublishesWhatItsCardShowsAndCanBeReopened(t *testing.T) {
	r := newRig(t)
	r.withRemote()
	r.sh(r.project, `git commit -q --allow-empty -m 'Private thoughts' && git tag -am Tag v1 && git config push.followTags true
		printf '#!/bin/sh\nexit 1\n' > .git/hooks/pre-push && chmod +x .git/hooks/pre-push`)
	w := r.start("cart", "echo c > c.txt && git add -A && git commit -qm '--fill the cart' -m 'It was empty.'")
	card := r.say(w.Topic, "/done")
	conduittest.Holds(t, card.Body, "`origin` (`../origin.git`)", "1 earlier commit", "Private thoughts")
	published := r.tap(card, "Open PR")
	conduittest.Holds(t, published.Body, "forge.invalid/o/shop/pull/7")
	r.want(r.project, "cat ~/gh.args", r.project+"|pr|create|--head|work/cart|--title|--fill the cart|--body|It was empty. |--base|main|")
	r.want(r.project, "git -C ../origin.git for-each-ref --format='%(refname) %(subject)'; git worktree list | wc -l; git log -1 --format=%s work/cart",
		"refs/heads/main Begin refs/heads/work/cart --fill the cart 1 --fill the cart")

	conduittest.Holds(t, r.tap(published, "Reopen").Body, "Reopened")
	r.sh(w.Worktree.Top, "cat c.txt > d.txt")
	r.finish(w, "Open PR", "pull/7")
	r.want(r.project, "git -C ../origin.git show work/cart:d.txt", "c")
}

func TestWorkStaysOpenUntilItHasAPullRequest(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "echo c > c.txt")
	r.finish(w, "Open PR", "no remote")
	r.withRemote()
	r.program("gh", "echo 'To get started with GitHub CLI, please run: gh auth login' >&2; exit 4")
	r.finish(w, "Open PR", "is pushed", "gh auth login")
	r.sh(w.Worktree.Top, "git commit -q --amend -m Rewritten")
	r.finish(w, "Open PR", "rejected")
	r.want(r.project, "git -C ../origin.git log -1 --format=%s work/cart; git worktree list | wc -l", "cart 2")
}

func TestWithoutGHTheBranchIsOnlyPushed(t *testing.T) {
	r := newRig(t)
	r.withRemote()
	if r.sh(r.project, "rm ~/bin/gh; command -v gh || true") != "" {
		t.Skip("gh is installed")
	}
	w := r.start("cart", "echo c > c.txt")
	r.finish(w, "Open PR", "Pushed", "not installed")
	r.want(w.Worktree.Top, "git -C ~/origin.git show work/cart:c.txt", "c")
}

func TestTheCardShowsNoLoginAndAForkIsNamed(t *testing.T) {
	r := newRig(t)
	r.sh(r.project, "git remote add origin https://me:hunter2@forge.invalid/me/shop.git")
	card := r.say(r.start("cart", "echo c > c.txt").Topic, "/done")
	conduittest.Holds(t, card.Body, "https://forge.invalid/me/shop.git")
	for _, address := range []string{"https://forge.invalid/me/shop.git", "git@forge.invalid:me/shop", "ssh://forge.invalid:22/me/shop.git/"} {
		if found := repositoryOwner().FindStringSubmatch(address); found == nil || found[1] != "me" {
			t.Errorf("the owner of %s is %q", address, found)
		}
	}
}

func TestLargeFilesAreCheckedOutAndPushed(t *testing.T) {
	need(t, "git-lfs")
	r := newRig(t)
	r.withRemote()
	r.sh(r.project, `git remote set-url origin file://$HOME/origin.git && git lfs install && git lfs track '*.bin' && echo big > a.bin && git add -A && git commit -qm Big && git push -q`)
	r.finish(r.start("cart", "cat a.bin a.bin > b.bin"), "Open PR", "pull/7")
	r.want(r.project, "git clone -q -b work/cart file://$HOME/origin.git ../copy 2>/dev/null && cat ../copy/b.bin && git cat-file blob work/cart:b.bin | grep -c ^oid", "big big 1")
}
