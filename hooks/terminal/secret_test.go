package terminal

import (
	"fmt"
	"strings"
	"testing"

	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

const botToken = "7391846250:AAGq7Zx_eWk3Jv9R/5Nc8Ld2Hy6Tf4Pm1Qs"

// newSecretRig has a daemon that knows botToken.
func newSecretRig(t *testing.T, toml string) *rig {
	g := newRig(t, toml)
	g.Renderer.AddSecrets(botToken)
	return g
}

// sentNoPartOfTheToken fails if any delivery so far has five characters in a row of it.
func (g *rig) sentNoPartOfTheToken() {
	g.Helper()
	g.shown()
	for _, m := range g.chat.Sent() {
		text := fmt.Sprint(m.Body, m.Buttons)
		if m.File != nil {
			text += m.File.Name + string(m.File.Data)
		}
		for i := range len(botToken) - 4 {
			if strings.Contains(text, botToken[i:i+5]) {
				g.Fatalf("%q of the token is in:\n%.1000s", botToken[i:i+5], text)
			}
		}
	}
}

func filler(n int) string { return strings.Repeat("x", n) }

func TestANoticeShowsNoPartOfASecret(t *testing.T) {
	g := newSecretRig(t, "[afk]\nnotify_end = true\nnotify_subagent = true\nnotify_alerts = true\n")
	g.must(g.apply(Switch{Mode: ReadOnly}))
	g.hook(stop, said(filler(fitsChat)+botToken+filler(560))).wait()
	g.hook(subagentStop, fields{"agent_id": "a1", "agent_type": botToken, "last_assistant_message": filler(160) + botToken}).wait()
	g.hook(notification, fields{"message": filler(160) + botToken}).wait()
	g.hook(sessionEnd, fields{"reason": botToken}).wait()
	g.contains(g.shown(), "It ends:", "Subagent", "Claude Code", "Session ended")
	g.sentNoPartOfTheToken()
}

func TestALabelShowsNoPartOfASecret(t *testing.T) {
	g := newSecretRig(t, "")
	g.remote.Host = botToken
	g.hookOn(g.remote, sessionStart, fields{"session_id": botToken, "cwd": "/srv/" + botToken}).wait()
	g.script(g.local, Event{Title: botToken, File: &store.File{Name: botToken, Data: []byte("x")}}).wait()
	g.must(g.apply(Switch{Mode: Remote, Folder: "/" + filler(160) + botToken}))
	for _, command := range []string{"/afk", "/sessions", "/msg", "/afk " + botToken, "/afk on " + filler(40) + botToken} {
		g.say(command)
	}
	g.contains(g.shown(), "Session started", "Notice", "Project /x", "Reply to this", "is not a mode", "is called")
	g.sentNoPartOfTheToken()
}

func TestContextShowsNoPartOfASecret(t *testing.T) {
	g := newSecretRig(t, "")
	// Blanking shortens the end so much that the card reaches back to where a long message was cut.
	long := filler(9000) + botToken + strings.Repeat(botToken, 1280/len(botToken)) + filler(1280%len(botToken))
	g.script(g.local, Event{Question: "Go on?", FreeText: true, Recent: []store.Said{{Text: filler(200) + botToken}, {Text: long}}})
	g.contains(g.press("Type your own answer", "Go on?").Body, "Assistant: x")
	g.sentNoPartOfTheToken()
}

func TestTheHooksCutOfAResultLeavesNoPartOfASecret(t *testing.T) {
	g := newSecretRig(t, "[approvals]\nshow_results = true\n")
	// All of these take no room on the card, or little, so that it could show where the hook cut.
	for i, shrinks := range []string{"\x1b[0m", botToken, "\n"} {
		command, end := fmt.Sprint("make ", i), fmt.Sprint("the end of ", i)
		call := bash(command)
		hook := g.hook(permissionRequest, call)
		g.press("Allow", command)
		hook.wait()
		kept := sentOutput - 30 - cutMargin - len(end)
		call["tool_response"] = botToken + filler(cutMargin+kept%len(shrinks)) + end + strings.Repeat(shrinks, kept/len(shrinks))
		g.hook(postToolUse, call).wait()
		g.see(end)
	}
	g.sentNoPartOfTheToken()
}

func TestTheHooksCutLeavesNoLineOfADiffWithoutItsHeader(t *testing.T) {
	diff := "diff --git a/.env b/.env\n" + strings.Repeat("+PASSWORD=made-up\n", sentOutput) + "Done."
	if got := dropCutEdge(md.NewRenderer(), cutOutput(diff)); got != "Done." {
		t.Errorf("%d characters are left", len(got))
	}
}

func TestALongResultStillFillsItsCard(t *testing.T) {
	last := strings.Repeat("y", approval.ResultLength)
	if got := dropCutEdge(md.NewRenderer(), cutOutput(filler(2*sentOutput)+last)); !strings.HasSuffix(got, "x"+last) {
		t.Errorf("%d characters are left", len(got))
	}
}
