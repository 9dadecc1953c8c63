package work

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestANameSuitsABranchWhateverTheTask(t *testing.T) {
	for title, want := range map[string]string{
		"Fix the cart's total!":                         "fix-the-carts-total",
		"--force ../../etc $(reboot) @{u} x.lock":       "force-etc-reboot-u-x-lock",
		"Почини корзину":                                "почини-корзину",
		"❤️ 🛒":                                          "task",
		strings.Repeat("長", 60):                         strings.Repeat("長", longestName),
		"make the checkout page load in under a second": "make-the-checkout-page-load-in",
	} {
		if got := nameOf(title); got != want {
			t.Errorf("%q is named %q, not %q", title, got, want)
		}
	}
}

func TestWorkStartsFromHEADAndLeavesTheCheckoutAlone(t *testing.T) {
	r := newRig(t)
	r.sh(r.project, "git checkout -qb feature && echo f > f.txt && git add f.txt && git commit -qm Feature && echo mine >> b.txt")
	w := r.start("Fix the cart\nand its tests", "")
	r.want(w.Worktree.Top, "pwd; git branch --show-current; git log -1 --format=%s; cat b.txt; git status --porcelain",
		r.Core.Paths.Home+"/conduit-work/shop/fix-the-cart work/fix-the-cart Feature b")
	r.want(r.project, "git branch --show-current; git status --porcelain", "feature M b.txt")
	conduittest.Find(t, r.chat.Sent, "", "has not come along")

	c := r.conversation(w)
	held, err := r.Core.DB.Inputs(c.ID, store.Held) // There is no Claude Code to answer it.
	conduittest.Must(t, err)
	if len(held) != 1 || held[0].Text != "Fix the cart\nand its tests" || r.Core.Name(c) != "Fix the cart · shop" {
		t.Errorf("%q was given %+v", r.Core.Name(c), held)
	}
	if isTrusted, err := r.Core.DB.Trusts(c.Folder, r.project); !isTrusted {
		t.Errorf("the worktree is not trusted: %v", err)
	}
	if second := r.start("fix the cart", ""); second.Branch != "work/fix-the-cart-2" {
		t.Errorf("the same task got the branch %s", second.Branch)
	}
	conduittest.Holds(t, r.say(r.home, "/work").Body, "fix-the-cart`", "fix-the-cart-2`")
}

func TestABranchNamedWorkIsNoObstacle(t *testing.T) {
	r := newRig(t)
	r.sh(r.project, "git branch work")
	r.want(r.start("cart", "").Worktree.Top, "git branch --show-current", "work-cart")
}

func TestWorkInASubfolderStaysThere(t *testing.T) {
	r := newRig(t)
	r.sh(r.project, "mkdir app && echo x > app/x && git add app && git commit -qm App")
	app := filepath.Join(r.project, "app")
	c, err := r.Conversations.At(conduittest.From(r.home))
	conduittest.Must(t, errors.Join(err, r.Core.DB.Update(func(tx *store.Tx) error {
		_, err := tx.ChangeConversation(c.ID, func(c *store.Conversation) { c.Folder = app })
		return errors.Join(err, tx.Trust(app))
	})))
	w := r.start("cart", "echo y > y")
	if project, err := r.Core.DB.Project(r.conversation(w).Folder); project != app {
		t.Errorf("its project is %s: %v", project, err)
	}
	r.finish(w, "Merge", "Merged")
	r.want(app, "cat y", "y")
	if got := r.conversation(w).Folder; got != app {
		t.Errorf("the conversation went to %s", got)
	}
}

func TestOnlyIgnoredFilesThatTheListNamesAreCopied(t *testing.T) {
	r := newRig(t)
	r.sh(r.project, `printf '.env*\nconfig/\n' >> .gitignore && git commit -qam Ignore && echo late >> .gitignore
		printf '.env*\nconfig/*.json\nnotes\nlate\n' > .worktreeinclude
		mkdir config && echo shared > ../shared && ln -s ../shared .env.shared
		for name in .env config/a.json config/b.yaml notes late x.log; do echo $name > $name; done; chmod 600 .env`)
	w := r.start("cart", "")
	r.want(w.Worktree.Top, "git status --porcelain --ignored -uall; ls -l .env | cut -c1-10; cat .env .env.shared", "!! .env !! .env.shared !! config/a.json -rw------- .env shared")
}

func TestOutsideARepositoryThereIsOnlyATopic(t *testing.T) {
	for name, script := range map[string]string{
		"none": "rm -rf .git", "no commit": "rm -rf .git && git init -q", "of the home folder": "rm -rf .git && git init -q ~ && git add . && git commit -qm Dots",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.project, script)
			w := r.start("plan the trip", "")
			if hasWorktree(w) || r.Core.Folder(r.conversation(w)) != r.project {
				t.Errorf("it made %+v", w)
			}
			conduittest.Holds(t, r.say(w.Topic, "/done").Body, "Done")
			if r.topics.String() != "closed" {
				t.Errorf("the topic is %s", r.topics)
			}
		})
	}
}

func TestAStartThatFailsLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.topics.refusal = errors.New("turn topics on")
	conduittest.Holds(t, r.say(r.home, "/work cart").Body, "Turn topics on")
	r.wantNoTrace()

	r.topics.refusal = nil
	r.sh(r.project, "echo 'b.txt filter=x' > .git/info/attributes && git config filter.x.smudge false && git config filter.x.required true")
	conduittest.Holds(t, r.say(r.home, "/work cart").Body, "smudge filter x failed")
	r.wantNoTrace()
	if all, _ := r.Core.DB.Works(); len(all) > 0 || r.topics.String() != "deleted" {
		t.Errorf("it left %+v, and a topic that is %s", all, r.topics)
	}
}

func TestASharedGroupStartsNoWork(t *testing.T) {
	r := newRig(t)
	origin := conduittest.From(store.Address{Channel: "test", Chat: "group"})
	origin.Audience = store.Group
	r.chat.Share(origin.From)
	answer := r.act(origin.From, func() error { return r.Receive(t.Context(), conduit.Inbound{Origin: origin, Text: "/work cart"}) })
	conduittest.Holds(t, answer.Body, "private chat")
}
