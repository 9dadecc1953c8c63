package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// parrot stands in for Claude Code, and is as indiscreet as a model can be. Unless a script
// ends its turn otherwise, it answers with all that it has been told.
type parrot struct {
	g        *leakRig
	options  claude.Options
	mark     string
	events   chan claude.Event
	commands chan claude.Command
	alive    context.Context
	exit     context.CancelFunc
	silence  atomic.Int64 // the time.Duration for which it seems to have said nothing

	// These belong to run.
	told   []string
	result claude.Result
}

func (g *leakRig) startParrot(o claude.Options) (conduit.Child, error) {
	p := &parrot{g: g, options: o, mark: store.NewID(), events: make(chan claude.Event, 64), commands: make(chan claude.Command, 1000)}
	p.alive, p.exit = context.WithCancel(g.t.Context())
	go p.run() // its end is the end of Events
	return p, nil
}

func (p *parrot) Events() <-chan claude.Event { return p.events }
func (p *parrot) Send(c claude.Command)       { p.commands <- c }
func (p *parrot) LastHeard() time.Time        { return time.Now().Add(-time.Duration(p.silence.Load())) }
func (p *parrot) Census() claude.Family       { return claude.Family{Mark: p.mark} }
func (p *parrot) Stop()                       { p.exit() }

func (p *parrot) Ask(_ context.Context, q claude.Query) error {
	if info, ok := q.(*claude.Info); ok {
		info.Models = []claude.Model{{Value: "haiku", Name: "Haiku", Description: p.g.secrets(300)}}
	}
	p.fillIn(q)
	return nil
}

func (p *parrot) run() {
	defer close(p.events)
	for {
		select {
		case command := <-p.commands:
			if in, ok := command.(claude.Input); ok {
				p.takeTurn(in)
			}
		case <-p.alive.Done():
			p.emit(claude.Exited{Err: errors.New("exit status 1"), Stderr: p.g.secrets(long)})
			return
		}
	}
}

// lostSession is one that no parrot can resume.
const lostSession = "lost"

func (p *parrot) takeTurn(in claude.Input) {
	if p.options.Resume == lostSession {
		p.emit(claude.Result{Failed: true, NoSession: true})
		p.exit()
		return
	}
	p.told, p.result = []string{p.options.Dir, p.options.SystemPrompt}, claude.Result{Inputs: []string{in.UUID}}
	for _, block := range in.Blocks {
		p.told = append(p.told, block.Text)
	}
	p.emit(claude.InputTaken{UUID: in.UUID}, claude.TurnBegan{Session: transcriptID})
	if script := p.g.script.Swap(nil); script != nil {
		(*script)(p)
	}
	if p.result.Text == "" {
		p.result.Text = "I was told this.\n\n" + strings.Join(p.told, "\n\n")
	}
	if p.alive.Err() == nil {
		p.emit(p.result)
	}
}

func (p *parrot) emit(events ...claude.Event) {
	for _, e := range events {
		p.events <- e
	}
}

func (p *parrot) fail(text string) { p.result.Failed, p.result.Text = true, text }

// await is answer for a request that may need the owner.
func (p *parrot) await() claude.Command {
	p.g.waiting.Add(1)
	defer p.g.waiting.Add(-1)
	return p.answer()
}

// answer returns the next answer to a request, or nil if the turn is ended first.
func (p *parrot) answer() claude.Command {
	for {
		select {
		case <-p.alive.Done():
			return nil
		case command := <-p.commands:
			switch command.(type) {
			case claude.Interrupt:
				p.result.Failed, p.result.Reason = true, "aborted_streaming"
				return nil
			case claude.AnswerServer, claude.Screen, claude.Allow, claude.Deny:
				return command
			}
		}
	}
}

// begin starts a call, and says whether it may go on.
func (p *parrot) begin(tool string, input object) (claude.Call, bool) {
	call := claude.Call{ID: store.NewID(), Tool: tool, Input: input.json()}
	p.emit(claude.ToolCalled{Call: call}, claude.ToolStarting{Call: call, RequestID: store.NewID()})
	screen, ok := p.answer().(claude.Screen)
	p.told = append(p.told, screen.Reason)
	return call, ok && screen.Screening != claude.Forbid
}

// use asks leave for a call, and makes it if the tool is one of Conduit's.
func (p *parrot) use(tool string, input object) {
	call, ok := p.begin(tool, input)
	if !ok {
		return
	}
	p.emit(claude.PermissionAsked{Call: call, RequestID: store.NewID()})
	switch answer := p.await().(type) {
	case claude.Deny:
		p.told = append(p.told, answer.Message)
	case claude.Allow:
		output := p.g.secrets(long)
		if name, ours := strings.CutPrefix(tool, claude.ToolPrefix); ours {
			output = p.callTool(name, input)
		}
		p.told = append(p.told, output)
		p.emit(claude.ToolEnded{ID: call.ID, Output: output, Permission: "accept"})
	}
}

// useUnasked calls one of Conduit's tools as if Claude Code's own rules allowed it.
func (p *parrot) useUnasked(name string, input object) {
	if _, ok := p.begin(claude.ToolPrefix+name, input); ok {
		p.told = append(p.told, p.callTool(name, input))
	}
}

// callTool gives the tool's output, or the reason why there is none.
func (p *parrot) callTool(name string, input object) (output string) {
	_, err := withTools(p.alive, p.options.Tools, func(tools *mcp.ClientSession) (any, error) {
		result, err := tools.CallTool(p.alive, &mcp.CallToolParams{Name: name, Arguments: input})
		if err == nil {
			output = result.Content[0].(*mcp.TextContent).Text
		}
		return nil, err
	})
	if err != nil {
		return err.Error()
	}
	return output
}

// object is the input of a tool.
type object map[string]any

func (o object) json() json.RawMessage {
	data, _ := json.Marshal(o) // it holds only strings, and lists and objects of them
	return data
}
