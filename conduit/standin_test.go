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
)

var (
	plannedMessage = regexp.MustCompile(`(m\d+):(\w+)`)
	// A continuation or a late approval names a call, which Claude may then make again.
	namedCall = regexp.MustCompile(`touch (m\d+)`)

	errInterrupted = errors.New("interrupted")
	errExited      = errors.New("exited")
)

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
		answers: map[string]claude.Command{},
	}
	if s.session == "" {
		s.session = store.NewID()
	}
	s.stop = sync.OnceFunc(func() { close(s.stopped) })
	s.heard.Store(new(time.Time))
	go s.run() // its end is the end of Events
	return s
}

func (s *standIn) Events() <-chan claude.Event             { return s.events }
func (s *standIn) Send(c claude.Command)                   { s.commands <- c }
func (s *standIn) Ask(context.Context, claude.Query) error { return nil }
func (s *standIn) LastHeard() time.Time                    { return *s.heard.Load() }
func (s *standIn) Census() claude.Family                   { return claude.Family{Mark: s.mark} }
func (s *standIn) Stop()                                   { s.stop() }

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
	case !result.Failed:
		result.Text = "That is done."
	}
	s.emit(result)
	return nil
}

// read lists the messages in an input, each with its plan.
func (s *standIn) read(in claude.Input) (steps [][]string) {
	var text strings.Builder
	for _, block := range in.Blocks {
		text.WriteString(block.Text + "\n")
	}
	s.audit.claudeRead(text.String())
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
		s.emit(claude.RateLimit{Status: "rejected", ResetsAt: time.Now().Add(time.Minute).Unix()}, claude.APIFailed{Kind: claude.FailedLimit})
		result.Failed, result.Text = true, "The limit is reached."
	case planHang:
		if s.audit.isFirstPlay(message) {
			<-s.stopped
			return errExited
		}
	case planDie:
		return errExited
	}
	return nil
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
