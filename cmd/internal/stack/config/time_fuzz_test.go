package config

import (
	"testing"
	"time"
)

// FuzzTypedTime checks that a time, printed and typed again, is the same.
func FuzzTypedTime(f *testing.F) {
	for _, typed := range []string{"2026-03-01 09:00", "2026-03-01t09:00:00.5+02:00", "7d ago", "now", "-1h"} {
		f.Add(typed)
	}
	now := time.Date(2026, 3, 8, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, typed string) {
		got, err := ParseTime(typed, now)
		if err != nil || got.Year() < 0 || got.Year() > 9999 {
			return
		}
		if again, err := ParseTime(got.Format(time.RFC3339Nano), now); err != nil || !again.Equal(got) {
			t.Errorf("%q is %v, and then %v, %v", typed, got, again, err)
		}
	})
}
