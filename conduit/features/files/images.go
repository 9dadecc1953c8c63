package files

import (
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// The limits of one answer's images. A chat takes some 20 messages a minute, and cards wait behind them.
const (
	maxImages      = 10
	maxImageSearch = 256 << 10 // bytes of Markdown
)

// attachImages returns a message for each local image that Claude's words show, as in ![chart](chart.png).
// It sends only what send_file would send with no card, and names the others in a notice.
// One that the turn has sent already is passed over.
func (f *feature) attachImages(tx *store.Tx, m outbox.Message) ([]outbox.Message, error) {
	paths := localImages(f.Renderer.Markdown(m.Text))
	if len(paths) == 0 {
		return nil, nil
	}
	conversation, err := tx.Conversation(m.Reply.Conversation)
	if err != nil {
		return nil, err
	}
	// Words that were written in front of others keep their limits, even once they have left.
	conversation.Shared = conversation.Shared || m.Audience == store.Group
	caller := conduit.Caller{Conversation: conversation, Folder: f.Folder(conversation)}

	var messages []outbox.Message
	var leftOut []md.Doc
	room := int64(maxSend)
	for _, path := range paths {
		var found examined
		isFound := false
		if len(messages) < maxImages {
			found, isFound = f.findImage(caller, path)
		}
		var file *store.File
		if isFound {
			isRepeat, err := wasSent(tx, conversation.ID, found.real)
			if err != nil {
				return nil, err
			}
			if isRepeat {
				continue
			}
			file = readImage(found, room)
		}
		if file == nil {
			leftOut = append(leftOut, md.Code(md.Tail(path, 100)))
			continue
		}
		if err := markSent(tx, conversation.ID, found.real); err != nil {
			return nil, err
		}
		room -= int64(len(file.Data))
		messages = append(messages, outbox.Message{File: file, Kind: store.Remark})
	}
	if len(leftOut) > 0 {
		messages = append(messages, outbox.Message{Text: leftOutNotice(leftOut)})
	}
	return messages, nil
}

// leftOutNotice gives no reason, which could tell a shared group what exists outside its folder.
func leftOutNotice(names []md.Doc) md.Doc {
	if more := len(names) - maxImages; more > 0 {
		names = append(names[:maxImages], md.Format("and %d more", more))
	}
	return md.Format("🖼 Not attached: %s. Ask Claude to send what you need.", md.Join(", ", names...))
}

// localImages lists the paths of the images that are not on the web.
func localImages(markdown string) (paths []string) {
	for _, target := range md.Images(markdown[:min(len(markdown), maxImageSearch)]) {
		path := strings.TrimPrefix(target, "file://")
		isAddress := strings.Contains(path, "://") || strings.HasPrefix(path, "//") || strings.HasPrefix(path, "data:")
		if path != "" && !isAddress {
			paths = append(paths, path)
		}
	}
	return paths
}

// findImage says false of a target that send_file would refuse.
func (f *feature) findImage(caller conduit.Caller, path string) (examined, bool) {
	found, err := f.examine(caller, path)
	// A target is a URL, in which a space is %20, but it is often written as a bare path.
	if decoded, decodeErr := url.PathUnescape(path); err != nil && decodeErr == nil && decoded != path {
		found, err = f.examine(caller, decoded)
	}
	return found, err == nil
}

// readImage returns nil unless a file is an image of at most room bytes that may be sent unasked.
func readImage(found examined, room int64) *store.File {
	if found.reasonToAsk != "" || found.size > room {
		return nil
	}
	data, err := fingerprint{Path: found.real}.read()
	if err != nil {
		return nil
	}
	isImage := strings.HasPrefix(http.DetectContentType(data), "image/") || strings.EqualFold(filepath.Ext(found.real), ".svg")
	if !isImage {
		return nil
	}
	return &store.File{Name: filepath.Base(found.real), Data: data, Picture: suitsPhoto(data)}
}
