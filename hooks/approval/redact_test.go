package approval

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const token = "7391846250:AAGq7Zx__Wk3Jv9Rb5Nc8Ld2Hy6Tf4Pm1Qs"

// showsNoPart fails if text has any five characters in a row of a secret.
func (g *rig) showsNoPart(text, secret string) {
	g.Helper()
	for i := range len(secret) - 4 {
		if strings.Contains(text, secret[i:i+5]) {
			g.Fatalf("%q of the secret is in:\n%.2000s", secret[i:i+5], text)
		}
	}
}

// everythingShown is a request's cards and buttons, with Always… and Context opened, or else who decided it.
func (g *rig) everythingShown(call store.ToolCall) string {
	g.Helper()
	q := store.Request{Source: "shop", Call: call}
	g.must(g.Review(&q, nil))
	if q.State != "" {
		return q.Decision.By
	}
	q.State = store.Pending
	g.must(onCard(kindTool, func(_ *store.Request, card *toolCard) error {
		card.ShowsSuggestions = true
		return nil
	})(&q))
	text := g.seen(q)
	for _, m := range g.draw(q) {
		for _, button := range slices.Concat(g.Outbox.RenderButtons(m.Buttons)...) {
			text += "\n" + button.Label
		}
	}
	return text
}

func TestNoCutOfACallLeavesPartOfASecret(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets(token)
	g.save(store.Rule{Effect: store.Deny, Text: "Bash(rm *)"})
	// The secret is shorter than two of these steps, so it lies across each limit at least once.
	for padding := 0; padding < 320; padding += 15 {
		text := strings.Repeat("x", padding) + token
		withContext := g.call("Bash", fields{"command": "make"})
		withContext.Terminal = &store.TerminalCaller{ShowsRecent: true, Recent: []store.Said{{Text: text}, {Text: token + strings.Repeat("x", 900+padding)}}}
		for _, call := range []store.ToolCall{
			g.call("Bash", fields{"command": "make " + text + " && make b"}),
			g.call("Bash", fields{"command": "make a && rm " + text}),
			g.call("Bash", fields{"command": "make a && cat ~/.ssh/" + text}),
			g.call("Read", fields{"file_path": "~/.ssh/" + text}),
			g.call("mcp__"+text, fields{}),
			g.call("WebFetch", fields{"url": "https://example.invalid/" + text}),
			g.call("AskUserQuestion", fields{"questions": []fields{{"header": text, "question": text, "options": []fields{{"label": text}}}}}),
			withContext,
		} {
			g.showsNoPart(g.everythingShown(call), token)
		}
	}
}

func TestAChainKeepsItsChecklistWithASecretInIt(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets(token)
	id := g.open(g.call("Bash", fields{"command": "notify --token " + token + " && make b"}))
	conduittest.Holds(t, g.seen(g.request(id)), "1. notify --token "+md.Blanked)
	g.press(g.button(id, "Always…"))
	if offered := cardOf[toolCard](g.request(id)).Suggestions; !slices.Equal(offered, []string{"Bash(notify *)"}) {
		t.Errorf("it offers %q", offered)
	}
	g.press(g.button(id, "Bash(notify *)"))
	g.press(g.button(id, "Tick step 2"))
	if state := g.request(id).State; state != store.Allowed {
		t.Errorf("the chain is %s", state)
	}
}

func TestASecretIsNotShownInPiecesWhereACallIsTakenApart(t *testing.T) {
	const separators, slash, quotes, lines = "Zq8Wk3Jv9;Rb5Nc8Ld2 Hy6Tf4", "Gx7Vm2Kp9/Bd4Sw8Fn3", `Ju5Yh1Ct6"&Ea9Oz3Xi7`, "Mr2Qa7Dv4\nLs9Pw5Uk1"
	g := newRig(t)
	g.Renderer.AddSecrets(separators, slash, quotes, lines)
	g.save(store.Rule{Effect: store.Deny, Text: "Bash(Rb5* *)", Scope: "/denied"})
	denied, inFolder := g.call("Bash", fields{"command": "login " + separators}), g.call("Bash", fields{"command": "make"})
	denied.Folder, inFolder.Folder = "/denied", "/srv/"+slash
	inFolder.Cwd = inFolder.Folder
	for _, call := range []store.ToolCall{
		g.call("Bash", fields{"command": "login " + separators}),
		denied,
		inFolder,
		g.call("Write", fields{"file_path": slash, "content": "x"}),
		g.call("Read", fields{"file_path": "/srv/" + slash}),
		g.call("mcp__a__b", fields{"login": fields{"password": quotes}}),
		g.call("mcp__a__b", []string{quotes}),
		g.call("ExitPlanMode", fields{"logins": []string{quotes}}),
		g.call("Write", fields{"file_path": "new", "content": lines}),
		g.call("Bash", fields{"description": lines, "command": "make #" + strings.Repeat("-", fitsChat)}),
	} {
		for _, secret := range []string{separators, slash, quotes, lines} {
			g.showsNoPart(g.everythingShown(call), secret)
		}
	}
}

func TestAWarningQuotesNoPartOfASecretInAFilesName(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets(token)
	keys := filepath.Join(g.Paths.Home, ".ssh")
	g.must(os.Mkdir(keys, 0o700))
	target := filepath.Join(keys, strings.Repeat("x", 90)+token)
	g.must(os.WriteFile(target, nil, 0o600))
	g.showsNoPart(g.shows(g.call("Bash", fields{"command": "cat ~/.ss?/x*"}), "⚠️", "xxxxx"), token)
}

func TestAnEditInsideASecretDoesNotShowTheRestOfIt(t *testing.T) {
	const other = "Zq8Wk3Jv9Ub5Nc8"
	g := newRig(t)
	g.Renderer.AddSecrets(token, other)
	path := g.write("bot.py", "port = 7\ntoken = "+token+"\n")
	edit := func(old, replacement string) store.ToolCall {
		return g.call("Edit", fields{"file_path": path, "old_string": old, "new_string": replacement, "replace_all": true})
	}
	g.showsNoPart(g.shows(edit("7", "8"), "-7\n+8"), token)
	g.showsNoPart(g.shows(edit("port", "gate"), "+gate = 7\n token = "+md.Blanked), token)
	g.shows(edit(token, other), "-token = "+md.Blanked+"\n+token = "+md.Blanked)
}

func TestTheNoticeOfAnAllowedCallGoesToItsGroupWithNoPartOfASecret(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets(token)
	g.settings.ShowAllowed = true
	g.save(store.Rule{Effect: store.Allow, Text: "Bash(make *)", Scope: g.project})
	chat, group := g.serve(), store.Address{Channel: "test", Chat: "2"}
	chat.Share(group)
	call := g.call("Bash", fields{"command": "make " + strings.Repeat("x", 270) + token})
	g.must(g.Review(&store.Request{Audience: store.Group, To: []store.Address{group}, Call: call}, nil))
	notice, _ := chat.Next(t, "allowed by your rules")
	g.showsNoPart(notice.Body, token)
	if notice.To != group {
		t.Errorf("it went to %v", notice.To)
	}
}
