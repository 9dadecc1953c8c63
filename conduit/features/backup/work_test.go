package backup

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"conduit/conduit/store"
)

const sentName = ".conduit-files/20260102-030405-contract.txt"

// workedPlace has a workspace, and a file that was sent to each of three folders.
func workedPlace(t *testing.T) Place {
	p := newPlace(t)
	write(t, "plan", p.Workspace(), "plan.md")
	write(t, "ref: refs/heads/main", p.Workspace(), ".git/HEAD")
	write(t, "minutes", p.SharedWorkspaces(), "3/minutes.md")
	write(t, "PRIVATE", p.Home, "shop/source.go")
	write(t, "PRIVATE", p.Home, "keys/key")
	for _, file := range []string{p.Checkpoints() + "/a", p.Sandboxes() + "/a", store.SnapshotFolder(p.Database()) + "/a", p.RunLog()} {
		write(t, "PRIVATE", file)
	}
	must(t, errors.Join(os.Mkdir(p.Workspace()+"/.git/refs", 0o700), os.Symlink(p.Home+"/keys", p.Workspace()+"/keys"),
		os.Symlink(p.Home+"/keys/key", p.Workspace()+"/key"), syscall.Mkfifo(p.Workspace()+"/pipe", 0o600)))
	must(t, withStore(p.Database(), func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) (err error) {
			for _, folder := range []string{p.Workspace(), p.Home + "/shop", p.Home + "/blog"} {
				write(t, "terms", folder, sentName)
				err = errors.Join(err, tx.PutSavedFile(store.SavedFile{Path: filepath.Join(folder, sentName)}))
			}
			return errors.Join(err, tx.PutSavedFile(store.SavedFile{Path: filepath.Join(p.Home, "deleted", sentName)}))
		})
	}))
	return p
}

func installWork(t *testing.T, file string, p Place) InstalledWork {
	staged, err := StageFile(t.Context(), file, p.Paths, noEnv)
	must(t, err)
	defer staged.Discard()
	done, err := staged.InstallWork()
	must(t, err)
	return done
}

func TestTheWorkspaceAndTheSentFilesMoveToANewMachine(t *testing.T) {
	old := workedPlace(t)
	file := filepath.Join(old.Workspace(), "backup")
	for range 2 { // neither holds itself, nor the second the first
		contents, err := Create(t.Context(), old, file, true)
		must(t, err)
		if contents.WorkspaceFiles != 4 || contents.SentFiles != 2 || len(contents.Skipped) != 3 {
			t.Errorf("it reports %+v", contents)
		}
	}
	for _, e := range entries(t, []byte(read(file))) {
		if strings.Contains(e.text, "PRIVATE") {
			t.Errorf("it holds %s", e.Name)
		}
	}

	p := newPlace(t)
	must(t, os.Mkdir(p.Home+"/shop", 0o700))
	done := installWork(t, file, p)
	for path, want := range map[string]string{
		p.Workspace() + "/plan.md": "plan", p.Workspace() + "/" + sentName: "terms", p.SharedWorkspaces() + "/3/minutes.md": "minutes",
		p.Home + "/shop/" + sentName: "terms", p.Home + "/shop/.conduit-files/.gitignore": "*\n", done.Strays + "/blog/" + filepath.Base(sentName): "terms",
	} {
		if got := read(path); got != want {
			t.Errorf("%s holds %q", path, got)
		}
	}
	sent, err1 := os.Stat(old.Home + "/shop/" + sentName)
	restored, err2 := os.Stat(p.Home + "/shop/" + sentName)
	_, err3 := os.Stat(p.Workspace() + "/.git/refs")
	must(t, errors.Join(err1, err2, err3))
	if !sent.ModTime().Equal(restored.ModTime()) || fileSize(p.Home+"/blog") >= 0 {
		t.Error("a sent file looks changed, or a project's folder was made up")
	}
}

func TestSkippingTheWorkspaceStillKeepsWhatWasSentThere(t *testing.T) {
	old, p := workedPlace(t), newPlace(t)
	file := filepath.Join(old.Home, "backup.tar.gz")
	_, err := Create(t.Context(), old, file, false)
	must(t, err)
	installWork(t, file, p)
	if read(p.Workspace(), sentName) != "terms" || read(p.Workspace(), "plan.md") != "" {
		t.Errorf("it restored %v", tree(t, p.Workspace()))
	}
}

func TestRestoringWorkReplacesNothingAndFollowsNoLink(t *testing.T) {
	old, p := workedPlace(t), newPlace(t)
	file := filepath.Join(old.Home, "backup.tar.gz")
	_, err := Create(t.Context(), old, file, true)
	must(t, err)
	elsewhere := t.TempDir()
	write(t, "newer", p.Workspace(), "plan.md")
	write(t, "", p.Workspace(), ".git/config")
	write(t, "", p.Home, "shop/source.go")
	must(t, errors.Join(os.Symlink(elsewhere, p.Workspace()+"/.conduit-files"), os.Symlink(elsewhere, p.Home+"/shop/.conduit-files")))
	installWork(t, file, p)
	if read(p.Workspace(), "plan.md") != "newer" || read(p.Workspace(), ".git/HEAD") != "" || len(tree(t, elsewhere)) != 1 {
		t.Errorf("it left %v and %v", tree(t, p.Workspace()), tree(t, elsewhere))
	}
}

func TestAnArchiveReachesNoOtherPlace(t *testing.T) {
	_, good := usedPlace(t)
	whole, p := entries(t, good), newPlace(t)
	with := func(name string) *bytes.Reader {
		return bytes.NewReader(pack(t, whole[0], whole[1], entry{tar.Header{Name: name}, "x"}))
	}
	for _, name := range []string{"home/.bashrc", "home/conduit-workspace/../.bashrc", "sent/etc/profile", "sent/srv/.conduit-files/CLAUDE.md", "sent/a/.conduit-files/20260102-030405-b/c"} {
		if _, err := Stage(t.Context(), with(name), p.Paths, noEnv); err == nil || !strings.Contains(err.Error(), "do not trust") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	// In the first release, this name was free for the owner's own files.
	staged, err := Stage(t.Context(), with("config/sandbox/notes.md"), p.Paths, noEnv)
	must(t, err)
	defer staged.Discard()
	if _, err := staged.Install(p.ClaudeDir); err != nil || fileSize(p.Sandboxes()) >= 0 {
		t.Errorf("it wrote into the state (%v)", err)
	}
}
