package terminal

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnEditIsAskedAgainIfItsFileChangedWhileTheCardWaited(t *testing.T) {
	g := newRig(t, "")
	notes := filepath.Join(t.TempDir(), "notes.md")
	hook := g.hook(permissionRequest, fields{"tool_name": "Write", "tool_input": fields{"file_path": notes, "content": "by Claude\n"}})
	g.find("Allow", "by Claude")
	g.must(os.WriteFile(notes, []byte("by the owner\n"), 0o600))
	g.press("Allow", "by Claude")
	g.press("Deny", "-by the owner")
	g.contains(hook.wait(), `"behavior":"deny"`)
}
