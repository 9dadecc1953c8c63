package websocket

import (
	"os"
	"path/filepath"
	"strings"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/md"
)

// completePath lists the names that a path may go on with, as a shell does. The daemon reads the
// folder, since the client may be on another machine.
func (s *session) completePath(typed string) (protocol.Out, error) {
	const most, longest = 50, 4096
	if len(typed) > longest {
		return protocol.Out{}, refusal("That is too long for a path.")
	}
	row, err := s.c.DB.Conversation(s.conversation)
	if err != nil {
		return protocol.Out{}, err
	}
	parent, start := filepath.Split(typed)
	dir := parent
	if rest, isInHome := strings.CutPrefix(parent, "~/"); isInHome {
		dir = filepath.Join(s.c.Paths.Home, rest)
	} else if !filepath.IsAbs(parent) {
		dir = filepath.Join(s.c.Folder(row), parent)
	}
	out := protocol.Out{Type: protocol.Complete, Text: s.c.Renderer.Redact(typed)}
	entries, _ := os.ReadDir(dir) // What is no folder has no names in it.
	for _, entry := range entries {
		name := entry.Name()
		isHidden := strings.HasPrefix(name, ".") && start == ""
		if isHidden || !strings.HasPrefix(strings.ToLower(name), strings.ToLower(start)) || md.Visible(name) != name {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			name += "/"
		}
		out.Paths = append(out.Paths, s.c.Renderer.Redact(parent+name))
		if len(out.Paths) == most {
			break
		}
	}
	return out, nil
}
