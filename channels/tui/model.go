package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/store"
)

// model is the full-screen client.
type model struct {
	journal   *journal
	downloads string
	retryNow  func() // asks for a reconnection now
	now       func() time.Time

	home             string
	startFolder      string // empty if it is not to be offered
	hasOfferedFolder bool

	// What the daemon has said.
	socket       *socket // nil while offline
	retryAt      time.Time
	restoreUntil int64 // the last entry of the transcript that is being restored; zero once it has come
	seen         int64
	commands     []protocol.CommandHelp
	conversation protocol.Conversation
	transcript   transcript
	turn         *protocol.Turn
	turnState    string
	turnBegan    time.Time

	// What the owner is doing.
	width, height int
	editor        editor
	top           *place // nil while the view follows the end
	focus         focus
	replyTo       *item
	completion    int
	paths         pathCompletions
	lastKey       time.Time
	flash         string // in place of the hint, until the next key
	pressedCtrlC  bool   // the last key was Ctrl+C, with nothing to clear
	away          bool   // the terminal has lost the focus
	mouseOff      bool
	ticking       bool
}

type tick struct{}

func newModel(j *journal, downloads string, retryNow func()) *model {
	return &model{journal: j, downloads: downloads, retryNow: retryNow, now: time.Now, editor: newEditor()}
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
	case tea.KeyPressMsg:
		cmd = m.key(msg)
		m.askForPaths()
	case tea.PasteMsg:
		m.leaveFocus()
		m.editor.paste(msg.Content)
	case tea.MouseWheelMsg:
		m.scroll(map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button])
	case tea.FocusMsg:
		m.away = false
	case tea.BlurMsg:
		m.away = true
	case tick:
		m.ticking = false
	case connected:
		m.connect(msg)
	case disconnected:
		m.socket, m.retryAt = nil, msg.retryAt
		m.restoreUntil, m.turn = 0, nil
		m.transcript.dropWriting() // it is sent again from its start
	case protocol.Out:
		cmd = m.receive(msg)
		m.offerFolder()
	}
	// Only a spinner or a countdown needs the clock, so an idle client uses no processor.
	if !m.ticking && (m.socket == nil || m.turn != nil && m.turn.Busy) {
		m.ticking = true
		cmd = tea.Batch(cmd, tea.Tick(spinEvery, func(time.Time) tea.Msg { return tick{} }))
	}
	return m, cmd
}

func (m *model) resize(width, height int) {
	m.width, m.height = max(width, 20), max(height, 6)
	m.editor.MaxHeight = max(1, m.height/3)
	m.editor.SetWidth(m.width)
}

func (m *model) connect(c connected) {
	m.socket, m.commands, m.flash = c.socket, c.hello.Commands, ""
	if c.hello.Seq > m.seen {
		m.restoreUntil = c.hello.Seq
	}
	for _, in := range m.journal.Unsent { // the daemon ignores any that it has already
		m.socket.send(in)
	}
	m.socket.send(protocol.In{Type: protocol.Info})
}

func (m *model) receive(e protocol.Out) tea.Cmd {
	if e.Seq > 0 {
		return m.entry(e)
	}
	switch e.Type {
	case protocol.Ack:
		m.showError(m.journal.settle(e.ID, !e.Redacted))
		if e.Text != "" {
			m.flash = oneLine(e.Text)
		}
	case protocol.Error:
		m.flash = oneLine(e.Text)
		m.showError(m.journal.settle(e.ID, false))
	case protocol.Status:
		m.status(e)
	case protocol.Text:
		m.transcript.write(e.Text)
	case protocol.TextEnd:
		m.transcript.writing = nil
	case protocol.Info:
		m.describe(e.Conversation)
	case protocol.Complete:
		m.takePaths(e)
	case protocol.Fetched:
		m.save(e.File)
	}
	return nil
}

func (m *model) entry(e protocol.Out) tea.Cmd {
	it := m.transcript.apply(e)
	isNew := m.restoreUntil == 0
	m.seen = e.Seq
	if e.Seq >= m.restoreUntil {
		m.restoreUntil = 0
	}
	if m.top == nil && len(m.transcript.items) > mostItems {
		m.transcript.forget(mostItems / 10)
	}
	m.changed(it)
	if !isNew {
		return nil
	}
	if e.Kind != protocol.KindOwn && e.Kind != protocol.KindRemark && len(e.Actions) == 0 {
		m.socket.send(protocol.In{Type: protocol.Info}) // a turn, a command or a plan may have changed it
	}
	if e.WantsReply && m.editor.Value() == "" {
		m.leaveFocus()
		m.replyTo = it
	}
	if m.away && !e.Silent && e.Type != protocol.Update && e.Type != protocol.Remove && e.Kind != protocol.KindOwn {
		return tea.Raw("\a")
	}
	return nil
}

func (m *model) status(e protocol.Out) {
	if e.Turn == nil {
		m.turn = nil
		m.transcript.endTurn()
		return
	}
	if m.turn != nil && m.turn.ID != e.Turn.ID {
		m.transcript.endTurn()
	}
	if m.turn == nil || m.turn.ID != e.Turn.ID {
		m.turnBegan = m.now().Add(-time.Duration(e.Turn.Seconds) * time.Second)
	}
	m.turn, m.turnState = e.Turn, oneLine(e.Text)
	for _, tool := range e.Turn.Tools {
		m.transcript.applyTool(tool)
	}
}

// describe keeps the last count of the context, and the skills that came with it, until there is a new one.
func (m *model) describe(c *protocol.Conversation) {
	if c == nil {
		return
	}
	if c.ContextMax == 0 {
		c.ContextUsed, c.ContextMax, c.Skills = m.conversation.ContextUsed, m.conversation.ContextMax, m.conversation.Skills
	}
	m.conversation = *c
}

// submit sends what has been written, or keeps it until the daemon is back.
func (m *model) submit(text string) {
	in := protocol.In{Type: protocol.Message, ID: store.NewID(), Text: text}
	if m.replyTo != nil {
		in.ReplyTo = m.replyTo.ID
	}
	m.journal.Unsent = append(m.journal.Unsent, in)
	m.showError(m.journal.save())
	m.replyTo, m.top = nil, nil
	if m.socket == nil {
		m.retryNow()
		return
	}
	m.socket.send(in)
}

// sendNow is for what must not be saved up: by the time the daemon is back, it could mean something else.
func (m *model) sendNow(in protocol.In) {
	if m.socket == nil {
		m.flash = "Not connected, so nothing was done."
		m.retryNow()
		return
	}
	m.socket.send(in)
}

// unconfirmed are the owner's messages that the transcript does not show yet.
func (m *model) unconfirmed() []protocol.In {
	return slices.DeleteFunc(slices.Clone(m.journal.Unsent), func(in protocol.In) bool { return m.transcript.byID[in.ID] != nil })
}

func (m *model) showError(err error) {
	if err != nil {
		m.flash = "Could not " + oneLine(err.Error())
	}
}
