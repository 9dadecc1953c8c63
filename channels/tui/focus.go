package tui

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"conduit/channels/websocket/protocol"
)

// No card takes the keyboard by itself. The owner goes to it with Tab, and even then a key
// counts only if it could be an answer to what is on the screen.
const (
	// keyGap sets a key apart from pasted text, and from a key that is held down.
	keyGap = 50 * time.Millisecond
	// settleTime is how long buttons must have stood as they are.
	settleTime = 400 * time.Millisecond
)

// focus is the item whose buttons the keys press, if any.
type focus struct {
	item     *item
	selected int // -1 until the owner has moved to a button
}

func (m *model) leaveFocus() {
	if m.focus.item != nil {
		m.focus, m.top = focus{}, nil
	}
}

// changed follows an item that has arrived or been edited.
func (m *model) changed(it *item) {
	it.changedAt = m.now()
	if m.replyTo == it && (it.removed || it.asked && len(it.Actions) == 0) {
		m.replyTo = nil
	}
	if m.focus.item != it {
		return
	}
	m.focus.selected = -1
	if len(it.choices()) == 0 {
		m.leaveFocus()
	}
}

// cycleFocus goes to the next item with buttons, and shows it from its beginning.
func (m *model) cycleFocus(forward, alone bool) {
	targets := slices.Concat(m.transcript.targets())
	if !alone || len(targets) == 0 {
		return
	}
	if !forward {
		slices.Reverse(targets)
	}
	m.focus = focus{item: targets[(slices.Index(targets, m.focus.item)+1)%len(targets)], selected: -1}
	if m.top != nil || m.editor.Value() != "" { // it may not have been seen, or the Tab may be a slip in typing
		m.focus.item.changedAt = m.now()
	}
	i := slices.Index(m.transcript.items, m.focus.item)
	if m.focus.item.Kind == protocol.KindCard {
		m.scrollTo(place{block: m.transcript.cardStart(i)})
	} else {
		m.showButtons()
	}
}

func (m *model) afterFocus() place {
	return place{block: slices.Index(m.transcript.items, m.focus.item) + 1}
}

func (m *model) showButtons() {
	p := m.page()
	m.scrollTo(p.move(m.afterFocus(), -p.height))
}

// buttonsInView also means that the owner has come to the end of the card.
func (m *model) buttonsInView() bool {
	p := m.page()
	top, after := m.topOf(p), m.afterFocus()
	_, next := p.from(top)
	return top.before(after) && !next.before(after)
}

// focusKey does not take a key that belongs to the editor.
func (m *model) focusKey(name string, alone bool) (cmd tea.Cmd, taken bool) {
	choices := m.focus.item.choices()
	labelled := func(prefix string) int {
		return slices.IndexFunc(choices, func(c choice) bool { return m.focus.item.waits() && strings.HasPrefix(c.Label, prefix) })
	}
	pressed := -1
	switch name {
	case "esc":
		m.leaveFocus()
	case "tab", "shift+tab":
		m.cycleFocus(name == "tab", alone)
	case "right":
		m.focus.selected = (m.focus.selected + 1) % len(choices)
	case "left":
		m.focus.selected = (max(m.focus.selected, 0) + len(choices) - 1) % len(choices)
	case "up":
		m.scroll(-1)
	case "down":
		m.scroll(1)
	case "space":
		m.scrollKey("pgdown")
	case "end":
		m.showButtons()
	case "r":
		m.replyTo = m.focus.item
		m.leaveFocus()
	case "enter":
		pressed = m.focus.selected
	case "y":
		pressed = labelled("✅")
	case "n":
		pressed = labelled("❌")
	case "1", "2", "3", "4", "5", "6", "7", "8", "9":
		pressed = int(name[0] - '1')
	default:
		return nil, m.scrollKey(name)
	}
	switch {
	case pressed < 0 || pressed >= len(choices):
	case !alone || m.now().Sub(m.focus.item.changedAt) < settleTime:
		m.flash = "That was too quick to count. Press it again."
	case m.focus.item.waits() && pressed != labelled("❌") && !m.buttonsInView():
		m.flash = "Read to the end first: Space goes on, and End goes to the buttons."
	default:
		cmd = m.press(choices[pressed])
	}
	return cmd, true
}

func (m *model) press(c choice) (cmd tea.Cmd) {
	it := m.focus.item
	switch {
	case c.saves:
		m.sendNow(protocol.In{Type: protocol.Fetch, Message: it.ID})
	case it.ID == folderOffer:
		m.acceptFolderOffer()
	case c.URL != "":
		m.flash = "Sent the link to the terminal's clipboard."
		cmd = tea.SetClipboard(oneLine(c.URL))
	default:
		m.sendNow(protocol.In{Type: protocol.Press, Message: it.ID, Data: c.Data})
	}
	it.changedAt = m.now()
	if !it.waits() { // a card may have more to ask
		m.leaveFocus()
	}
	return cmd
}

func (m *model) save(file *protocol.File) {
	if file == nil {
		return
	}
	path, err := saveFile(m.downloads, file.Name, file.Data)
	m.flash = "Saved " + oneLine(path)
	m.showError(err)
}

// saveFile replaces nothing, and the name that Claude chose can neither leave dir nor hide in it.
func saveFile(dir, name string, data []byte) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("save the file: %w", err)
	}
	name = strings.TrimLeft(filepath.Base(oneLine(name)), "./")
	if name == "" {
		name = "file"
	}
	extension := filepath.Ext(name)
	path := filepath.Join(dir, name)
	for n := 2; ; n++ {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			path = filepath.Join(dir, fmt.Sprint(strings.TrimSuffix(name, extension), "-", n, extension))
			continue
		}
		if err == nil {
			_, err = file.Write(data)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return "", fmt.Errorf("save the file: %w", err)
		}
		return path, nil
	}
}
