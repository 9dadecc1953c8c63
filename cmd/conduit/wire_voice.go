package main

import (
	"conduit/channels/telegram"
	"conduit/conduit/features/files/voice"
	"conduit/views"
)

// wireSpeech comes after the features that silence a reply.
func (d *daemon) wireSpeech() error {
	withoutTags := func(answer string) string { return views.WithoutTags(d.deps.Renderer, answer) }
	voice.Wire(d.router, d.deps, voice.Options{Channel: telegram.Name, WithoutTags: withoutTags})
	return nil
}
