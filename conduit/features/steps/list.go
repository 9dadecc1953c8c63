package steps

import (
	"fmt"
	"slices"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	pageSize     = 10 // with their buttons, about a phone's screen
	buttonsInRow = 5

	// All outputs together get this many characters, and none less than leastShare.
	outputsBudget = 120_000
	leastShare    = 160
	mostOutputs   = 1000
)

// list is the steps of a turn as they stand now. It has at least one.
type list struct {
	store.StepList
	steps          []step
	isOpen         bool  // its turn is running
	precedesOpen   bool  // a later turn is running, and has made no call yet
	earlier, later int64 // the lists on either side, or zero
}

func (l *list) button(label, what string, number int) outbox.Button {
	return outbox.NewButton(label, listButton, l.ID, what, number)
}

// lastPage stays the last while steps are added, as Paginate takes any number.
const lastPage = 1 << 30

// opening is the first page, or the last of a turn that is running.
func (l *list) opening() outbox.Message {
	if l.isOpen {
		return l.page(showPage, lastPage)
	}
	return l.page(showPage, 0)
}

func (l *list) failures() []step {
	return slices.DeleteFunc(slices.Clone(l.steps), func(s step) bool { return !s.wentWrong() })
}

func (l *list) heading() md.Doc {
	when := md.Text(l.StartedAt.Format("2 Jan, 15:04"))
	if l.isOpen {
		when = md.Format("running")
	}
	return md.Join(" · ", md.Bold(md.Count(len(l.steps), "step")), when)
}

// page lists a line for each step. what is showPage, or showFailures for those that went wrong.
func (l *list) page(what string, number int) outbox.Message {
	failures := l.failures()
	listed, heading := l.steps, l.heading()
	if what == showFailures {
		listed, heading = failures, md.Format("%s · %d did not succeed", heading, len(failures))
	}
	page := outbox.Paginate(len(listed), pageSize, number)
	var lines []md.Doc
	var numbers []outbox.Button
	for _, s := range listed[page.From:page.To] {
		lines = append(lines, s.line())
		numbers = append(numbers, l.button(fmt.Sprint(s.number), showStep, s.number))
	}
	m := outbox.Message{Silent: true, Buttons: slices.Collect(slices.Chunk(numbers, buttonsInRow))}
	m.Text = md.Paragraphs(md.Format("👣 %s%s", heading, page.Label()), md.Quote(l.Title), md.Lines(lines...))
	if l.precedesOpen {
		m.Text = md.Paragraphs(m.Text, md.Format("These are from before. Claude is working now, and has used no tools yet."))
	}

	actions := []outbox.Button{l.button("📄 Outputs", sendOutputs, page.Number)}
	switch {
	case what == showFailures:
		actions = append(actions, l.button("All steps", showPage, 0))
	case len(failures) > 0 && page.Count > 1:
		actions = append(actions, l.button(fmt.Sprintf("✗ Failures (%d)", len(failures)), showFailures, 0))
	}
	if l.isOpen || slices.ContainsFunc(l.steps, step.isUnfinished) {
		again := page.Number
		if l.isOpen && page.Number == page.Count-1 {
			again = lastPage
		}
		actions = append(actions, l.button("🔄 Refresh", what, again))
	}
	m.Buttons = slices.Concat(m.Buttons, l.pageButtons(what, page), outbox.Row(actions...), l.turnButtons())
	return m
}

// pageButtons lead to the pages on either side, and to those at the ends if they are further.
func (l *list) pageButtons(what string, page outbox.Page) [][]outbox.Button {
	row := slices.Concat(page.Buttons(func(number int) string { return outbox.Route(listButton, l.ID, what, number) })...)
	if page.Number > 1 {
		row = slices.Insert(row, 0, l.button("⏮ First", what, 0))
	}
	if page.Number < page.Count-2 {
		row = append(row, l.button("⏭ Last", what, lastPage))
	}
	return outbox.Row(row...)
}

func (l *list) turnButtons() [][]outbox.Button {
	var row []outbox.Button
	if l.earlier != 0 {
		row = append(row, outbox.NewButton("Earlier turn", listButton, l.earlier, showPage, 0))
	}
	if l.later != 0 {
		row = append(row, outbox.NewButton("Later turn", listButton, l.later, showPage, 0))
	}
	return outbox.Row(row...)
}

// stepMessage shows as much of a step as fits in a message.
func (l *list) stepMessage(renderer *md.Renderer, number int) outbox.Message {
	s := l.steps[number-1]
	var previous, next string
	if number > 1 {
		previous = outbox.Route(listButton, l.ID, showStep, number-1)
	}
	if number < len(l.steps) {
		next = outbox.Route(listButton, l.ID, showStep, number+1)
	}
	actions := []outbox.Button{l.button("↩️ List", showPage, (number-1)/pageSize)}
	shown := s.roomInMessage(renderer)
	if !s.fits(shown) {
		actions = append(actions, l.button("📄 More", sendStep, number))
	}
	if s.isUnfinished() {
		actions = append(actions, l.button("🔄 Refresh", showStep, number))
	}
	return outbox.Message{Text: s.doc(renderer, shown), Silent: true, Buttons: append(outbox.PageButtons(previous, next), actions)}
}

// outputs shows some of the list's steps together, each with its input and output.
func (l *list) outputs(renderer *md.Renderer, steps []step) md.Doc {
	pieces := []md.Doc{md.Format("👣 %s", l.heading()), md.Quote(l.Title)}
	if len(steps) > mostOutputs {
		steps = steps[len(steps)-mostOutputs:]
		pieces = append(pieces, md.Format("These are the last %d. The list has the others.", mostOutputs))
	}
	// Each gets the most that keeps the whole within the budget.
	share := wholeStep
	for share.output/2 >= leastShare && share.total(steps) > outputsBudget {
		share = share.half()
	}
	for _, s := range steps {
		pieces = append(pieces, s.doc(renderer, share))
	}
	return md.Paragraphs(pieces...)
}
