package direct_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

func numberedLines(count int, padding func(int) int) (text string) {
	for i := 1; i <= count; i++ {
		text += fmt.Sprintf("row-%d.%s\n", i, strings.Repeat("x", padding(i)))
	}
	return text
}

func TestFileTakesAPathAsPeopleTypeIt(t *testing.T) {
	g := newRig(t, "")
	g.write("src/My cart.js", numberedLines(200, func(int) int { return 0 }))
	for _, typed := range []string{
		"src/My cart.js:100", `"src/My cart.js":100`, "“src/My cart.js:100”", "`src/My cart.js:100`", `src/My\ cart.js:100`, "Src/my cart.js:100",
		"src/My cart.js:100:7", "src/My cart.js:100:", "src/My cart.js: 100", "src/My cart.js#L100", "./src/../src/My cart.js:100",
		"~/conduit-workspace/src/My cart.js:100", g.work + "/src/My cart.js:100",
	} {
		g.ask("/file "+typed, "`src/My cart.js` · lines 90–110 of 200", "```js\n 90  row-90.", "100▸ row-100.")
	}
	for _, typed := range []string{":3-150", ":3–150", "#L3-L150"} {
		g.ask("/file src/My cart.js"+typed, "lines 3–150 of 200", "150  row-150.\n```")
	}
	g.ask("/file src/My cart.js:190-999", "lines 190–200")
	g.write("log:2", "\ufeffcolon\r\ncaf\xe9 "+secret+"\r\n")
	g.write("log", "one\ntwo\n")
	g.ask("/file log:2", "1  colon\n2  caf\ufffd ‹secret›\n```")
	g.ask("/file log:2:1", "1▸ colon")
	for typed, why := range map[string]string{
		"log:3": "only 2 lines", "log:0": "from 1", "log:2-1": "backwards", "log:99999999999999999999": "that many lines", "src:1": "is a folder",
		"nothing.go:4": "no file or folder `~/conduit-workspace/nothing.go`", "log/x": "no file", "a\x00b": "no file", strings.Repeat("x", 5000): "longer than any path",
	} {
		if answer := g.ask("/file "+typed, why); answer.Kind != store.Failure {
			t.Errorf("%.40q gave %+v", typed, answer)
		}
	}
}

func TestThePagesOfAFileHaveEachLineOnceAndFitOneMessage(t *testing.T) {
	g := newRig(t, "")
	g.write("wide", numberedLines(150, func(i int) int { return i * i * i % 900 }))
	var want []string
	for i := range 150 {
		want = append(want, fmt.Sprint("row-", i+1, "."))
	}
	for label, start := range map[string]string{"Next": "wide", "Previous": "wide:150"} {
		var rows []string
		for page, more := g.ask("/file "+start), true; more; {
			found := regexp.MustCompile(`row-\d+\.`).FindAllString(page.Body, -1)
			if label == "Next" {
				rows = append(rows, found...)
			} else {
				rows = append(found, rows...)
			}
			if len(page.Body) > 4000 {
				t.Errorf("a page has %d bytes", len(page.Body))
			}
			_, more = conduittest.Button(page.Part, label)
			if more {
				page = g.follow(page, label)
			}
		}
		if !slices.Equal(rows, want) {
			t.Errorf("%s led through %v", label, rows)
		}
	}
	g.ask("/file wide:9-9", strings.Repeat("x", 729)+"\n")
}

func TestAFolderIsBrowsedWithButtons(t *testing.T) {
	g := newRig(t, "")
	for i := range 20 {
		g.write(fmt.Sprintf("file-%02d", i), "")
	}
	g.write("zoo/*a*\nb.txt", "inside")
	first := g.ask("/file", "21 items · page 1 of 2\n\n`zoo/`\n`file-00` · 0 B")
	conduittest.Holds(t, g.follow(g.follow(first, "Next"), "file-19").Body, "is empty")
	folder := g.follow(first, "zoo")
	conduittest.Holds(t, folder.Body, "`*a*⏎b.txt` · 6 B")
	file := g.follow(folder, "b.txt")
	conduittest.Holds(t, file.Body, "1  inside")
	if back := g.follow(file, "zoo"); back.Body != folder.Body || back.ID != first.ID {
		t.Errorf("going up gave %+v", back)
	}
}

