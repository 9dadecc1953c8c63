package sandbox

import (
	"os"
	"path/filepath"
	"strings"
)

// isInUse reports whether a command is running in a sandbox of this folder, whoever started it.
// Only Linux can tell, and only there does a sandbox leave placeholders.
func isInUse(folder string) bool {
	mountPoint := " " + strings.NewReplacer(" ", `\040`, "\t", `\011`, `\`, `\134`).Replace(folder) + "/"
	names, _ := filepath.Glob("/proc/[0-9]*/comm") // The pattern is valid.
	for _, name := range names {
		// A process that has ended meanwhile has neither file.
		if program, _ := os.ReadFile(name); string(program) != "bwrap\n" {
			continue
		}
		if mounts, _ := os.ReadFile(filepath.Join(filepath.Dir(name), "mountinfo")); strings.Contains(string(mounts), mountPoint) {
			return true
		}
	}
	return false
}
