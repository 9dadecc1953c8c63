package commands

import (
	"context"
	"fmt"
	"slices"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

const (
	serversButton = "mcp"
	serversPage   = 10
)

// showServers serves /mcp and its buttons. Their parameters are the page, and any server to connect again first.
func (f *feature) showServers(ctx context.Context, a *conduit.Action) error {
	servers, err := f.servers(ctx, a)
	if err != nil {
		return err
	}
	var outcome md.Doc
	if i := slices.IndexFunc(servers, func(s claude.Server) bool { return nameKey(s.Name) == a.Params.Text(1) }); i >= 0 {
		name := md.Bold(md.Line(servers[i].Name, 60))
		outcome = md.Format("%s is connected again.", name)
		if f.router.Conversations.Ask(ctx, a.Conversation.ID, claude.Reconnect{Server: servers[i].Name}) != nil { // Its row says why.
			outcome = md.Format("%s still does not connect.", name)
		}
		if servers, err = f.servers(ctx, a); err != nil {
			return err
		}
	}
	footer := md.Format("To add a server, run `claude mcp add` on Conduit's machine. One from a project's `.mcp.json` is listed once you have agreed to it: `/cd .` asks again.")
	if len(servers) == 0 {
		a.Revise(outbox.Message{Text: md.Paragraphs(md.Format("This conversation has no MCP servers."), footer)})
		return nil
	}
	page := outbox.Paginate(len(servers), serversPage, a.Params.Int(0))
	paragraphs := []md.Doc{md.Format("**MCP servers**%s", page.Label())}
	var buttons [][]outbox.Button
	for _, server := range servers[page.From:page.To] {
		text, mayReconnect := describeServer(server)
		paragraphs = append(paragraphs, text)
		if mayReconnect {
			label := md.Format("Reconnect %s", md.Line(server.Name, 40))
			buttons = append(buttons, []outbox.Button{outbox.NewButton(label, serversButton, page.Number, nameKey(server.Name))})
		}
	}
	a.Revise(outbox.Message{Text: md.Paragraphs(append(paragraphs, outcome, footer)...), Buttons: slices.Concat(
		buttons,
		page.Buttons(func(number int) string { return outbox.Route(serversButton, number) }),
		outbox.Row(outbox.NewButton("🔄 Refresh", serversButton, page.Number)),
	)})
	return nil
}

func (f *feature) servers(ctx context.Context, a *conduit.Action) (servers claude.Servers, _ error) {
	if err := f.router.Conversations.Ask(ctx, a.Conversation.ID, &servers); err != nil {
		return nil, fmt.Errorf("ask for the MCP servers: %w", err)
	}
	return servers, nil
}

// describeServer gives a server's state and its remedy, and says whether connecting again could help.
func describeServer(s claude.Server) (text md.Doc, mayReconnect bool) {
	name := md.Bold(md.Line(s.Name, 60))
	switch {
	case s.State == claude.ServerConnected:
		return md.Format("🟢 %s: connected, %s", name, md.Count(len(s.Tools), "tool")), false
	case s.State == claude.ServerStarting:
		return md.Format("⏳ %s: starting. Refresh in a moment.", name), false
	case s.State == claude.ServerNeedsLogin:
		return md.Format("🔑 %s: needs you to log in. Run `claude` on Conduit's machine and choose it under `/mcp`, then reconnect.", name), true
	case s.State == claude.ServerDisabled:
		return md.Format("⚪ %s: turned off. To turn it on, run `claude` in this folder and choose it under `/mcp`.", name), false
	case s.LacksTrust():
		return md.Format("🔴 %s: Claude Code starts it only in a terminal session. Add it for this folder with `claude mcp add`.", name), false
	}
	remedy := md.Format("Check its address and that it is up, then reconnect.")
	if s.IsProgram() {
		remedy = md.Format("Check that its command runs on Conduit's machine, with the service's PATH, then reconnect.")
	}
	return md.Lines(md.Format("🔴 %s: %s. %s", name, md.Line(s.State, 20), remedy), md.Quote(md.Line(s.Error, 200))), true
}
