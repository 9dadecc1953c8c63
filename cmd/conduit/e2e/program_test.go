package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const mainPackage = "conduit/cmd/conduit"

// leakMark heads what the program prints if goroutines outlive its daemon: see ../main_test.go.
const leakMark = "LEAKED GOROUTINES"

// findProgram runs when a test first needs the program. It cannot run in TestMain, as the cache
// of `go test` records only the files and variables that are read during m.Run.
var findProgram func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "conduit-bin-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	findProgram = sync.OnceValues(func() (string, error) {
		if given := os.Getenv("CONDUIT_TEST_PROGRAM"); given != "" {
			_, err := os.Stat(given)
			return given, err
		}
		if err := dependOnSources(); err != nil {
			return "", err
		}
		return buildProgram(dir)
	})
	m.Run()
}

// program is the path of the conduit under test.
func program(t testing.TB) string {
	t.Helper()
	path, err := findProgram()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// buildProgram builds the test binary of package main, which acts as the program under this
// name and checks each daemon for leaked goroutines. It has the race detector if these tests do.
func buildProgram(dir string) (string, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "", errors.New("build the program: the tests do not record whether they have the race detector")
	}
	path := filepath.Join(dir, "conduit")
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	_, err := runGo("test", "-c", "-vet=off", "-ldflags=-w", fmt.Sprint("-race=", race), "-o", path, mainPackage)
	return path, err
}

// dependOnSources looks at each file that the program is built from, and at the folder that
// holds it. These tests do not import the program, so `go test` would otherwise give a cached
// result after it has changed.
func dependOnSources() error {
	const format = `{{if and .Module .Module.Main}}{{println .Module.GoMod}}
		{{- range .GoFiles}}{{println (print $.Dir "/" .)}}{{end}}
		{{- range .TestGoFiles}}{{if eq $.Name "main"}}{{println (print $.Dir "/" .)}}{{end}}{{end}}
		{{- range .EmbedFiles}}{{println (print $.Dir "/" .)}}{{end}}{{end}}`
	files, err := runGo("list", "-deps", "-f", format, mainPackage)
	if err != nil {
		return err
	}
	for line := range strings.Lines(files) {
		file := strings.TrimSuffix(line, "\n")
		for _, path := range []string{file, filepath.Dir(file)} {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("look at the program's source: %w", err)
			}
		}
	}
	return nil
}

func runGo(args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("run go %s: %w\n%s", args[0], err, complaint.String())
	}
	return string(out), nil
}
