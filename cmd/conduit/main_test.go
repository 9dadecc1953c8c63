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
		if err := goleak.Find(before); err != nil {
			fmt.Fprintln(os.Stderr, "LEAKED GOROUTINES", err)
		}
	}
	return status
}
