package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// What a button inside a list shows. Its parameters are the list, one of these, and a number.
const (
	showPage     = "page"     // the number is a page's
	showFailures = "failures" // likewise
	showStep     = "step"     // the number is a step's
	sendStep     = "whole"    // likewise
	sendOutputs  = "outputs"  // the number is a page's
)

var (
	errGone    = errors.New("those steps are no longer kept")
	errPrivate = errors.New("others can read this chat, so open those steps in your private chat")
)

// viewer handles /steps and its buttons.
type viewer struct {
	*conduit.Deps
	output *conduit.Output
}

// command shows the conversation's latest list, or one step of it.
func (v *viewer) command(_ context.Context, a *conduit.Action) error {
	argument := strings.Trim(a.Args, "#. \t\n")
	number, err := strconv.Atoi(argument)
	if argument != "" && err != nil {
		return errors.New("send /steps for the list, or a step's number with it, such as `/steps 3`")
	}
	l, err := v.latest(a)
	switch {
	case err != nil:
		return err
	case l == nil:
		a.Say(outbox.Message{Text: md.Format("There are no steps to show: Claude has used no tools here lately.")})
	case argument == "":
		a.Say(l.opening())
	case number < 1 || number > len(l.steps):
		return fmt.Errorf("there is no step %d, as the latest list has %s", number, md.Count(len(l.steps), "step"))
	default:
		a.Say(l.stepMessage(v.Renderer, number))
	}
	return nil
}

// latest returns nil if the action's conversation has no list that may be shown there.
func (v *viewer) latest(a *conduit.Action) (*list, error) {
	ids, err := v.DB.StepListIDs(a.Conversation.ID, a.Audience())
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	stored, err := v.DB.StepList(ids[len(ids)-1])
	if err != nil {
		return nil, err
	}
	return v.load(a, stored)
}

// pressTurn handles Button. It sends a new message, since the button is under an answer.
func (v *viewer) pressTurn(ctx context.Context, a *conduit.Action) error {
	turn := a.Params.Text(0)
	if turn == "" {
		return v.command(ctx, a)
	}
	stored, err := v.DB.StepListOfTurn(turn)
	if err != nil {
		return goneIfNotFound(err)
	}
	l, err := v.load(a, stored)
	if err != nil {
		return err
	}
	m := l.opening()
	if l.Turn != turn {
		m.Text = md.Paragraphs(md.Format("Claude used no tools for that answer. These steps came before it."), m.Text)
	}
	a.Say(m)
	return nil
}

func (v *viewer) pressInList(_ context.Context, a *conduit.Action) error {
	stored, err := v.DB.StepList(a.Params.ID(0))
	if err != nil {
		return goneIfNotFound(err)
	}
	l, err := v.load(a, stored)
	if err != nil {
		return err
	}
	number := a.Params.Int(2)
	step := min(max(number, 1), len(l.steps))
	switch a.Params.Text(1) {
	case showStep:
		a.Revise(l.stepMessage(v.Renderer, step))
	case sendStep:
		return v.sendLong(a, l.steps[step-1].doc(v.Renderer, wholeStep))
	case sendOutputs:
		steps := l.steps
		if !v.Config.Views.LongReplies { // With no page to put them on, all of them would flood the chat.
			page := outbox.Paginate(len(steps), pageSize, number)
			steps = steps[page.From:page.To]
		}
		return v.sendLong(a, l.outputs(v.Renderer, steps))
	case showFailures:
		a.Revise(l.page(showFailures, number))
	default:
		a.Revise(l.page(showPage, number))
	}
	return nil
}

func goneIfNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errGone
	}
	return err
}

// sendLong sends text as a page, where the channel has those and it needs one.
func (v *viewer) sendLong(a *conduit.Action, text md.Doc) error {
	m := outbox.Message{Text: text, Audience: a.Audience(), Silent: true}
	return a.Update(func(tx *store.Tx) error { return v.output.Send(tx, a.From, m) })
}

// load is the only way to a list's steps. A shared group gets only those that were made in front of it.
func (v *viewer) load(a *conduit.Action, stored store.StepList) (*list, error) {
	here := a.Conversation
	if here.Shared && (stored.Audience != store.Group || stored.Conversation != here.ID && stored.To != here.Address) {
		return nil, errPrivate
	}
	// The turns are read first: one that has ended by then can get no further result.
	open, turnsErr := v.DB.OpenTurns()
	steps, stepsErr := v.DB.Steps(stored.ID)
	ids, idsErr := v.DB.StepListIDs(stored.Conversation, a.Audience())
	if err := errors.Join(turnsErr, stepsErr, idsErr); err != nil {
		return nil, err
	}
	if len(steps) == 0 {
		return nil, errGone
	}
	l := &list{StepList: stored, isOpen: slices.ContainsFunc(open, func(t store.Turn) bool { return t.ID == stored.Turn })}
	l.StartedAt = l.StartedAt.In(v.Config.Timezone.Location())
	// A task's runs may have been made for several groups.
	if i := slices.Index(ids, stored.ID); i >= 0 && (!here.Shared || stored.Conversation == here.ID) {
		if i > 0 {
			l.earlier = ids[i-1]
		}
		if i+1 < len(ids) {
			l.later = ids[i+1]
		}
	}
	isWorking := slices.ContainsFunc(open, func(t store.Turn) bool { return t.Conversation == stored.Conversation })
	l.precedesOpen = isWorking && !l.isOpen && l.later == 0

	status := v.Outbox.ProgressOutside(stored.Conversation, store.Address{})
	for i, s := range steps {
		line := slices.IndexFunc(status.Tools, func(line outbox.ToolLine) bool { return line.ID == s.Call })
		switch {
		case s.State != store.StepRunning:
		case !s.Subagent && stored.Turn != "" && !l.isOpen:
			s.State = store.StepCutOff
		case line >= 0 && s.Withheld == "":
			s.Output = status.Tools[line].Output
		}
		l.steps = append(l.steps, step{Step: s, number: i + 1})
	}
	return l, nil
}
