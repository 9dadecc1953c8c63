package shell

import (
	"path"
	"slices"
	"strings"
)

// maxDirs is how many possible working folders are followed before the folder
// counts as unknown.
const maxDirs = 32

// dirs is the set of folders the shell may be in; nil means any.
type dirs []string

func (d dirs) or(other dirs) dirs {
	if d == nil || other == nil {
		return nil
	}
	for _, dir := range other {
		if !slices.Contains(d, dir) {
			d = append(slices.Clip(d), dir)
		}
	}
	if len(d) > maxDirs {
		return nil
	}
	return d
}

// flow is where the shell may be after a statement succeeds, or fails.
type flow struct{ ok, failed dirs }

func stay(d dirs) flow { return flow{d, d} }

func (f flow) either() dirs { return f.ok.or(f.failed) }

// changeDir follows cd and pushd.
func (a *analyser) changeDir(args []Word, in dirs) flow {
	target := a.home
	switch {
	case len(args) == 1 && args[0].Text == "cd":
	case len(args) == 2 && args[1].Kind == Literal && strings.IndexAny(args[1].Text, "-+") != 0:
		target = args[1].Text
	default:
		return flow{failed: in}
	}
	from := in
	if path.IsAbs(target) {
		from = dirs{""}
	} else if from == nil {
		return flow{}
	}
	to := dirs{}
	for _, dir := range from {
		// The shell drops ".." from the text first, and follows links only if
		// that fails, so both readings are possible.
		joined := dir + "/" + target
		to = to.or(dirs{path.Clean(joined)})
		if strings.Contains(target, "..") {
			to = to.or(dirs{joined})
		}
	}
	if len(to) > 0 && len(to[len(to)-1]) > maxPath {
		to = nil
	}
	return flow{to, in}
}

// maxPath is the longest path that the kernel accepts.
const maxPath = 4096
