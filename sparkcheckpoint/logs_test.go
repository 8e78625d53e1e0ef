package sparkcheckpoint_test

import (
	"testing"

	"lag_exporter/sparkcheckpoint"
)

func TestOnlyChangedFilesAreFetched(t *testing.T) {
	inEachStore(t, func(t *testing.T, f *fixture) {
		lists := int64(3) // the stamp and the two logs
		if f.location.S3.Endpoint != "" {
			lists = 1
		}
		s := f.put(committed("", 950, 1050), numbered("state/0/%d.delta", 100)).source(t)
		f.expectCost(t, s, 1+lists, 2) // with the search and the metadata
		f.expectCost(t, s, 1, 0)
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

func TestCheckpointThatShrinksCostsOneListAgain(t *testing.T) {
	output := numbered("date=%d/part-0", 1000)
	f := s3Fixture(t).put(committed("", 1, 1), output)
	s := f.source(t)
	expect(t, s, "q t/0=10")
	f.expectCost(t, s, 2, 0)
	f.delete(output)
	for range sparkcheckpoint.RescanEvery {
		expect(t, s, "q t/0=10")
	}
	f.expectCost(t, s, 1, 0)
}
