package replay

import (
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// How many records are read. The first to be stored count, so later ones cannot push them out.
const (
	// maxSameID is for those that share an id.
	maxSameID = 32
	// maxActions and maxExecutions are for those of one operation, from each role.
	maxActions    = 100
	maxExecutions = 1000
)

// found is what one key finds.
type found struct {
	// records has, in order of position, those that are within the limits. cut is the first that is not, or nil.
	records []*schema.Record
	cut     *schema.Record
	// events is in the order of [Compare], forged ones included.
	events      []*schema.Record
	tombstones  []*schema.Record
	quarantined []*schema.Record
}

var nothing = &found{}

// withinLimits returns the records of a key that are read, and the first that is not, or nil.
func withinLimits(key schema.Key, records []*schema.Record) (kept []*schema.Record, cut *schema.Record) {
	switch {
	case key.Kind == schema.ByID && len(records) > maxSameID:
		return records[:maxSameID], records[maxSameID]
	case key.Kind != schema.ByOperation || len(records) <= maxActions:
		return records, nil
	}
	actions, executions := map[schema.Role]int{}, map[schema.Role]int{}
	for _, record := range records {
		over := false
		if node, ok := record.Event.(*schema.Provenance); ok && node.Kind == schema.KindAction {
			actions[record.Role]++
			over = actions[record.Role] > maxActions
		} else if is[schema.Execution](record) {
			executions[record.Role]++
			over = executions[record.Role] > maxExecutions
		}
		if !over {
			kept = append(kept, record)
		} else if cut == nil {
			cut = record
		}
	}
	return kept, cut
}

func sortOut(records []*schema.Record) *found {
	if len(records) == 0 {
		return nothing
	}
	if only := records[0]; len(records) == 1 && only.Event != nil && only.Role != schema.System {
		return &found{records: records, events: slices.Clip(records)}
	}
	result := &found{records: records, events: make([]*schema.Record, 0, len(records))}
	for _, record := range records {
		switch {
		case record.Role == schema.System:
		case record.Erased == schema.WhollyErased:
			result.tombstones = append(result.tombstones, record)
		case record.Event == nil:
			result.quarantined = append(result.quarantined, record)
		default:
			result.events = append(result.events, record)
		}
	}
	slices.SortFunc(result.events, Compare)
	result.events = withoutRepeats(result.events)
	return result
}
