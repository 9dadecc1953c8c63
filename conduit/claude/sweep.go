package claude

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// KeepTranscripts saves sessions from the sweep in which any Claude Code, the owner's own included,
// deletes the files that have not changed for cleanupPeriodDays. It lets their dates fall no further
// behind than a quarter of that. So the daemon may be off for the rest of the period, and an old
// session does not jump to the top of a list.
func KeepTranscripts(transcripts string, sessions map[string]bool) error {
	oldest := time.Now().Add(-sweepPeriod(transcripts) / 4)
	var failures []error
	projects, _ := os.ReadDir(transcripts) // With no such folder, there is nothing to keep.
	for _, project := range projects {
		dir := filepath.Join(transcripts, project.Name())
		entries, _ := os.ReadDir(dir) // The same goes for a stray file.
		for _, entry := range entries {
			// The folder of the same name has its subagents' transcripts, and long results of tools.
			if sessions[strings.TrimSuffix(entry.Name(), ".jsonl")] {
				failures = append(failures, advanceDates(filepath.Join(dir, entry.Name()), oldest))
			}
		}
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("keep a transcript from being swept: %w", err)
	}
	return nil
}

func sweepPeriod(transcripts string) time.Duration {
	const usual, longest = 30, 36500
	var owner struct {
		Days float64 `json:"cleanupPeriodDays"`
	}
	if readSettings(filepath.Join(filepath.Dir(transcripts), "settings.json"), &owner) != nil || owner.Days < 1 {
		owner.Days = usual
	}
	return time.Duration(min(owner.Days, longest)) * 24 * time.Hour
}

func advanceDates(root string, oldest time.Time) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil || !info.ModTime().Before(oldest) {
			return err
		}
		return os.Chtimes(path, time.Time{}, oldest)
	})
}
