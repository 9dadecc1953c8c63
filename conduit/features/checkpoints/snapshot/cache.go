package snapshot

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"
)

// A cache is what the last checkpoint found. It is never flushed: if it is lost or torn, the next
// checkpoint reads every file again.
type cache struct {
	Tree     string           `json:"tree"`
	Refs     string           `json:"refs"`     // the blob that lists the repository's refs
	Packs    map[string]int64 `json:"packs"`    // If one of these is lost, so may be any blob.
	Mirrored string           `json:"mirrored"` // the repository's version when it was last mirrored

	files     map[string]cachedFile // everything but folders
	isUnsaved bool
}

type cachedFile struct {
	entry
	stamp uint64
}

// compare fills in what is known of the files that are as they were. It returns the others, and
// the paths that are no longer files.
func (c *cache) compare(found []scanned) (changed []*scanned, gone []string) {
	remaining := 0
	for i := range found {
		f := &found[i]
		if f.isDir() {
			continue
		}
		known, isKnown := c.files[f.path]
		if isKnown {
			remaining++
		}
		if f.hasBlob() && known.hasBlob() && f.stamp != 0 && f.stamp == known.stamp {
			f.Hash = known.Hash
		} else if f.hasBlob() || f.entry != known.entry {
			changed = append(changed, f)
		}
	}
	if remaining == len(c.files) {
		return changed, nil
	}
	missing := maps.Clone(c.files)
	for i := range found {
		if !found[i].isDir() {
			delete(missing, found[i].path)
		}
	}
	return changed, slices.Collect(maps.Keys(missing))
}

// loadCache returns an empty cache if there is no sound one.
func (a *archive) loadCache() *cache {
	data, _ := os.ReadFile(a.path("cache"))
	if c, ok := decodeCache(data); ok {
		return c
	}
	return &cache{Tree: emptyTree, files: map[string]cachedFile{}}
}

func (a *archive) saveCache(c *cache) error {
	var err error
	c.Packs, err = a.packSizes()
	if err != nil {
		return err
	}
	header, err := json.Marshal(c)
	if err != nil {
		return err
	}
	data := make([]byte, 0, len(header)+100*len(c.files))
	data = append(append(data, header...), 0)
	for p, f := range c.files {
		for _, field := range [...]string{p, string(f.Kind), f.Hash} {
			data = append(append(data, field...), 0)
		}
		data = binary.BigEndian.AppendUint32(data, f.Mode)
		data = binary.BigEndian.AppendUint64(data, f.stamp)
	}
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	// Some file systems flush a file that is written over another, which would cost more than the rest.
	if err := removeAll(a.dir, "cache"); err != nil {
		return err
	}
	return os.WriteFile(a.path("cache"), data, 0o600)
}

func decodeCache(data []byte) (*cache, bool) {
	end := len(data) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil, false
	}
	rest := string(data[:end])
	next := func() (field string) {
		field, rest, _ = strings.Cut(rest, "\x00")
		return field
	}
	c := &cache{files: make(map[string]cachedFile, end/70)}
	if json.Unmarshal([]byte(next()), c) != nil {
		return nil, false
	}
	for rest != "" {
		p, f := next(), cachedFile{entry: entry{Kind: kind(next()), Hash: next()}}
		if len(rest) < 12 {
			return nil, false
		}
		numbers := data[end-len(rest):]
		f.Mode, f.stamp = binary.BigEndian.Uint32(numbers), binary.BigEndian.Uint64(numbers[4:])
		c.files[p], rest = f, rest[12:]
	}
	return c, true
}
