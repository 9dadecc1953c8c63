// Package programs knows what common programs do with their arguments: which
// are files, which are written, and whether the command as a whole only reads.
//
// A program, option or form it does not know has the level Unknown, and every word of
// it is taken for a possible path.
package programs

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

// Level is the most that a command does. Each includes those before it.
type Level int

// The levels.
const (
	Unknown Level = iota
	Reads         // only reads the paths it names
	Builds        // changes those paths or the repository, or runs the project's code
	Reaches       // uses the network, or runs any code
)

// Depth is how far into a folder a command looks.
type Depth int

// The depths.
const (
	Itself Depth = iota
	Names
	Contents
)

// Access is one path that a command uses.
type Access struct {
	Word    shell.Word
	Write   bool
	Depth   Depth
	Follows bool     // it follows the links it meets in a folder
	Only    []string // if set, it opens only files whose names match one of these
	Guess   bool     // the word may not be a path at all, and its use is not known
	Prose   bool     // the word is a piece of a sentence or of a program's text
	Runs    bool     // the word is the command's program
	Ref     bool     // the word is meant as a branch: were it a file, the command would overwrite it
	Into    string   // if set and a folder, the path is in it, under the word's base name
}

// Use is what a command does.
type Use struct {
	Level Level
	Paths []Access
	// Inert means that it opens nothing and does not depend on its folder.
	Inert bool
	// StartsToolchain means that a version manager may pick the program by a file in its folder, such as rust-toolchain.toml.
	StartsToolchain bool
	// TakesFound means that it is safe to hand it file names found at run time.
	TakesFound bool
	// Repo is the folder in which git looks for its repository.
	Repo string
	// Problem says why no rule may cover it; Guarded, that it touches
	// something protected; Opaque, that it may run other programs.
	Problem         string
	Guarded, Opaque bool
}

// Describe says what a program does with its arguments.
func Describe(args []shell.Word) Use {
	name, rest := strings.ToLower(path.Base(args[0].Text)), args[1:]
	use, known := describe(name, rest)
	if !known {
		use = Use{Level: runnerLevel(name, rest), Paths: guess(name, rest)}
	}
	// A path is another program, except for a project's own copy of a build tool.
	if args[0].Text != name && (known || !localTool().MatchString(args[0].Text)) {
		use.Level, use.Inert = Unknown, false
	}
	return use
}

var localTool = lazy.Regexp(`^(\./)?((\.?venv/bin|node_modules/\.bin|vendor/bin)/[\w.-]+|gradlew|mvnw)$`)

func describe(name string, args []shell.Word) (Use, bool) {
	if r, ok := readers[name]; ok {
		return r.describe(args)
	}
	switch name {
	case "conduit":
		return guarded("it runs Conduit's own command"), true
	case "security":
		return guarded("it opens the keychain, which holds credentials"), true
	case "crontab":
		return guarded("it can change what runs later"), len(args) != 1 || args[0].Text != "-l"
	case "cd", "pushd":
		return changeDir(args)
	case "command":
		return inert(args), len(args) > 0 && shell.Among(args[0].Text, "-v -V")
	case "set": // alone, it prints every variable
		return inert(args), len(args) > 0
	case "date":
		return date(args)
	case "find":
		return find(args)
	case "git":
		return git(args), true
	case "grep", "egrep", "fgrep":
		return grep(args)
	case "rg":
		return ripgrep(args)
	case "jq":
		return jq(args)
	case "sed":
		return sed(args)
	case "cp", "mv":
		return transfer(name, args)
	case "mkdir", "rmdir", "touch":
		return create(args)
	case "chmod":
		if len(args) > 1 && shell.Among(args[0].Text, "+x u+x") {
			return create(args[1:])
		}
	case "ssh":
		return Use{}, true // It uses its key file, but does not print it.
	}
	if shell.Among(name, inertPrograms) {
		return inert(args), true
	}
	use := inert(nil)
	use.StartsToolchain = true
	return use, len(args) == 1 && args[0].Text == "--version" && shell.Among(name, versioned)
}

