package conduit_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// A plan is what the stand-in does with a message. The message names it, as in "m12:ask".
const (
	planTalk       = "talk"       // it answers
	planSlow       = "slow"       // it answers after a while
	planDeaf       = "deaf"       // it answers after a while, and ignores interrupts until then
	planAsk        = "ask"        // it runs a tool that needs approval
	planFree       = "free"       // it runs a tool that needs none
	planBanned     = "banned"     // it would run a tool unasked that a deny rule covers
	planBackground = "background" // it answers, and later begins a turn by itself
	planFail       = "fail"       // the API fails
	planLimit      = "limit"      // the first time, it runs a tool and then meets a usage limit
	planHang       = "hang"       // the first time, it falls silent for good
	planDie        = "die"        // it exits
	planSkill      = "skill"      // a skill's text runs a command, and the first time it then exits
	planBadSkill   = "badskill"   // a skill's text would run a command that a deny rule covers
	planScarce     = "scarce"     // the first time, it meets its own model's limit
	planForbidden  = "forbidden"  // the API refuses its model
	planPoison     = "poison"     // the API refuses the history
	planHalt       = "halt"       // a hook halts the turn
	planBlank      = "blank"      // its answer is invisible
)

var (
	plannedMessage = regexp.MustCompile(`(m\d+):(\w+)`)
	// A continuation or a late approval names a call, which Claude may then make again.
	namedCall = regexp.MustCompile(`touch (m\d+)`)

	errInterrupted = errors.New("interrupted")
	errExited      = errors.New("exited")
)

type standInSettings struct{ mode, model string }

// standIn is a conduit.Child in memory. It keeps the protocol as the real Claude Code does, and
// takes a random time over each step.
type standIn struct {
	audit    *audit
	random   *rand.Rand
	session  string
	mark     string
	orphaned *atomic.Bool // its daemon has crashed, so it can do nothing more

	events   chan claude.Event
	commands chan claude.Command
	stopped  chan struct{}
	stop     func()
	heard    atomic.Pointer[time.Time]

	mu       sync.Mutex
	settings standInSettings
	asked    int

	// These belong to run.
	queue    []claude.Input
	answers  map[string]claude.Command // by request id
	deaf     bool
	ownTurns int
}

func newStandIn(o claude.Options, a *audit, seed uint64, orphaned *atomic.Bool) *standIn {
	s := &standIn{
		audit: a, random: rand.New(rand.NewPCG(seed, 0)), session: o.Resume, mark: store.NewID(), orphaned: orphaned,
		events: make(chan claude.Event, 64), commands: make(chan claude.Command, 1000), stopped: make(chan struct{}),
		answers: map[string]claude.Command{}, settings: standInSettings{o.Mode, o.Model}, asked: int(seed % 3),
	}
	if s.session == "" || o.Fork {
		s.session = store.NewID()
	}
	s.stop = sync.OnceFunc(func() { close(s.stopped) })
	s.heard.Store(new(time.Time))
	go s.run() // its end is the end of Events
	return s
}

func (s *standIn) Events() <-chan claude.Event { return s.events }
func (s *standIn) Send(c claude.Command)       { s.commands <- c }
func (s *standIn) LastHeard() time.Time        { return *s.heard.Load() }
func (s *standIn) Census() claude.Family       { return claude.Family{Mark: s.mark} }
func (s *standIn) Stop()                       { s.stop() }

// Ask takes up every setting, but answers only two in three.
func (s *standIn) Ask(ctx context.Context, q claude.Query) error {
	s.mu.Lock()
	before := s.settings
	switch q := q.(type) {
	case claude.SetMode:
		s.settings.mode = q.Mode
	case claude.SetModel:
		s.settings.model = q.Model
	}
	s.asked++
	isSilent := s.settings != before && s.asked%3 == 0
	s.mu.Unlock()
	if !isSilent {
		return nil
	}
	<-ctx.Done()
	return claude.ErrUnanswered
}

// liveSettings says nothing of a child that has been stopped.
func (s *standIn) liveSettings() (settings standInSettings, isLive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.stopped:
		return settings, false
	default:
		return s.settings, true
	}
}

