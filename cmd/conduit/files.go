package main

import (
	"conduit/channels/telegram"
	"conduit/conduit"
	"conduit/conduit/features/files"
	"conduit/conduit/features/projects"
)

func (d *daemon) wireFiles() error {
	projects.Wire(d.router, func(folder string) (string, error) {
		// Judged from the default folder: from inside, a protected folder would count as the project's own.
		return d.policy.CheckRead(conduit.Caller{Folder: d.settings.Claude.Workdir}, folder)
	})
	downloaders := map[string]files.Downloader{}
	if d.telegram != nil {
		downloaders[telegram.Name] = d.telegram.Download
	}
	files.Wire(d.router, files.Options{Downloaders: downloaders, Guard: d.policy.CheckRead})
	return nil
}
