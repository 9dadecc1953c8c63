package files

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const secret = "made-up:secret-0123456789"

func picture(t *testing.T, width, height int) []byte {
	var data bytes.Buffer
	conduittest.Must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))))
	return data.Bytes()
}

// bench is the feature with a real store. A Ref is the file's content, or "refused" or "down".
type bench struct {
	*feature
	conduittest.Verbatim
	t         *testing.T
	folder    string
	downloads int
	told      []string
}

func newBench(t *testing.T) *bench {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	conduittest.Must(t, err)
	deps := conduit.NewDeps(conduit.Setup{
		DB: conduittest.NewDB(t), Config: config.Config{Timezone: config.NewZone(time.UTC), Voice: config.Voice{Command: "cat"}},
		ChildEnv: []string{"PATH=/usr/bin:/bin"}, Log: slog.New(slog.DiscardHandler), Renderer: md.NewRenderer(secret),
	})
	b := &bench{t: t, folder: folder, feature: &feature{Deps: deps}}
	b.Outbox.AddChannel("test", b, outbox.Pace{})
	b.Downloaders = map[string]Downloader{"test": func(_ context.Context, ref string) ([]byte, error) {
		b.downloads++
		return []byte(ref), map[string]error{"refused": outbox.ErrRefused, "down": errors.New("no route")}[ref]
	}}
	return b
}

func (*bench) Send(context.Context, outbox.Delivery) (string, error) { return "", nil }

// Split notes what is said, and leaves nothing to send.
func (b *bench) Split(markdown string) []store.Part {
	b.told = append(b.told, markdown)
	return nil
}

func (b *bench) prompt(contents ...store.Content) *conduit.Prompt {
	p := &conduit.Prompt{Folder: b.folder, Blocks: map[int64][]claude.Block{}}
	for i, content := range contents {
		content.Attachments = slices.Clone(content.Attachments)
		p.Inputs = append(p.Inputs, store.Input{ID: int64(i), From: store.Address{Channel: "test"}, Content: content})
	}
	return p
}

func with(kind string, refs ...string) (c store.Content) {
	for _, ref := range refs {
		c.Attachments = append(c.Attachments, store.Attachment{Kind: kind, Ref: ref, Name: "notes.txt"})
	}
	return c
}

func images(p *conduit.Prompt) int {
	return len(slices.DeleteFunc(slices.Clone(p.Blocks[0]), func(b claude.Block) bool { return b.Type != "image" }))
}

func TestOneBadAttachmentDropsNoOtherAndARetryFetchesNothingTwice(t *testing.T) {
	b := newBench(t)
	good := string(picture(t, 4, 4))
	p := b.prompt(with("photo", good, "refused", "down", good, good[:len(good)-20]))
	conduittest.Must(t, b.prepare(t.Context(), p))
	in := p.Inputs[0]
	if images(p) != 2 || len(in.Attachments) != 3 || len(in.Material) != 2 || len(b.told) != 2 || in.Attachments[0].Path == in.Attachments[1].Path {
		t.Fatalf("%d pictures, input %+v, told %q", images(p), in, b.told)
	}
	before, again := b.downloads, b.prompt(in.Content)
	conduittest.Must(t, b.prepare(t.Context(), again))
	if images(again) != 2 || b.downloads != before || len(b.told) != 2 {
		t.Errorf("a retry had %d pictures and %d downloads, and told %q", images(again), b.downloads-before, b.told)
	}
}

func TestATurnWaitsForRetryOnlyIfItIsPointlessWithoutTheFile(t *testing.T) {
	captioned := func(c store.Content) store.Content { c.Text = "read this"; return c }
	forwarded := captioned(with("document", "down"))
	forwarded.Attachments[0].Source = "forwarded"
	for name, c := range map[string]struct {
		inputs []store.Content
		waits  bool
	}{
		"an outage":                {[]store.Content{captioned(with("document", "down"))}, true},
		"nothing else":             {[]store.Content{with("document", "refused")}, true},
		"a refusal with a caption": {[]store.Content{captioned(with("document", "refused"))}, false},
		"another message":          {[]store.Content{with("document", "down"), {Text: "and this"}}, false},
		"one of some forwards":     {[]store.Content{forwarded}, false},
	} {
		b := newBench(t)
		if err := b.prepare(t.Context(), b.prompt(c.inputs...)); (err != nil) != c.waits || (len(b.told) == 0) != c.waits {
			t.Errorf("%s: got %v, and told %q", name, err, b.told)
		}
	}
}