func (s *standIn) run() {
	defer close(s.events)
	for {
		err := s.await(nil, func() bool { return len(s.queue)+s.ownTurns > 0 })
		if err == nil {
			err = s.dawdle()
		}
		if err == nil {
			err = s.playTurn()
		}
		if errors.Is(err, errExited) {
			s.stop()
			time.Sleep(someTime(s.random))
			s.events <- claude.Exited{Err: err}
			return
		}
	}
}

func (s *standIn) emit(events ...claude.Event) {
	now := time.Now()
	s.heard.Store(&now)
	for _, e := range events {
		s.events <- e
	}
}

// await takes commands until done says so or the time is up.
func (s *standIn) await(timeUp <-chan time.Time, done func() bool) error {
	for done == nil || !done() {
		select {
		case <-s.stopped:
			return errExited
		case <-timeUp:
			return nil
		case command := <-s.commands:
			if err := s.take(command); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *standIn) take(command claude.Command) error {
	switch c := command.(type) {
	case claude.Input:
		s.queue = append(s.queue, c)
	case claude.Screen:
		s.answers[c.RequestID] = c
	case claude.ScreenInline:
		s.answers[c.RequestID] = c
	case claude.Allow:
		s.answers[c.RequestID] = c
	case claude.Deny:
		s.answers[c.RequestID] = c
	case claude.Ping:
		s.emit()
	case claude.Interrupt:
		if s.deaf {
			return nil
		}
		for _, in := range s.queue {
			s.emit(claude.InputCancelled{UUID: in.UUID})
		}
		s.queue = nil
		return errInterrupted
	}
	return nil
}

func (s *standIn) dawdle() error { return s.await(time.After(someTime(s.random)), nil) }

// playTurn answers the first input, and any that join it on the way.
func (s *standIn) playTurn() error {
	var result claude.Result
	var steps [][]string
	takeUp := func(i int) {
		in := s.queue[i]
		s.queue = slices.Delete(s.queue, i, i+1)
		result.Inputs = append(result.Inputs, in.UUID)
		steps = append(steps, s.read(in)...)
		s.emit(claude.InputTaken{UUID: in.UUID})
	}
	if s.ownTurns > 0 {
		s.ownTurns--
	} else {
		takeUp(0)
	}
	s.emit(claude.TurnBegan{Session: s.session})
	err := s.dawdle()
	for i := 0; err == nil && !result.Failed && i < len(steps); i++ {
		err = s.play(steps[i][0], steps[i][1], &result)
		if joining := slices.IndexFunc(s.queue, func(in claude.Input) bool { return in.Join }); err == nil && joining >= 0 {
			takeUp(joining)
		}
	}
	switch {
	case errors.Is(err, errExited):
		return err
	case err != nil:
		result.Failed, result.Reason = true, "aborted_streaming"
	case !result.Failed && result.Text+result.Reason == "":
		result.Text = "That is done."
	}
	s.emit(result)
	return nil
}

// read lists the messages in an input, each with its plan.
func (s *standIn) read(in claude.Input) (steps [][]string) {
	var text strings.Builder
	isReminder := false // of a message that has been begun on, which a sensible model does not start again
	for _, block := range in.Blocks {
		s.audit.claudeRead(block.Text)
		if !isReminder {
			text.WriteString(block.Text + "\n")
		}
		isReminder = strings.Contains(block.Text, "Your history lacks")
	}
	for _, match := range namedCall.FindAllStringSubmatch(text.String(), 1) {
		steps = append(steps, []string{match[1], planAsk})
	}
	for _, match := range plannedMessage.FindAllStringSubmatch(text.String(), -1) {
		steps = append(steps, match[1:])
	}
	return steps
}

func (s *standIn) play(message, plan string, result *claude.Result) error {
	switch plan {
	case planSlow, planDeaf:
		s.deaf = plan == planDeaf
		defer func() { s.deaf = false }()
		return s.await(time.After(20*time.Second), nil)
	case planAsk:
		return s.callTool("touch "+message, true)
	case planFree:
		return s.callTool("ls "+message, false)
	case planBanned:
		return s.callTool("rm "+message, false)
	case planBackground:
		s.ownTurns++
	case planFail:
		result.Failed, result.Text = true, "The API failed."
	case planLimit:
		if !s.audit.isFirstPlay(message) {
			return nil
		}
		if err := s.callTool("ls "+message, false); err != nil {
			return err
		}
		s.emit(claude.Failure{Kind: claude.FailedLimit, Window: claude.WindowFiveHour, ResetsAt: time.Now().Add(time.Minute)})
		result.Failed, result.Text = true, "The limit is reached."
	case planHang:
		if s.audit.isFirstPlay(message) {
			<-s.stopped
			return errExited
		}
	case planDie:
		return errExited
	case planSkill:
		if err := s.runInline("ls " + message); err != nil || !s.audit.isFirstPlay(message) {
			return err
		}
		return errExited
	case planBadSkill:
		return s.runInline("rm " + message)
	case planScarce:
		if s.audit.isFirstPlay(message) {
			s.refuse(result, claude.Failure{Kind: claude.FailedLimit, Window: "seven_day_opus", ResetsAt: time.Now().Add(2 * time.Minute)})
		}
	case planForbidden:
		s.refuse(result, claude.Failure{Kind: claude.FailedModel})
	case planPoison:
		s.refuse(result, claude.Failure{Kind: claude.FailedRequest})
	case planHalt:
		s.emit(claude.HookHalted{Hook: "Stop", Reason: "No."})
		result.Reason = "hook_stopped"
	case planBlank:
		result.Text = "\u200b\u2800"
	}
	return nil
}

func (s *standIn) refuse(result *claude.Result, failure claude.Failure) {
	failure.Models = []claude.Model{{Value: "haiku", Resolved: "claude-haiku", Name: "Haiku"}}
	s.emit(failure)
	result.Failed, result.Text = true, "The API refuses."
}

// runInline runs a command in a skill's text.
func (s *standIn) runInline(command string) error {
	input, _ := json.Marshal(map[string]string{"command": command})
	id := store.NewID()
	s.emit(claude.InlineStarting{ToolStarting: claude.ToolStarting{Call: claude.Call{ID: id, Tool: claude.InlineTool, Input: input}, RequestID: id}})
	if err := s.await(nil, func() bool { return s.answers[id] != nil }); err != nil {
		return err
	}
	if s.answers[id].(claude.ScreenInline).Refusal == "" && !s.orphaned.Load() {
		s.audit.toolRan(command)
	}
	return s.dawdle()
}

func (s *standIn) callTool(command string, asks bool) error {
	input, _ := json.Marshal(map[string]string{"command": command})
	call := claude.Call{ID: store.NewID(), Tool: "Bash", Input: input}
	request := func(event func(id string) claude.Event) (claude.Command, error) {
		id := store.NewID()
		s.emit(event(id))
		err := s.await(nil, func() bool { return s.answers[id] != nil })
		return s.answers[id], err
	}
	s.emit(claude.ToolCalled{Call: call})
	answer, err := request(func(id string) claude.Event { return claude.ToolStarting{Call: call, RequestID: id} })
	if err != nil {
		return err
	}
	screening := answer.(claude.Screen).Screening
	runs := screening != claude.Forbid
	if runs && (asks || screening == claude.ForceAsk) {
		if answer, err = request(func(id string) claude.Event { return claude.PermissionAsked{Call: call, RequestID: id} }); err != nil {
			return err
		}
		if denial, denied := answer.(claude.Deny); denied {
			s.audit.claudeRead(denial.Message)
			runs = false
		}
	}
	if runs && !s.orphaned.Load() {
		s.audit.toolRan(command)
	}
	if err := s.dawdle(); err != nil {
		return err
	}
	s.emit(claude.ToolEnded{ID: call.ID, Failed: !runs})
	return nil
}

// someTime is often none at all, so that goroutines race.
func someTime(random *rand.Rand) time.Duration {
	times := []time.Duration{0, 0, 0, time.Millisecond, 40 * time.Millisecond, 700 * time.Millisecond, 2 * time.Second}
	return times[random.IntN(len(times))]
}
