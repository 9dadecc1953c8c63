package files

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/features/files/voice"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// shownOfAudio is how many characters the chat shows of an audio file's transcript, which may be an hour long.
const shownOfAudio = 500

// addVoiceNote replaces a voice note with its transcript.
func (f *feature) addVoiceNote(ctx context.Context, conversation store.Conversation, in *store.Input, a store.Attachment) error {
	audio, err := f.download(ctx, in.From.Channel, a)
	if err != nil {
		return err
	}
	if err := f.addTranscript(ctx, conversation, in, a, audio); err != nil {
		return err
	}
	drop(in, a)
	return nil
}

// transcribeFile adds the transcript of a round video or an audio file. An audio file is of use
// without one, so its failure is only reported.
func (f *feature) transcribeFile(ctx context.Context, conversation store.Conversation, in *store.Input, a store.Attachment, data []byte) error {
	isAudio := strings.HasPrefix(a.MIME, "audio/") && f.Config.Voice.CanTranscribe()
	if a.Transcribed || !a.IsNote() && !isAudio {
		return nil
	}
	err := f.addTranscript(ctx, conversation, in, a, data)
	switch {
	case err == nil:
		in.Attachments[slices.Index(in.Attachments, a)].Transcribed = true
		return nil
	case a.IsNote(), ctx.Err() != nil:
		return err
	}
	notice := md.Format("⚠️ %s Claude gets only the file.", md.Sentence(err.Error()))
	return f.sayOnce(conversation, in, "untranscribed:"+a.Ref, outbox.Message{Text: notice, Silent: true})
}

// addTranscript gives an input the words of a recording, and shows them to the owner.
func (f *feature) addTranscript(ctx context.Context, conversation store.Conversation, in *store.Input, a store.Attachment, audio []byte) error {
	engine := voice.Engine{Settings: f.Config.Voice, Env: f.ChildEnv, Renderer: f.Renderer}
	words, err := engine.Transcribe(ctx, recordingExtension(a), audio)
	if err != nil {
		return fmt.Errorf("could not transcribe %s: %w", f.nameInErrors(a), err)
	}
	quoted := md.Text(words)
	if !a.IsNote() {
		quoted = md.Head(words, shownOfAudio)
	}
	shown := outbox.Message{Text: md.Format("🎤 Transcript\n\n%s", md.Quote(quoted)), Silent: true}
	if err := f.sayOnce(conversation, in, "transcript:"+a.Ref, shown); err != nil {
		return err
	}
	switch {
	case !a.IsNote(): // Whoever sent the file, anybody may be speaking in it.
		in.Material = append(in.Material, store.Material{Source: "the transcript of the audio file " + f.fileName(a), Text: words})
	case a.Source != "":
		in.Material = append(in.Material, store.Material{Source: "the transcript of a voice note: " + a.Source, Text: words})
	default:
		in.Text = md.JoinParagraphs(in.Text, "(Transcribed from my voice note, so a word may be misheard.) "+words)
		in.Spoken = true
	}
	return nil
}

// recordingExtension is the one by which transcribers tell a recording's format.
func recordingExtension(a store.Attachment) string {
	byType := map[string]string{
		"audio/mpeg": ".mp3", "audio/mp3": ".mp3", "audio/mp4": ".m4a", "audio/m4a": ".m4a", "audio/x-m4a": ".m4a", "audio/ogg": ".ogg", "video/mp4": ".mp4",
	}
	return cmp.Or(byType[a.MIME], strings.ToLower(filepath.Ext(safeName(a.Name))), ".ogg")
}

// holdNote keeps a note behind a Retry button of its own, while the rest of its turn goes on.
func (f *feature) holdNote(conversation store.Conversation, e failure) error {
	held := store.Input{
		Conversation: conversation.ID, From: e.input.From, State: store.Held, Turn: store.NewID(), ReceivedAt: e.input.ReceivedAt,
		Content: store.Content{Attachments: []store.Attachment{e.Attachment}, SentAt: e.input.SentAt},
	}
	notice := outbox.Message{
		Text:    md.Format("⚠️ %s Claude gets the rest without it.", md.Sentence(e.err.Error())),
		Buttons: outbox.Row(conduit.ResumeButton("Retry", held.Turn)),
	}
	return f.once(e.input, "held:"+e.Ref, func(tx *store.Tx) error {
		if err := tx.AddInput(&held); err != nil {
			return err
		}
		return f.say(tx, conversation, e.input, notice)
	})
}