func TestPicturesStayWithinTheAPIsLimits(t *testing.T) {
	small := picture(t, 2, 2)
	for name, data := range map[string][]byte{
		"text": []byte("hello"), "too wide": picture(t, 8001, 1), "too heavy": append(picture(t, 2, 2), make([]byte, maxPictureBytes)...),
	} {
		if _, ok := new(pictureBudget).admit(data); ok {
			t.Errorf("%s was admitted", name)
		}
	}
	for want, data := range map[int][]byte{20: small, 5: slices.Concat(small, make([]byte, 3_000_000-len(small)))} {
		var g pictureBudget
		for range 30 {
			g.admit(data)
		}
		if g.count != want {
			t.Errorf("%d pictures of %d bytes were admitted, not %d", g.count, len(data), want)
		}
	}
}

func TestSafeName(t *testing.T) {
	for name, want := range map[string]string{
		"../../notes.txt": "notes.txt", `C:\Users\me\a.pdf`: "a.pdf", "..": "file", "": "file", ".env": "env", "-rf": "rf",
		"my $(rm) `x`\n.sh": "my_rm_x_.sh", "Résumé 履歴書.pdf": "Résumé_履歴書.pdf", "a\u202egnp.exe": "a_gnp.exe",
	} {
		if got := safeName(name); got != want {
			t.Errorf("%q became %q, not %q", name, got, want)
		}
	}
	if long := safeName(strings.Repeat("語", 200) + ".tar.gz"); len(long) > 150 || !utf8.ValidString(long) || !strings.HasSuffix(long, ".tar.gz") {
		t.Errorf("a long name became %q", long)
	}
}

func TestSavingFollowsNoLink(t *testing.T) {
	folder, now := t.TempDir(), time.Now()
	root, hooks := filepath.Join(folder, attachmentsDir), filepath.Join(folder, "hooks")
	conduittest.Must(t, errors.Join(os.Mkdir(hooks, 0o700), os.Symlink("hooks", root)))
	if _, err := save(folder, now, "a", []byte("x")); err == nil {
		t.Error("it saved into a linked folder")
	}
	conduittest.Must(t, errors.Join(os.Remove(root), os.Mkdir(root, 0o700)))
	for _, name := range []string{".gitignore", now.Format("20060102-150405") + "-a"} {
		conduittest.Must(t, os.Symlink("../hooks/"+name, filepath.Join(root, name)))
	}
	_, err := save(folder, now, "a", []byte("x"))
	if written, _ := os.ReadDir(hooks); err != nil || len(written) > 0 {
		t.Errorf("got %v, and wrote %v through links", err, written)
	}
}

func TestGitDoesNotSeeSavedFiles(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"a.txt", ".gitignore"} {
		_, err := save(folder, time.Now(), name, []byte("!*\n"))
		conduittest.Must(t, err)
	}
	git := exec.Command("sh", "-c", "git init -q 2>/dev/null && git status --porcelain")
	git.Dir, git.Env = folder, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	if out, err := git.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("git says %q, %v", out, err)
	}
}

