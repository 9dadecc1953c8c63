package changes

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"conduit/conduit/git"
)

// markGenerated sets File.Generated, by the attributes that GitHub reads or else by a file's looks.
func (r Reader) markGenerated(ctx context.Context, repo *git.Repo, entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	isBare, err := line(ctx, repo, "rev-parse", "--is-bare-repository")
	if err != nil {
		return err
	}
	if _, err := os.Stat(r.Folder); err == nil && isBare == "true" { // The attributes are then those in the folder.
		repo = repo.With("GIT_WORK_TREE=" + r.Folder)
	}
	var names strings.Builder
	for _, e := range entries {
		names.WriteString(e.Name + "\x00")
	}
	output, err := repo.RunWithInput(ctx, strings.NewReader(names.String()), "check-attr", "-z", "--stdin", "linguist-generated", "linguist-vendored")
	if err != nil {
		return err
	}
	declared := map[string]string{}
	for fields := range slices.Chunk(strings.Split(output, "\x00"), 3) {
		if len(fields) < 3 {
			break
		}
		name, attribute, value := fields[0], fields[1], fields[2]
		_, isKnown := declared[name]
		switch {
		case value == "set", value == "true":
			declared[name] = strings.TrimPrefix(attribute, "linguist-")
		case value != "unspecified" && !isKnown:
			declared[name] = ""
		}
	}
	for _, e := range entries {
		reason, isKnown := declared[e.Name]
		if !isKnown {
			reason = looksGenerated(e.Name, e.Hunks)
		}
		e.Generated = reason
	}
	return nil
}

func looksGenerated(name, hunks string) string {
	const minifiedLine = 500 // bytes, on average
	base := path.Base(name)
	endsWith := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(base, suffix) })
	}
	isVendored := slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool {
		return slices.Contains([]string{"vendor", "node_modules", "third_party", "bower_components", "Pods", ".yarn", "site-packages"}, folder)
	})
	switch {
	case endsWith(".lock", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", ".lock.hcl", "npm-shrinkwrap.json", "go.sum", "go.work.sum", "Package.resolved"):
		return "lock file"
	case isVendored:
		return "vendored"
	case endsWith(".min.js", ".min.mjs", ".min.css"), endsWith(".js", ".mjs", ".css") && len(hunks) > minifiedLine*strings.Count(hunks, "\n"):
		return "minified"
	case endsWith(".js.map", ".css.map", ".pb.go", "_pb2.py", "_pb2_grpc.py", ".g.dart", ".snap"), saysGenerated(hunks):
		return "generated"
	}
	return ""
}

// saysGenerated looks for the usual notice, in a first hunk that begins at the top of the file.
func saysGenerated(hunks string) bool {
	const noticeLines = 5
	lines := strings.SplitN(hunks, "\n", noticeLines+2)
	if !strings.Contains(lines[0], " +1,") && !strings.Contains(lines[0], " +1 ") {
		return false
	}
	return slices.ContainsFunc(lines[1:min(len(lines), noticeLines+1)], func(line string) bool {
		return strings.Contains(line, "@generated") || strings.Contains(line, "DO NOT EDIT") && strings.Contains(strings.ToLower(line), "generated")
	})
}
