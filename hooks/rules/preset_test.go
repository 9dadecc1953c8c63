package rules_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"conduit/hooks/rules"
)

// expectFrom checks that the commands pass from the preset on, and not before.
// An empty preset means never.
func expectFrom(t *testing.T, p rules.Place, first rules.Preset, commands string, calls ...rules.Call) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(commands)) {
		calls = append(calls, bash(strings.TrimSpace(line)))
	}
	want := false
	for _, preset := range rules.Presets() {
		want = want || preset == first
		for _, c := range calls {
			if v := (rules.Set{Presets: []rules.Preset{preset}}).Judge(p, c); (v.Action == rules.Allow) != want {
				t.Errorf("%s: %s %s: got %s (%s)", preset, c.Tool, c.Input, v.Action, v.Reason)
			}
		}
	}
}

func TestCautious(t *testing.T) {
	expectFrom(t, newPlace(t), rules.Cautious, `
		git status
		git log --oneline -5 | head -3
		git --no-pager diff HEAD~1 -- src
		git -C api log --format='%h %s' -n 3
		git branch -a && git stash list && git remote -v
		git show HEAD:main.go
		git branch --merged
		git reflog -5
		git check-ignore -v notes.txt; git for-each-ref --format='%(refname)' refs/heads
		ls -la src
		grep -rn TODO . 2>/dev/null | sort | uniq -c
		grep -E '^/api' notes.txt
		rg -n --type go 'func main' -g '!vendor'
		find . -name '*.go' -not -path './.git/*'
		find . -name '*.go' | xargs wc -l
		find -name '*.go'
		find src -type f -exec grep -l x {} +
		cd api && cat ../notes.txt *.go
		sed -n '10,20p' main.go
		sed 's/[a-z]*/x/g; /^$/d' main.go
		cut -d/ -f2 notes.txt
		jq -r .env notes.txt
		[ -f main.go ] && echo "found $?" || date +%F
		timeout 5 tail -f notes.txt
		command -v go; node --version`,
		read("main.go"), call("Grep", "pattern", "x"), call("Glob", "pattern", "**/*.go"), call("WebSearch"))
}

func TestStandard(t *testing.T) {
	p := newPlace(t)
	expectFrom(t, p, rules.Standard, `
		mkdir -p a/b && touch a/b/c && cp main.go a && mv notes.txt src/
		cp *.go api/
		sed -i 's/a/b/' main.go
		git add -A && git commit -m 'Use / and ../x'
		git checkout -b fix && git switch main && git branch other && git stash && git stash pop
		go test -race -run 'TestA/b' ./... && go vet ./... && gofmt -l .
		timeout 60 go test ./... 2>&1 | tail -20
		npm install && npm run build && npx tsc --noEmit
		python3 -m pytest -q src/app.py::test_a
		.venv/bin/pytest && uv run ruff check .
		make -j4 test && cargo clippy -- -D warnings && ./gradlew test
		git checkout fix/dates && git checkout -q -b other origin/main && git checkout -
		git reset HEAD main.go && git reset --soft HEAD~1 && git tag -a v1 -m 'First release'
		sed -i '' 's/a/b/' main.go && chmod +x src/app.py && rmdir a
		go env GOPATH && go tool cover -func=c.out && go clean -testcache
		npm i && npm ci --silent --no-audit && yarn && pnpm vitest run && yarn jest && npx playwright test && node --test
		source .venv/bin/activate && uv run python -m pytest && python -m unittest discover
		mvn -q clean test -Dtest=UploadTest && ./gradlew :app:testDebugUnitTest --tests UploadTest
		npm test -- src/upload.test.ts && npm run test:unit -- -t drop
		just test && cargo nextest run && cmake --build build && bundle exec rake test`,
		edit("main.go"), call("Write", "file_path", "new/file"))
}

func TestPermissive(t *testing.T) {
	p := newPlace(t)
	must(t, os.Symlink("../../outside/data.txt", p.Folder+"/out.txt"))
	expectFrom(t, p, rules.Permissive, `
		cat ../../outside/data.txt
		cat out.txt
		cat *.txt
		ls | xargs cat
		grep -R x .
		grep -f ../../outside/data.txt main.go
		grep -e x ../../outside/data.txt
		cut -d out.* main.go
		git diff ../../outside/data.txt main.go
		cd .. && ls
		cp out.txt copy
		git push -u origin main && git pull --rebase && gh pr create --fill
		curl -s https://example.com
		python3 -c 'print(1)'
		npm install left-pad
		npm run deploy
		npm run deployProd
		npm run predeploy
		npm run db:drop
		npm i --silent left-pad
		yarn add jest
		uv run python tool.py
		npx jest@1
		npx black
		npm run -s deploy
		go env -w GOFLAGS=-v
		go test -exec ./tool ./...
		docker run --rm alpine ls`,
		fetch("https://example.com"), read("out.txt"))
}

