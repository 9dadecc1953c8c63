package config

import (
	"testing"
	"time"
)

// The files in testdata were written by the released programs, and never change.
func TestTheSettingsOfEachReleaseStillLoad(t *testing.T) {
	t.Run("0.1.0", func(t *testing.T) {
		c := load(t, read(t, "testdata/0.1.0.toml"), nil)
		same(t, []any{c.Timezone.String(), c.Claude.Workdir, c.Claude.IdleAfter, c.Approvals.OnTimeout, c.Telegram.Token != ""},
			[]any{"Europe/London", "/home/owner/projects", 2 * time.Hour, OnTimeoutWait, true})
	})

	// This file sets every key of its release, each to something other than its default.
	t.Run("0.2.0", func(t *testing.T) {
		c := load(t, read(t, "testdata/0.2.0.toml"), nil)
		same(t, []any{c.Timezone.String(), c.Telegram.OwnerID, c.Claude.Workdir, c.Claude.Mode, c.Approvals.QuickReplies},
			[]any{"Europe/Berlin", int64(4242), "/home/owner/projects", "acceptEdits", []string{"You decide", "Later"}})
		same(t, []any{c.HTTP.Address(), c.Views.LongReplies, c.Shell.TimeLimit, c.Checkpoints.Keep, c.Checkpoints.MaxSizeMB},
			[]any{"100.64.0.1:8100", false, 10 * time.Minute, 7 * day, int64(2000)})
		same(t, []any{c.Sandbox.Read, c.Sandbox.Hosts, c.Voice.SpeakVoice, c.Tasks.QuietFrom, c.Tasks.DailyCap, c.Memory.KeepExchanges},
			[]any{[]string{"/home/owner/datasets"}, []string{"pypi.invalid", "*.example.invalid"}, "nova", 22 * time.Hour, 2.5, 365 * day})
		same(t, []any{c.Edge.URL, c.Tunnel.Address(c.HTTP), c.AFK.HandBackAfter, c.AFK.Gate.MatchString("Bash"), c.Mail.RemindBefore},
			[]any{"https://edge.example.invalid", "https://tunnel.example.invalid", 5 * time.Minute, true, 10 * time.Minute})
		same(t, []any{c.Google.PushTopic, c.Storage.KeepFiles, c.Log.Debug, c.Env},
			[]any{"projects/made-up/topics/gmail", 90 * day, true, map[string]string{"EDITOR": "vi"}})
		same(t, []string{c.Chat.Token, c.AFK.Token, c.Places.OwnTracksPassword},
			[]string{"made-up-chat-token", "made-up-hook-token", "made-up owntracks password"})
	})
}
