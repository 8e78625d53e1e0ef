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

func TestOnlyAGapInBothLogsIsAsynchronousProgress(t *testing.T) {
	log := func(ids ...int64) (l batchLog) {
		for _, id := range ids {
			l = append(l, batch{Entry{Name: fmt.Sprint(id)}, id})
		}
		return l
	}
	for _, test := range []struct {
		name             string
		offsets, commits batchLog
		want             bool
	}{
		{"every batch", log(4, 5, 6), log(4, 5), false},
		{"some batches", log(0, 7, 14), log(0, 7, 14), true},
		{"the first gap, in flight", log(0, 1, 7), log(0, 1), true},
		{"slow batches after quick ones", log(0, 7, 8, 9), log(0, 7, 8, 9), true},
		{"offsets are being purged", log(2, 5, 6), log(1, 2, 3, 4, 5, 6), false},
		{"commits are being purged", log(5, 6), log(2, 5, 6), false},
	} {
		if got := (logs{offsets: test.offsets, commits: test.commits}).skipsBatches(); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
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
