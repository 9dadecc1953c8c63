package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"
)

// TestMain doubles as the program. Tests run a copy of this binary named conduit, which
// is the real main under the race detector whenever the tests are, and is checked for
// leaked goroutines each time it serves.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "conduit" {
		os.Exit(runAsProgram())
	}
	os.Exit(runTests(m))
}

// program is the path of that copy.
var program string

func runAsProgram() int {
	before := goleak.IgnoreCurrent()
	status := run(os.Args[1:])
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		if err := goleak.Find(before); err != nil {
			fmt.Fprintln(os.Stderr, leakMark, err)
		}
	}
	return status
}

const leakMark = "LEAKED GOROUTINES"

func runTests(m *testing.M) int {
	program = os.Getenv("CONDUIT_TEST_PROGRAM")
	if program != "" { // a built or installed one
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "conduit-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		program = filepath.Join(dir, "conduit")
		err = copySelf(program)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

func copySelf(to string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	data, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o755)
}
