package approval

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"conduit/conduit/disk"
	"conduit/conduit/store"
)

// This file keeps a tap from changing a file that is no longer as its card showed it.

// fingerprintFile identifies the file that an edit would change, as it is now. Other calls have no fingerprint.
func (p *Policy) fingerprintFile(call store.ToolCall) string {
	var args arguments
	if !editsFile(call.Tool) || json.Unmarshal(call.Input, &args) != nil {
		return ""
	}
	written, _ := args.text(pathField(call.Tool))
	path := p.localPath(call, written)
	if path == "" {
		return ""
	}
	chain := disk.LinkChain(path)
	target := chain[len(chain)-1]
	sum := sha256.New()
	fmt.Fprintln(sum, target)
	switch info, err := os.Lstat(target); {
	case err != nil:
	case !info.Mode().IsRegular() || info.Size() > largestFile || !hashContent(sum, target):
		fmt.Fprintln(sum, info.Mode(), info.Size(), info.ModTime().UnixNano())
	default:
		fmt.Fprintln(sum, "exists")
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func hashContent(sum io.Writer, path string) bool {
	file, err := disk.OpenUntrusted(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = io.Copy(sum, io.LimitReader(file, largestFile))
	return err == nil
}

// Recheck reports whether an allowed call is outdated, because its file has changed since its card
// was made. The card then says so.
func (p *Policy) Recheck(request string, call store.ToolCall) (isOutdated bool) {
	if !editsFile(call.Tool) || call.Fingerprint == "" || call.Fingerprint == p.fingerprintFile(call) {
		return false
	}
	err := p.DB.Update(func(tx *store.Tx) error {
		return p.Requests.Amend(tx, request, onCard(kindTool, func(_ *store.Request, card *toolCard) error {
			card.Outdated = true
			return nil
		}))
	})
	if err != nil {
		p.Log.Error("mark a card as outdated", "error", err)
	}
	return true
}
