package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"
)

// TestMain doubles as the program when this test binary is named conduit. The tests in e2e
// build it so, which gives them the real main with a check for leaked goroutines that the
// shipped binary does not carry.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "conduit" {
		os.Exit(runAsProgram())
	}
	os.Exit(m.Run())
}

// runAsProgram reports the goroutines that outlive a daemon, under the heading that the
// tests in e2e know as leakMark.
func runAsProgram() int {
	before := goleak.IgnoreCurrent()
	status := run(os.Args[1:])
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		// Chroma's patterns share a clock, which stops by itself a second or so after code was last coloured.
		clock := goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock")
		if err := goleak.Find(before, clock); err != nil {
			fmt.Fprintln(os.Stderr, "LEAKED GOROUTINES", err)
		}
	}
	return status
}
