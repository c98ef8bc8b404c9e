package text

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
)

// Metrics lays out each metric's total, with its intervals and groups below it.
func Metrics(metrics []*api.Metric) *Table {
	table := NewTable("METRIC", "VALUE", "OF", "NOTE")
	for _, metric := range metrics {
		add := func(indent, name string, total api.Figure, series []api.Point) {
			table.figureRow(indent+name, metric.Unit, total)
			for _, point := range series {
				table.figureRow(indent+"  "+words.Timestamp(point.Time), metric.Unit, point.Figure)
			}
		}
		add("", metric.Name, metric.Figure, metric.Series)
		for _, group := range metric.Groups {
			var labels []string
			for _, dimension := range metric.By {
				labels = append(labels, cmp.Or(group.Labels[dimension], "(no "+dimension+")"))
			}
			add("  ", strings.Join(labels, ", "), group.Figure, group.Series)
		}
		if metric.MoreGroups > 0 {
			table.TonedRow(Faint, fmt.Sprintf("  and %d more", metric.MoreGroups))
		}
	}
	return table
}

func (t *Table) figureRow(name string, unit api.Unit, f api.Figure) {
	shown, tone := f.Words(unit), Plain
	if shown.Doubtful {
		tone = Warning
	}
	t.paintedRow(Plain.Paint(name), Plain.Paint(shown.Value), Faint.Paint(shown.Of), tone.Paint(shown.Note))
}
