package bundle

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/schema"
)

// entry is a line of the entries file: what a leaf commits to besides the event's own line.
type entry struct {
	Position   uint64      `json:"position"`
	Role       schema.Role `json:"role"`
	Producer   string      `json:"producer"`
	Received   time.Time   `json:"received"`
	AssignedID string      `json:"assigned_id,omitzero"`
	// Seal is the head of the leaf. It proves nothing, but tells which line was changed.
	Seal uint32 `json:"seal"`

	// Each part has its salt if it is shown, and otherwise its digest.
	EnvelopeSalt   [16]byte `json:"envelope_salt,omitzero"`
	PayloadSalt    [16]byte `json:"payload_salt,omitzero"`
	EnvelopeDigest [32]byte `json:"envelope_digest,omitzero"`
	PayloadDigest  [32]byte `json:"payload_digest,omitzero"`

	Context     bool   `json:"context,omitzero"`
	Erased      string `json:"erased,omitzero"`
	Withheld    string `json:"withheld,omitzero"`
	Quarantined bool   `json:"quarantined,omitzero"`
	// ErasedTime is the time that the order kept of an event that is erased whole.
	ErasedTime time.Time `json:"erased_time,omitzero"`
	// Raw is the bytes of what is quarantined, which need not be JSON.
	Raw []byte `json:"raw,omitzero"`
	// LF and CR are where the event had those characters, and its line has spaces.
	LF []int `json:"lf,omitzero"`
	CR []int `json:"cr,omitzero"`
}

// appendTo appends the entry's line. Most entries have only members that are
// quick to write by hand, and reflection would cost as much as the hashing.
func (e *entry) appendTo(line []byte) ([]byte, error) {
	if e.Context || e.Erased != "" || e.Withheld != "" || e.Quarantined || e.LF != nil || e.CR != nil {
		text, err := json.Marshal(e)
		return append(append(line, text...), '\n'), err
	}
	line = strconv.AppendUint(append(line, `{"position":`...), e.Position, 10)
	line, badRole := jsontext.AppendQuote(append(line, `,"role":`...), e.Role)
	line, badProducer := jsontext.AppendQuote(append(line, `,"producer":`...), e.Producer)
	line = append(e.Received.AppendFormat(append(line, `,"received":"`...), time.RFC3339Nano), '"')
	var badID error
	if e.AssignedID != "" {
		line, badID = jsontext.AppendQuote(append(line, `,"assigned_id":`...), e.AssignedID)
	}
	line = strconv.AppendUint(append(line, `,"seal":`...), uint64(e.Seal), 10)
	line = base64.StdEncoding.AppendEncode(append(line, `,"envelope_salt":"`...), e.EnvelopeSalt[:])
	line = base64.StdEncoding.AppendEncode(append(line, `","payload_salt":"`...), e.PayloadSalt[:])
	return append(line, "\"}\n"...), errors.Join(badRole, badProducer, badID)
}

// degrees names each [schema.Erasure].
var degrees = []string{"", "payload", "event"}

// standIn returns the line of an item that has no event to show, or else nil.
func (i *Item) standIn() []byte {
	switch {
	case i.Stored == schema.WhollyErased:
		return []byte(`{"backtrail_absent":"erased"}`)
	case i.Withheld == schema.WhollyErased:
		return []byte(`{"backtrail_absent":"withheld"}`)
	case i.Quarantined:
		return []byte(`{"backtrail_absent":"quarantined"}`)
	}
	return nil
}

// encode sets e to the item's entry, and returns its line.
func (i *Item) encode(e *entry) (line []byte) {
	*e = entry{
		Position: i.Position, Role: i.Role, Producer: i.Producer, Received: i.Received.UTC(), AssignedID: i.AssignedID,
		Seal: binary.BigEndian.Uint32(i.leaf[:]), Context: i.Context, Quarantined: i.Quarantined,
		Erased: degrees[i.Stored], Withheld: degrees[i.Withheld], ErasedTime: i.ErasedTime,
	}
	// A salt would let its holder test guesses at what is not shown.
	switch i.Erased {
	case schema.Intact:
		e.EnvelopeSalt, e.PayloadSalt = i.salts.Envelope, i.salts.Payload
	case schema.PayloadErased:
		e.EnvelopeSalt, e.PayloadDigest = i.salts.Envelope, i.Kept.Payload
	default:
		e.EnvelopeDigest, e.PayloadDigest = i.Kept.Envelope, i.Kept.Payload
	}
	if line = i.standIn(); line != nil {
		e.Raw = i.Bytes
		return line
	}
	if bytes.IndexByte(i.Bytes, '\n') < 0 && bytes.IndexByte(i.Bytes, '\r') < 0 {
		return i.Bytes
	}
	// In valid JSON a line break is only ever white space.
	line = bytes.Clone(i.Bytes)
	for at, character := range line {
		switch character {
		case '\n':
			line[at], e.LF = ' ', append(e.LF, at)
		case '\r':
			line[at], e.CR = ' ', append(e.CR, at)
		}
	}
	return line
}

var errSeal = errors.New("it does not hash to its seal")

// decode is the inverse of [Item.encode]. The item may refer to line, and change it.
func (e *entry) decode(tenant string, line []byte) (Item, error) {
	stored, withheld := slices.Index(degrees, e.Erased), slices.Index(degrees, e.Withheld)
	if stored < 0 || withheld < 0 {
		return Item{}, errors.New(`its "erased" or "withheld" is neither "payload" nor "event"`)
	}
	item := Item{
		Entry: ledger.Entry{
			Channel:  schema.Channel{Tenant: tenant, Role: e.Role, Producer: e.Producer},
			Position: e.Position, Received: e.Received, AssignedID: e.AssignedID, Bytes: line,
			Erased: schema.Erasure(max(stored, withheld)), Kept: ledger.Digests{Envelope: e.EnvelopeDigest, Payload: e.PayloadDigest},
			ErasedTime: e.ErasedTime,
		},
		Stored: schema.Erasure(stored), Withheld: schema.Erasure(withheld), Quarantined: e.Quarantined, Context: e.Context,
		salts: ledger.Salts{Envelope: e.EnvelopeSalt, Payload: e.PayloadSalt},
	}
	// Times 2^64 nanoseconds apart would share a leaf.
	if !time.Unix(0, e.Received.UnixNano()).Equal(e.Received) {
		return Item{}, errors.New("its time of receipt is out of range")
	}
	if standIn := item.standIn(); standIn != nil {
		if item.Bytes = e.Raw; !bytes.Equal(line, standIn) {
			return Item{}, errors.New("it should be " + string(standIn))
		}
	} else if !restore(line, e.LF, '\n') || !restore(line, e.CR, '\r') {
		return Item{}, errSeal
	}
	if item.hash(); binary.BigEndian.Uint32(item.leaf[:]) != e.Seal {
		return Item{}, errSeal
	}
	return item, nil
}

func restore(line []byte, offsets []int, character byte) bool {
	for _, at := range offsets {
		if at < 0 || at >= len(line) || line[at] != ' ' {
			return false
		}
		line[at] = character
	}
	return true
}
