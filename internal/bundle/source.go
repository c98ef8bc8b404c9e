package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/schema"
)

// Source is a verified bundle that replay can read. It keeps only an index in
// memory. It is not safe for concurrent use.
type Source struct {
	*Proved
	// Keyed is set if it was checked against a key from elsewhere.
	Keyed bool

	bundle *opened
	seed   maphash.Seed
	// index is sorted, and items is in order of position.
	index []posting
	items []located
	read  map[uint32]*schema.Record
	files map[string]fs.File
	// erased has the manifest's tombstones.
	erased map[Tombstone]bool
	// system has the item at the position of each of Backtrail's own events.
	system map[uint64]uint32
}

// posting says that a key, or another with its hash, finds an item.
type posting struct{ key, item uint32 }

type located struct {
	place
	// leaf is enough of the verified leaf to notice a file that changes later.
	leaf [16]byte
}

// Open verifies a bundle and indexes it. The error may be a [*DamageError].
func Open(ctx context.Context, files fs.FS, options Options) (s *Source, err error) {
	s = &Source{Keyed: options.Key != "", seed: maphash.MakeSeed(), read: map[uint32]*schema.Record{}, files: map[string]fs.File{}}
	tombstones := map[uint64]uint32{}
	s.system = map[uint64]uint32{}
	var keys []schema.Key
	s.bundle, s.Proved, err = verify(ctx, files, options, func(item *Item, at place) {
		number := uint32(len(s.items))
		s.items = append(s.items, located{at, [16]byte(item.leaf[:])})
		if item.Stored == schema.WhollyErased {
			tombstones[item.Position] = number
		} else if item.Role == schema.System {
			s.system[item.Position] = number
		}
		keys = appendKeys(keys[:0], item.record())
		for _, key := range keys {
			s.index = append(s.index, posting{s.hash(key), number})
		}
	})
	if err != nil {
		return nil, err
	}
	s.erased = map[Tombstone]bool{}
	for _, tombstone := range s.bundle.manifest.Tombstones {
		s.erased[tombstone] = true
		if number, there := tombstones[tombstone.Position]; there {
			s.index = append(s.index, posting{s.hash(tombstone.key()), number})
		}
	}
	slices.SortFunc(s.index, func(a, b posting) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.item, b.item)) })
	s.index = slices.Compact(s.index)
	return s, nil
}

func (t Tombstone) key() schema.Key { return schema.Key{Kind: t.Kind, Value: t.Value} }

func (s *Source) hash(key schema.Key) uint32 { return uint32(maphash.Comparable(s.seed, key)) }

// appendKeys appends the keys under which replay expects to find a record.
func appendKeys(keys []schema.Key, record *schema.Record) []schema.Key {
	keys = record.AppendKeys(keys)
	if record.Event != nil {
		return keys
	}
	return slices.DeleteFunc(keys, func(key schema.Key) bool { return key.Kind == schema.ByID })
}

// Lookup implements replay.Source.
func (s *Source) Lookup(_ context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	found := make([][]*schema.Record, len(keys))
	for i, key := range keys {
		hashed := s.hash(key)
		at, _ := slices.BinarySearchFunc(s.index, hashed, func(p posting, key uint32) int { return cmp.Compare(p.key, key) })
		for ; at < len(s.index) && s.index[at].key == hashed; at++ {
			record, err := s.record(s.index[at].item)
			if err != nil {
				return nil, err
			}
			if slices.Contains(appendKeys(nil, record), key) || s.erased[Tombstone{record.Position, key.Kind, key.Value}] {
				found[i] = append(found[i], record)
			}
		}
	}
	return found, nil
}

// Orders returns the bundle's orders to erase, oldest first.
func (s *Source) Orders() ([]*schema.Record, error) {
	orders := make([]*schema.Record, len(s.Erasures))
	for i, erasure := range s.Erasures {
		var err error
		if orders[i], err = s.record(s.system[erasure.Position]); err != nil {
			return nil, err
		}
	}
	return orders, nil
}

func (s *Source) record(number uint32) (*schema.Record, error) {
	if record := s.read[number]; record != nil {
		return record, nil
	}
	at := s.items[number]
	text, unreadEntry := s.readAt(EntriesFile, at.entryAt, at.entrySize)
	line, unreadLine := s.readAt(at.file(), at.lineAt, at.lineSize)
	if err := cmp.Or(unreadEntry, unreadLine); err != nil {
		return nil, err
	}
	var e entry
	unparsed := json.Unmarshal(text, &e)
	item, err := e.decode(s.Tenant, line)
	if unparsed != nil || err != nil || [16]byte(item.leaf[:]) != at.leaf {
		return nil, errors.New("the bundle changed after it was verified")
	}
	s.read[number] = item.record()
	return s.read[number], nil
}

func (s *Source) readAt(name string, offset int64, size int32) (content []byte, err error) {
	if s.files[name] == nil {
		file, err := openFile(s.bundle.files, name)
		if err != nil {
			return nil, err
		}
		s.files[name] = file
	}
	file, ok := s.files[name].(io.ReaderAt)
	if !ok {
		return nil, fmt.Errorf("%s cannot be read at an offset", name)
	}
	content = make([]byte, size)
	_, err = file.ReadAt(content, offset)
	return content, err
}

// FindVerdict returns the exporter's verdict on an operation, or nil if the bundle has none.
func FindVerdict[Verdict any](s *Source, operationID string) (*Verdict, error) {
	file, err := openLines(s.bundle.files, VerdictsFile)
	if err != nil {
		return nil, err
	}
	defer file.file.Close()
	quoted, _ := json.Marshal(operationID) // an id that is not UTF-8 matches nothing
	for {
		line, err := file.next()
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var about struct {
			OperationID string `json:"operation_id"`
		}
		if !bytes.Contains(line, quoted) || json.Unmarshal(line, &about) != nil || about.OperationID != operationID {
			continue
		}
		if verdict := new(Verdict); json.Unmarshal(line, verdict) == nil {
			return verdict, nil
		}
	}
}

// Created returns when the bundle was exported.
func (s *Source) Created() time.Time { return s.bundle.manifest.Created }

// Close closes the bundle's files.
func (s *Source) Close() error {
	var failures error
	for _, file := range s.files {
		failures = errors.Join(failures, file.Close())
	}
	return failures
}
