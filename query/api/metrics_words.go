package api

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// FigureWords is a [Figure] as people read it.
type FigureWords struct {
	// Of is what the value was taken over, and Note what else to know of it.
	Value, Of, Note string
	// Doubtful is set if the value leaves something out.
	Doubtful bool
}

// Words formats the figure as the command line, the pages and the report show it.
func (f Figure) Words(unit Unit) FigureWords {
	shown := FigureWords{Value: "no data"}
	if f.Value != nil {
		shown.Value = amount(unit, *f.Value)
	}
	if f.Denominator != nil {
		if shown.Of = humanize.Comma(int64(*f.Denominator)); unit == UnitRatio && f.Numerator != nil {
			shown.Of = humanize.Commaf(*f.Numerator) + " / " + shown.Of
		}
	}
	var notes []string
	warn := func(count *uint64, what string) {
		if count != nil && *count > 0 {
			notes, shown.Doubtful = append(notes, humanize.Comma(int64(*count))+" "+what), true
		}
	}
	warn(f.Gaps, "with gaps")
	warn(f.Uncertain, "more uncertain")
	warn(f.NeverEnding, "more without an end")
	if f.PerHour != nil {
		notes = append(notes, fmt.Sprintf("%.1f answers an hour", *f.PerHour))
	}
	if f.MedianSeconds != nil {
		notes = append(notes, "median "+amount(UnitSeconds, *f.MedianSeconds)+" to answer")
	}
	shown.Note = strings.Join(notes, ", ")
	return shown
}

// amount never rounds a share to none or all of it.
func amount(unit Unit, value float64) string {
	const day = 24 * 60 * 60
	switch {
	case unit == UnitRatio && value > 0 && value < 0.0001:
		return "<0.01%"
	case unit == UnitRatio && value < 1 && value > 0.9999:
		return ">99.99%"
	case unit == UnitRatio:
		return fmt.Sprintf("%.2f%%", 100*value)
	case unit == UnitSeconds && value >= 2*day:
		return humanize.CommafWithDigits(value/day, 1) + " days"
	case unit == UnitSeconds:
		return (time.Duration(math.Round(value)) * time.Second).String()
	}
	return humanize.Commaf(value)
}
