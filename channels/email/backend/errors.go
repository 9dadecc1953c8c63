package backend

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Kind says what became of a call that failed.
type Kind int

const (
	// Uncertain may have taken effect, and may work if it is tried again. Any error with no Kind is this.
	Uncertain Kind = iota + 1
	// Unavailable had no effect, and any other call would fail too for now.
	Unavailable
	// Refused was turned down for good.
	Refused
	// Gone named something that does not exist.
	Gone
	// Changed would have overwritten somebody's edit.
	Changed
	// LoginRefused lasts until the owner renews the password or the login.
	LoginRefused
	// LoggedOut means that the owner has taken the login away.
	LoggedOut
)

// Error is a failure of a known Kind.
type Error struct {
	Kind Kind
	Wait time.Duration // for which the server has asked to be left alone
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf makes an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Err: fmt.Errorf(format, args...)}
}

// KindOf is zero for nil.
func KindOf(err error) Kind {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	if err != nil {
		return Uncertain
	}
	return 0
}

// IsFinal says whether the same call would fail again, while others may work.
func IsFinal(err error) bool {
	kind := KindOf(err)
	return kind == Refused || kind == Gone || kind == Changed
}

// PasswordError is a server's refusal of an account's password.
type PasswordError struct{ Server, Address, Reason string }

// Error has the remedy.
func (e *PasswordError) Error() string {
	return fmt.Sprintf("%s refused the password of %s (%s): make a new app password, and run `conduit mail add %[2]s` on Conduit's machine", e.Server, e.Address, e.Reason)
}

// PasswordRefused makes a PasswordError, of the kind LoginRefused.
func PasswordRefused(server, address, reason string) error {
	return &Error{Kind: LoginRefused, Err: &PasswordError{server, address, strings.TrimRight(reason, ". ")}}
}
