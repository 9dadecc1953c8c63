package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Nearly all of the program's file is resident while it serves, and every init runs for `conduit hook`.
func TestTheProgramLinksNoHeavyLibrary(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	linked := strings.Fields(string(out))
	for _, heavy := range []string{"google.golang.org/grpc", "google.golang.org/protobuf", "go.opentelemetry.io", "github.com/alecthomas/chroma/v2"} {
		if i := slices.IndexFunc(linked, func(path string) bool { return strings.HasPrefix(path, heavy) }); i >= 0 {
			t.Errorf("the program links %s", linked[i])
		}
	}
}
