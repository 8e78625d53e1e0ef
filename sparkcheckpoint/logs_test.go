package sparkcheckpoint

import (
	"fmt"
	"testing"
	"time"
)

func TestOnlyChangedFilesAreFetched(t *testing.T) {
	inEachStore(t, func(t *testing.T, f *fixture) {
		lists := int64(2)
		if f.location.S3.Endpoint != "" {
			lists = 1
		}
		s := f.put(committed("", 950, 1050), numbered("state/0/%d.delta", 100)).source(t)
		f.expectCost(t, s, 1+lists, 2) // with the walk and the metadata
		f.expectCost(t, s, lists, 0)
		f.put(files{"offsets/1051": v1(at("t", 10510))})
		f.expectCost(t, s, lists, 1)
		f.put(files{"commits/1051": commit})
		f.expectCost(t, s, lists, 0)
		f.put(files{"offsets/1052": v1(at("t", 10520)), "commits/1052": commit, "offsets/1053": v1(at("t", 10530))})
		f.expectCost(t, s, lists, 2)
		expect(t, s, "q t/0=10520>10530")
	})
}

func TestOpenFirstBatchCostsOneList(t *testing.T) {
	f := s3Fixture(t).put(files{"offsets/0": v1(at("t", 9)), "sources/0/0": began(at("t", 5))})
	s := f.source(t)
	expect(t, s, "q t/0=5>9")
	f.expectCost(t, s, 1, 0)
}

func TestNewestBatchIsFoundHoweverLongTheListing(t *testing.T) {
	for _, test := range []struct {
		name  string
		files files
		lists int64
	}{
		{"checksums beside the batches", join(committed("", 950, 1050), numbered("offsets/.%d.crc", 100), numbered("commits/.%d.crc", 100)), 1},
		{"sink output between the logs", join(committed("", 1049, 1050), numbered("date=%d/part-0", 1000)), 2},
		{"logs of several pages", committed("", 0, 1050), 4},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := s3Fixture(t).put(test.files)
			s := f.source(t)
			expect(t, s, "q t/0=10500")
			f.expectCost(t, s, test.lists, 0)
		})
	}
}

func TestUnorderedPageProvesNothing(t *testing.T) {
	if passesOffsets([]entry{{name: "offsets/1"}, {name: "commits/1"}, {name: "state/0"}}) {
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
		var offsets, commits []entry
		for id, times := range test.batches {
			offsets = append(offsets, entry{name: fmt.Sprint(id), modified: times[0] * 1e9})
			commits = append(commits, entry{name: fmt.Sprint(id), modified: times[1] * 1e9})
		}
		if got := (logs{offsets: newLog(offsets, ""), commits: newLog(commits, "")}).rhythm(); got != test.want {
			t.Errorf("%s: the rhythm is %v, want %v", test.name, got, test.want)
		}
	}
}
