package sparkcheckpoint

import (
	"fmt"
	"testing"
	"time"
)

func TestUnorderedPageProvesNothing(t *testing.T) {
	if passesOffsets([]Entry{{Name: "offsets/1"}, {Name: "commits/1"}, {Name: "state/0"}}) {
		t.Error("an unordered page was taken as complete")
	}
}

func TestRhythm(t *testing.T) {
	for _, test := range []struct {
		name    string
		batches [][2]int64 // planned and committed, in seconds
		want    time.Duration
	}{
		{"too few commits", [][2]int64{{0, 1}, {60, 61}}, 0},
		{"hourly trigger", [][2]int64{{0, 5}, {3600, 3605}, {7200, 7205}}, time.Hour},
		{"one idle night", [][2]int64{{0, 1}, {10, 11}, {20, 21}, {40000, 40001}}, 10 * time.Second},
		{"one long batch", [][2]int64{{0, 1}, {10, 11}, {20, 21}, {30, 630}}, 10 * time.Minute},
	} {
		var offsets, commits []Entry
		for id, times := range test.batches {
			offsets = append(offsets, Entry{Name: fmt.Sprint(id), Modified: times[0] * 1e9})
			commits = append(commits, Entry{Name: fmt.Sprint(id), Modified: times[1] * 1e9})
		}
		if got := (logs{offsets: newLog(offsets, ""), commits: newLog(commits, "")}).rhythm(); got != test.want {
			t.Errorf("%s: the rhythm is %v, want %v", test.name, got, test.want)
		}
	}
}
