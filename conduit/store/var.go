package store

import "errors"

// Var reads a named value into what v points to, and leaves that alone if there is none.
func (r Reader) Var(name string, v any) error {
	_, err := one(r, "read "+name, func(*struct{}) []any { return []any{asJSON{v}} }, `SELECT value FROM vars WHERE name = ?`, name)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// SetVar stores a small named value as JSON.
func (tx *Tx) SetVar(name string, v any) error {
	return tx.put("save "+name, "vars", "name, value", []any{name, asJSON{v}})
}
