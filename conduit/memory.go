package conduit

import "conduit/conduit/claude"

// MaxInstructions is the size in bytes past which instructions.md keeps a child from starting.
const MaxInstructions = maxInstructions

// GivesMaterial says whether an agent tool's output is material. Whoever serves ToolServer
// uses it to keep Caller.HasMaterial true.
func (r *Router) GivesMaterial(tool string) bool {
	t, _ := r.tool(claude.ToolPrefix + tool)
	return t.material != ""
}
