package words

import (
	"time"

	"github.com/dustin/go-humanize"
)

type integer interface {
	~int | ~int64 | ~uint32 | ~uint64
}

// Number writes n with commas.
func Number[N integer](n N) string { return humanize.Comma(int64(n)) }

// Count writes n with a noun whose plural ends in s: "1 event", "1,200 events".
func Count[N integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// DateTime writes t in UTC to the second, as pages and the report show it.
func DateTime(t time.Time) string { return t.UTC().Format(time.DateTime) }

// Timestamp writes t in UTC as RFC 3339, which commands take back as a flag.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
