package direct_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestShGivesTheExitCodeAndTheOutputAsText(t *testing.T) {
	g := newRig(t, "")
	g.ask("/sh", "Send a command", "30 minutes")
	g.ask("/sh pwd; echo err >&2; echo out", "✅", "code 0", g.work+"\nerr\nout")
	g.ask("/sh exit 3", "❌", "code 3", "printed nothing")
	g.ask("/sh no-such-program", "code 127", "not found")
	g.ask("/sh kill -9 $$", "signal 9")
	g.ask("/sh cat; tty; (: </dev/tty) 2>/dev/null || echo none-$?", "not a tty", "none-1")
	g.ask(`/sh printf '\033[1mone\033[m\n1%%\r99%%\n'`, "```\none\n99%\n```")
	g.ask("/sh head -c 3000 /dev/zero", "3.0 kB of binary data")
	g.ask("/sh seq 200000", "```\n1\n2\n", "left out", "199999\n200000\n```")
	g.write("a", "one\n")
	g.write("b", secret+"\n")
	g.ask("/sh diff -u a b", "```diff\n", "+‹secret›")
	g.ask("/sh echo ‹secret›", "was not run")
	g.ask("/sh : "+strings.Repeat("x", 4000), "4000 characters")

	g.at.Channel = "terminal"
	g.ask("/sh echo `echo “a”`—b", "```\n“a”—b\n```")
	g.ask("/sh : "+strings.Repeat("x", 99_000), "code 0")
	g.ask("/sh : "+strings.Repeat("x", 100_000), "100 kB")
	g.ask("/sh echo \x00", "NUL")
}

func TestClaudeIsLeftANoteWithTheOutputAsMaterial(t *testing.T) {
	g := newRig(t, "")
	g.ask("/sh seq 100000; exit 2", "code 2")
	conversation, err := g.core.DB.ConversationAt(g.at)
	g.must(err)
	notes, err := g.core.DB.Notes(conversation)
	g.must(err)
	if len(notes) != 1 || len(notes[0].Material[0].Text) > 9000 {
		t.Fatalf("the notes are %.300v", notes)
	}
	conduittest.Holds(t, notes[0].Text, "code 2", g.work)
	conduittest.Holds(t, notes[0].Material[0].Text, "$ seq 100000; exit 2\n1\n2\n", "99999\n100000")
}

func TestCodeFormattingAroundAWholeCommandIsTakenOff(t *testing.T) {
	g := newRig(t, "")
	for _, typed := range []string{"`echo $((6*7))`", "```echo $((6*7))```", "\n```\necho $((6*7))\n```\n", "```bash\nx=`echo 6`\necho $((x*7))\n```"} {
		g.ask("/sh "+typed, "code 0", "```\n42\n```")
	}
	g.ask("/sh ```touch\nmade\n```", "may be its language")
	g.ask("/sh ```\n```", "Send a command")
}

func TestWhatAPhoneMayHaveChangedRunsOnlyAsTheOwnerChooses(t *testing.T) {
	g := newRig(t, "")
	for typed, want := range map[string][2]string{
		"printf '[%s]' “a b” —all":                 {"[a b][--all]", "[“a][b”][—all]"},
		"`printf '[%s]' ‘a’\u00a0b`":               {"[a][b]", "[‘a’\u00a0b]"},
		"printf '[%s]' `true` x":                   {"[true][x]", "[x]"},
		"printf '[%s]' '[a](https://a.invalid/b)'": {"[a]", "[[a](https://a.invalid/b)]"},
	} {
		for i, label := range []string{"Plain", "As it arrived"} {
			file := store.NewID()
			command := typed + " >>" + file
			if strings.HasPrefix(typed, "`") {
				command = strings.TrimSuffix(typed, "`") + " >>" + file + "`"
			}
			offer := g.ask("/sh "+command, "Nothing has run")
			g.press(offer, label)
			conduittest.Holds(t, g.press(offer, label), "already settled")
			g.find("", "exited")
			conduittest.Until(t, "the output of "+command, func() bool { return g.read(file) != "" })
			if got := g.read(file); got != want[i] {
				t.Errorf("%s, %s, printed %q, want %q", typed, label, got, want[i])
			}
		}
	}
	offer := g.ask("/sh echo “x” >cancelled")
	g.press(offer, "Cancel")
	conduittest.Holds(t, g.press(offer, "Plain"), "already settled")
}

