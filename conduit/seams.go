package conduit

import (
	"context"
	"maps"
	"slices"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has what a feature can hand the router, at wiring time and before Run. Whatever
// has an InShared field is off in a conversation that others can read, unless that is set.

// availableTo is the one test of whether a feature's part may act in front of an audience.
func availableTo(audience store.Audience, inShared bool) bool {
	return inShared || audience == store.Owner
}

// Channel is a way in and out.
type Channel interface {
	outbox.Channel
	// Receive hands the owner's messages and taps to the router until ctx ends.
	// An error ends the daemon, so it is only for what retrying cannot mend.
	Receive(ctx context.Context) error
}

// AddChannel adds a way in and out. Its name is the Channel of its addresses.
func (r *Router) AddChannel(name string, ch Channel, pace outbox.Pace) {
	r.deps.Outbox.AddChannel(name, ch, pace)
	r.AddService(ch.Receive)
}

// AddService runs serve from the end of recovery until intake stops. Its error ends the daemon.
func (r *Router) AddService(serve func(context.Context) error) {
	r.services = append(r.services, serve)
}

// AddPruner has prune run at the start and hourly. It is given the time before which
// finished things are no longer kept.
func (r *Router) AddPruner(prune func(tx *store.Tx, cutoff time.Time) error) {
	r.pruners = append(r.pruners, prune)
}

// Command is a chat command.
type Command struct {
	Name     string
	Aliases  []string
	Help     string // a short line, for the menu and /help
	InShared bool
	Run      Handler
}

// AddCommand adds a chat command on every channel.
func (r *Router) AddCommand(c Command) { r.commands = append(r.commands, c) }

// Commands lists the chat commands, in the order in which they were added.
func (r *Router) Commands() []Command { return slices.Clone(r.commands) }

// Button handles the buttons that outbox.NewButton makes under Name.
type Button struct {
	Name     string
	InShared bool
	Run      Handler
}

// AddButton adds the handler of a button. A name has only one.
func (r *Router) AddButton(b Button) { r.buttons[b.Name] = b }

// Buttons lists the handlers of buttons, in no order.
func (r *Router) Buttons() []Button { return slices.Collect(maps.Values(r.buttons)) }

// NoReply is the Name of a Reply that is offered typed words which reply to nothing.
const NoReply = "no reply"

// Reply handles typed replies to the messages whose route has this Name. Handlers of one
// name are tried in turn, for as long as they return ErrPass.
type Reply struct {
	Name     string
	InShared bool
	// WordsOnly is for messages from somebody other than the chat's own Claude. A reply with a
	// file or a voice note still goes to that Claude, and the owner is then told so.
	WordsOnly bool
	Run       Handler
}

// AddReply adds a handler of replies.
func (r *Router) AddReply(reply Reply) { r.replies = append(r.replies, reply) }

// SetGate sets the policy for tool calls. Run needs one.
func (r *Router) SetGate(g Gate) { r.Tools.gate = g }

// Prompt is what Claude is about to be given.
type Prompt struct {
	Conversation store.Conversation
	Folder       string
	// Inputs may have their Content changed, and are then saved, so that a retry need not redo the work.
	Inputs []store.Input
	// Blocks holds more for an input, such as its pictures, by its id.
	Blocks map[int64][]claude.Block
	Notes  []string // Conduit's own words, such as where the owner is
	// Recalled is what a feature has looked up. It is marked as material, but does not count
	// as such for Caller.HasMaterial.
	Recalled []store.Material

	// Joins says that the inputs go into a turn that is running.
	Joins bool

	stored   []store.Note // see store.Tx.AddNote
	posts    []store.Material
	received []onReceived
}

type onReceived func(*store.Tx, store.Conversation) error

// OnReceived has record run as the turn closes, if Claude has surely had the prompt and still has
// all of it. It is given the conversation as it is then. It never runs for a prompt that Joins.
func (p *Prompt) OnReceived(record func(*store.Tx, store.Conversation) error) {
	p.received = append(p.received, record)
}

// PromptSource adds to what Claude is told.
type PromptSource struct {
	InShared bool
	// SystemPrompt is for what stays the same from turn to turn, which keeps it cached.
	SystemPrompt string
	// Prepare, if set, sees each prompt before it is sent, unless that is a command. It runs
	// outside the conversation's loop, and may take its time until ctx ends. Its error is
	// shown to the owner, with Retry.
	Prepare func(context.Context, *Prompt) error
	// Compacted, if set, runs when a conversation's history is replaced by a summary, which may
	// leave out whatever earlier prompts held.
	Compacted func(tx *store.Tx, conversation int64) error
}

// AddPromptSource adds a source. Sources run in the order in which they were added.
func (r *Router) AddPromptSource(s PromptSource) {
	r.Conversations.sources = append(r.Conversations.sources, s)
}

// LaunchHook adds to what a child is started with.
type LaunchHook struct {
	InShared bool
	// Prepare runs in the conversation's loop, before every turn and whenever an idle child is
	// looked at, so it must be quick. The folder may not exist yet. A child whose extras differ
	// from the result is replaced. An error is shown to the owner, and the turn does not run.
	Prepare func(c store.Conversation, folder string, extras *claude.Extras) error
}

// AddLaunchHook adds a hook. Hooks run in the order in which they were added.
func (r *Router) AddLaunchHook(h LaunchHook) {
	r.Conversations.launching = append(r.Conversations.launching, h)
}

// OutputFilter changes how what Claude writes is shown. Any of its functions may be nil.
type OutputFilter struct {
	// Hide takes the feature's own markup out, before anybody sees it. It also gets text that
	// is still being written, so it must be quick, and hide a block that is not closed yet.
	Hide func(string) string
	// HideInDraft is Hide for the status alone. It is for markup that Present needs to see.
	HideInDraft func(string) string
	// Present turns an answer or a remark into the messages that show it at an address. They
	// keep its audience. If it fails, the message goes as it is.
	Present func(tx *store.Tx, to store.Address, m outbox.Message) ([]outbox.Message, error)
}

// AddOutputFilter adds a filter. Filters run in the order in which they were added.
func (r *Router) AddOutputFilter(f OutputFilter) { r.Output.filters = append(r.Output.filters, f) }

// Ending is a turn that has ended, and will not be run again by itself.
type Ending struct {
	Conversation store.Conversation
	Turn         store.Turn // its Answer is as Claude wrote it, with nothing hidden
	Inputs       []store.Input
	Earlier      []string // the brief remarks that are no part of its Answer, as they are shown
	// Reply is what will be sent: the answer, or the notice of a failure. It may be changed,
	// or emptied. A stopped turn has none.
	Reply outbox.Message
}

// Work says for whom a child is using its tools.
type Work struct {
	Conversation store.Conversation
	To           store.Address // where its answers go
	Folder       string
	Job          string // the name of the unattended job that is running, if any

	// The rest is zero between turns, when a subagent may still be at work.
	Turn      string
	StartedAt time.Time
	Inputs    []store.Input // they must not be changed
	InputUUID string        // the id of its first input in Claude Code's transcript
}

// TurnHook follows turns. Any of its functions may be nil.
type TurnHook struct {
	InShared bool
	// BeforeTool runs once a call has passed the deny rules, and again with approved set if the
	// owner then allows it on a card. It runs outside the loop, and the call waits for it.
	BeforeTool func(ctx context.Context, w Work, call store.ToolCall, approved bool)
	// ToolEvent sees each claude.ToolCalled, ToolStarting, ToolEnded, TaskStarted and TaskEnded,
	// and the child's Exited. It runs in the loop, and must not wait.
	ToolEvent func(Work, claude.Event)
	// AfterCommand runs when a Bash call of a child with a sandbox has finished, or gone into the
	// background. It runs outside the loop. Claude waits, and gets what it returns with the result.
	AfterCommand func(ctx context.Context, w Work, wasInside bool) (note string)
	// AfterTools runs when a child that has used tools gives a result or exits. It runs outside
	// the loop, before Ended, unless the turn has been stopped or has run out of time. It also
	// takes the place of BeforeTool for a call that enters or leaves a worktree.
	AfterTools func(context.Context, Work)
	// Ended runs in the transaction that closes a turn, also in recovery. That may be retried, so
	// anything outside it belongs in tx.OnCommit. If Ended fails, what it did is undone, and the
	// turn closes without it.
	Ended func(*store.Tx, *Ending) error
	// Charged runs in the same way. It sees what each turn of a job has cost, before any Ending. It also sees a turn that
	// a usage limit sends back to the queue, and a stopped one, whose cost comes after its Ending.
	Charged func(tx *store.Tx, job store.Job, dollars float64) error
}

// AddTurnHook adds a hook. Hooks run in the order in which they were added.
func (r *Router) AddTurnHook(h TurnHook) {
	settler := r.Conversations.settler
	settler.hooks = append(settler.hooks, h)
}
