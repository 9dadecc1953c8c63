package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

type preparer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// statements runs SQL, and compiles each text only once: that costs more than running most
// of ours. Values are never part of the text, so there are only so many.
type statements struct {
	on     preparer
	damage *damage
	known  sync.Map // *sql.Stmt, by text
}

func (s *statements) prepared(query string) (*sql.Stmt, error) {
	if err := s.damage.err(); err != nil {
		return nil, err
	}
	known, ok := s.known.Load(query)
	if !ok {
		stmt, err := s.on.PrepareContext(context.Background(), query)
		if err != nil {
			return nil, s.damage.note(err)
		}
		known, ok = s.known.LoadOrStore(query, stmt)
		if ok {
			defer stmt.Close() // another goroutine was quicker
		}
	}
	return known.(*sql.Stmt), nil
}

func (s *statements) query(query string, args ...any) (*sql.Rows, error) {
	stmt, err := s.prepared(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return nil, err
	}
	return stmt.Query(args...)
}

func (s *statements) exec(query string, args ...any) (sql.Result, error) {
	stmt, err := s.prepared(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return nil, err
	}
	result, err := stmt.Exec(args...)
	return result, s.damage.note(err)
}

func (s *statements) close() (err error) {
	for _, stmt := range s.known.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}
