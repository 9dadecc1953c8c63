// Package claude runs one Claude Code child process and speaks its stream-json protocol.
package claude

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Permission modes, as the CLI spells them.
const (
	ModeDefault     = "default"
	ModeAcceptEdits = "acceptEdits"
	ModePlan        = "plan"
	ModeAuto        = "auto"
	ModeBypass      = "bypassPermissions"
)

// NoBackgroundWork is the variable that makes a child finish commands and subagents within their turn.
const NoBackgroundWork = "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1"

// Options say how to start a child.
type Options struct {
	Program      string
	Dir          string
	Env          []string
	Resume       string // a session that has had a turn, or empty for a new one
	Fork         bool   // resume as a copy, under a new id
	ResumeAt     string // with Fork, the last message that the copy keeps; empty for all
	Model        string
	Effort       string // empty for the default
	Mode         string
	AllowBypass  bool // whether the mode may later be switched to ModeBypass
	SystemPrompt string
	MaxTurns     int         // model calls for each input; zero for no limit
	Tools        *mcp.Server // served to the child as ToolServer, if set
	// Isolated is for a chat that others can read. The child loads no instructions, settings,
	// memory, skills, plugins or MCP servers, but keeps the owner's login and all deny and ask rules.
	Isolated bool
	Extras   Extras

	flags []string // set for a one-shot run, in place of a conversation's
}

// The tools that no child has.
const (
	// The CLI's own jobs would vanish with an idle child.
	schedulingTools = "CronCreate,CronDelete,CronList,ScheduleWakeup"
	// These reach the owner's other sessions, on this machine or in the cloud.
	crossSessionTools = "ListAgents,SendMessage,SendFile,RemoteTrigger"
)

// accountTools read what the owner keeps at claude.ai, so an isolated child lacks them too.
const accountTools = "Artifact,Projects"

// args lists the arguments, but for those that name the child's private files.
func (o Options) args() []string {
	// Claude Code takes the folder for one that nobody trusts, whatever was agreed at the desk. Its
	// settings can then only restrict the child, and what the owner agreed to comes in Extras.Project.
	args := []string{"--ignore-persisted-trust", "--disallowedTools", schedulingTools, crossSessionTools}
	if o.Isolated {
		// The project's source stays off too: it brings every CLAUDE.md above the folder, the owner's among them.
		args = append(args, accountTools, "--setting-sources", "", "--strict-mcp-config", "--no-chrome")
	}
	if o.flags != nil {
		return append(args, o.flags...)
	}
	args = append(args,
		"-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json",
		"--include-partial-messages", "--permission-prompt-tool", "stdio", "--permission-mode", o.Mode,
		// A resumed session would otherwise keep the system prompt it began with.
		"--system-prompt-snapshot", "off",
		// Only a hook's own output says why it has halted a turn.
		"--include-hook-events",
	)
	if o.Resume != "" {
		args = append(args, "--resume="+o.Resume)
	}
	if o.Resume != "" && o.Fork {
		args = append(args, "--fork-session")
	}
	if o.Resume != "" && o.ResumeAt != "" {
		args = append(args, "--resume-session-at="+o.ResumeAt)
	}
	if o.MaxTurns > 0 {
		args = append(args, fmt.Sprint("--max-turns=", o.MaxTurns))
	}
	if o.Model != "" {
		args = append(args, "--model="+o.Model)
	}
	if o.Effort != "" {
		args = append(args, "--effort="+o.Effort)
	}
	if o.AllowBypass {
		args = append(args, "--allow-dangerously-skip-permissions")
	}
	return args
}

// Find resolves the claude program. Its error is a sentence for the owner.
func Find(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("the Claude Code program %q was not found: run `conduit setup` to install it, or set CONDUIT_CLAUDE to its path", program)
	}
	return path, nil
}

// CheckFolder reports, as a sentence for the owner, why a child cannot work in dir.
func CheckFolder(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the folder %s does not exist: create it, or choose another with claude.workdir in config.toml", dir)
	case err != nil:
		return fmt.Errorf("open the working folder: %w", err)
	case !info.IsDir():
		return fmt.Errorf("%s is a file, not a folder: choose a folder with claude.workdir in config.toml", dir)
	}
	return nil
}

