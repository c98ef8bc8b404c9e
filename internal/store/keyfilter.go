package store

// KeyFilter is a Bloom filter of hashed keys, which spares asking ClickHouse
// about most of those that it does not have.
//
// The keys are keyed hashes already, so each picks one word and five bits in it.
type KeyFilter struct {
	words []uint64
	// room is how many more keys it takes before it grows too dense.
	room int64
	// kinds says of which kinds it has any key. Most keys that replay asks for are of kinds that few tenants have.
	kinds [256]bool
}

// NewKeyFilter returns an empty filter for some number of keys, at 1.6 bytes each.
func NewKeyFilter(keys uint64) *KeyFilter {
	const keysPerWord = 5
	return &KeyFilter{words: make([]uint64, keys/keysPerWord+1), room: int64(keys)}
}

// Add adds a key.
func (f *KeyFilter) Add(key uint64) {
	f.kinds[KindOf(key)] = true
	if word, bits := f.place(key); *word&bits != bits {
		*word |= bits
		f.room--
	}
}

// MayHave is false only for a key that was never added.
func (f *KeyFilter) MayHave(key uint64) bool {
	if !f.kinds[KindOf(key)] {
		return false
	}
	word, bits := f.place(key)
	return *word&bits == bits
}

// Full reports whether it is time for a larger filter.
func (f *KeyFilter) Full() bool { return f.room <= 0 }

func (f *KeyFilter) place(key uint64) (word *uint64, bits uint64) {
	for shift := 26; shift < 56; shift += 6 {
		bits |= 1 << (key >> shift & 63)
	}
	return &f.words[key%uint64(len(f.words))], bits
}

// addRows returns a reader of rows whose one column is a key.
func (f *KeyFilter) addRows() func(scanner) error {
	var key uint64
	into := []any{&key}
	return func(row scanner) error {
		err := row.Scan(into...)
		f.Add(key)
		return err
	}
}
