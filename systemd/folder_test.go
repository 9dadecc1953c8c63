package systemd

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAFolderThatIsWithheldNamesItsGrant(t *testing.T) {
	mac, linux := Host{OS: "darwin", Home: "/Users/me"}, Host{OS: "linux", Home: "/Users/me"}
	refusal := func(number syscall.Errno) error { return &fs.PathError{Op: "open", Err: number} }
	wantError(t, mac.explainRefusal(refusal(syscall.EPERM), "/bin/conduit", "/Users/me/Documents/shop"), "Documents Folder for conduit")
	wantError(t, mac.explainRefusal(os.ErrDeadlineExceeded, "/bin/conduit", "/Users/me/Desktop"), "Desktop Folder")
	wantError(t, mac.explainRefusal(refusal(syscall.EPERM), "/bin/conduit", "/Volumes/disk"), "Security, add /bin/conduit to Full Disk Access")
	wantError(t, mac.explainRefusal(refusal(syscall.EACCES), "/bin/conduit", "/Users/me/Documents"), "give your user access")
	wantError(t, linux.explainRefusal(refusal(syscall.EPERM), "/bin/conduit", "/Users/me/Documents"), "give your user access")

	dir := t.TempDir()
	must(t, mac.TryFolder(t.Context(), "conduit", dir))
	must(t, mac.TryFolder(t.Context(), "conduit", filepath.Join(dir, "not made yet")))
}

func TestAnAgentThatLaunchdWouldThrottleIsOutdated(t *testing.T) {
	m, _ := installed(t, "darwin")
	same(t, m.IsOutdated(), false)
	text, err := m.read()
	must(t, err)
	must(t, os.WriteFile(m.Path(), []byte(strings.Replace(text, "\t<key>ProcessType</key><string>Interactive</string>\n", "", 1)), 0o600))
	same(t, m.IsOutdated(), true)
}
