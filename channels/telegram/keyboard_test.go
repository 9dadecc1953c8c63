package telegram_test

import (
	"strings"
	"testing"

	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

func TestDecisiveButtonsHaveAColour(t *testing.T) {
	d := newRig(t)
	d.run()
	d.post(tg.Owner, outbox.Message{Text: md.Text("card"), Buttons: outbox.Row(
		outbox.NewButton("✅ Allow", "a"), outbox.NewButton("❌ Deny", "b"), outbox.NewButton("Retry", "c"),
		outbox.NewButton("Always…", "d"), outbox.NewButton("1. Allow", "e"), outbox.NewButton(md.Text("Allow"), "f"),
	)})
	row := d.phone.WaitText("card").Buttons[0]
	for i, want := range []string{"success", "danger", "primary", "", "", ""} {
		if row[i].Style != want {
			t.Errorf("%q has the style %q, not %q", row[i].Label, row[i].Style, want)
		}
	}
}

func TestAButtonCopiesWhatTelegramCanAndNoSecret(t *testing.T) {
	d := newRig(t)
	d.run()
	longest := strings.Repeat("é", 256)
	for name, c := range map[string]struct{ text, copied string }{
		"a command": {"cd '/a *b*' && claude --resume 1", "cd '/a *b*' && claude --resume 1"},
		"a secret":  {"echo " + tg.Token, "echo " + md.Blanked},
		"the most":  {longest, longest},
		"too much":  {longest + "é", ""},
	} {
		d.post(tg.Owner, outbox.Message{Text: md.Text(name), Buttons: outbox.Row(outbox.CopyButton("Copy", c.text))})
		m := d.phone.WaitText(name)
		if button, ok := m.Button("Copy"); button.Copy != c.copied || ok != (c.copied != "") || m.HTML == "" {
			t.Errorf("%s came as %v, and copies %q", name, m, button.Copy)
		}
	}
}
