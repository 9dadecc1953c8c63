package approval

import (
	"path/filepath"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// ReasonToWithhold says why the lines that a call reads, writes or prints must not be shown or
// stored, or returns "" if they may be. Cards, steps and the status all ask here. text is what the
// caller has of those lines, without colours. The reason is a clause that quotes nothing.
func (p *Policy) ReasonToWithhold(q store.Request, text string) string {
	switch {
	case disk.SecretReason("", []byte(text)) != "":
		return "it holds a private key"
	case p.mayTouchProtected(q):
		return "the call may touch something protected"
	case p.diffsHiddenFile(q, text):
		return "it has a diff of a file that is protected or usually holds secrets"
	case rules.UsesFile(p.ruleStore.place(q.Call), ruleCall(q.Call), isSecretFile):
		return "the call may use a file that usually holds secrets"
	}
	return ""
}

func isSecretFile(path string) bool { return disk.SecretReason(path) != "" }

func (p *Policy) mayTouchProtected(q store.Request) bool {
	// The card has what was true before the call ran, which may have moved a file or a link.
	if q.Kind == kindTool && cardOf[toolCard](q).Warning != "" {
		return true
	}
	verdict, err := p.Verdict(q)
	if err != nil || verdict.Guarded || verdict.Action == rules.Deny {
		return true
	}
	if !editsFile(q.Call.Tool) {
		return false
	}
	// A file may be open to changes and yet closed to reading.
	path, _ := claude.SubjectOf(q.Call.Input)
	return p.isClosedToReading(q, path)
}

// isClosedToReading reports whether the rules deny or guard reading a path, as a call has written it.
func (p *Policy) isClosedToReading(q store.Request, written string) bool {
	path := localPath(q.Call, written)
	if path == "" {
		return false
	}
	reason, err := p.checkRead(q, path)
	return reason != "" || err != nil
}

// diffsHiddenFile reports whether text has a diff of a file whose lines must not be shown.
func (p *Policy) diffsHiddenFile(q store.Request, text string) bool {
	for line := range strings.Lines(text) {
		first, names, _ := strings.Cut(line, " ")
		if first != "diff" && first != "---" && first != "+++" {
			continue
		}
		for name := range strings.FieldsSeq(names) {
			name = strings.Trim(name, `"`)
			if isSecretFile(filepath.Base(name)) {
				return true
			}
			// Git names a file from the top of the repository, which is taken to be where the call ran.
			side, path, _ := strings.Cut(name, "/")
			if first == "diff" && (side == "a" || side == "b") && p.isClosedToReading(q, path) {
				return true
			}
		}
	}
	return false
}
