// Package source feeds replay from the store in few round trips.
package source

import (
	"context"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// longSession is the number of events past which an agent session is read only when it must be.
const longSession = 2000

// Cache is a replay source that reads each key and each record of a view once.
// Drop it to free the memory. It is not safe for concurrent use.
type Cache struct {
	// BeforeRead, if set, is called before each round trip.
	BeforeRead func()

	view  *store.View
	found map[schema.Key][]*schema.Record
	// positions has those of the sessions and operations, by hashed key.
	positions map[uint64][]uint64
	records   store.Records
	// last and earlier are set by KnowEnd.
	last    Index
	earlier *store.KeyFilter
}

// New returns a cache of view that starts with some of its records.
func New(view *store.View, known ...*schema.Record) *Cache {
	c := &Cache{
		view: view, found: map[schema.Key][]*schema.Record{},
		positions: map[uint64][]uint64{}, records: make(store.Records, len(known)),
	}
	for _, record := range known {
		c.records[record.Position] = record
	}
	return c
}

// Index has each key of some records that a verdict may read, with those of them that it finds, in order.
type Index map[schema.Key][]*schema.Record

// IndexOf takes records that are in order.
func IndexOf(records []*schema.Record) Index {
	index := make(Index, 3*len(records)/2)
	var keys []schema.Key
	for _, record := range records {
		keys = store.AppendKeys(keys[:0], record)
		for _, key := range keys {
			if store.ForwardOnly(key.Kind) {
				continue
			}
			found := index[key]
			if store.Finds(key, record) && (len(found) == 0 || found[len(found)-1] != record) {
				found = append(found, record)
			}
			index[key] = found
		}
	}
	return index
}

// KnowEnd spares most keys their round trip. The cache must have started with the last records of its view,
// and no tombstone, whose keys only the store knows. last indexes them, and earlier has the keys of all others.
func (c *Cache) KnowEnd(last Index, earlier *store.KeyFilter) {
	c.last, c.earlier = last, earlier
	for key, records := range last {
		if NamesUnit(key.Kind) && c.isNew(key) {
			hashed := c.view.HashKey(key)
			for _, record := range records {
				c.positions[hashed] = append(c.positions[hashed], record.Position)
			}
		}
	}
}

// isNew reports whether a key surely finds no record before the last ones.
func (c *Cache) isNew(key schema.Key) bool {
	return c.earlier != nil && !store.ForwardOnly(key.Kind) && !c.earlier.MayHave(c.view.HashKey(key))
}

// NamesUnit reports whether the keys of a kind name what is judged as one: a session or an operation.
func NamesUnit(kind schema.KeyKind) bool {
	return kind == schema.BySession || kind == schema.ByOperation
}

// held returns what a key finds, or false if that would take a round trip.
func (c *Cache) held(key schema.Key) (records []*schema.Record, known bool) {
	if c.isNew(key) {
		return c.last[key], true
	}
	records, known = c.found[key]
	return records, known
}

// Len is the number of records held.
func (c *Cache) Len() int { return len(c.records) }

// Held returns what a key that has been looked up finds. For any other it may return nil.
func (c *Cache) Held(key schema.Key) []*schema.Record {
	records, _ := c.held(key)
	return records
}

// Lookup implements replay.Source.
func (c *Cache) Lookup(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return c.lookup(ctx, keys, false)
}

// Skim implements replay.Skimmer.
func (c *Cache) Skim(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return c.lookup(ctx, keys, true)
}

func (c *Cache) lookup(ctx context.Context, keys []schema.Key, skim bool) ([][]*schema.Record, error) {
	if results, all := c.heldAll(keys, skim); all {
		return results, nil
	}
	if err := c.load(ctx, keys, skim); err != nil {
		return nil, err
	}
	results, _ := c.heldAll(keys, skim)
	return results, nil
}

// heldAll returns what the keys find, or false at the first that would take a round trip.
func (c *Cache) heldAll(keys []schema.Key, skim bool) (results [][]*schema.Record, all bool) {
	results = make([][]*schema.Record, len(keys))
	for i, key := range keys {
		if results[i], all = c.held(key); !all && (!skim || !c.isLong(key)) {
			return nil, false
		}
	}
	return results, true
}

// isLong reports whether a key is that of a long session whose positions have been read.
func (c *Cache) isLong(key schema.Key) bool {
	return key.Kind == schema.BySession && len(c.positions[c.view.HashKey(key)]) > longSession
}

// load looks up the keys that are not yet held.
func (c *Cache) load(ctx context.Context, keys []schema.Key, skim bool) error {
	var missing []schema.Key
	var hashed []uint64
	asked := map[schema.Key]bool{}
	for _, key := range keys {
		if _, held := c.held(key); !held && !asked[key] {
			missing, hashed, asked[key] = append(missing, key), append(hashed, c.view.HashKey(key)), true
		}
	}
	found, err := c.findPositions(ctx, hashed)
	if err != nil {
		return err
	}
	for i, key := range missing {
		if skim && c.isLong(key) {
			delete(found, hashed[i])
		}
	}
	if err := c.view.Read(ctx, found, c.records); err != nil {
		return err
	}
	for i, key := range missing {
		if !skim || !c.isLong(key) {
			c.found[key] = c.records.Having(key, found[hashed[i]])
		}
	}
	return nil
}

// findPositions is [store.View.Positions]. Callers do not change the lists.
func (c *Cache) findPositions(ctx context.Context, hashed []uint64) (map[uint64][]uint64, error) {
	if c.BeforeRead != nil {
		c.BeforeRead()
	}
	lacking := slices.DeleteFunc(slices.Clone(hashed), func(key uint64) bool { return c.positions[key] != nil })
	slices.Sort(lacking)
	found, err := c.view.Positions(ctx, slices.Compact(lacking))
	if err != nil {
		return nil, err
	}
	for _, key := range hashed {
		if !NamesUnit(store.KindOf(key)) {
			continue
		}
		if held := c.positions[key]; held != nil {
			found[key] = held
		} else {
			c.positions[key] = found[key]
		}
	}
	return found, nil
}

// Hashed returns the records that some hashed keys find, in no order.
func (c *Cache) Hashed(ctx context.Context, keys []uint64) ([]*schema.Record, error) {
	found, err := c.findPositions(ctx, keys)
	if err == nil {
		err = c.view.Read(ctx, found, c.records)
	}
	if err != nil {
		return nil, err
	}
	var records []*schema.Record
	for _, positions := range found {
		for _, position := range positions {
			records = append(records, c.records[position])
		}
	}
	return records, nil
}

// Between implements replay.Browser.
func (c *Cache) Between(ctx context.Context, from, to uint64) ([]*schema.Record, error) {
	var held []*schema.Record
	for to = min(to, c.view.Size()); from < to && c.records[from] != nil; from++ {
		held = append(held, c.records[from])
	}
	if from >= to {
		return held, nil
	}
	records, err := c.view.Between(ctx, from, to)
	for i, record := range records {
		if c.records[record.Position] == nil {
			c.records[record.Position] = record
		}
		records[i] = c.records[record.Position]
	}
	return append(held, records...), err
}
