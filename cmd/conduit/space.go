package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/disk"
	"conduit/conduit/store"
)

// measureSpace is for the command to do and not the daemon, as it walks folders.
func measureSpace(m *cli.Machine) *cli.Space {
	database := m.Paths.Database()
	space := &cli.Space{
		Database:    disk.Used(append(store.Journals(database), database)...),
		Snapshots:   disk.Used(store.SnapshotFolder(database)),
		Checkpoints: disk.Used(m.Paths.Checkpoints()),
	}
	space.Free, _ = disk.Free(m.Paths.StateDir)
	// The rest of the status says why a database cannot be read.
	_ = m.WithStore(func(db *store.DB) error {
		files, err := db.SavedFiles()
		for _, file := range files {
			space.SentFiles += disk.Used(file.Path)
		}
		return err
	})
	return space
}

func describeSpace(s *cli.Space) string {
	size := func(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
	used := []string{
		"database and search history " + size(s.Database), "snapshots " + size(s.Snapshots),
		"files that you sent " + size(s.SentFiles), "checkpoints " + size(s.Checkpoints),
	}
	return fmt.Sprintf("%s. The disk has %s free.", strings.Join(used, ", "), size(s.Free))
}
