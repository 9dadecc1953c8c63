package config

import (
	"reflect"
	"slices"
	"strings"
)

// IsStateName says whether a name is taken in the state folder, which CONDUIT_HOME makes the
// config folder too. The methods of Paths are the list of those names, so a new one counts at
// once. Some file systems ignore case.
func IsStateName(name string) bool {
	name = strings.ToLower(name)
	paths := Paths{Home: "/home", ConfigDir: "/config", StateDir: "/state"}
	// Whatever lies beside the database under a longer name is its own, such as its journal.
	return strings.HasPrefix(paths.StateDir+"/"+name, paths.Database()) || slices.Contains(stateNames(paths), name)
}

func stateNames(paths Paths) (names []string) {
	for _, method := range reflect.ValueOf(paths).Methods() {
		path, givesPath := reflect.TypeAssert[func() string](method)
		if !givesPath {
			continue
		}
		if rest, isState := strings.CutPrefix(path(), paths.StateDir+"/"); isState {
			top, _, _ := strings.Cut(rest, "/")
			names = append(names, strings.ToLower(top))
		}
	}
	return names
}
