package sparkcheckpoint_test

import (
	"testing"

	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/stores"
)

func TestFiltersApplyBeforeAnythingIsFetched(t *testing.T) {
	f := s3Fixture(t).put(queriesIn("a", "b"), files{"b/offsets/1": v1(at("t", 1), at("u", 2))})
	s := f.sourceWith(t, sparkcheckpoint.Options{
		KeepQuery: func(id string) bool { return id == "q/b" },
		KeepTopic: func(topic string) bool { return topic == "u" },
	})
	f.expectCost(t, s, 4, 2)
	expect(t, s, "q/b u/0=2")
	expect(t, f.sourceWith(t, sparkcheckpoint.Options{KeepQuery: func(string) bool { return false }}), "")
}

func TestOverlappingLocationsGiveEachIDOnce(t *testing.T) {
	f := s3Fixture(t).put(queriesIn("a"))
	f.location.Name = ""
	inner := stores.Location{URL: "s3a://bucket/top/a/", S3: f.location.S3}
	expect(t, f.sourceWith(t, sparkcheckpoint.Options{}, inner, f.location), "s3a://bucket/top/a t/0=10")
}
