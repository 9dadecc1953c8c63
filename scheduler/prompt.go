package scheduler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/store"
)

const (
	fileSource  = "the context file "
	largestFile = 200_000

	unattendedNote = "This is a run of the owner's standing task %q. They are not watching, so do the work now, and do not schedule it again."
	autoNote       = "End your answer with <notify>true</notify> if they should be told of it, or with <notify>false</notify> if there is nothing worth telling. " +
		"If you could not do the work, they should be told. Always state what you found, even if nothing has changed: the next run compares with this answer."
)

// runOf finds the run that a job is for. ours is false for the owner's own messages.
func runOf(db store.Reader, job *store.Job) (t store.Task, run store.TaskRun, ours bool, err error) {
	if job == nil || job.Feature != store.TaskFeature {
		return t, run, false, nil
	}
	if run, err = db.TaskRun(job.Ref); err == nil {
		t, err = db.TaskNumbered(run.Task)
	}
	return t, run, true, err
}

// prepare tells Claude what kind of run this is, and reads its context files. It fails for
// a deleted task, whose rules may now be a namesake's.
func (s *Scheduler) prepare(_ context.Context, p *conduit.Prompt) error {
	t, run, ours, err := runOf(s.DB.Reader, p.Inputs[0].Job)
	if !ours || err != nil {
		return err
	}
	p.Notes = append(p.Notes, fmt.Sprintf(unattendedNote, t.Name))
	if t.Notify == notifyAuto {
		p.Notes = append(p.Notes, autoNote)
	}
	if t.WhenChanged != "" {
		p.Notes = append(p.Notes, fmt.Sprintf("The task watches the output of the command %q.", t.WhenChanged))
	}
	if p.Inputs[0].Continuation {
		return nil
	}
	late := run.Late || !run.DueAt.IsZero() && s.Now().Sub(run.DueAt) > longestDelay
	if late {
		p.Notes = append(p.Notes, "It is late: it was due on "+run.DueAt.In(s.Settings.Timezone.Location()).Format(fullLayout)+".")
	}
	if run.Cause != "" && !run.Manual {
		p.Notes = append(p.Notes, fmt.Sprintf("What started it: %q.", run.Cause))
	}
	warnings := s.readFiles(p.Inputs[0].Material, p.Folder)
	if late == run.Late && slices.Equal(warnings, run.Warnings) {
		return nil
	}
	return s.DB.Update(func(tx *store.Tx) error {
		run, err := tx.TaskRun(p.Inputs[0].Job.Ref)
		if err != nil {
			return err
		}
		run.Late, run.Warnings = late, warnings
		return tx.SaveTaskRun(run)
	})
}

// readFiles fills in the context files, and says which it could not.
func (s *Scheduler) readFiles(material []store.Material, folder string) (warnings []string) {
	for i, m := range material {
		path, isFile := strings.CutPrefix(m.Source, fileSource)
		if !isFile {
			continue
		}
		text, err := s.readFile(path, folder)
		if err != nil {
			text = fmt.Sprintf("The context file %s was left out: %v.", path, err)
			warnings = append(warnings, text)
		}
		material[i].Text = text
	}
	return warnings
}

// readFile judges the file again: a link, or the rules, may have changed since the task was made.
func (s *Scheduler) readFile(path, folder string) (string, error) {
	if err := s.CheckRead(s.DB.Reader, path, folder); err != nil {
		return "", err
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("it is missing")
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // a pipe would block
		return "", errors.New("it is not an ordinary file")
	case info.Size() > largestFile:
		return "", fmt.Errorf("it is over %d kB", largestFile/1000)
	}
	data, err := os.ReadFile(path)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it is not text")
	}
	return strings.ToValidUTF8(string(data), "\uFFFD"), err
}

var (
	fenced    = lazy.Regexp("(?s)```[^`\n]*\n(.*?)```")
	notifyTag = lazy.Regexp("(?i)`<notify>\\s*(\\w*)\\s*</notify>`|<notify>\\s*(\\w*)\\s*</notify>")
	// What has been written so far of a tag.
	notifyStart = lazy.Regexp(`(?i)<notif(y(>\s*\w*\s*(<[/a-z]*)?)?)?$`)
)

func hideNotify(text string) string {
	if !strings.Contains(text, "<n") && !strings.Contains(text, "<N") {
		return text
	}
	text, _ = cutNotify(text)
	return notifyStart().ReplaceAllString(text, "")
}

// cutNotify takes the tags out of text, and gives the word in each. One in a block among
// other code stays: it is part of some file or log, and not Claude's decision.
func cutNotify(text string) (rest string, words []string) {
	cut := func(text string) string {
		for _, tag := range notifyTag().FindAllStringSubmatch(text, -1) {
			words = append(words, tag[1]+tag[2])
		}
		return notifyTag().ReplaceAllString(text, "")
	}
	var out strings.Builder
	from := 0
	for _, at := range fenced().FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(cut(text[from:at[0]]))
		if code := strings.TrimSpace(text[at[2]:at[3]]); code != "" && notifyTag().FindString(code) == code {
			cut(code)
		} else {
			out.WriteString(text[at[0]:at[1]])
		}
		from = at[1]
	}
	out.WriteString(cut(text[from:]))
	return out.String(), words
}

// asksForSilence is true only if every tag says so: a missed alarm is worse than a spare message.
func asksForSilence(answer string) bool {
	_, words := cutNotify(answer)
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !strings.EqualFold(word, "false") })
}
