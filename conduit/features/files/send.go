package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// maxSend is the most that Telegram takes from a bot.
const maxSend = 50_000_000

type sendInput struct {
	Path       string `json:"path" jsonschema:"the file: a full path, or one from your folder"`
	Caption    string `json:"caption,omitempty" jsonschema:"a few words of Markdown to go with it"`
	AsDocument bool   `json:"as_document,omitempty" jsonschema:"send a picture as it is, not as a compressed photo"`
}

// located is a path as Claude wrote it, made absolute, and where that really leads.
type located struct{ written, real string }

func (f *feature) locate(caller conduit.Caller, path string) (l located, err error) {
	path = config.ExpandHome(path, f.Paths.Home)
	if !filepath.IsAbs(path) {
		if caller.Folder == "" {
			return l, errors.New("give the file's full path")
		}
		path = caller.Folder + "/" + path // not cleaned: after a link, ".." leads elsewhere
	}
	l.written = path
	if l.real, err = filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no file at %s", path)
	}
	return l, err
}

func sendable(info fs.FileInfo) error {
	switch {
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file: to send a folder, make an archive of it", info.Name())
	case info.Size() == 0:
		return fmt.Errorf("%s is empty, and Telegram takes no empty file", info.Name())
	case info.Size() > maxSend:
		return fmt.Errorf("%s is too big (%s): Telegram takes at most 50 MB, so compress or split it", info.Name(), humanize.Bytes(uint64(info.Size())))
	}
	return nil
}

// examined is a file that can be sent.
type examined struct {
	located
	size        int64
	reasonToAsk string // empty if it needs no card
}

// examine makes the checks that every file passes on its way from Claude to the chat. Its error is a refusal.
func (f *feature) examine(caller conduit.Caller, path string) (examined, error) {
	file, err := f.locate(caller, path)
	if err != nil {
		return examined{}, err
	}
	reason, err := f.Guard(caller, file.written)
	if err != nil {
		return examined{}, err
	}
	info, err := os.Stat(file.real)
	if err == nil {
		err = sendable(info)
	}
	if err != nil {
		return examined{}, err
	}
	if reason == "" {
		reason = disk.SecretReason(file.written)
	}
	if reason == "" && !isInside(caller.Folder, file.real) {
		reason = "it is outside this conversation's folder"
	}
	return examined{file, info.Size(), reason}, nil
}

func (f *feature) checkSend(caller conduit.Caller, in sendInput) (conduit.CheckResult, error) {
	file, err := f.examine(caller, in.Path)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	reason := file.reasonToAsk
	if reason == "" {
		return conduit.CheckResult{Access: conduit.Free, Fingerprint: fingerprint{Path: file.real}.String()}, nil
	}
	shown, err := fingerprintContent(file.real)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	if caller.Conversation.Shared {
		reason += ", and others can read this chat"
	}
	details := []conduit.Detail{{Label: "File", Text: file.real}}
	if file.real != filepath.Clean(file.written) {
		details = append(details, conduit.Detail{Label: "Reached through", Text: file.written})
	}
	details = append(details, conduit.Detail{Label: "Size", Text: humanize.Bytes(uint64(shown.Size))}, conduit.Detail{Label: "Asked because", Text: reason})
	if in.Caption != "" {
		details = append(details, conduit.Detail{Label: "Caption", Language: "text", Text: in.Caption})
	}
	return conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "Send a file", Details: details, Fingerprint: shown.String()}, nil
}

func isInside(folder, real string) bool {
	folder, err := filepath.EvalSymlinks(folder)
	return err == nil && disk.IsWithin(folder, real)
}

// send queues the file's content, which may otherwise change before it is delivered.
func (f *feature) send(_ context.Context, caller conduit.Caller, in sendInput) (string, error) {
	to := caller.To
	if to == (store.Address{}) {
		var ok bool
		if to, ok = f.Outbox.Home(); !ok {
			return "", errors.New("there is no chat to send to: the owner has not paired Telegram")
		}
	}
	allowed, err := parseFingerprint(caller.Fingerprint)
	if err != nil {
		return "", err
	}
	data, err := allowed.read()
	if err != nil {
		return "", err
	}
	attached := store.File{Name: filepath.Base(allowed.Path), Data: data, Picture: suitsPhoto(data) && !in.AsDocument}
	m := outbox.Message{Audience: caller.Audience(), Kind: store.Remark, Silent: true, Reply: store.ReplyTarget{Conversation: caller.Conversation.ID}}
	err = f.DB.Update(func(tx *store.Tx) error {
		if err := markSent(tx, caller.Conversation.ID, allowed.Path); err != nil {
			return err
		}
		caption, upload := m, m
		caption.Text, upload.File = f.output.Doc(in.Caption), &attached
		return errors.Join(f.output.Send(tx, to, caption), f.Outbox.Send(tx, to, upload))
	})
	if err != nil {
		return "", err
	}
	return attached.Name + " is on its way to the chat.", nil
}

// suitsPhoto is false of a GIF, which would lose its motion.
func suitsPhoto(data []byte) bool {
	return slices.Contains([]string{"image/jpeg", "image/png", "image/webp"}, http.DetectContentType(data))
}