func TestWhatIsNotTextIsShownAsAPictureOrExplained(t *testing.T) {
	g := newRig(t, "")
	const png = "\x89PNG\r\n\x1a\n\x00\x00"
	g.write("chart", png)
	if file := g.ask("/file chart").File; file == nil || !file.Picture || string(file.Data) != png {
		t.Errorf("the picture came as %+v", file)
	}
	g.write("program", "\x7fELF\x00")
	g.write("huge", "")
	g.must(errors.Join(os.Truncate(g.work+"/huge", 1<<30), syscall.Mkfifo(g.work+"/pipe", 0o600),
		os.Symlink("loop", g.work+"/loop"), os.Symlink("nowhere", g.work+"/dangling")))
	for name, why := range map[string]string{
		"program": "not text", "huge": "too big (1.1 GB)", "pipe": "a pipe", "/dev/zero": "a device", "loop": "too many links", "dangling": "link to nothing",
	} {
		g.ask("/file "+name, why)
	}
}

func TestASecretFileNeedsATapForEachVersion(t *testing.T) {
	g := newRig(t, "")
	hidden := numberedLines(60, func(int) int { return 0 })
	g.write(".env", hidden)
	g.write("deploy", hidden+"-----BEGIN OPENSSH PRIVATE KEY-----\n")
	g.write(g.core.Paths.Home+"/.aws/config", hidden)
	g.must(os.Symlink(".env", g.work+"/notes"))
	for _, typed := range []string{".env", ".env:1-3", "notes", "deploy:2", "~/.aws/config"} {
		card := g.ask("/file "+typed, "in this chat?")
		conduittest.Lacks(t, card.Body, "row-")
		conduittest.Holds(t, g.follow(card, "Show it").Body, "row-2.")
	}
	conduittest.Lacks(t, g.ask("/file ~/.aws", "is protected").Body, "config")
	card := g.follow(g.ask("/file"), ".env")
	conduittest.Lacks(t, card.Body, "row-")
	page := g.follow(card, "Show it")
	conduittest.Holds(t, g.follow(page, "Next").Body, "row-60.")

	g.write(".env", hidden+"more\n")
	conduittest.Lacks(t, g.follow(page, "Next").Body+g.follow(card, "Show it").Body, "row-")
}

func TestDeniedFilesAndConduitsOwnAreNeverShown(t *testing.T) {
	g := newRig(t, "# own-settings")
	g.write("payroll/2026.csv", numberedLines(60, func(int) int { return 0 }))
	page := g.ask("/file payroll/2026.csv", "row-1.")
	g.must(g.core.DB.Update(func(tx *store.Tx) error {
		return approval.AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Read(payroll/**)"})
	}))
	g.must(os.Symlink("payroll/2026.csv", g.work+"/link"))
	g.ask("/file payroll/2026.csv", "is not shown")
	g.ask("/file link", "is not shown")
	conduittest.Holds(t, g.follow(page, "Next").Body, "is not shown")

	paths := g.core.Paths
	g.write(filepath.Join(paths.StateDir, "deep", "file"), "own")
	g.must(errors.Join(os.Symlink(paths.StateDir, g.work+"/state"), os.Link(paths.Config(), g.work+"/hard")))
	for _, typed := range []string{paths.Config(), paths.Database(), paths.StateDir, "state/deep/file", "state/config.toml:1", "hard"} {
		if answer := g.ask("/file "+typed, "Conduit's own files"); len(answer.Buttons) > 0 {
			t.Errorf("%s can be confirmed", typed)
		}
	}
}
