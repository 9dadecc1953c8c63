package conduit

import (
	"errors"
	"log/slog"
	"runtime/debug"

	"conduit/conduit/store"
)

// catchPanic turns a feature's panic into an error. Whatever caused it would be delivered
// again after a crash, and so end every later daemon too.
func catchPanic(log *slog.Logger, feature func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("a feature failed", "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("this failed because of a bug in Conduit: `conduit service logs` has the details")
		}
	}()
	return feature()
}

// tryStep undoes and logs a feature's step that fails by a fault of its own. That would
// otherwise lose an answer, and then fail again in the recovery of each start.
func tryStep(log *slog.Logger, tx *store.Tx, action string, step func() error) (done bool, err error) {
	err = tx.Try(func() error { return catchPanic(log, step) })
	if err == nil || store.IsFault(err) {
		return err == nil, err
	}
	log.Error(action, "error", err)
	return false, nil
}
