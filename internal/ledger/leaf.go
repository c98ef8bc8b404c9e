package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/schema"
)

const leafVersion = 1

// Entry is all that a leaf commits to.
type Entry struct {
	schema.Channel
	Position uint64
	Received time.Time
	// AssignedID is empty if the event has an id of its own.
	AssignedID string
	// Bytes is what was received. Once the payload is erased it is the
	// envelope, and once the whole is erased it is empty.
	Bytes  []byte
	Erased schema.Erasure
	// Kept holds the digests of what has been erased, and is otherwise zero.
	Kept Digests
	// ErasedTime is the time of an event that is erased whole, or zero. The
	// order to erase it commits to that, and the leaf does not.
	ErasedTime time.Time
}

// Digests stand for an event's bytes in its leaf.
type Digests struct{ Envelope, Payload [sha256.Size]byte }

// Salts blind one entry's digests.
type Salts struct{ Envelope, Payload [16]byte }

// Digests returns the digests of the bytes that were received.
func (e *Entry) Digests(salts Salts) Digests {
	switch e.Erased {
	case schema.Intact:
		return Scan(e.Bytes).Digests(salts)
	case schema.PayloadErased:
		return Digests{Envelope: Scanned{bytes: e.Bytes}.Digests(salts).Envelope, Payload: e.Kept.Payload}
	default:
		return e.Kept
	}
}

// Leaf returns the entry's leaf hash, given its digests.
func (e *Entry) Leaf(digests Digests) tlog.Hash {
	const leafPrefix = 0 // RFC 6962
	data := append(make([]byte, 0, 256), leafPrefix, leafVersion)
	for _, text := range [...]string{e.Tenant, string(e.Role), e.Producer, e.AssignedID} {
		data = appendText(data, text)
	}
	data = binary.BigEndian.AppendUint64(data, uint64(e.Received.UnixNano()))
	data = append(data, digests.Envelope[:]...)
	return sha256.Sum256(append(data, digests.Payload[:]...))
}

// Erase returns the entry erased to the given degree, with the same leaf. It
// returns the entry as it is if there is nothing to remove.
func (e *Entry) Erase(degree schema.Erasure, salts Salts) Entry {
	erased := *e
	if degree <= e.Erased {
		return erased
	}
	if degree == schema.WhollyErased {
		erased.Erased, erased.Bytes, erased.Kept = degree, nil, e.Digests(salts)
	} else if scanned := Scan(e.Bytes); scanned.HasPayload() {
		erased.Erased, erased.Bytes, erased.Kept = degree, scanned.Envelope(), Digests{Payload: scanned.Digests(salts).Payload}
	}
	return erased
}

func appendText[Text ~string | ~[]byte](data []byte, text Text) []byte {
	return append(binary.BigEndian.AppendUint32(data, uint32(len(text))), text...)
}
