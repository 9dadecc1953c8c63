package fingerprint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
)

// put writes a file below home, or makes a link if the entry is "name -> target".
func put(t *testing.T, home, entry, text string) {
	name, target, isLink := strings.Cut(entry, " -> ")
	path := filepath.Join(home, name)
	conduittest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	if isLink {
		_ = os.Remove(path) // it may be new
		conduittest.Must(t, os.Symlink(filepath.Join(home, target), path))
		return
	}
	conduittest.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestWhichChangesAskAgain(t *testing.T) {
	const asks, runs = true, false
	for _, c := range []struct {
		command, change string
		want            bool
	}{
		{"cat price", "work/price", runs},
		{"grep -c ERROR *.log | sort", "work/new.log", runs},
		{"curl -fsS https://shop.invalid/p?x=1 | jq -r .price", "work/check.sh", runs},
		{"awk '{print $1}' price", "work/price", runs},
		{"cat /proc/self/status > /dev/null", "work/check.sh", runs},
		{"python3 parse.py data.csv", "work/data.csv", runs},
		{"sh check.sh", "work/notes.md", runs},
		{"./check.sh data.csv", "work/data.csv", runs},
		{"/bin/cat data.csv", "work/data.csv", runs},
		{"git log -1", "work/parse.py", runs},
		{"make check", "work/.git/index", runs},
		{"ssh host.invalid ./status", "work/check.sh", runs},
		{"sh ~/bin/own.sh", "bin/unrelated.sh", runs},
		{"make check > app.log", "work/app.log", runs},
		{"cat data.csv | python3 parse.py", "work/data.csv", runs},
		{"npm run x 2>> new.log", "work/new.log", runs},

		{"./check.sh", "work/check.sh", asks},
		{"make check", "work/Makefile", asks},
		{"make check", "work/GNUmakefile", asks},
		{"make check", "work/lib/deep/helper.py", asks},
		{"make -C ../other check", "other/Makefile", asks},
		{"cd ../other && make", "other/Makefile", asks},
		{"npm run x", "work/package.json", asks},
		{"npm run x", "work/node_modules/.bin/tool", asks},
		{"python3 parse.py", "work/json.py", asks},
		{"python3 -c 'import json'", "work/json.py", asks},
		{"timeout 5 env A=1 bash -c 'sh check.sh'", "work/check.sh", asks},
		{"echo $(. ./check.sh)", "work/check.sh", asks},
		{"sh job.txt", "work/job.txt", asks},
		{"cat job.txt | sh", "work/job.txt", asks},
		{"cat job.txt | sh 2>> app.log", "work/job.txt", asks},
		{"cat job.txt | sh -s price", "work/job.txt", asks},
		{"/bin/sh job.txt", "work/job.txt", asks},
		{"cat job.txt | /bin/sh", "work/job.txt", asks},
		{"sh <> job.txt", "work/job.txt", asks},
		{"sh < job.txt", "work/job.txt", asks},
		{"sh 2>> app.log < job.txt", "work/job.txt", asks},
		{"sh -s price < job.txt", "work/job.txt", asks},
		{"sh job.txt >> job.txt", "work/job.txt", asks},
		{"xargs curl < job.txt", "work/job.txt", asks},
		{"curl $(cat job.txt)", "work/job.txt", asks},
		{"curl -sK job.txt", "work/job.txt", asks},
		{"awk -f job.txt price", "work/job.txt", asks},
		{"ssh host.invalid sh < job.txt", "work/job.txt", asks},
		{"sh ~/bin/own.sh", "bin/own.sh", asks},
		{"sh ~/other/tools/run.sh", "other/lib.sh", asks},
		{"linked", "other/tools/run.sh", asks},
		{"PATH=. cat price", "work/cat", asks},
		{"sh later.sh", "work/later.sh", asks},
		{"git status", "work/.git/config", asks},
		{"git fetch && git log -1", "work/.git/hooks/reference-transaction", asks},
		{"git status", "work/nested/.git/config", asks},
		{"cat price", "work/price -> private/key", asks},
		{"cat *.log", "work/new.log -> private/key", asks},
		{"date > out.txt", "work/out.txt -> private/key", asks},
		{"date > out.txt", "work/out.txt -> private/missing", asks},
		{"sh check.sh", "work/notes.md -> private/key", asks},
		{"sh check.sh", "work/lib2 -> other", asks},
		{"make", "other/shared/x.py", asks},
	} {
		home, err := filepath.EvalSymlinks(t.TempDir())
		conduittest.Must(t, err)
		for _, entry := range []string{
			"work/price", "work/check.sh", "work/parse.py", "work/data.csv", "work/job.txt", "work/Makefile", "work/package.json", "work/app.log", "work/.git/config",
			"other/Makefile", "other/tools/run.sh", "other/shared/x.py", "bin/own.sh", "bin/linked -> other/tools/run.sh", "private/key",
		} {
			put(t, home, entry, "old")
		}
		if c.command == "make" {
			put(t, home, "work/shared -> other/shared", "")
		}
		take := func() Fingerprint {
			f, _, err := Take(Command{
				Text: c.command, Folder: filepath.Join(home, "work"), Home: home, SearchPath: home + "/bin:/usr/bin",
				IsProject: func(folder string) bool { return folder == filepath.Join(home, "other") },
			})
			conduittest.Must(t, err)
			return f
		}
		before := take()
		put(t, home, "work/check.sh", "old")
		if again := take(); again.Digest() != before.Digest() {
			t.Errorf("%q: with nothing changed, there is %v", c.command, again.Differences(before))
		}
		put(t, home, c.change, "new")
		if differences := take().Differences(before); len(differences) > 0 != c.want {
			t.Errorf("%q after a change to %s has the differences %v", c.command, c.change, differences)
		}
	}
}
