package claude

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// With a command running, the CLI takes about two seconds to act on SIGTERM.
	stopGrace = 4 * time.Second
	// How long a process that we could not find may hold a dead child's pipes open.
	pipeGrace = time.Second
)

// Child is one running Claude Code process. Methods without a context never block.
type Child struct {
	cmd     *exec.Cmd
	private string // the folder of its settings
	stderr  tail
	events  chan Event
	tools   *toolLink // nil if it has none
	heard   atomic.Pointer[time.Time]

	transcript *transcriptWatch
	// These are as it last listed them: what a slash runs, and the skills that its model may use.
	commands, modelSkills atomic.Pointer[[]SlashCommand]

	firstCommands atomic.Pointer[[]SlashCommand] // as it listed them on starting
	cwd           atomic.Pointer[string]         // the main agent's, as of its last callback

	wrote    chan struct{}
	stopOnce sync.Once
	stopping chan struct{}
	exited   chan struct{}

	ready   chan struct{} // closed once info and infoErr are set
	info    Info
	infoErr error

	mu      sync.Mutex
	unsent  []any
	waiting map[string]func(json.RawMessage, error) // our control requests, by id
	family  Family
}

// Events yields what the child does. The last is Exited, once the child and all that
// it started are gone; then the channel closes.
func (c *Child) Events() <-chan Event { return c.events }

// LastHeard is when the child last wrote anything, or zero.
func (c *Child) LastHeard() time.Time {
	if at := c.heard.Load(); at != nil {
		return *at
	}
	return time.Time{}
}

// Stop ends the child and every process it started.
func (c *Child) Stop() { c.stopOnce.Do(func() { close(c.stopping) }) }

// Census counts the child's processes afresh.
func (c *Child) Census() Family {
	family := c.lastCensus().Census()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.family = family
	return family
}

func (c *Child) lastCensus() Family {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.family
}

func (c *Child) supervise(stdin io.Writer, stdout *os.File, tools *mcp.Server) {
	defer close(c.events)
	defer stdout.Close()
	var pumps sync.WaitGroup
	pumps.Go(func() { c.write(stdin) })
	pumps.Go(func() { c.read(stdout) })
	pumps.Go(c.stopWhenAsked)
	if tools != nil {
		pumps.Go(func() { c.serveTools(tools) })
	}
	err := c.cmd.Wait()
	close(c.exited)
	c.lastCensus().End()
	_ = stdout.SetReadDeadline(time.Now().Add(pipeGrace))
	pumps.Wait()
	if c.infoErr != nil {
		err = c.infoErr
	}
	c.events <- Exited{Err: err, Stderr: c.stderr.String()}
}

// stopWhenAsked begins with SIGTERM: closing stdin would let the turn finish, and
// SIGKILL would orphan a running command.
func (c *Child) stopWhenAsked() {
	select {
	case <-c.exited:
		return
	case <-c.stopping:
	}
	c.Census()
	_ = c.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has gone already
	select {
	case <-c.exited:
	case <-time.After(stopGrace):
		_ = c.cmd.Process.Kill()
	}
}

// post queues a line, so that a child that has stopped reading holds up nobody.
func (c *Child) post(line any) {
	c.mu.Lock()
	c.unsent = append(c.unsent, line)
	c.mu.Unlock()
	select {
	case c.wrote <- struct{}{}:
	default:
	}
}

func (c *Child) write(stdin io.Writer) {
	out := json.NewEncoder(stdin)
	for {
		select {
		case <-c.exited:
			return
		case <-c.wrote:
		}
		c.mu.Lock()
		lines := c.unsent
		c.unsent = nil
		c.mu.Unlock()
		for _, line := range lines {
			if err := out.Encode(line); err != nil {
				c.Stop() // a child that cannot be spoken to is of no use
				return
			}
		}
	}
}

func (c *Child) read(stdout io.Reader) {
	in := bufio.NewReader(stdout)
	for {
		line, err := in.ReadBytes('\n') // uncapped: reading a PDF gives megabytes
		if err != nil {
			c.Stop()
			return
		}
		now := time.Now()
		c.heard.Store(&now)
		for _, event := range c.decode(line) {
			c.events <- event
		}
	}
}
