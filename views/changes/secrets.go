package changes

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"

	"conduit/conduit/disk"
)

// hide withholds a file for a reason that goes for its context and pictures too.
func (e *entry) hide(reason string) {
	e.withhold("Not shown: " + quote(reason))
	e.isSecret = true
}

// hideSecrets hides each file that usually holds secrets or that the rules protect, under any name that it has had.
func (r Reader) hideSecrets(ctx context.Context, entries []*entry) error {
	secretLines := map[string]map[string]bool{"new": {}, "deleted": {}} // by the state of their files
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		reason := r.reasonToHide(e)
		if reason == "" {
			continue
		}
		if lines := secretLines[e.State]; lines != nil {
			for _, line := range changedLines(e.Hunks) {
				lines[line] = true
			}
		}
		e.hide(reason)
	}
	// Git sees no rename if much of a file was dropped on the way.
	opposite := map[string]string{"new": "deleted", "deleted": "new"}
	for _, e := range entries {
		if isMostlyFrom(secretLines[opposite[e.State]], e.Hunks) {
			e.hide("it seems to be a secret file under another name")
		}
	}
	return nil
}

// reasonToHide is "" for a file that may be shown, or that has nothing to show.
func (r Reader) reasonToHide(e *entry) string {
	if e.Hunks == "" && !e.isBinary {
		return ""
	}
	for _, name := range []string{e.Name, e.OldName} {
		if name == "" {
			continue
		}
		path := filepath.Join(r.Folder, name)
		if !r.MayRead(path) {
			return "it is protected, or a rule denies reading it"
		}
		if reason := disk.SecretReason(path, []byte(e.Hunks)); reason != "" {
			return reason
		}
	}
	return ""
}

// hideByContent judges a whole version of a file, which in a range need not be the one on the disk.
func (r Reader) hideByContent(e *entry, data []byte) {
	if reason := disk.SecretReason(filepath.Base(e.Name), data); reason != "" {
		e.hide(reason)
	}
	// A diff takes a secret of several lines apart, and it would then not be blanked.
	if strings.Count(r.Redact(string(data)), "\n") != bytes.Count(data, []byte{'\n'}) {
		e.hide("it holds one of Conduit's secrets")
	}
}

// isMostlyFrom says whether at least half of the changed lines are among some others.
func isMostlyFrom(others map[string]bool, hunks string) bool {
	if len(others) == 0 {
		return false
	}
	lines, shared := changedLines(hunks), 0
	for _, line := range lines {
		if others[line] {
			shared++
		}
	}
	return shared > 0 && 2*shared >= len(lines)
}

// changedLines lists the added and removed lines that are not blank, without their signs.
func changedLines(hunks string) (lines []string) {
	for line := range strings.Lines(hunks) {
		if text := strings.TrimSpace(line[1:]); text != "" && (line[0] == '+' || line[0] == '-') {
			lines = append(lines, text)
		}
	}
	return lines
}
