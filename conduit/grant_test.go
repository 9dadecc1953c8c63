package conduit

import (
	"encoding/json"
	"testing"

	"conduit/conduit/store"
)

func TestAGrantCoversOnlyTheCallThatWasShown(t *testing.T) {
	call := func(tool, input, cwd string) store.ToolCall {
		return store.ToolCall{Tool: tool, Input: json.RawMessage(input), Folder: "/p", Cwd: cwd}
	}
	for _, c := range []struct {
		why  string
		a, b store.ToolCall
		same bool
	}{
		{"order, escapes and description aside", call("Bash", `{"command":"a<b","timeout":5,"description":"x"}`, "/p"), call("Bash", `{"timeout":5,"command":"a\u003cb"}`, "/p"), true},
		{"another tool", call("Bash", `{"command":"a"}`, "/p"), call("Monitor", `{"command":"a"}`, "/p"), false},
		{"one more argument", call("Bash", `{"command":"a"}`, "/p"), call("Bash", `{"command":"a","dangerouslyDisableSandbox":true}`, "/p"), false},
		{"another directory", call("Bash", `{"command":"rm -r build"}`, "/p/sub"), call("Bash", `{"command":"rm -r build"}`, "/p"), false},
		{"a file is the same from anywhere", call("Write", `{"file_path":"/p/a"}`, "/p/sub"), call("Write", `{"file_path":"/p/a"}`, "/p"), true},
		{"an MCP tool's description is content", call("mcp__x__event", `{"description":"a"}`, ""), call("mcp__x__event", `{"description":"b"}`, ""), false},
		{"large numbers", call("mcp__x__delete", `{"id":9007199254740993}`, ""), call("mcp__x__delete", `{"id":9007199254740992}`, ""), false},
	} {
		if sameCall(c.a, c.b) != c.same {
			t.Errorf("%s: want %v", c.why, c.same)
		}
	}
}
