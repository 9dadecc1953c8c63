package claude

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"conduit/conduit/disk"
)

// Project is what a folder's own files would have Claude Code run or use. A child loads none of
// it from the folder: it is handed a copy of the Items in its Extras.
type Project struct {
	Folder string        // its real path
	Items  []ProjectItem // of two with the same kind and name, the later one wins; hooks all run
	// Omissions are what the files hold that no child is given, whoever agrees.
	Omissions []Omission `json:"-"`
}

// ItemKind is the kind of a ProjectItem.
type ItemKind string

// The kinds of item, and what the Name and the Value of each are.
const (
	HookItem     ItemKind = "hook"       // the event, and the hook's object
	ServerItem   ItemKind = "MCP server" // its name, and its object
	VariableItem ItemKind = "variable"   // its name, and a string
	PluginItem   ItemKind = "plugin"     // its id, and whether it is on
	SettingItem  ItemKind = "setting"    // a key of projectKeys, and its value
)

// ProjectItem is one thing that the owner can agree to.
type ProjectItem struct {
	Kind    ItemKind
	File    string // where it is written
	Name    string
	Matcher string // a hook's
	Value   any    // as encoding/json decodes it
	Scripts []Script
}

// Omission is a part of a file that is left out.
type Omission struct {
	File string
	What string // such as "its allow rules"
}

// Digest changes with all that decides what the item does, the content of its scripts included.
func (item ProjectItem) Digest() string {
	item.File = ""
	return digest(item)
}

// Digest identifies the omission. It equals that of no item, and is the same in a worktree.
func (o Omission) Digest() string {
	o.File = filepath.Base(o.File)
	return digest(o)
}

func digest(v any) string {
	data, _ := json.Marshal(v) // it holds only strings and what was decoded from JSON
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Scripts lists, by their real paths, the existing files in the folder that the items' commands name.
func (p Project) Scripts() []string {
	var paths []string
	for _, item := range p.Items {
		for _, script := range item.Scripts {
			if path := disk.RealPath(script.Path); script.Exists() && disk.IsWithin(p.Folder, path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Env gives the variables that the items add to the environment of a child and of its commands.
func (p Project) Env() map[string]string { return valuesOf[string](p.Items, VariableItem) }

func valuesOf[T any](items []ProjectItem, kind ItemKind) map[string]T {
	values := map[string]T{}
	for _, item := range items {
		if value, ok := item.Value.(T); ok && item.Kind == kind {
			values[item.Name] = value
		}
	}
	return values
}

// convert gives a decoded JSON value another type.
func convert(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// field is an object's member, or the zero value if it is missing or of another type.
func field[T any](o object, name string) T {
	value, _ := o[name].(T)
	return value
}

// stringsIn gives the strings of an object's member that is a list.
func stringsIn(o object, name string) (list []string) {
	for _, element := range field[[]any](o, name) {
		if s, ok := element.(string); ok {
			list = append(list, s)
		}
	}
	return list
}
