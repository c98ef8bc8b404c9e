package importer

import (
	"fmt"
	"hash/maphash"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/schema"
)

// mostCompared is how many of a file's events are compared with another's.
const mostCompared = 10_000

// starts notices files that begin alike and then differ. By their origins, the
// later file's first events are duplicates, though they may well have happened twice.
type starts struct {
	warn func(files.Warning)
	seed maphash.Seed
	// byFirst has the longest run of events seen after each first event.
	byFirst map[uint64]*start
	// current is the one that the file being read has followed so far.
	current *start
}

type start struct {
	path   string
	events []uint64
}

func newStarts(warn func(files.Warning)) *starts {
	return &starts{warn: warn, seed: maphash.MakeSeed(), byFirst: map[uint64]*start{}}
}

// note takes each file's events in order, numbered from 0.
func (s *starts) note(item files.Item, number int) {
	if number == 0 {
		s.current = s.begin(item)
	}
	if s.current == nil || number >= mostCompared {
		return
	}
	switch hash := maphash.Bytes(s.seed, item.Bytes); {
	case number == len(s.current.events):
		s.current.path, s.current.events = item.Path, append(s.current.events, hash)
	case hash != s.current.events[number]:
		s.warn(files.Warning{Path: item.Path, Line: item.Line, Message: fmt.Sprintf(
			`up to here the file is the same as %s, and it starts with an event that has no "id" or "time", so the events before this line `+
				`count as duplicates and are stored once. If they happened twice, give each an "id" or a "time", and import with another --tenant`, s.current.path)})
		s.current = nil
	}
}

func (s *starts) begin(first files.Item) *start {
	event, err := schema.Parse(first.Bytes)
	if s.warn == nil || err != nil || event.Common().ID != "" || !event.Common().Time.IsZero() {
		return nil
	}
	hash := maphash.Bytes(s.seed, first.Bytes)
	if s.byFirst[hash] == nil {
		s.byFirst[hash] = new(start)
	}
	return s.byFirst[hash]
}
