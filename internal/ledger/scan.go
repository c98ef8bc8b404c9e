package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Scanned is what can be told of received bytes without validating them as an
// event. Leaves and positions rest on it alone, so that a change of validator
// moves nothing.
type Scanned struct {
	// ID and OperationID are the top-level members of those names, if they are
	// strings or numbers.
	ID, OperationID string

	bytes   []byte
	payload []span
}

type span struct{ start, end int }

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// Scan finds the ids and the payload in data. The result refers to data.
func Scan(data []byte) Scanned {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

	opaque := Scanned{bytes: data}
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return opaque
	}
	scanned := opaque
	var name []byte
	for decoder.PeekKind() != '}' {
		quoted, err := decoder.ReadValue()
		if err != nil {
			return opaque
		}
		name, _ = jsontext.AppendUnquote(name[:0], quoted) // bad UTF-8 is replaced, and matches no name of ours
		value, err := decoder.ReadValue()
		if err != nil {
			return opaque
		}
		scanned.note(name, value, int(decoder.InputOffset()))
	}
	if _, err := decoder.ReadToken(); err != nil || len(bytes.Trim(data[decoder.InputOffset():], " \t\r\n")) > 0 {
		return opaque
	}
	return scanned
}

func (s *Scanned) note(name []byte, value jsontext.Value, end int) {
	switch string(name) {
	case "id":
		s.ID = identifier(value)
	case "operation_id":
		s.OperationID = identifier(value)
	case "content", "input":
		if value.Kind() != 'n' {
			s.payload = append(s.payload, span{end - len(value), end})
		}
	}
}

func identifier(value jsontext.Value) string {
	switch value.Kind() {
	case '0':
		return string(value)
	case '"':
		text, _ := jsontext.AppendUnquote(make([]byte, 0, 64), value)
		return string(text)
	default:
		return ""
	}
}

// HasPayload reports whether there is a "content" or an "input".
func (s Scanned) HasPayload() bool { return len(s.payload) > 0 }

// Envelope returns a copy of the bytes with null in place of each payload value.
func (s Scanned) Envelope() []byte { return s.appendEnvelope(nil) }

func (s Scanned) appendEnvelope(data []byte) []byte {
	from := 0
	for _, value := range s.payload {
		data = append(append(data, s.bytes[from:value.start]...), "null"...)
		from = value.end
	}
	return append(data, s.bytes[from:]...)
}

// Digests returns the salted digests of the envelope and the payload.
func (s Scanned) Digests(salts Salts) Digests {
	scratch := make([]byte, 0, 2048)
	digests := Digests{Envelope: sha256.Sum256(s.appendEnvelope(append(scratch, salts.Envelope[:]...)))}
	if s.HasPayload() {
		data := append(scratch, salts.Payload[:]...)
		for _, value := range s.payload {
			data = appendText(binary.BigEndian.AppendUint32(data, uint32(value.start)), s.bytes[value.start:value.end])
		}
		digests.Payload = sha256.Sum256(data)
	}
	return digests
}
