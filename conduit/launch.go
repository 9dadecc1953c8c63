package conduit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// MaxInstructions is the size in bytes past which instructions.md keeps a child from starting.
const MaxInstructions = 200_000

// launch is what a child was started with, and cannot change while it runs.
type launch struct {
	program  string // its path, size and date, which an upgrade changes
	folder   string
	audience store.Audience
	// These follow the child as it reports its session, so they differ only once a feature has changed the row.
	session, resumeAt string
	instructions      string // the owner's, which a shared conversation does not get
	isolation         string // for a shared conversation, a digest of the login and the deny rules that it does get
	tools             string // their names
	extrasDigest      string
	// hasEffort is set once an effort has been chosen. Only a new child goes back to the one in the owner's settings.
	hasEffort bool
	// These are what a job asks for. The owner's own turns get a child without.
	job      string
	maxTurns int
}

// wantedLaunch describes the child that a job needs. It also gives the extras whose digest that holds.
func (c *conversation) wantedLaunch(job store.Job) (launch, claude.Extras, error) {
	l, err := c.basicLaunch(job)
	if err != nil {
		return launch{}, claude.Extras{}, err
	}
	extras, err := c.extrasFor(l.folder, l.audience)
	if err != nil {
		return launch{}, claude.Extras{}, err
	}
	l.extrasDigest, err = extras.Digest()
	return l, extras, err
}

// extrasFor is what the launch hooks give a child in a folder.
func (c *conversation) extrasFor(folder string, audience store.Audience) (extras claude.Extras, err error) {
	for _, hook := range c.all.launching {
		if !availableTo(audience, hook.InShared) {
			continue
		}
		if err := catchPanic(c.Log, func() error { return hook.Prepare(c.row, folder, &extras) }); err != nil {
			return claude.Extras{}, err
		}
	}
	return extras, nil
}

// basicLaunch is the part of a launch that no hook adds to.
func (c *conversation) basicLaunch(job store.Job) (launch, error) {
	path, err := claude.Find(c.Config.Claude.Program)
	if err != nil {
		return launch{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return launch{}, fmt.Errorf("look at the Claude Code program: %w", err)
	}
	l := launch{
		program: fmt.Sprint(path, info.Size(), info.ModTime()), folder: c.StartFolder(c.row), audience: c.row.Audience(),
		session: c.row.Session, resumeAt: c.row.ResumeAt, job: job.Name, maxTurns: job.MaxTurns, hasEffort: c.row.Effort != "",
	}
	for _, t := range c.all.tools.offered(c.row) {
		l.tools += t.Name + " "
	}
	if l.audience == store.Owner {
		l.instructions, err = readInstructions(c.Paths.Instructions())
	} else {
		l.isolation, err = claude.IsolationDigest(l.folder, c.ChildEnv)
	}
	return l, err
}

func readInstructions(path string) (string, error) {
	instructions, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read your instructions: %w", err)
	}
	if len(instructions) > MaxInstructions {
		return "", fmt.Errorf("the file %s is over %d kB: shorten it", path, MaxInstructions/1000)
	}
	return strings.TrimSpace(string(instructions)), nil
}

// fitChild says whether there is a child that can take a turn. It starts one if there is none,
// and stops one whose settings are wrong.
func (c *conversation) fitChild(t *turn) (bool, error) {
	if c.hasLiveChild() && c.catchUp() && !t.inputs[0].Command {
		notes, err := c.DB.Notes(t.prompt.Conversation)
		if err != nil {
			return false, err
		}
		t.prompt.stored = notes
	}
	if c.child != nil && c.child.stopping {
		return false, nil
	}
	wanted, extras, err := c.wantedLaunch(t.job())
	if err != nil {
		return false, err
	}
	if c.child == nil {
		err := c.startChild(wanted, extras)
		return err == nil, err
	}
	ch := c.child
	if wanted == ch.launch {
		return true, nil
	}
	// A new child would end the background work. That is too much for an upgrade or new tools, or
	// for instructions, which can travel with the input.
	essentials := wanted
	essentials.program, essentials.tools, essentials.instructions = ch.program, ch.tools, ch.instructions
	essentials.hasEffort = ch.hasEffort
	if !c.childIsBusy() || essentials != ch.launch {
		c.stopChild(because("the conversation's settings changed"))
		return false, nil
	}
	if wanted.instructions != ch.instructions {
		t.prompt.Notes = append(t.prompt.Notes, "The owner has replaced their standing instructions. They now read:\n"+wanted.instructions)
	}
	return true, nil
}

// startOwnersChild starts the child that the owner's next message would need.
func (c *conversation) startOwnersChild() error {
	l, extras, err := c.wantedLaunch(store.Job{})
	if err != nil {
		return err
	}
	return c.startChild(l, extras)
}

func (c *conversation) startChild(l launch, extras claude.Extras) error {
	if _, err := c.MakeFolder(c.row); err != nil {
		return err
	}
	settings, env := c.Config.Claude, slices.Clip(c.ChildEnv)
	if l.job != "" { // work that outlasted the job would escape its limits
		env = append(env, claude.NoBackgroundWork)
	}
	process, err := c.all.start(claude.Options{
		Program: settings.Program, Dir: l.folder, Env: env, Resume: l.session, Fork: c.row.Fork, ResumeAt: l.resumeAt,
		Model: cmp.Or(c.row.Model, settings.Model), Effort: c.row.Effort, Mode: c.Mode(c.row), AllowBypass: settings.Mode == claude.ModeBypass,
		SystemPrompt: c.systemPrompt(l.instructions), MaxTurns: l.maxTurns, Tools: c.toolServer(), Isolated: l.audience == store.Group,
		Extras: extras,
	})
	if err != nil {
		return err
	}
	now := time.Now()
	c.child = &child{
		Child: process, launch: l, extras: extras, startedAt: now, idleSince: now, family: process.Census(), countedAt: now,
		joining: map[string][]store.Input{}, calls: map[string]*toolUse{}, commands: map[string]string{}, shellTasks: map[string]shellTask{},
		mayHoldMaterial: c.row.Session != "",
	}
	c.all.children.Store(c.id, c.child)
	c.Log.Info("child started", "conversation", c.id, "resumed", c.row.Session != "")
	c.recordChild()
	return nil
}

func (cs *Conversations) start(o claude.Options) (Child, error) {
	if cs.deps.StartChild != nil {
		return cs.deps.StartChild(o)
	}
	return cs.launcher.Start(o)
}
