package main

import (
	"encoding/json"
	"errors"

	"conduit/channels/telegram"
	"conduit/conduit"
	"conduit/conduit/features/files"
	"conduit/conduit/features/projects"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

func (d *daemon) wireFiles() error {
	projects.Wire(d.router, func(folder string) (string, error) {
		// Judged from the default folder: from inside, a protected folder would count as the project's own.
		return d.guardRead(conduit.Caller{Folder: d.settings.Claude.Workdir}, folder)
	})
	downloaders := map[string]files.Downloader{}
	if d.telegram != nil {
		downloaders[telegram.Name] = d.telegram.Download
	}
	files.Wire(d.router, files.Options{Downloaders: downloaders, Guard: d.guardRead})
	return nil
}

func (d *daemon) guardRead(caller conduit.Caller, path string) (string, error) {
	return judgeRead(d.policy.Verdict, caller, path)
}

// judgeRead puts a path to the rules as if Claude were reading it. It gives the reason if the
// owner would have to decide, and an error if the rules forbid it.
func judgeRead(judge func(store.Request) (rules.Verdict, error), caller conduit.Caller, path string) (string, error) {
	input, err := json.Marshal(map[string]string{"file_path": path})
	if err != nil {
		return "", err
	}
	verdict, err := judge(store.Request{
		Conversation: caller.Conversation.ID,
		Audience:     caller.Conversation.Audience(),
		Call:         store.ToolCall{Tool: "Read", Input: input, Folder: caller.Folder, Task: caller.Task},
	})
	switch {
	case err != nil:
		return "", err
	case verdict.Action == rules.Deny:
		return "", errors.New("reading it is " + verdict.Reason)
	case verdict.Guarded:
		return verdict.Reason, nil
	}
	return "", nil
}
