package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Each entity has a function that lists its fields in column order. The same list
// serves to scan a row and to write one.

func scalar[T any](v *T) []any { return []any{v} }

func all[T any](r Reader, action string, fields func(*T) []any, query string, args ...any) ([]T, error) {
	if r.tx != nil && r.tx.fault != nil {
		return nil, r.tx.fault
	}
	rows, err := r.q.query(query, args...)
	if err != nil {
		return nil, r.failed(action, err)
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, r.failed(action, err)
		}
		found = append(found, row)
	}
	if err := rows.Err(); err != nil {
		return nil, r.failed(action, err)
	}
	return found, nil
}

func one[T any](r Reader, action string, fields func(*T) []any, query string, args ...any) (T, error) {
	found, err := all(r, action, fields, query, args...)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s: %w", action, ErrNotFound)
	}
	if err != nil {
		var none T
		return none, err
	}
	return found[0], nil
}

// failed names the action that err came from. A fault ends any transaction that r is part of.
func (r Reader) failed(action string, err error) error {
	err = fmt.Errorf("%s: %w", action, r.q.damage.note(err))
	if r.tx != nil && IsFault(err) {
		r.tx.fault = err
	}
	return err
}

func (tx *Tx) run(action, query string, args ...any) (sql.Result, error) {
	if tx.fault != nil {
		return nil, tx.fault
	}
	result, err := tx.q.exec(query, args...)
	if err != nil {
		return nil, tx.failed(action, err)
	}
	return result, nil
}

func (tx *Tx) exec(action, query string, args ...any) error {
	_, err := tx.count(action, query, args...)
	return err
}

// count runs a statement and says how many rows it changed.
func (tx *Tx) count(action, query string, args ...any) (int, error) {
	result, err := tx.run(action, query, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	tx.wrote = tx.wrote || n > 0
	return int(n), err
}

// insert adds a row whose first field is its generated id, and fills that in.
func (tx *Tx) insert(action, table, columns string, fields []any) error {
	_, rest, _ := strings.Cut(columns, ",")
	result, err := tx.run(action, `INSERT INTO `+table+` (`+rest+`) VALUES `+marks(len(fields)-1), fields[1:]...)
	if err != nil {
		return err
	}
	tx.wrote = true
	*fields[0].(*int64), err = result.LastInsertId()
	return err
}

// put writes a row under its own key, new or not.
func (tx *Tx) put(action, table, columns string, fields []any) error {
	return tx.exec(action, `INSERT OR REPLACE INTO `+table+` (`+columns+`) VALUES `+marks(len(fields)), fields...)
}

// rewrite changes the row whose id is the first field. It leaves the id out: setting it,
// even to itself, has SQLite search every table that refers to it.
func (tx *Tx) rewrite(action, table, columns string, fields []any) error {
	_, rest, _ := strings.Cut(columns, ",")
	return tx.exec(action, `UPDATE `+table+` SET (`+rest+`) = `+marks(len(fields)-1)+` WHERE id = ?`, append(fields[1:], fields[0])...)
}

func marks(n int) string { return "(?" + strings.Repeat(", ?", n-1) + ")" }

// millis stores a time as an integer, which the driver would not.
type millis struct{ t *time.Time }

func (m millis) Value() (driver.Value, error) {
	if m.t.IsZero() {
		return int64(0), nil
	}
	return m.t.UnixMilli(), nil
}

func (m millis) Scan(src any) error {
	n, ok := src.(int64)
	if !ok {
		return fmt.Errorf("read %T as a time", src)
	}
	if n != 0 {
		*m.t = time.UnixMilli(n)
	}
	return nil
}

// asJSON stores whatever v points to.
type asJSON struct{ v any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.v)
	return string(data), err
}

func (j asJSON) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("read %T as JSON", src)
	}
	return json.Unmarshal([]byte(text), j.v)
}
