package approval

import (
	"sync"

	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// mostSets bounds the cache, as conversations and tasks come and go for months.
const mostSets = 16

// setCache keeps the parsed rules of the latest audiences. It asks the database at each use
// whether they still stand, since `conduit rules` changes them from another process.
// One that has read from a transaction must not outlive it: its changes may be undone.
type setCache struct {
	mu      sync.Mutex
	edition store.RulesEdition
	sets    map[audience]rules.Set
}

func (c *setCache) get(db store.Reader, a audience) (rules.Set, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edition, err := db.RulesEdition()
	if set, ok := c.sets[a]; err != nil || ok && edition == c.edition {
		return set, err
	}
	saved, err := db.Rules()
	if err != nil {
		return rules.Set{}, err
	}
	// The rules may have changed again between the two reads.
	edition = store.EditionOf(saved)
	if edition != c.edition || c.sets == nil || len(c.sets) == mostSets {
		c.edition, c.sets = edition, map[audience]rules.Set{}
	}
	set, err := a.gather(saved)
	if err == nil {
		c.sets[a] = set
	}
	return set, err
}
