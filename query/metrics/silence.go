package metrics

import (
	"maps"
	"slices"
	"time"

	"github.com/backtrail/backtrail/query/api"
)

// lastHeard holds each producer's latest time, in Unix milliseconds.
type lastHeard map[[2]string]int64

// add takes cells whose last two labels are the producer and its role.
func (h lastHeard) add(cells ...*cell) lastHeard {
	for _, c := range cells {
		producer := [2]string(c.Labels[len(c.Labels)-2:])
		if last, known := h[producer]; !known || c.Last > last {
			h[producer] = c.Last
		}
	}
	return h
}

// end is the time that silence is measured up to.
func (m *measurement) end() time.Time {
	if !m.Until.IsZero() && m.Until.Before(m.now) {
		return m.Until
	}
	return m.now
}

// silenceAt returns the longest silence at a time.
func (m *measurement) silenceAt(at time.Time, heard lastHeard) api.Figure {
	if len(heard) == 0 {
		return api.Figure{}
	}
	longest := min(at.UnixMilli(), m.end().UnixMilli()) - slices.Min(slices.Collect(maps.Values(heard)))
	return api.Figure{Value: new(float64(max(longest, 0)) / 1000)}
}