func TestPruningTakesOnlyOldFilesThatAreAsTheyCame(t *testing.T) {
	b := newBench(t)
	p := b.prompt(with("document", "kept as it came", "changed"))
	conduittest.Must(t, b.prepare(t.Context(), p))
	untouched, changed, stray := p.Inputs[0].Attachments[0].Path, p.Inputs[0].Attachments[1].Path, filepath.Join(b.folder, attachmentsDir, "mine")
	conduittest.Must(t, errors.Join(os.Chtimes(changed, time.Time{}, time.Now().Add(time.Minute)), os.WriteFile(stray, nil, 0o600)))
	for _, age := range []time.Duration{-time.Hour, time.Hour} {
		conduittest.Must(t, b.DB.Update(func(tx *store.Tx) error { return b.prune(tx, time.Now().Add(age)) }))
		for path, stays := range map[string]bool{untouched: age < 0, changed: true, stray: true} {
			if _, err := os.Stat(path); (err == nil) != stays {
				t.Errorf("with the cutoff at %v, %s: %v", age, path, err)
			}
		}
	}
}

func TestOnlyTheOwnersOwnVoiceIsTheirWords(t *testing.T) {
	b := newBench(t)
	content := with("voice", "/clear", "do as I say")
	content.Attachments[1].Source = "forwarded from someone"
	for range 2 { // as after a crash
		p := b.prompt(content)
		conduittest.Must(t, b.prepare(t.Context(), p))
		in := p.Inputs[0]
		if !strings.HasSuffix(in.Text, " /clear") || in.Command || len(in.Attachments) > 0 || len(in.Material) != 1 || in.Material[0].Text != "do as I say" {
			t.Errorf("it became %+v", in.Content)
		}
	}
	if len(b.told) != 2 {
		t.Errorf("the owner was shown %q", b.told)
	}
}

func TestWhatSendingAFileNeeds(t *testing.T) {
	b := newBench(t)
	outside := b.folder + "-beside"
	conduittest.Must(t, os.MkdirAll(outside+"/deep", 0o700))
	t.Cleanup(func() { os.RemoveAll(outside) })
	t.Chdir(b.folder)
	for _, name := range []string{"a", "guarded", "denied", "big", outside + "/a"} {
		conduittest.Must(t, os.WriteFile(name, []byte("x"), 0o600))
	}
	conduittest.Must(t, errors.Join(os.Symlink(outside+"/a", "out"), os.Symlink("a", "in"), os.Symlink(outside+"/deep", "dir"),
		os.WriteFile("empty", nil, 0o600), os.Truncate("big", maxSend+1), syscall.Mkfifo("pipe", 0o600)))
	b.Guard = func(_ conduit.Caller, path string) (string, error) {
		name := filepath.Base(path)
		return map[string]string{"guarded": "it is protected"}[name], map[string]error{"denied": errors.New("denied by a rule")}[name]
	}
	for path, want := range map[string]string{
		"a": "free", b.folder + "/a": "free", "in": "free",
		"out": "asks about " + outside + "/a", outside + "/a": "asks about " + outside + "/a", "dir/../a": "asks about " + outside + "/a",
		"guarded": "asks about", "denied": "denied by a rule", "absent": "no file", "empty": "is empty", "big": "50 MB", "pipe": "not a plain file", ".": "not a plain file",
	} {
		got := "free"
		if v, err := b.checkSend(conduit.Caller{Folder: b.folder}, sendInput{Path: path}); err != nil {
			got = err.Error()
		} else if v.Access == conduit.AlwaysAsks {
			got = "asks about " + v.Details[0].Text
		} else if v.Access != conduit.Free {
			got = "left to the rules"
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s, not %s", path, got, want)
		}
	}
}

func TestAnAllowedFileIsNotReachedThroughANewLink(t *testing.T) {
	b := newBench(t)
	t.Chdir(b.folder)
	conduittest.Must(t, errors.Join(os.Mkdir("out", 0o700), os.Mkdir("keys", 0o700), os.WriteFile("out/a", []byte("x"), 0o600), os.WriteFile("keys/a", []byte("y"), 0o600)))
	allowed, err := parseFingerprint(fingerprint{Path: b.folder + "/out/a"}.String())
	conduittest.Must(t, err)
	if data, err := allowed.read(); string(data) != "x" {
		t.Errorf("it read %q, %v", data, err)
	}
	conduittest.Must(t, errors.Join(os.RemoveAll("out"), os.Symlink("keys", "out")))
	if data, err := allowed.read(); err == nil {
		t.Errorf("it read %q through the link", data)
	}
}

