package tui

import (
	"path/filepath"
	"strings"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/disk"
	"conduit/conduit/md"
)

// folderOffer names the item that offers the folder in which the client was started, and its button.
const folderOffer = "folder offer"

// offerFolder offers, once, to move the conversation to where the client was started. It waits for
// the transcript, so that the offer comes last, and takes it back once the conversation has moved.
func (m *model) offerFolder() {
	if m.startFolder == "" || m.conversation.Folder == "" || m.restoreUntil > 0 {
		return
	}
	folder := m.conversation.Folder
	if rest, isInHome := strings.CutPrefix(folder, "~"); isInHome {
		folder = filepath.Join(m.home, rest)
	}
	switch isThere := disk.RealPath(folder) == disk.RealPath(m.startFolder); {
	case isThere:
		m.withdrawFolderOffer()
	case !m.hasOfferedFolder:
		m.hasOfferedFolder = true
		text := md.Format("You are in %s, and this conversation works in %s. Moving it starts a new session.", md.Code(m.startFolder), md.Code(m.conversation.Folder))
		m.changed(m.transcript.apply(protocol.Out{
			ID: folderOffer, Kind: protocol.KindNotice, Text: md.NewRenderer().Markdown(text),
			Actions: []protocol.Action{{Label: "Work here", Data: folderOffer}},
		}))
	}
}

func (m *model) acceptFolderOffer() {
	m.submit("/cd " + m.startFolder)
	m.withdrawFolderOffer()
}

func (m *model) withdrawFolderOffer() {
	m.startFolder = ""
	if m.transcript.byID[folderOffer] != nil {
		m.changed(m.transcript.apply(protocol.Out{Type: protocol.Remove, ID: folderOffer}))
	}
}
