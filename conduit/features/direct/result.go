package direct

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// outcome is how a /sh ended.
type outcome struct {
	mark   string
	words  string // they follow the command, or "It"
	kind   store.Kind
	advice md.Doc // for the owner alone
}

func exited(status syscall.WaitStatus, took time.Duration) outcome {
	o := outcome{mark: "❌", words: fmt.Sprint("exited with code ", status.ExitStatus())}
	switch {
	case status.Signaled():
		o.words = fmt.Sprintf("was ended by signal %d (%s)", status.Signal(), status.Signal())
	case status.ExitStatus() == 0:
		o.mark = "✅"
	}
	if took >= 2*time.Second {
		o.words += " after " + md.Elapsed(took)
	}
	return o
}

// interrupted takes the cause with which a run's context has ended.
func (f *feature) interrupted(cause error) outcome {
	switch {
	case errors.Is(cause, errTimeLimit):
		return outcome{
			mark: "⏱", kind: store.Failure, words: "was ended at the time limit of " + md.Length(f.Config.Shell.TimeLimit),
			advice: md.Format("The setting `shell.time_limit` changes that."),
		}
	case errors.Is(cause, errShutdown):
		return outcome{mark: "⏹", kind: store.Failure, words: "was ended because Conduit was stopped", advice: md.Format("It will not be run again.")}
	}
	return outcome{mark: "⏹", kind: store.Cancelled, words: "was stopped"}
}

// report tells the owner now, and Claude at its next turn. The output has been blanked.
func (f *feature) report(tx *store.Tx, c store.DirectCommand, result outcome, output string) error {
	m := outbox.Message{Text: f.describe(c, result, output), Kind: result.kind, Silent: result.kind == store.Cancelled}
	return errors.Join(f.sendResult(tx, c, m), tx.AddNote(f.note(c, result, output)))
}

var diffStart = lazy.Regexp(`(?m)^(diff --git |@@ -\d+(,\d+)? \+\d+(,\d+)? @@)`)

// describe keeps the output inside code blocks, where nothing in it is taken for markup or for a form.
func (f *feature) describe(c store.DirectCommand, result outcome, output string) md.Doc {
	const oneMessage, endLines, endCharacters = 3500, 12, 600
	heading := md.Join(" ", md.Format("%s %s %s.", result.mark, shortCommand(c.Text), result.words), result.advice)
	if output == "" && result.kind == store.Notice {
		return md.Format("%s It printed nothing.", heading)
	}
	language := ""
	if diffStart().MatchString(output) {
		language = "diff"
	}
	if len(output) <= oneMessage || f.isTerminal(c.From) {
		return md.Paragraphs(heading, outputBlock(language, md.Text(output)))
	}
	// The chat shows only the opening of a page, and a command's verdict comes last.
	return md.Paragraphs(md.Format("%s Its last lines:", heading), md.Block(language, md.Tail(lastLines(output, endLines), endCharacters)),
		md.Format("From the start:"), md.Block(language, output))
}

// outputBlock is empty if the output is.
func outputBlock(language string, output md.Doc) md.Doc {
	if output.IsEmpty() {
		return output
	}
	return md.Block(language, output)
}

func (f *feature) note(c store.DirectCommand, result outcome, output string) store.Note {
	const start, end = 2000, 6000 // characters; twenty notes may share one prompt
	told := md.Text(output)
	if len([]rune(output)) > start+end {
		told = md.Lines(md.Head(output, start), md.Format("[the middle is left out]"), md.Tail(output, end))
	}
	return store.Note{
		Conversation: c.Conversation,
		Text:         fmt.Sprintf("The owner ran a shell command themselves, with /sh, in %q. It %s. The command and its output follow as material.", c.Folder, result.words),
		Material: []store.Material{{
			Source: "a command that the owner ran, which " + result.words,
			Text:   f.Renderer.Plain(md.Lines(md.Format("$ %s", md.Head(c.Text, start)), told)),
		}},
	}
}
