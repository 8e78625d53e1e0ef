package sparkcheckpoint_test

import (
	"regexp"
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

func TestLocationChoosesSourcesAndTopics(t *testing.T) {
	f := folderFixture(t).put(files{"offsets/0": v2("eu:"+at("t", 1), "us:"+at("t", 7), "log:"+at("u", 3)), "commits/0": commit})
	f.location.Sources = []string{" us, log"}
	expect(t, f.source(t), "q t/0=7 u/0=3")
	f.location.Topics.Exclude = regexp.MustCompile("^u$")
	expect(t, f.source(t), "q t/0=7")
}

func TestSubscribePatternAppliesToTheSourcesThatMatchIt(t *testing.T) {
	f := folderFixture(t).put(files{"offsets/0": v1(at("logs-1", 1), at("orders", 7)), "commits/0": commit})
	f.location.SubscribePattern = regexp.MustCompile("logs-.|__.*")
	sources := expect(t, f.source(t), "q logs-1/0=1 orders/0=7")[0].Query.Sources
	if sources[1].Subscribes != nil {
		t.Error("the pattern applies to a source of other topics")
	}
	for topic, want := range map[string]bool{"logs-2": true, "logs-22": false, "old-logs-2": false, "__consumer_offsets": false} {
		if sources[0].Subscribes(topic) != want {
			t.Errorf("subscribing to %s is %t", topic, !want)
		}
	}
}

func TestSourceWatchesWhatLiesInItsLocations(t *testing.T) {
	m := newMemoryStore()
	s := sourceOf(t, sparkcheckpoint.Location{URL: "s3://b/chk/", Store: m}, sparkcheckpoint.Location{URL: "/jobs/*/chk", Store: m})
	for url, want := range map[string]bool{"s3://b/chk": true, "s3://b/chk/a": true, "s3://b/chk2": false, "/jobs/a/chk": true, "/other": false} {
		if s.Watches(url) != want {
			t.Errorf("watching %s is %t", url, !want)
		}
	}
}
