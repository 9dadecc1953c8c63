package tui

import (
	"slices"
	"strings"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/store"
)

// mostItems bounds the memory of a client that is left open for weeks.
const mostItems = 5000

// transcript is the conversation as the daemon has told it.
type transcript struct {
	items   []*item
	byID    map[string]*item
	writing *item // the block that Claude is writing
}

// apply takes in an entry, and returns the item that it made or changed.
func (t *transcript) apply(e protocol.Out) *item {
	if t.byID[e.ID] == nil && (e.Kind == protocol.KindAnswer || e.Kind == protocol.KindRemark) {
		t.replaceDrafts(e)
	}
	it := t.item(e.ID)
	it.Out = e
	it.removed = e.Type == protocol.Remove
	it.asked = it.asked || len(e.Actions) > 0
	it.width = 0
	return it
}

// write adds to the text that is being streamed.
func (t *transcript) write(text string) {
	if t.writing == nil {
		id := store.NewID()
		t.writing = t.item(id)
		t.writing.ID, t.writing.Kind, t.writing.draft = id, protocol.KindRemark, new(markdown)
	}
	t.writing.Text += text
	t.writing.width = 0
}

func (t *transcript) dropWriting() {
	if t.writing != nil {
		t.writing.removed, t.writing = true, nil
	}
}

// replaceDrafts gives an entry the place of the streamed text that it holds. Text that
// no entry holds, such as that of a stopped turn, stays.
func (t *transcript) replaceDrafts(e protocol.Out) {
	var first *item
	trailing := true
	for _, it := range slices.Backward(t.items) {
		switch {
		case it.draft != nil && !it.removed && (trailing || strings.Contains(e.Text, strings.TrimSpace(it.Text))):
			first, it.removed = it, true
			delete(t.byID, it.ID)
		case it.Kind == kindTool && !it.tool.Subagent, it.Kind == protocol.KindCard:
			trailing = false
		}
	}
	t.writing = nil
	if first != nil {
		first.draft, t.byID[e.ID] = nil, first
	}
}

// endTurn keeps what is left of the streamed text, such as that of a stopped turn.
func (t *transcript) endTurn() {
	for _, it := range t.items {
		it.draft, it.past = nil, true
	}
}

func (t *transcript) applyTool(tool protocol.Tool) {
	id := kindTool + " " + tool.ID
	it := t.item(id)
	it.ID, it.Kind, it.tool, it.past = id, kindTool, tool, false
}

func (t *transcript) item(id string) *item {
	if t.byID == nil {
		t.byID = map[string]*item{}
	}
	if t.byID[id] == nil {
		t.byID[id] = new(item)
		t.items = append(t.items, t.byID[id])
	}
	return t.byID[id]
}

// forget drops the first n items, but no card that waits, and no text that is being written.
func (t *transcript) forget(n int) {
	if i := slices.IndexFunc(t.items, (*item).waits); i >= 0 {
		n = min(n, t.cardStart(i))
	}
	if i := slices.Index(t.items, t.writing); i >= 0 {
		n = min(n, i)
	}
	for _, it := range t.items[:n] {
		delete(t.byID, it.ID)
	}
	t.items = slices.Delete(t.items, 0, n)
}

// cardStart is the first item of a card that comes in pieces, such as a plan and its buttons.
func (t *transcript) cardStart(i int) int {
	for j, it := range slices.Backward(t.items[:i]) {
		switch {
		case it.Kind == protocol.KindCard && !it.asked:
			i = j
		case it.Kind != kindTool && it.draft == nil:
			return i
		}
	}
	return i
}

// targets are what Tab goes through: the cards that wait, then whatever else has buttons.
// Both are newest first, as that is what the screen shows, but questions that stand
// together keep their order.
func (t *transcript) targets() (cards, others []*item) {
	questions := 0 // how many questions there are at the end of cards
	for _, it := range slices.Backward(t.items) {
		if it.Kind != protocol.KindCard || it.approves() {
			questions = 0
		}
		switch {
		case it.approves():
			cards = append(cards, it)
		case it.waits():
			cards = slices.Insert(cards, len(cards)-questions, it)
			questions++
		case len(it.choices()) > 0:
			others = append(others, it)
		}
	}
	return cards, others
}

func (t *transcript) lastAnswer() string {
	for _, it := range slices.Backward(t.items) {
		if it.Kind == protocol.KindAnswer && it.Text != "" {
			return it.Text
		}
	}
	return ""
}
