package tui

import (
	"testing"

	"conduit/channels/websocket/protocol"
)

// answerPaths answers the last request for paths, which must be for typed.
func (d *rig) answerPaths(typed string, paths ...string) {
	d.Helper()
	last := d.wire.queue[len(d.wire.queue)-1]
	if last.Type != protocol.Complete || last.Text != typed {
		d.Fatalf("the last request is %+v, not one to complete %q", last, typed)
	}
	d.wire.queue = nil
	d.m.Update(protocol.Out{Type: protocol.Complete, Text: typed, Paths: paths})
}

func TestAPathIsCompletedFolderByFolder(t *testing.T) {
	d := newRig(t)
	d.press("mail me@my")
	d.sent()
	d.press(" about @my")
	d.answerPaths("my", "My notes/", "myth.txt")
	d.shows("@myth.txt", true)
	d.press("tab")
	d.answerPaths("My notes/", "My notes/é.md", "My notes/z.md")
	d.m.Update(protocol.Out{Type: protocol.Complete, Text: "my", Paths: []string{"late"}})
	d.press("down", "enter", "now", "enter")
	d.sent(`message mail me@my about @"My notes/z.md" now`)

	d.press("@my")
	d.answerPaths("my", "myth.txt")
	d.press("enter")
	d.sent("message @my")
}

func TestSkillsAreCompletedLikeCommands(t *testing.T) {
	d := newRig(t)
	skills := []protocol.CommandHelp{{Name: "Ship", Help: "Release it"}, {Name: "stop", Help: "Never reached"}}
	d.m.Update(protocol.Out{Type: protocol.Info, Conversation: &protocol.Conversation{ContextMax: 1, Skills: skills}})
	d.m.Update(protocol.Out{Type: protocol.Info, Conversation: &protocol.Conversation{}})
	d.press("/s")
	d.shows("Release it", true)
	d.shows("Never reached", false)
	d.press("h", "tab", "1.0", "enter")
	d.sent("message /Ship 1.0")
}

func TestTheStartingFolderIsOfferedOnlyIfTheConversationIsElsewhere(t *testing.T) {
	for folder, isOffered := range map[string]bool{"~/shop": false, "~/other": true} {
		d := newRig(t)
		d.m.home, d.m.startFolder = "/home/me", "/home/me/shop"
		d.m.Update(protocol.Out{Type: protocol.Info, Conversation: &protocol.Conversation{Folder: folder}})
		d.shows("Work here", isOffered)
		d.sent()
		if isOffered {
			d.press("tab", "1")
			d.sent("message /cd /home/me/shop")
			d.shows("Work here", false)
		}
	}
}
