package sparkcheckpoint

import (
	"fmt"
	"testing"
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
