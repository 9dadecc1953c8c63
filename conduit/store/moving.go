package store

import (
	"errors"
	"fmt"
	"strings"
)

// ForgetChildren drops every record of a process, for a database that has left its machine.
func (tx *Tx) ForgetChildren() error {
	return tx.exec("forget the Claude Code processes", `DELETE FROM children`)
}

// Rehome moves the paths in one home folder to another. It finds them by their columns'
// names: a column that holds a full path is called folder, path, scope, project or worktree.
func (tx *Tx) Rehome(from, to string) error {
	type column struct{ table, name string }
	columns, err := all(tx.Reader, "find the stored paths", func(c *column) []any { return []any{&c.table, &c.name} },
		`SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
		 WHERE t.schema = 'main' AND t.type = 'table' AND c.name IN ('folder', 'path', 'scope', 'project', 'worktree')`)
	for _, c := range columns {
		table := `"` + strings.ReplaceAll(c.table, `"`, `""`) + `"`
		err = errors.Join(err, tx.exec("move the paths in "+c.table, fmt.Sprintf(
			`UPDATE OR REPLACE %s SET %s = ?2 || substr(%[2]s, length(?1) + 1) WHERE instr(%[2]s || '/', ?1 || '/') = 1`, table, c.name), from, to))
	}
	// A rule's text is not a bare path, so the match may be a chance one. Denying more is
	// safe, where allowing more is not.
	return errors.Join(err, tx.exec("carry over the deny rules",
		`INSERT OR IGNORE INTO rules (effect, rule, scope, conversation, origin, created_at)
		 SELECT effect, replace(rule, ?1, ?2), scope, conversation, origin, created_at FROM rules WHERE effect = ?3 AND instr(rule, ?1)`,
		from, to, Deny))
}

// MoveWork stores w with its new paths. Unlike PutWork it keeps ChangedAt, from which closed work is pruned.
func (tx *Tx) MoveWork(w Work) error {
	return tx.rewrite("move a piece of work", "works", workColumns, w.fields())
}
