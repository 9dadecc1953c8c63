package cli

import "fmt"

// ExitError sets the exit status. With no error inside, nothing is printed.
type ExitError struct {
	Status int
	Err    error
}

func (e ExitError) Error() string { return fmt.Sprint(e.Err) }

// ErrInterrupted has the exit status that a shell gives for Ctrl-C.
var ErrInterrupted = ExitError{Status: 130}
