package systemd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALargeLogKeepsItsLatestLinesAndItsWriter(t *testing.T) {
	home := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(TrimLog(home)) // there is none yet
	path := filepath.Join(home, agentLog)
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	daemon, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600) // as launchd opens it
	must(err)
	defer daemon.Close()
	logged := func(text string) string {
		_, err := daemon.WriteString(text)
		must(err)
		must(TrimLog(home))
		all, err := os.ReadFile(path)
		must(err)
		return string(all)
	}
	const line = "an old line\n"
	if full := strings.Repeat(line, largestLog/len(line)); logged(full) != full {
		t.Error("a log within the limit was changed")
	}
	logged("the latest line\n")
	if got := logged("a later line\n"); len(got) > 2*keptLog || !strings.HasPrefix(got, line) || !strings.HasSuffix(got, line+"the latest line\na later line\n") {
		t.Errorf("%d bytes are left, which begin %.30q", len(got), got)
	}
}
