package claude

import (
	"context"
	"slices"
	"strings"
)

// The states of a Server that are no failure.
const (
	ServerConnected  = "connected"
	ServerNeedsLogin = "needs-auth"
	ServerStarting   = "pending"
	ServerDisabled   = "disabled"
)

// Server is an MCP server, as a child sees it.
type Server struct {
	Name      string `json:"name"`
	State     string `json:"status"`
	Error     string `json:"error"`
	Transport string `json:"transport"`
	Source    string `json:"source"`
	Tools     []struct {
		Name string `json:"name"`
	} `json:"tools"`
}

// IsProgram says whether the child starts the server itself.
func (s Server) IsProgram() bool { return s.Transport == "stdio" }

// LacksTrust says whether the server failed only because children start with their folder untrusted.
func (s Server) LacksTrust() bool { return strings.Contains(s.Error, "--ignore-persisted-trust") }

// Servers is filled with a child's MCP servers, less Conduit's own.
type Servers []Server

func (s *Servers) ask(ctx context.Context, c *Child) error {
	var status struct {
		Servers Servers `json:"mcpServers"`
	}
	err := c.call(ctx, object{"subtype": "mcp_status"}, &status)
	*s = slices.DeleteFunc(status.Servers, func(server Server) bool { return server.Source == "sdk" })
	return err
}

// Reconnect starts an MCP server again, or connects to it again.
type Reconnect struct{ Server string }

func (r Reconnect) ask(ctx context.Context, c *Child) error {
	return c.call(ctx, object{"subtype": "mcp_reconnect", "serverName": r.Server}, nil)
}
