package payload

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Time reads a date and time of ISO 8601, in UTC unless it has a zone, or the
// seconds or milliseconds since 1970. Anything else gives the zero time.
func Time(written string) time.Time {
	if number, err := strconv.ParseFloat(written, 64); err == nil {
		switch {
		case number >= 1e9 && number < 9e9:
			return time.UnixMicro(int64(math.Round(number * 1e6)))
		case number >= 1e12 && number < 9e12:
			return time.UnixMilli(int64(number))
		}
		return time.Time{}
	}
	written = strings.ReplaceAll(strings.Replace(written, " ", "T", 1), " ", "")
	for _, zone := range []string{"Z07:00", "Z0700", "Z07", ""} {
		if at, err := time.Parse("2006-01-02T15:04:05"+zone, written); err == nil {
			return at
		}
	}
	return time.Time{}
}
