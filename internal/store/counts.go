package store

import "context"

// countedColumns are the fields of an event that a column holds for every type, by name.
var countedColumns = map[string]string{
	"event":     "if(quarantine != '', 'quarantined', event)",
	"principal": "principal",
	"producer":  "producer",
	"role":      "role",
}

// CanCountBy reports whether [View.CountEventsBy] takes a field.
func CanCountBy(field string) bool { return countedColumns[field] != "" }

// CountEventsBy visits each value of a field with the number of events that have
// it, among those that meet a condition. An absent value is "".
func (v *View) CountEventsBy(
	ctx context.Context, field string, visit func(value string, count uint64) error, condition string, args ...any,
) error {
	var value string
	var count uint64
	return v.Query(ctx, func(row Scanner) error {
		if err := row.Scan(&value, &count); err != nil {
			return err
		}
		return visit(value, count)
	}, "SELECT toString("+countedColumns[field]+") AS counted, count() FROM events WHERE "+condition+" GROUP BY counted", args...)
}