// Launcher starts children from one thread that lives until Close. Linux sends the
// parent-death signal when the starting thread ends, and Go may retire any other thread.
type Launcher struct {
	folder string // holds a private folder for each child
	jobs   chan func()
	done   sync.WaitGroup
}

// NewLauncher returns a running Launcher, which keeps its children's settings in folder. It
// removes what an earlier one has left there.
func NewLauncher(folder string) (*Launcher, error) {
	if err := os.RemoveAll(folder); err != nil {
		return nil, fmt.Errorf("remove the settings of earlier Claude Code processes: %w", err)
	}
	l := &Launcher{folder: folder, jobs: make(chan func())}
	l.done.Go(func() {
		runtime.LockOSThread()
		for job := range l.jobs {
			job()
		}
	})
	return l, nil
}

// Close ends the launcher's thread. Stop its children first.
func (l *Launcher) Close() {
	close(l.jobs)
	l.done.Wait()
}

// Start runs a child. The caller must read its Events until they end.
func (l *Launcher) Start(o Options) (*Child, error) {
	settings := baseSettings()
	if o.Isolated {
		isolation, err := readIsolation(o.Dir, o.Env)
		if err != nil {
			return nil, err
		}
		settings, o.Env = isolation.settings, slices.Concat(o.Env, isolation.env)
	}
	private := filepath.Join(l.folder, rand.Text())
	fileArgs, err := o.writePrivateFiles(private, settings)
	if err != nil {
		os.RemoveAll(private)
		return nil, fmt.Errorf("write Claude Code's settings: %w", err)
	}
	c, err := l.start(o, private, append(fileArgs, o.args()...))
	if err != nil {
		os.RemoveAll(private)
		return nil, err
	}
	l.done.Go(func() {
		<-c.exited
		os.RemoveAll(private)
	})
	return c, nil
}

// writePrivateFiles makes a child's private folder, and returns the arguments that name its files.
// Settings may hold secrets. Any user of the machine could read them in an argument, and
// sandboxed code could in the temporary folder.
func (o *Options) writePrivateFiles(private string, settings flagSettings) (args []string, err error) {
	if err := os.MkdirAll(private, 0o700); err != nil {
		return nil, err
	}
	args, err = o.handOverProject(private, &settings)
	if err != nil {
		return nil, err
	}
	if err := o.handOverSandbox(private, &settings); err != nil {
		return nil, err
	}
	path := filepath.Join(private, "settings.json")
	return append(args, "--settings", path), os.WriteFile(path, []byte(settings.String()), 0o600)
}

func (l *Launcher) start(o Options, private string, args []string) (*Child, error) {
	program, err := Find(o.Program)
	if err != nil {
		return nil, err
	}
	if err := CheckFolder(o.Dir); err != nil {
		return nil, err
	}
	// The pipe is ours, not exec's, so that waiting for the process cannot cut its last lines.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start Claude Code: %w", err)
	}
	defer childEnd.Close()

	mark := rand.Text()
	c := &Child{
		cmd:        exec.Command(program, args...),
		private:    private,
		events:     make(chan Event, 64),
		wrote:      make(chan struct{}, 1),
		stopping:   make(chan struct{}),
		exited:     make(chan struct{}),
		ready:      make(chan struct{}),
		waiting:    map[string]func(json.RawMessage, error){},
		transcript: watchTranscript(o),
	}
	c.cmd.Dir = o.Dir
	// The to-do tools are off by default in print mode. They come first so that the owner's value wins.
	c.cmd.Env = slices.Concat([]string{"CLAUDE_CODE_ENABLE_TODO_TOOLS=1"}, o.Env, []string{"PWD=" + o.Dir, markVariable + "=" + mark})
	c.cmd.Stdout, c.cmd.Stderr = childEnd, &c.stderr
	c.cmd.SysProcAttr = childAttributes()
	c.cmd.WaitDelay = pipeGrace
	stdin, err := c.cmd.StdinPipe()
	if err == nil {
		started := make(chan error)
		l.jobs <- func() { started <- c.cmd.Start() }
		err = <-started
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("start Claude Code: %w", err)
	}
	c.family = newFamily(mark, c.cmd.Process.Pid)
	if o.Tools != nil {
		c.tools = &toolLink{child: c, incoming: make(chan jsonrpc.Message), closed: make(chan struct{})}
	}
	c.initialize(o)
	go c.supervise(stdin, stdout, o.Tools) // its end is the end of Events
	return c, nil
}