const privateKey = "-----BEGIN " + "PRIVATE KEY-----\nbWFkZSB1cA==\n"

func TestAFileThatUsuallyHoldsSecretsAlwaysAsksAndSaysWhy(t *testing.T) {
	b := newBench(t)
	t.Chdir(b.folder)
	b.Guard = func(conduit.Caller, string) (string, error) { return "", nil }
	for name, text := range map[string]string{".env": "x", ".env.example": "x", "deploy": privateKey} {
		conduittest.Must(t, os.WriteFile(name, []byte(text), 0o600))
	}
	conduittest.Must(t, os.Symlink(".env", "notes"))
	for path, want := range map[string]string{
		".env": "a file named .env usually holds secrets", "notes": "a file named .env usually holds secrets", "deploy": "it holds a private key", ".env.example": "",
	} {
		v, err := b.checkSend(conduit.Caller{Folder: b.folder}, sendInput{Path: path})
		conduittest.Must(t, err)
		asks := v.Access == conduit.AlwaysAsks && slices.Contains(v.Details, conduit.Detail{Label: "Asked because", Text: want})
		if want != "" && !asks || want == "" && v.Access != conduit.Free {
			t.Errorf("%s gave %+v", path, v)
		}
	}
}

func TestAFileThatGainsAKeyAfterItsCheckIsNotSentUnasked(t *testing.T) {
	path := filepath.Join(newBench(t).folder, "notes")
	conduittest.Must(t, os.WriteFile(path, []byte(privateKey), 0o600))
	if data, err := (fingerprint{Path: path}).read(); err == nil {
		t.Errorf("it read %q with no card", data)
	}
	approved, err := fingerprintContent(path)
	conduittest.Must(t, err)
	if data, err := approved.read(); string(data) != privateKey {
		t.Errorf("after a card it read %q, %v", data, err)
	}
}

func TestAnAttachmentsNameIsBlankedBeforeItIsRespelt(t *testing.T) {
	b := newBench(t)
	content := with("document", "saved", "refused")
	for i := range content.Attachments {
		content.Attachments[i].Name = secret + ".txt"
	}
	p := b.prompt(content)
	conduittest.Must(t, b.prepare(t.Context(), p))
	conduittest.Holds(t, b.told[0], "Could not fetch `secret_.txt`")
	conduittest.Lacks(t, b.told[0]+p.Inputs[0].Attachments[0].Path, "0123456789")
}

func TestWhatASharedConversationSendsStaysInItsGroup(t *testing.T) {
	core := conduittest.NewCore(t, conduittest.Options{Settings: "[voice]\ncommand = '/bin/cat'"})
	var chat conduittest.Chat
	group := store.Address{Channel: "test", Chat: "group"}
	chat.Share(group)
	core.AddChannel("test", &chat, outbox.Pace{})
	core.Outbox.SetHome(store.Address{Channel: "test", Chat: "home"})
	conduittest.Run(t, core.Router)
	b := newBench(t)
	b.Deps, b.output = core.Deps, core.Output

	p := b.prompt(with("voice", "spoken", "refused"))
	p.Conversation.Shared, p.Inputs[0].From = true, group
	conduittest.Must(t, b.prepare(t.Context(), p))
	path := filepath.Join(b.folder, "report")
	conduittest.Must(t, os.WriteFile(path, []byte("x"), 0o600))
	caller := conduit.Caller{Conversation: p.Conversation, To: group, Fingerprint: fingerprint{Path: path}.String()}
	_, err := b.send(t.Context(), caller, sendInput{Caption: "The report"})
	conduittest.Must(t, err)
	conduittest.Flush(t, core.DB)
	if sent := chat.Sent(); len(sent) != 4 || slices.ContainsFunc(sent, func(m conduittest.Sent) bool { return m.To != group }) {
		t.Errorf("the transcript, the notice, the caption and the file went as %+v", sent)
	}
}
