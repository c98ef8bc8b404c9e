package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"sync"

	"github.com/dchest/siphash"

	"github.com/backtrail/backtrail/schema"
)

// SecretSize is the least length of the permanent secret.
const SecretSize = 32

// Secret is the one permanent secret of an installation. Leaves are a function
// of it and of the stream, so it is never rotated, and never kept in
// ClickHouse. It is safe for concurrent use.
type Secret struct {
	macs     sync.Pool
	indexKey [2]uint64
}

// NewSecret returns the secret whose bytes are given.
func NewSecret(key []byte) (*Secret, error) {
	if len(key) < SecretSize {
		return nil, fmt.Errorf("the permanent secret is %d bytes, and must be at least %d", len(key), SecretSize)
	}
	s := &Secret{macs: sync.Pool{New: func() any { return hmac.New(sha256.New, key) }}}
	index := s.MAC("index")
	s.indexKey = [2]uint64{binary.BigEndian.Uint64(index[:]), binary.BigEndian.Uint64(index[8:])}
	return s, nil
}

// MAC returns HMAC-SHA-256(secret, text(purpose) text(part)...). Each use of
// the secret has a purpose of its own.
func (s *Secret) MAC(purpose string, parts ...[]byte) (sum [sha256.Size]byte) {
	mac := s.macs.Get().(hash.Hash)
	defer s.macs.Put(mac)
	mac.Reset()
	data := appendText(make([]byte, 0, 96), purpose)
	for _, part := range parts {
		data = appendText(data, part)
	}
	mac.Write(data)
	copy(sum[:], mac.Sum(data[:0]))
	return sum
}

// Salts returns the salts of the entry at a position.
func (s *Secret) Salts(tenant string, position uint64) Salts {
	sum := s.MAC("salt", []byte(tenant), binary.BigEndian.AppendUint64(make([]byte, 0, 8), position))
	return Salts{Envelope: [16]byte(sum[:16]), Payload: [16]byte(sum[16:])}
}

// SecretsKey returns the key that a tenant's secrets are fingerprinted with. Producers are given it.
func (s *Secret) SecretsKey(tenant string) []byte {
	key := s.MAC("secrets", []byte(tenant))
	return key[:]
}

// KeyKindShift is where the kind stands in a hashed key, so that the keys of
// one kind sort together.
const KeyKindShift = 56

// HashKey returns what stands for a key in the look-up table. It is keyed, so
// the table gives away nothing that was erased. Two keys may share a hash.
func (s *Secret) HashKey(tenant string, key schema.Key) uint64 {
	data := append(appendText(make([]byte, 0, 128), tenant), key.Value...)
	return uint64(key.Kind)<<KeyKindShift | siphash.Hash(s.indexKey[0], s.indexKey[1], data)>>(64-KeyKindShift)
}