// strays starts processes that leave their parent, their session and their environment.
const strays = `sleep 600 & echo $! >>pids; (setsid sleep 600 & echo $! >>pids); (env -i sleep 600 & echo $! >>pids); ` +
	`(trap '' TERM; exec sleep 600) & echo $! >>pids; `

func (g *rig) checkStraysEnd() {
	g.Helper()
	pids := strings.Fields(g.read("pids"))
	if len(pids) < 3 {
		g.Fatalf("the strays are %v", pids)
	}
	for _, pid := range pids {
		conduittest.Until(g, "the end of process "+pid, func() bool {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
			return len(state) == 0 || strings.Contains(string(state), "Z")
		})
	}
}

func TestStopEndsTheWholeTreeAndNoOtherCommand(t *testing.T) {
	g := newRig(t, "")
	other := g.say("/sh until [ -e go ]; do sleep 0.05; done; echo other-$((1+1))")
	id := g.say("/sh " + strays + "echo step-$((40+2)); wait")
	status := g.find("Stop", "step-42")
	g.ask("/sh echo quick", "code 0")
	g.press(status, "Stop")
	if result := g.end(id); result.Kind != store.Cancelled || !strings.Contains(result.Body, "step-42") {
		t.Errorf("the result is %+v", result)
	}
	g.checkStraysEnd()
	g.write("go", "")
	conduittest.Holds(t, g.end(other).Body, "other-2", "code 0")
	conduittest.Holds(t, g.press(status, "Stop"), "already ended")
}

func TestTheTimeLimitEndsTheWholeTree(t *testing.T) {
	g := newRig(t, "[shell]\ntime_limit = '3s'")
	g.ask("/sh "+strays+"yes", "time limit of 3 seconds", "y\ny\n")
	g.checkStraysEnd()
}

func TestWhatIsLeftInTheBackgroundRunsOnUnderStop(t *testing.T) {
	g := newRig(t, "")
	g.ask("/sh "+strays+"(until [ -e go ]; do echo noise; sleep 0.05; done; echo alive >seen) & echo started", "code 0", "started")
	status := g.find("Stop", "background")
	g.write("go", "")
	conduittest.Until(t, "the background to go on", func() bool { return g.read("seen") != "" })
	g.press(status, "Stop")
	g.find("", "background was stopped")
	g.checkStraysEnd()
}

func TestAMessageThatIsDeliveredAgainRunsOnce(t *testing.T) {
	g := newRig(t, "")
	in := conduit.Inbound{Origin: conduittest.From(g.at), Message: "1", Text: "/sh echo ran >>count"}
	g.must(g.core.Receive(t.Context(), in))
	g.must(g.core.Receive(t.Context(), in))
	g.end("1")
	g.must(g.core.Receive(t.Context(), in))
	conduittest.Until(t, "all commands to end", func() bool {
		left, err := g.core.DB.StartedDirectCommands()
		return err == nil && len(left) == 0
	})
	if got := g.read("count"); got != "ran\n" {
		t.Errorf("the command left %q", got)
	}
}

func TestTooManyCommandsAndAMissingFolderAreExplained(t *testing.T) {
	g := newRig(t, "")
	g.ask("/btw why?", "no history yet")
	g.ask("/btw", "Send a question")
	conversation, err := g.core.DB.ConversationAt(g.at)
	g.must(err)
	setFolder := func(folder string) {
		g.must(g.core.DB.Update(func(tx *store.Tx) error {
			_, err := tx.ChangeConversation(conversation.ID, func(c *store.Conversation) { c.Folder = folder })
			return err
		}))
	}
	gone := filepath.Join(g.core.Paths.Home, "gone")
	setFolder(gone)
	g.ask("/sh true", "no longer exists")
	g.must(os.Mkdir(gone, 0o700))
	for i := range 16 {
		g.say(fmt.Sprint("/sh sleep 60", i))
	}
	g.ask("/sh true", "16 commands are running")
}
