package report

import (
	"context"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/internal/store"
)

// The chart's area, in the units of its viewBox.
const (
	chartWidth  = 1000
	chartHeight = 100
	mostBars    = 125
)

// chart shows how many events each stretch of the period has, so that a silence stands out.
type chart struct {
	Step       string
	Start, End time.Time
	Most       uint64
	Silent     int
	Bars       []bar
}

type bar struct {
	Start               time.Time
	Events              uint64
	X, Y, Width, Height float64
}

// span returns the period, with the first event and the present in place of open ends.
func (r *report) span() (start, end time.Time) {
	start, end = r.Period.Since, r.Period.Until
	if start.IsZero() {
		start = r.Record.First
	}
	if end.IsZero() || end.After(r.Now) {
		end = time.Unix(max(r.Now.Unix(), r.Record.Last.Unix())+1, 0)
	}
	return start, end
}

// silence is a stretch with no event.
type silence struct{ Start, End time.Time }

// readSilences finds those of a day or more. What lies in the future is no silence.
func (r *report) readSilences(ctx context.Context, view *store.View) error {
	if r.Record.Events == 0 {
		return nil
	}
	last, end := r.span()
	reach := func(next time.Time) {
		if next.After(r.Now) {
			next = r.Now
		}
		if next.Sub(last) >= 24*time.Hour {
			r.Silences.add(silence{last, next})
		}
	}
	// No such stretch fits between two events of one day.
	err := view.EachActiveDay(ctx, store.Period(r.Period), func(earliest, latest time.Time) {
		reach(earliest)
		last = latest
	})
	reach(end)
	return err
}

func (r *report) readActivity(ctx context.Context, view *store.View) error {
	if r.Record.Events == 0 {
		return nil
	}
	start, end := r.span()
	seconds, name := stepFor(end.Unix() - start.Unix())
	first := floorDivide(start.Unix(), seconds)
	c := &chart{Step: name, Start: start, End: end, Bars: make([]bar, floorDivide(end.Add(-1).Unix(), seconds)-first+1)}
	err := view.CountByInterval(ctx, store.Period(r.Period), first*seconds, seconds, func(index int64, events uint64) {
		c.Bars[min(max(index, 0), int64(len(c.Bars)-1))].Events += events
	})
	for _, b := range c.Bars {
		c.Most = max(c.Most, b.Events)
	}
	for i := range c.Bars {
		b, pitch := &c.Bars[i], chartWidth/float64(len(c.Bars))
		if b.Events == 0 {
			c.Silent++
		}
		b.Start, b.Width, b.X = time.Unix((first+int64(i))*seconds, 0), 0.8*pitch, (float64(i)+0.1)*pitch
		b.Height = max(chartHeight*float64(b.Events)/float64(max(c.Most, 1)), 2)
		b.Y = chartHeight - b.Height
	}
	r.Activity = c
	return err
}

// stepFor returns the length of a bar in seconds, and in words, for a period of some seconds.
func stepFor(period int64) (int64, string) {
	const hour, day = 3600, 24 * 3600
	switch days := period/mostBars/day + 1; {
	case period <= 3*day:
		return hour, "hour"
	case days == 1:
		return day, "day"
	default:
		return days * day, fmt.Sprintf("%d days", days)
	}
}

func floorDivide(a, b int64) int64 { return (a - (a%b+b)%b) / b }
