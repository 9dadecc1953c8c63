package programs

import (
	"regexp"
	"slices"
	"strings"

	"conduit/hooks/rules/shell"
)

// checkers build, test, lint or format whatever project they are started in.
const checkers = "make gofmt goimports golangci-lint staticcheck pytest ruff mypy pyright black isort flake8 pylint tox " +
	"tsc eslint prettier biome jest vitest mocha rspec rubocop phpunit ctest shellcheck rustfmt"

const nodeVerbs = "test t run build lint typecheck ls"

// buildVerbs are the subcommands that do the same.
var buildVerbs = map[string]string{
	"go":      "build test vet fmt run generate list doc version mod",
	"cargo":   "build check test clippy fmt run bench doc tree",
	"npm":     nodeVerbs,
	"pnpm":    nodeVerbs,
	"yarn":    nodeVerbs,
	"bun":     nodeVerbs,
	"dotnet":  "build test restore format",
	"swift":   "build test",
	"mix":     "compile test format",
	"mvn":     "compile test package verify",
	"mvnw":    "compile test package verify",
	"gradle":  "build test check assemble",
	"gradlew": "build test check assemble",
}

const reachers = "curl wget python python3 node ruby perl php deno bun awk npx pip pip3 uv poetry npm pnpm yarn go cargo"

var reachVerbs = map[string]string{
	"gh":        "pr issue run workflow search status",
	"docker":    "ps images logs inspect version info build pull run exec start stop restart compose",
	"kubectl":   "get describe logs top version apply rollout",
	"terraform": "init fmt validate plan show",
}

var (
	// Options that swap in another program or reach beyond the project.
	buildEscape = regexp.MustCompile(`^--?(exec|toolexec|vettool|ldflags|gcflags|eval|config|script-shell|node-options|` +
		`global|location|registry)(=|$)|^-g$|^[A-Z_]+[:+?!]?=|://|.@`)
	// Targets that, by their name, act on the world and not on the folder.
	outwardTarget = regexp.MustCompile(`(?i)(^|[-_:])((un)?install|deploy|publish|release|push|upload|destroy)($|[-_:])`)
)

// runnerLevel grades programs that run code, whose arguments are only guessed at.
func runnerLevel(name string, args []shell.Word) Level {
	switch {
	case builds(name, args):
		return Builds
	case shell.Among(name, reachers) && !slices.ContainsFunc(args, func(w shell.Word) bool { return w.Text == "publish" }),
		len(args) > 0 && shell.Among(args[0].Text, reachVerbs[name]):
		return Reaches
	}
	return Unknown
}

func builds(name string, args []shell.Word) bool {
	start := []string{name}
	for _, w := range args[:min(len(args), 2)] {
		start = append(start, w.Text)
	}
	line := strings.Join(start, " ")
	switch line {
	// With no operand, these fetch only what the project already lists.
	case "npm ci", "npm install", "pnpm install", "pnpm install --frozen-lockfile", "yarn install", "bun install",
		"uv sync", "poetry install", "bundle install":
		return len(args) <= 2
	case "python -m unittest", "python3 -m unittest":
		name, args = "pytest", args[2:]
	}
	for _, launcher := range []string{"python -m ", "python3 -m ", "uv run ", "poetry run ", "bundle exec ", "pnpm exec ", "npx "} {
		if skip := strings.Count(launcher, " ") - 1; strings.HasPrefix(line, launcher) && len(args) > skip && name == strings.Fields(launcher)[0] {
			name, args = args[skip].Text, args[skip+1:]
			if !shell.Among(name, checkers) {
				return false
			}
			break
		}
	}
	if !shell.Among(name, checkers) && (len(args) == 0 || !shell.Among(args[0].Text, buildVerbs[name])) {
		return false
	}
	hasTargets := shell.Among(name, "make npm pnpm yarn bun mvn mvnw gradle gradlew")
	return !slices.ContainsFunc(args, func(w shell.Word) bool {
		return buildEscape.MatchString(w.Text) || hasTargets && outwardTarget.MatchString(w.Text) || name == "make" && makeEscape.MatchString(w.Text)
	})
}

// These hand make a recipe that is not in the project's files.
var makeEscape = regexp.MustCompile(`^-[a-zA-Z]*[Ef]|^--(ev|fi|ma)|^[^-].*=`)
