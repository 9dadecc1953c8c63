package publish

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"conduit/hooks/rules/shell"
)

// maxRefs is how many branches one push may update and still be listed.
const maxRefs = 30

var pushOptions = shell.Options{
	Short: "uqvfnd46o:",
	Long: "set-upstream quiet verbose progress no-progress porcelain force force-with-lease force-if-includes dry-run delete all branches mirror tags " +
		"follow-tags no-follow-tags atomic no-atomic verify no-verify thin no-thin signed no-signed ipv4 ipv6 push-option= repo= recurse-submodules= no-recurse-submodules",
}

// push lists what `git push` with these arguments would do.
func (r *repository) push(ctx context.Context, args []shell.Word) ([]Publication, error) {
	branch := r.currentBranch(ctx)
	args = withBranchName(args, branch)
	if slices.ContainsFunc(args, func(w shell.Word) bool { return w.Kind != shell.Literal }) {
		return nil, errComputed
	}
	options, operands, ok := pushOptions.Parse(args)
	if !ok {
		return nil, errOptions
	}
	var specs []string
	for _, operand := range operands {
		specs = append(specs, operand.Text)
	}
	remote := valueOf(options, "--repo").Text
	if len(specs) > 0 {
		remote, specs = specs[0], specs[1:]
	}
	if remote == "" {
		remote = cmp.Or(r.setting(ctx, "branch."+branch+".pushRemote"), r.setting(ctx, "remote.pushDefault"), r.setting(ctx, "branch."+branch+".remote"), "origin")
	}
	switch {
	case r.setting(ctx, "remote."+remote+".url") == "":
		return nil, errOtherRemote
	case shell.Has(options, "--mirror"), r.setting(ctx, "remote."+remote+".mirror") == "true":
		return nil, unknownError("it makes the remote a mirror, with every branch and deletion")
	case shell.Has(options, "--all --branches"):
		specs = []string{"refs/heads/*:refs/heads/*"}
	case len(specs) == 0 && !shell.Has(options, "--tags"):
		specs = r.defaultSpecs(ctx, remote, branch)
	}
	specs, err := r.expand(ctx, remote, specs)
	if err != nil {
		return nil, err
	}
	var publications []Publication
	for _, spec := range specs {
		if shell.Has(options, "-d --delete") {
			spec = ":" + spec
		}
		p, err := r.update(ctx, remote, branch, spec, shell.Has(options, "-f --force --force-with-lease"))
		if err != nil {
			return nil, err
		}
		if p.Count > 0 || p.Drops > 0 || p.Deletes || len(specs) == 1 {
			publications = append(publications, p)
		}
	}
	if shell.Has(options, "--tags") {
		p, err := r.commits(ctx, "--tags", "--not", "--remotes="+remote)
		p.Target = "tags on " + remote
		return append(publications, p), err
	}
	if len(publications) == 0 {
		publications = []Publication{{Target: remote}}
	}
	return publications, nil
}

// withBranchName fills in the usual ways of having the shell name the current branch.
func withBranchName(args []shell.Word, branch string) []shell.Word {
	args = slices.Clone(args)
	for i, word := range args {
		switch strings.Trim(word.Source, `"`) {
		case "$(git branch --show-current)", "$(git rev-parse --abbrev-ref HEAD)", "$(git symbolic-ref --short HEAD)":
			if word.Kind != shell.Literal && branch != "" {
				args[i] = shell.Word{Text: branch}
			}
		}
	}
	return args
}

// valueOf is the value of the last of the options with one of some names.
func valueOf(options []shell.Option, names string) (value shell.Word) {
	for _, option := range options {
		if shell.Among(option.Name, names) {
			value = option.Value
		}
	}
	return value
}

// defaultSpecs is what git pushes when it is told no branch.
func (r *repository) defaultSpecs(ctx context.Context, remote, branch string) []string {
	if configured := strings.Fields(r.line(ctx, "config", "--get-all", "remote."+remote+".push")); len(configured) > 0 {
		return configured
	}
	if r.setting(ctx, "push.default") == "matching" {
		return []string{":"}
	}
	return []string{cmp.Or(branch, "HEAD")}
}

// expand replaces each refspec that stands for many branches with one for each.
func (r *repository) expand(ctx context.Context, remote string, specs []string) (expanded []string, err error) {
	for i, spec := range specs {
		plain, isForced := strings.CutPrefix(spec, "+")
		source, target, hasTarget := strings.Cut(plain, ":")
		switch {
		case spec == "tag" && i+1 < len(specs): // The tag's name follows.
			continue
		case strings.HasPrefix(spec, "^"):
			return nil, errOptions
		case plain != ":" && !strings.Contains(plain, "*"):
			expanded = append(expanded, spec)
			continue
		case plain != ":" && (source != "refs/heads/*" || hasTarget && target != source):
			return nil, errOptions
		}
		branches, err := r.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
		if err != nil {
			return nil, err
		}
		for branch := range strings.FieldsSeq(branches) {
			one := "refs/heads/" + branch + ":" + branch
			if isForced {
				one = "+" + one
			}
			// A lone colon stands for the branches that the remote has too.
			if plain != ":" || r.commitOf(ctx, "refs/remotes/"+remote+"/"+branch) != "" {
				expanded = append(expanded, one)
			}
		}
	}
	if len(expanded) > maxRefs {
		return nil, unknownError("it pushes too many branches")
	}
	return expanded, nil
}

// update lists what one refspec would do.
func (r *repository) update(ctx context.Context, remote, branch, spec string, isForced bool) (Publication, error) {
	spec, hasPlus := strings.CutPrefix(spec, "+")
	source, target, hasTarget := strings.Cut(spec, ":")
	if !hasTarget {
		target = r.defaultTarget(ctx, remote, branch, source)
	}
	target = remote + "/" + strings.TrimPrefix(target, "refs/heads/")
	if source == "" {
		return Publication{Target: target, Deletes: true}, nil
	}
	tip := r.commitOf(ctx, source)
	if tip == "" {
		return Publication{}, errNoSuchRef
	}
	// A new branch adds what no branch of the remote has.
	known, present := "--remotes="+remote, r.commitOf(ctx, "refs/remotes/"+target)
	if present != "" {
		known = present
	}
	p, err := r.commits(ctx, tip, "--not", known)
	p.Target = target
	if err == nil && present != "" && (isForced || hasPlus) {
		p.Drops, err = r.count(ctx, present, "--not", tip)
	}
	return p, err
}

// defaultTarget is the remote's branch that a refspec with no colon updates.
func (r *repository) defaultTarget(ctx context.Context, remote, branch, source string) string {
	if source == "HEAD" || source == "@" {
		return cmp.Or(branch, source)
	}
	name := strings.TrimPrefix(source, "refs/heads/")
	if shell.Among(r.setting(ctx, "push.default"), "upstream tracking") && r.setting(ctx, "branch."+name+".remote") == remote {
		return cmp.Or(r.setting(ctx, "branch."+name+".merge"), name)
	}
	return name
}
