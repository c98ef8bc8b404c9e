package order

import "github.com/backtrail/backtrail/schema"

// TypeErasureCompleted is the event which says that an erasure's bytes are in no table, part or stream file.
const TypeErasureCompleted schema.Type = "backtrail.erasure_completed"

// Completion names the erasure that is complete.
type Completion struct {
	ErasureID string `json:"erasure_id"`
}

// Event returns the ledger event. It is always the same bytes, so it is recorded once.
func (c Completion) Event() (schema.Event, error) {
	event, err := encode(schema.Envelope{Type: TypeErasureCompleted, ID: c.ErasureID + "/completed"}, c, note{})
	if err == nil {
		event.Common().Content = nil
	}
	return event, err
}

// ReadCompletion is [ReadErasure] for a completion.
func ReadCompletion(record *schema.Record) (Completion, error) {
	c, _, err := decode[Completion](record, TypeErasureCompleted)
	return c, err
}
