package publish

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"conduit/hooks/rules/shell"
)

var ghOptions = shell.Options{
	Short: "a:B:b:F:H:l:m:p:r:R:T:t:",
	Long:  "assignee= base= body= body-file= head= label= milestone= project= recover= reviewer= repo= template= title=",
	Open:  true,
}

// pullRequest lists the commits that `gh pr create` with these arguments would propose.
func (r *repository) pullRequest(ctx context.Context, args []shell.Word) ([]Publication, error) {
	branch := r.currentBranch(ctx)
	options, _, _ := ghOptions.Parse(withBranchName(args, branch))
	base, head, project := valueOf(options, "-B --base"), valueOf(options, "-H --head"), valueOf(options, "-R --repo")
	if base.Kind != shell.Literal || head.Kind != shell.Literal || project.Kind != shell.Literal {
		return nil, errComputed
	}
	remote := r.baseRemote(ctx, project.Text)
	if remote == "" || strings.Contains(head.Text, ":") { // The latter is a branch of somebody's fork.
		return nil, errOtherRemote
	}
	branch = cmp.Or(head.Text, branch, "HEAD")
	tip := cmp.Or(r.commitOf(ctx, branch), r.commitOf(ctx, "refs/remotes/"+remote+"/"+branch))
	if tip == "" {
		return nil, errNoSuchRef
	}
	declared := strings.TrimPrefix(r.line(ctx, "symbolic-ref", "--quiet", "refs/remotes/"+remote+"/HEAD"), "refs/remotes/"+remote+"/")
	names := []string{"main", "master"}
	if name := cmp.Or(base.Text, r.setting(ctx, "branch."+branch+".gh-merge-base"), declared); name != "" {
		names = []string{name}
	}
	for _, name := range names {
		if present := r.commitOf(ctx, "refs/remotes/"+remote+"/"+name); present != "" {
			p, err := r.commits(ctx, tip, "--not", present)
			p.Target = remote + "/" + name
			return []Publication{p}, err
		}
	}
	return nil, errOtherRemote
}

// baseRemote is the remote of a project such as owner/name, or with none the one that gh prefers.
func (r *repository) baseRemote(ctx context.Context, project string) string {
	remotes := strings.Fields(r.line(ctx, "remote"))
	for _, remote := range remotes {
		address := strings.ToLower(strings.TrimSuffix(strings.ReplaceAll(r.setting(ctx, "remote."+remote+".url"), ":", "/"), ".git"))
		if project != "" && strings.HasSuffix(address, "/"+strings.ToLower(project)) || project == "" && r.setting(ctx, "remote."+remote+".gh-resolved") == "base" {
			return remote
		}
	}
	if project != "" || len(remotes) == 0 {
		return ""
	}
	for _, preferred := range []string{"upstream", "github", "origin"} {
		if slices.Contains(remotes, preferred) {
			return preferred
		}
	}
	return remotes[0]
}
