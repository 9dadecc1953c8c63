package email

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduit/channels/email/googletest"
	"conduit/channels/email/letter"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestAnAttachmentIsSavedAndAFileGoesOutAsItsCardShowedIt(t *testing.T) {
	g := newRig(t)
	tools, ctx, inFolder := g.service.mailTools(), t.Context(), conduit.Caller{Folder: filepath.Join(g.Paths.Home, "project")}
	g.must(os.Mkdir(inFolder.Folder, 0o700))
	part := func(name, text string) string {
		return "--b\r\nContent-Disposition: attachment; filename=\"" + name + "\"\r\n\r\n" + text + "\r\n"
	}
	id := g.deliver("files", part("../../CLAUDE.md", "first")+part("a.txt", "second")+"--b--", "Content-Type: multipart/mixed; boundary=b")
	for which, want := range map[string]string{"../../CLAUDE.md": "first", "2": "second", " A.txt": "second"} {
		output, err := tools.read(ctx, inFolder, readInput{ID: id, Attachment: which})
		g.gives("Saved as "+inFolder.Folder+"/.conduit-files/2")(output, err)
		if data, _ := os.ReadFile(strings.TrimSuffix(strings.Fields(output)[2], ".")); string(data) != want {
			t.Errorf("%q was saved as %q", which, data)
		}
	}
	g.fails("a number up to 2")(tools.read(ctx, inFolder, readInput{ID: id, Attachment: "3"}))

	g.Renderer.AddSecrets(secret)
	in := composeInput{To: []string{"a@example.org"}, Subject: "Report", Attach: []string{"report.csv"}}
	approve := func(text string) conduit.Caller {
		g.writeInHome("project/report.csv", text)
		card, err := tools.checkSend(inFolder, in)
		g.asks(conduit.AlwaysAsks, "Attachment", inFolder.Folder+"/report.csv (")(card, err)
		return conduit.Caller{Folder: inFolder.Folder, Fingerprint: card.Fingerprint}
	}
	g.fails("own secrets")(tools.send(ctx, approve(secret), in))
	allowed := approve("shown")
	g.writeInHome("project/report.csv", "other")
	g.fails("has changed since")(tools.send(ctx, allowed, in))
	g.fails("other files")(tools.send(ctx, inFolder, in))
	g.gives("Sent")(tools.send(ctx, approve("a,b"), in))
	sent := g.fake.Labelled("SENT")
	if file, err := letter.ReadAttachment(strings.NewReader(sent[0].Raw), g.Renderer, "report.csv"); err != nil || len(sent) != 1 || string(file.Data) != "a,b" {
		t.Errorf("%d mails went out, with %q (%v)", len(sent), file.Data, err)
	}
	g.asks(conduit.AlwaysAsks)(tools.checkDraft(inFolder, in))

	g.writeInHome("project/denied", "x")
	g.writeInHome("project/.env", "KEY=1")
	g.writeInHome("project/large", strings.Repeat("x", maxFileBytes+1))
	in.Attach = []string{".env"}
	g.asks(conduit.AlwaysAsks, "Take care")(tools.checkSend(inFolder, in))
	for path, refusal := range map[string]string{"denied": "a rule denies it", "absent": "no file", "large": "18 MB"} {
		in.Attach = []string{path}
		g.fails(refusal)(tools.checkSend(inFolder, in))
	}
	g.fails("own secrets")(tools.checkSend(inFolder, composeInput{To: in.To, Body: secret}))
}

func TestOneApprovalSendsOneMailAndTheOwnerHearsOfAnyDoubt(t *testing.T) {
	g := newRig(t)
	tools, ctx := g.service.mailTools(), t.Context()
	in := composeInput{To: []string{"a@example.org"}, Subject: "Offer", Body: "Yes."}
	card, err := tools.checkSend(caller, in)
	g.must(err)
	allowed := conduit.Caller{Fingerprint: card.Fingerprint}
	g.fake.FailNext("messages.send", 1, googletest.Fault{Status: 429})
	g.fails("was not sent")(tools.send(ctx, allowed, in))
	g.fake.FailNext("messages.send", 1, googletest.Fault{Late: true})
	g.fails("may have gone out")(tools.send(ctx, allowed, in))
	g.fails("since the owner was asked")(tools.send(ctx, allowed, in))
	for range 2 {
		g.service.sent.step(ctx, time.Now())
	}
	conduittest.Holds(t, g.wantSaid("not known whether")[0].Body, "Offer", "a@example.org")
	g.asks(conduit.AlwaysAsks, "May have been sent already")(tools.checkSend(caller, in))
	g.gives("Sent")(g.sendApproved(tools, in))
	g.asks(conduit.AlwaysAsks, "Sent already")(tools.checkSend(caller, in))
	if sent := g.fake.Labelled("SENT"); len(sent) != 2 {
		t.Errorf("two approvals sent %d mails", len(sent))
	}
	g.must(g.DB.Update(func(tx *store.Tx) error { return g.service.prune(tx, time.Now().Add(time.Hour)) }))
	if card, _ := tools.checkSend(caller, in); card.Title != "Send a mail" {
		t.Errorf("once it is pruned, the card is %q", card.Title)
	}
}
