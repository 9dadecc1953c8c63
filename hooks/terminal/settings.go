package terminal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// settingsFile is Claude Code's settings as a syntax tree, so that what is not edited stays byte for byte.
type settingsFile struct {
	mark            []byte // a byte order mark, if it began with one
	root            hujson.Value
	top             *hujson.Object
	newline, indent string // both empty for a file on one line
}

func parseSettings(data []byte) (*settingsFile, error) {
	text := bytes.TrimPrefix(data, []byte("\ufeff"))
	f := &settingsFile{mark: data[:len(data)-len(text)], newline: "\n", indent: "  "}
	var err error
	if f.root, err = hujson.Parse(text); err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	// Hujson takes more than Claude Code does.
	if strict, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(text[:strict.Offset], []byte("\n"))
		return nil, fmt.Errorf("it is not valid JSON: there is a comment or a trailing comma at or before line %d", line)
	}
	var isObject bool
	f.top, isObject = f.root.Value.(*hujson.Object)
	if !isObject {
		return nil, errors.New("it is not a JSON object")
	}
	if bytes.Contains(text, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	if len(f.top.Members) > 0 {
		before := string(f.top.Members[0].Name.BeforeExtra)
		if at := strings.LastIndexByte(before, '\n'); at >= 0 {
			f.indent = before[at+1:]
		} else {
			f.newline, f.indent = "", ""
		}
	}
	return f, nil
}

func (f *settingsFile) bytes() []byte { return slices.Concat(f.mark, f.root.Pack()) }

// setHooks leaves exactly one hook of ours at each of the events, and none elsewhere.
func (f *settingsFile) setHooks(isOurs func(command string) bool, events []string, entry func(event string) hookEntry) error {
	if member(f.top, "hooks") == nil {
		if len(events) == 0 {
			return nil
		}
		f.addMember(f.top, 1, "hooks", &hujson.Object{})
	}
	hooks, ok := member(f.top, "hooks").(*hujson.Object)
	if !ok {
		return errors.New(`its "hooks" is not an object`)
	}
	present := map[string]bool{}
	emptied := deleteMembers(hooks, func(event string, groups hujson.ValueTrimmed) bool {
		wanted := slices.Contains(events, event)
		return deleteElements(groups, func(group hujson.Value) bool {
			object, _ := group.Value.(*hujson.Object)
			return deleteElements(member(object, "hooks"), func(hook hujson.Value) bool {
				var found hookEntry
				_ = json.Unmarshal(hook.Pack(), &found)
				if !isOurs(found.Command) { // the owner's may have any shape
					return false
				}
				keep := wanted && !present[event] && found == entry(event) && member(object, "matcher") == nil
				present[event] = present[event] || keep
				return !keep
			})
		}) && !wanted
	})
	if emptied && len(events) == 0 {
		deleteMembers(f.top, func(_ string, v hujson.ValueTrimmed) bool { return v == hujson.ValueTrimmed(hooks) })
	}
	for _, event := range events {
		if present[event] {
			continue
		}
		if err := f.addGroup(hooks, event, hookGroup{[]hookEntry{entry(event)}}); err != nil {
			return err
		}
	}
	return nil
}

func (f *settingsFile) addGroup(hooks *hujson.Object, event string, group hookGroup) error {
	if member(hooks, event) == nil {
		f.addMember(hooks, 2, event, &hujson.Array{})
	}
	groups, ok := member(hooks, event).(*hujson.Array)
	if !ok {
		return fmt.Errorf(`its "hooks.%s" is not a list`, event)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(f.indent, 3), f.indent)
	if err := encoder.Encode(group); err != nil {
		return err
	}
	value, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(f.newline)))
	if len(groups.Elements) == 0 {
		groups.AfterExtra = f.margin(2)
	}
	groups.Elements = append(groups.Elements, hujson.Value{BeforeExtra: f.margin(3), Value: value.Value})
	return err
}

func (f *settingsFile) margin(depth int) hujson.Extra {
	return hujson.Extra(f.newline + strings.Repeat(f.indent, depth))
}

func (f *settingsFile) addMember(to *hujson.Object, depth int, name string, value hujson.ValueTrimmed) {
	if len(to.Members) == 0 {
		to.AfterExtra = f.margin(depth - 1)
	}
	to.Members = append(to.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: f.margin(depth), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	})
}

// member is nil if there is none. Of two with one name, Claude Code reads the last.
func member(object *hujson.Object, name string) hujson.ValueTrimmed {
	if object == nil {
		return nil
	}
	for _, m := range slices.Backward(object.Members) {
		if nameOf(m) == name {
			return m.Value.Value
		}
	}
	return nil
}

func nameOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }

// deleteMembers says whether it has emptied the object.
func deleteMembers(object *hujson.Object, doomed func(name string, v hujson.ValueTrimmed) bool) (emptied bool) {
	had := len(object.Members)
	object.Members = slices.DeleteFunc(object.Members, func(m hujson.ObjectMember) bool { return doomed(nameOf(m), m.Value.Value) })
	switch left := len(object.Members); left {
	case had:
	case 0:
		object.AfterExtra = nil
		return true
	default:
		object.Members[left-1].Value.AfterExtra = nil // or it would get a trailing comma
	}
	return false
}

// deleteElements says whether it has emptied the list. What is no list is left alone.
func deleteElements(v hujson.ValueTrimmed, doomed func(hujson.Value) bool) (emptied bool) {
	list, ok := v.(*hujson.Array)
	if !ok || len(list.Elements) == 0 {
		return false
	}
	list.Elements = slices.DeleteFunc(list.Elements, doomed)
	if len(list.Elements) > 0 {
		list.Elements[len(list.Elements)-1].AfterExtra = nil
	}
	return len(list.Elements) == 0
}