const (
	inertPrograms = "echo printf true false : sleep pwd basename dirname seq tr whoami id uname nproc which type exit wait break continue"
	versioned     = "node npm bun python python3 uv ruby cargo rustc gcc clang java make docker"
)

func guarded(problem string) Use { return Use{Problem: problem, Guarded: true} }

func inert(args []shell.Word) Use {
	return Use{Level: Reads, Inert: true, TakesFound: true, Paths: globs(args)}
}

// globs returns the words that list a folder, whatever the program does next.
func globs(words []shell.Word) (paths []Access) {
	for _, w := range words {
		if w.Kind == shell.Glob {
			paths = append(paths, Access{Word: w})
		}
	}
	return paths
}

func each(words []shell.Word, like Access) []Access {
	paths := make([]Access, len(words))
	for i, w := range words {
		like.Word = w
		paths[i] = like
	}
	return paths
}

func literal(text string) shell.Word { return shell.Word{Source: text, Text: text} }

func orHere(operands []shell.Word) []shell.Word {
	if len(operands) == 0 {
		return []shell.Word{literal(".")}
	}
	return operands
}

const (
	writers      = "touch mkdir rm rmdir unlink tee truncate shred cp mv ln link install chmod chown chgrp"
	maybeWriters = "curl wget sed sort uniq tar unzip patch rsync scp perl find dd awk gawk"
	// These read, move or expose everything in a folder that they are given.
	recursive = "grep egrep fgrep rg ag ack tar zip 7z cpio rsync scp rclone diff cp mv ln rm chmod chown docker podman"
	searchers = "grep egrep fgrep rg ag ack"
)

var follows = lazy.Regexp(`^-[a-zA-Z]*[RLh]|^--(follow|deref|copy-links)`)

// guess takes every word, and every path-like piece of one, for a path.
func guess(name string, args []shell.Word) []Access {
	like := Access{Guess: true, Depth: Names, Write: shell.Among(name, writers) || shell.Among(name, maybeWriters)}
	if shell.Among(name, recursive) {
		like.Depth = Contents
		like.Follows = shell.Among(name, "diff zip scp") || !shell.Among(name, "chmod chown rm") &&
			slices.ContainsFunc(args, func(w shell.Word) bool { return follows().MatchString(w.Text) })
	}
	if shell.Among(name, searchers) {
		args = append(slices.Clip(args), literal("."))
	}
	paths := Mentions(args, like)
	if shell.Among(name, writers) {
		for i, p := range paths {
			paths[i].Guess = p.Word.Source == ""
		}
	}
	return paths
}

var (
	webAddress = lazy.Regexp(`^https?://\S*$`)
	piece      = lazy.Regexp("[^\\s=:,;@'\"`()<>|&]+")
)

// Mentions returns whatever in the words could be a path: each operand, and
// the pieces of words such as --out=FILE, -oFILE, SRC:DST or inline code.
func Mentions(words []shell.Word, like Access) (paths []Access) {
	for _, w := range words {
		if webAddress().MatchString(w.Text) && !strings.Contains(w.Text, "..") {
			continue
		}
		option := strings.HasPrefix(w.Text, "-")
		if !option || w.Kind == shell.Glob {
			like.Word = w
			paths = append(paths, like)
		}
		text, prose := w.Text, strings.ContainsAny(w.Text, " \t\n")
		if plain, err := url.PathUnescape(text); err == nil && strings.Contains(text, "file:") {
			text = plain
		}
		add := func(text string, depth Depth) {
			part := like
			part.Word, part.Depth, part.Prose = shell.Word{Text: text}, depth, prose
			paths = append(paths, part)
		}
		if option && len(text) > 2 && text[1] != '-' {
			add(text[2:], Itself)
			if at := strings.IndexAny(text, "/.~"); at > 2 {
				add(text[at:], Itself)
			}
		}
		if _, value, ok := strings.Cut(text, "="); ok && prose {
			add(value, like.Depth)
		}
		for _, part := range piece().FindAllString(text, -1) {
			switch {
			case part == w.Text || part[0] == '-':
			case !prose:
				add(part, like.Depth)
			case len(part) > 1 && strings.ContainsAny(part, "/."):
				add(part, Itself)
			}
		}
	}
	return paths
}
