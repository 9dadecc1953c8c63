package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/views/changes"
)

const gitLimit = 10 * time.Second

// comparison is a diff, with the words that say what it compares.
type comparison struct {
	changes.Set
	title md.Doc
	about md.Doc // a sentence, if the title does not say it all
	none  md.Doc // what to say if nothing differs
}

// Diff makes a view of a folder's uncommitted changes, and returns the messages that show it at an
// address, for the owner alone. There are none if nothing has changed, or if the folder is in no
// repository. No conversation made the changes, so the page copies its comments.
// It writes to the database, so it must not be called inside a transaction.
func (vs *Views) Diff(ctx context.Context, folder string, to store.Address) ([]outbox.Message, error) {
	c, err := withinGitLimit(ctx, func(ctx context.Context) (comparison, error) {
		repo, err := changes.Open(ctx, folder, vs.ChildEnv)
		if err != nil {
			return comparison{}, err
		}
		return vs.uncommitted(ctx, repo, folder)
	})
	if errors.Is(err, git.ErrNoRepository) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return vs.showReview(c, to, store.Conversation{})
}

// ShowRange returns the messages that show a range at an address. They are for a conversation's
// audience, and comments on the page go to that conversation; with the zero one they are for the
// owner, and comments are copied. The rules of the conversation's Folder apply too. There are none
// if nothing differs.
// It writes to the database, so it must not be called inside a transaction.
func (vs *Views) ShowRange(ctx context.Context, r git.Range, folder string, title md.Doc, to store.Address, conversation store.Conversation) ([]outbox.Message, error) {
	c, err := withinGitLimit(ctx, func(ctx context.Context) (comparison, error) {
		set, err := vs.reader(folder, cmp.Or(conversation.Folder, folder)).Between(ctx, r)
		return comparison{Set: set, title: title}, err
	})
	if err != nil {
		return nil, err
	}
	return vs.showReview(c, to, conversation)
}

func withinGitLimit(ctx context.Context, compare func(context.Context) (comparison, error)) (comparison, error) {
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	c, err := compare(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("git took more than %s to list the changes: try again, or see a summary with `/sh git diff --stat`", md.Elapsed(gitLimit))
	}
	return c, err
}

// reader keeps to the rules of the folder, and to those of any other project that the diff is shown for.
func (vs *Views) reader(folder string, others ...string) changes.Reader {
	projects := slices.Compact(append([]string{folder}, others...))
	mayRead := func(path string) bool {
		return !slices.ContainsFunc(projects, func(project string) bool { return !vs.options.MayRead(project, path) })
	}
	return changes.Reader{Folder: folder, Redact: vs.Renderer.Redact, MayRead: mayRead}
}

func (vs *Views) diffCommand(ctx context.Context, a *conduit.Action) error {
	c, err := withinGitLimit(ctx, func(ctx context.Context) (comparison, error) { return vs.compare(ctx, a.Conversation, a.Args) })
	if err != nil {
		return err
	}
	messages, err := vs.showReview(c, a.From, a.Conversation)
	if len(messages) == 0 {
		messages = []outbox.Message{{Text: c.none}}
	}
	for _, m := range messages {
		a.Say(m)
	}
	return err
}

// compare reads what the words after /diff ask for.
func (vs *Views) compare(ctx context.Context, conversation store.Conversation, args string) (comparison, error) {
	args = strings.Join(strings.Fields(args), " ")
	// A phone's keyboard may have put a full stop after the word.
	keyword := strings.TrimSuffix(strings.ToLower(args), ".")
	if keyword == "turn" || keyword == "last turn" {
		return vs.lastTurn(ctx, conversation)
	}
	folder := vs.Folder(conversation)
	repo, err := changes.Open(ctx, folder, vs.ChildEnv)
	switch {
	case errors.Is(err, git.ErrNoRepository):
		return comparison{none: md.Format("%s is not in a git repository. `/diff turn` shows what the last turn changed.", md.Code(filepath.Base(folder)))}, nil
	case err != nil:
		return comparison{}, err
	case keyword == "":
		return vs.uncommittedOrBranch(ctx, repo, folder)
	case keyword == "branch":
		return vs.branch(ctx, repo, folder)
	}
	return vs.revisions(ctx, repo, folder, args)
}

func (vs *Views) lastTurn(ctx context.Context, conversation store.Conversation) (comparison, error) {
	r, folder, err := vs.options.LastTurn(ctx, conversation)
	if err != nil {
		return comparison{}, err
	}
	set, err := vs.reader(folder).Between(ctx, r)
	return comparison{Set: set, title: md.Format("The last turn in %s", filepath.Base(folder)), none: md.Format("The last turn changed no files.")}, err
}

func (vs *Views) uncommitted(ctx context.Context, repo *git.Repo, folder string) (comparison, error) {
	set, err := vs.reader(folder).Uncommitted(ctx, repo)
	return comparison{Set: set, title: md.Format("Changes in %s", filepath.Base(folder))}, err
}

func (vs *Views) uncommittedOrBranch(ctx context.Context, repo *git.Repo, folder string) (comparison, error) {
	c, err := vs.uncommitted(ctx, repo, folder)
	if err != nil || c.Count > 0 {
		return c, err
	}
	c, err = vs.branch(ctx, repo, folder)
	c.about = md.Format("Nothing is uncommitted. %s", c.about)
	c.none = md.Format("Nothing is uncommitted in %s. %s", md.Code(filepath.Base(folder)), c.none)
	return c, err
}

func (vs *Views) branch(ctx context.Context, repo *git.Repo, folder string) (comparison, error) {
	b, err := changes.CurrentBranch(ctx, repo)
	if err != nil {
		return comparison{}, err
	}
	name, base := md.Code(b.Name), md.Code(b.Base)
	if b.Base == "" {
		return comparison{none: md.Format("%s has no remote copy or parent branch to compare with. Try `/diff turn` or `/diff HEAD~1`.", name)}, nil
	}
	set, err := vs.reader(folder).Since(ctx, repo, b.Fork)
	c := comparison{
		Set: set, title: md.Format("Branch %s", b.Name),
		about: md.Format("This is the work since %s left %s: %s.", name, base, md.Count(b.Commits, "commit")),
		none:  md.Format("%s has no changes since it left %s.", name, base),
	}
	if b.IsDefault {
		c.title = md.Format("Unpushed on %s", b.Name)
		c.about = md.Format("This is the work that is not on %s yet: %s.", base, md.Count(b.Commits, "commit"))
		c.none = md.Format("%s has no changes that are not on %s.", name, base)
	}
	return c, err
}

func (vs *Views) revisions(ctx context.Context, repo *git.Repo, folder, typed string) (comparison, error) {
	r, err := changes.Resolve(ctx, repo, typed)
	if err != nil {
		return comparison{}, err
	}
	if r.To == "" {
		set, err := vs.reader(folder).Since(ctx, repo, r.From)
		return comparison{Set: set, title: md.Format("Changes since %s", r.Name), none: md.Format("Nothing has changed since %s.", md.Code(r.Name))}, err
	}
	set, err := vs.reader(folder).Between(ctx, git.Range{Repo: repo, From: r.From, To: r.To})
	return comparison{Set: set, title: md.Format("Changes in %s", r.Name), none: md.Format("Nothing differs in %s.", md.Code(r.Name))}, err
}
