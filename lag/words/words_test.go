package words

import (
	"testing"
	"time"
)

func TestBriefUsesAtMostTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", time.Millisecond: "1s", 90 * time.Second: "1m 30s", time.Hour + 59*time.Second: "1h", 50 * time.Hour: "2d 2h",
	} {
		if got := Brief(d); got != want {
			t.Errorf("Brief(%v) = %q, want %q", d, got, want)
		}
	}
}
