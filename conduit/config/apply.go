package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// apply sets every declared key that the file holds, and explains the others.
// It leaves [env] to applyEnvTable.
func (d document) apply(tables []table) []error {
	var problems []error
	names := []string{envTable}
	for _, t := range tables {
		if t.name != "" {
			names = append(names, t.name)
		}
	}
	unknown := map[string]bool{}
	for _, h := range d.headers {
		if !slices.Contains(names, h.name) {
			unknown[h.name] = true
			problems = append(problems, d.problem(h.start, h.name, unknownTable(h.name, names)))
		}
	}

	settings := settingsOf(tables)
	seen := map[string]bool{}
	for _, e := range d.entries {
		if table, _ := splitKey(e.key); table == envTable || unknown[d.tableAt(e.start)] {
			continue
		}
		var err error
		switch s, known := findSetting(settings, e.key); {
		case !known:
			err = unknownKey(e.key, settings)
		case seen[e.key]:
			err = errors.New("this is given twice; keep one")
		case !e.scalar && s.value.parseList != nil:
			err = s.setList(e.items)
		case !e.scalar:
			err = s.expectation()
		case strings.TrimSpace(e.text) != "":
			err = s.set(strings.TrimSpace(e.text))
		}
		seen[e.key] = true
		if err != nil {
			problems = append(problems, d.problem(e.start, e.key, err))
		}
	}
	return problems
}

func unknownTable(name string, names []string) error {
	if near, ok := nearest(name, names); ok {
		return fmt.Errorf("unknown table; did you mean [%s]?", near)
	}
	return fmt.Errorf("unknown table; expected one of [%s]", strings.Join(names, "], ["))
}

func unknownKey(key string, settings []setting) error {
	table, name := splitKey(key)
	var siblings, everyName []string
	tableOf := map[string]string{}
	for _, s := range settings {
		t, n := splitKey(s.key)
		if t == table {
			siblings = append(siblings, n)
		}
		everyName = append(everyName, n)
		tableOf[n] = t
		if strings.EqualFold(name, s.variable) {
			return fmt.Errorf("unknown setting; in this file it is %s, %s", n, placeOf(t))
		}
	}
	if t, ok := tableOf[name]; ok {
		return fmt.Errorf("%s belongs %s", name, placeOf(t))
	}
	if near, ok := nearest(name, siblings); ok {
		return fmt.Errorf("unknown setting; did you mean %s?", near)
	}
	if near, ok := nearest(name, everyName); ok {
		return fmt.Errorf("unknown setting; did you mean %s, %s?", near, placeOf(tableOf[near]))
	}
	if table == "" || siblings == nil {
		return errors.New("unknown setting; docs/settings.md lists them all")
	}
	return fmt.Errorf("unknown setting; [%s] has %s", table, strings.Join(siblings, ", "))
}

func placeOf(table string) string {
	if table == "" {
		return "at the top of the file, above every [table]"
	}
	return "under [" + table + "]"
}

// nearest finds the candidate that name is a slip for, or a part or extension of.
func nearest(name string, candidates []string) (string, bool) {
	const mostEdits = 2
	best, least := "", mostEdits+1
	for _, candidate := range candidates {
		if edits := levenshtein.ComputeDistance(name, candidate); edits < least && edits <= len(candidate)/2 {
			best, least = candidate, edits
		}
	}
	if best != "" {
		return best, true
	}
	for _, candidate := range candidates {
		if len(name) >= 3 && (strings.Contains(candidate, name) || strings.Contains(name, candidate)) {
			return candidate, true
		}
	}
	return "", false
}
