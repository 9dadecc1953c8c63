package config

import (
	"testing"
	"time"
)

func TestSentFilesAndHistoryAreKeptUnlessTheOwnerSetsALimit(t *testing.T) {
	for file, want := range map[string][]time.Duration{
		read(t, "testdata/0.1.0.toml"):                                      {Forever, Forever},
		"[storage]\nkeep_finished = ''":                                     {Forever, Forever},
		"[storage]\nkeep_finished = '30d'\n[memory]\nkeep_exchanges = '9d'": {30 * day, 9 * day},
		"[storage]\nkeep_files = ' Forever'\nkeep_finished = '7d'":          {Forever, Forever},
		"[storage]\nkeep_files = '2 weeks'":                                 {14 * day, Forever},
	} {
		c := load(t, file, nil)
		same(t, []time.Duration{c.Storage.KeepFiles, c.Memory.KeepExchanges}, want)
	}
}
