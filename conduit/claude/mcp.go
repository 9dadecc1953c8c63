package claude

import (
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ToolServer is the name of the MCP server that Conduit offers its children.
const ToolServer = "conduit"

// ToolPrefix is what the CLI puts before the names of that server's tools.
const ToolPrefix = "mcp__" + ToolServer + "__"

// toolLink is an MCP transport over the child's control messages. The CLI wraps each
// JSON-RPC message in a control request, and expects an answer to every one.
type toolLink struct {
	child    *Child
	incoming chan jsonrpc.Message
	closed   chan struct{}
	once     sync.Once
	calls    sync.Map // JSON-RPC id to the id of the control request that carried it
}

func (l *toolLink) Connect(context.Context) (mcp.Connection, error) { return l, nil }

func (l *toolLink) SessionID() string { return "" }

func (l *toolLink) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *toolLink) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case m := <-l.incoming:
		return m, nil
	case <-l.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write passes on responses. The server has nothing else to tell the CLI.
func (l *toolLink) Write(_ context.Context, m jsonrpc.Message) error {
	response, ok := m.(*jsonrpc.Response)
	if !ok {
		return nil
	}
	data, err := jsonrpc.EncodeMessage(m)
	if id, waits := l.calls.LoadAndDelete(response.ID); waits && err == nil {
		l.child.respond(id.(string), object{"mcp_response": json.RawMessage(data)})
	}
	return err
}

func (l *toolLink) receive(controlID string, data json.RawMessage) {
	m, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		l.child.refuse(controlID, "not a JSON-RPC message")
		return
	}
	if request, ok := m.(*jsonrpc.Request); ok && request.IsCall() {
		l.calls.Store(request.ID, controlID)
	} else {
		l.child.respond(controlID, object{"mcp_response": object{"jsonrpc": "2.0", "result": object{}}})
	}
	select {
	case l.incoming <- m:
	case <-l.closed:
	}
}

// serveTools runs until the child has exited and its calls, which that cancels, have returned.
func (c *Child) serveTools(server *mcp.Server) {
	defer c.tools.Close()
	session, err := server.Connect(context.Background(), c.tools, nil)
	if err != nil {
		c.Stop() // it would wait for its tools
		return
	}
	<-c.exited
	_ = c.tools.Close()
	_ = session.Wait() // the end of input is its only error
}
