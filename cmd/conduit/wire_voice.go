package main

import (
	"conduit/channels/telegram"
	"conduit/conduit/features/files/voice"
)

// wireSpeech comes after the features that silence a reply.
func (d *daemon) wireSpeech() error {
	voice.Wire(d.router, d.deps, voice.Options{Channel: telegram.Name, WithoutTags: d.withoutTags})
	return nil
}