func TestNoPresetCovers(t *testing.T) {
	p := newPlace(t)
	write(t, p.Folder, "odd/--pre=tool")
	expectFrom(t, p, "", `
		find . -delete
		find . -fprint out
		find -E /etc -name x
		find . -name x -exec rm {} +
		sort -o out.txt in.txt
		sort -ro out.txt in.txt
		sort --compress-program=tool in.txt
		uniq in.txt out.txt
		uniq *.go
		tree -o out.txt
		wc --files0=notes.txt
		date -s tomorrow
		date 01010000
		sed 'w out' main.go
		sed 's/a/b/e' main.go
		sed 's/[/]/;s/w out/x/' main.go
		sed -n -e p -e '1e rm x' main.go
		jq -n env
		rg --pre ./tool x
		rg -z x
		cd odd && rg x *
		git branch -D main
		git tag -d v1
		git diff --output=out.txt
		git log --grep -- --outp=out.txt
		git grep -O x
		git -c core.pager=tool log
		git status $(rm x)
		git checkout -- .
		git restore main.go
		git reset --hard
		git stash drop
		git clean -fd
		git push --force
		git push origin +main
		git push origin :main
		git rebase --exec tool main
		gh auth token
		make install
		make deploy/prod
		./gradlew build publishToSonatype
		./gradlew assemble installDebug
		mvn clean
		mvn test exec:exec -Dexec.executable=tool
		tox -e release
		just --command rm x
		cmake --build build --target install
		source src/activate
		npm unpublish x
		cargo login
		gh issue delete 1 --yes
		gh pr merge 1 --admin
		git checkout main.go
		git checkout src
		git checkout main main.go
		git checkout '*.go'
		git checkout -f main
		git -C src checkout app.py
		git reset --merge
		git reset --har
		sed -i '' 'w out' main.go
		chmod +x ../x
		chmod -R 777 .
		make --eval='x:;rm y' x
		npm publish
		touch ../x
		cp main.go ../../outside/
		rm main.go
		mv main.go /dev/null
		sudo ls
		./ls
		ssh host ls
		env
		set
		echo $TOKEN
		cat <<< $TOKEN`,
		edit("../x"), call("mcp__a__b"))
}

func TestAFixTakesFewTaps(t *testing.T) {
	p := newPlace(t)
	calls := []rules.Call{
		bash("git status && git log --oneline -5"), call("Grep", "pattern", "parseDate"), read(p.Folder + "/api/server.go"),
		bash("git checkout -b fix-dates"),
	}
	for round, test := range []string{
		"go test ./...",
		"cd " + p.Folder + " && go test ./api/ -run 'TestParse|TestFormat' -v 2>&1 | tail -40",
		"timeout 120 go test -race -count=1 ./... 2>&1 | grep -v '^ok' | head",
		"gofmt -l . ; go vet ./... && go test ./...; echo \"exit: $?\"",
		"make test",
	} {
		for i := range 6 {
			calls = append(calls, edit(fmt.Sprintf("%s/api/file%d_%d.go", p.Folder, round, i)))
		}
		calls = append(calls, bash(test))
	}
	calls = append(calls, bash("git diff --stat"),
		bash("git add -A && git commit -m \"$(cat <<'EOF'\nFix `parseDate` (it didn't handle \"1/2\")\n\n1) Parse; 2) format.\nEOF\n)\" && git status"),
		bash("git push -u origin fix-dates"))
	var taps []string
	for _, c := range calls {
		if (rules.Set{Presets: []rules.Preset{rules.Standard}}).Judge(p, c).Action != rules.Allow {
			taps = append(taps, string(c.Input))
		}
	}
	if len(taps) != 1 || !strings.Contains(taps[0], "git push") {
		t.Errorf("only the push should need a tap; got %q", taps)
	}
}

func TestParsePreset(t *testing.T) {
	if p, err := rules.ParsePreset(" Standard\n"); err != nil || !strings.Contains(p.Describe(), "run code") {
		t.Errorf("got %q, %v", p.Describe(), err)
	}
	if _, err := rules.ParsePreset("lax"); err == nil {
		t.Error("an unknown preset was accepted")
	}
	expect(t, rules.Set{Presets: []rules.Preset{"lax"}}, newPlace(t), "ask", bash("ls"))
}
