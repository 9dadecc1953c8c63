package programs

import (
	"regexp"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

// checkers build, test, lint or format whatever project they are started in.
const (
	nodeCheckers = "tsc eslint prettier biome jest vitest mocha"
	checkers     = nodeCheckers + " make just gofmt goimports golangci-lint staticcheck pytest ruff mypy pyright black isort " +
		"flake8 pylint tox rspec rubocop phpunit ctest shellcheck rustfmt"
)

const nodeVerbs = "test t run build lint typecheck ls"

// buildVerbs are the subcommands that do the same.
var buildVerbs = map[string]string{
	"go":         "build test vet fmt run generate list doc version mod",
	"cargo":      "build check test nextest clippy fmt run bench doc tree",
	"npm":        nodeVerbs,
	"pnpm":       nodeVerbs,
	"yarn":       nodeVerbs,
	"bun":        nodeVerbs,
	"node":       "--test",
	"deno":       "test check lint fmt",
	"playwright": "test",
	"dotnet":     "build test restore format",
	"swift":      "build test",
	"mix":        "compile test format",
	"rake":       "test spec",
	"cmake":      "--build",
}

// launchers run one of the project's own tools, which is named next.
var launchers = []string{"uv run", "poetry run", "bundle exec", "pnpm exec", "pnpm", "yarn", "npx", "bunx", "python -m", "python3 -m"}

const reachers = "curl wget python python3 node ruby perl php deno bun awk npx pip pip3 uv poetry npm pnpm yarn go cargo"

var reachVerbs = map[string]string{
	"gh":        "pr issue run workflow search status",
	"docker":    "ps images logs inspect version info build pull run exec start stop restart compose",
	"kubectl":   "get describe logs top version apply rollout",
	"terraform": "init fmt validate plan show",
}

// irrevocable words act on an account or a registry, or cannot be taken back.
const irrevocable = "publish unpublish deprecate yank login adduser token delete --admin"

var (
	// These options swap in another program or reach beyond the project.
	buildEscape = lazy.Regexp(`^--?(exec|toolexec|vettool|ldflags|gcflags|eval|config|script-shell|node-options|` +
		`global|location|registry)(=|$)|^-g$|^[A-Z_]+[:+?!]?=|://|.@|^(npm|jsr):`)
	// These hand a tool a recipe or plugin that is not in the project's files.
	recipeEscape = map[string]func() *regexp.Regexp{
		"make": lazy.Regexp(`^-[a-zA-Z]*[Ef]|^--(ev|fi|ma)|^[^-].*=`),
		"mvn":  mavenPlugin,
		"mvnw": mavenPlugin,
		"just": lazy.Regexp(`[^\w:-]|^-`),
	}
	mavenPlugin = lazy.Regexp(`^[^-].*:`)
	// The names of these targets suggest that they change something outside the folder.
	outwardTarget = lazy.Regexp(`(^|[^a-z])(pre|post|re|un)?(install|deploy|publish|release|push|upload|destroy|drop|migrate)($|[^a-z])`)
	camelHump     = lazy.Regexp(`([a-z])([A-Z])`)
	// With no operand, these fetch only what the project already lists.
	installsListed = lazy.Regexp(`^(npm (ci|i|install)|pnpm (i|install)|yarn( install)?|(bun|poetry|bundle) install|uv sync)` +
		`( (-q|--(quiet|silent|frozen|locked|frozen-lockfile|immutable|ignore-scripts|no-audit|no-fund|all-extras)))*$`)
	// These are Go's maintenance commands, and the activation of the project's Python environment.
	chore = lazy.Regexp(`^(go (env( [A-Z][A-Z0-9_]*)*|clean -testcache|tool cover -func[= ]\S+)|(source|\.) (\./)?\.?venv/bin/activate)$`)
	// This matches a first target of Maven's or Gradle's, such as :app:testDebug.
	javaTarget = lazy.Regexp(`^(:[\w:-]*:|:)?(compile|test|package|verify|build|check|assemble|lint)([A-Z]\w*)?$`)
)

// runnerLevel grades programs that run code, whose arguments are only guessed at.
func runnerLevel(name string, args []shell.Word) Level {
	words := make([]string, len(args))
	for i, w := range args {
		words[i] = w.Text
	}
	switch {
	case builds(name, words):
		return Builds
	case slices.ContainsFunc(words, func(word string) bool { return shell.Among(word, irrevocable) }):
	case shell.Among(name, reachers), len(words) > 0 && shell.Among(words[0], reachVerbs[name]):
		return Reaches
	}
	return Unknown
}

func builds(name string, args []string) bool {
	words := append([]string{name}, args...)
	if line := strings.Join(words, " "); installsListed().MatchString(line) || chore().MatchString(line) {
		return true
	}
	if slices.ContainsFunc(args, buildEscape().MatchString) {
		return false
	}
	for _, launcher := range launchers {
		lead := strings.Fields(launcher)
		if len(words) > len(lead) && slices.Equal(words[:len(lead)], lead) && launches(lead, words[len(lead):]) {
			return true
		}
	}
	if slices.ContainsFunc(targets(name, args), isOutward) {
		return false
	}
	if escape := recipeEscape[name]; escape != nil && slices.ContainsFunc(args, escape().MatchString) {
		return false
	}
	if shell.Among(name, "mvn mvnw gradle gradlew") {
		first := slices.IndexFunc(args, func(word string) bool { return !shell.Among(word, "-q -B --quiet --offline --no-daemon clean") })
		return first >= 0 && javaTarget().MatchString(args[first])
	}
	return shell.Among(name, checkers) || len(args) > 0 && shell.Among(args[0], buildVerbs[name])
}

// launches reports whether what follows a launcher is a check. The launcher may fetch a tool
// that the project lacks, so only well-known ones pass.
func launches(launcher, words []string) bool {
	name, args := words[0], words[1:]
	known := checkers + " rake"
	switch launcher[0] {
	case "npx", "bunx", "pnpm", "yarn":
		known = nodeCheckers + " playwright"
	case "uv", "poetry":
		known += " python python3"
	case "python", "python3":
		if shell.Among(name, "unittest py_compile") {
			return true
		}
	}
	return shell.Among(name, known) && builds(name, args)
}

// targets returns the words that may name a script or recipe, and not those that only pick tests.
func targets(name string, args []string) (names []string) {
	switch {
	case shell.Among(name, "npm pnpm yarn bun"):
		if len(args) > 1 && args[0] == "run" && !strings.HasPrefix(args[1], "-") {
			return args[1:2]
		}
		if len(args) == 0 || !shell.Among(args[0], "test t") {
			return args
		}
	case shell.Among(name, "make just mvn mvnw gradle gradlew rake tox cmake"):
		for i, word := range args {
			if !strings.HasPrefix(word, "-Dtest=") && (i == 0 || args[i-1] != "--tests") {
				names = append(names, word)
			}
		}
	}
	return names
}

func isOutward(target string) bool {
	return outwardTarget().MatchString(strings.ToLower(camelHump().ReplaceAllString(target, "$1-$2")))
}
