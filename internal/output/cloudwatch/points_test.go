package cloudwatch

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

func (f *fixture) wantPublished(want ...string) {
	f.t.Helper()
	if got := f.published(); !slices.Equal(got, want) {
		f.t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTotalsHaveMSKsNames(t *testing.T) {
	simulate(t, []lag.Group{group("billing", 2)}, func(f *fixture) {
		f.use(totals)
		f.wantPublished(
			"SumOffsetLag Count Cluster Name=default Consumer Group=billing Topic=orders 10",
			"MaxOffsetLag Count Cluster Name=default Consumer Group=billing Topic=orders 5",
			"EstimatedMaxTimeLag Seconds Cluster Name=default Consumer Group=billing Topic=orders 1.5",
		)
	})
}

func TestZeroIsPublishedAndUnknownIsNot(t *testing.T) {
	partial := group("billing", 0)
	partial.Topics = []lag.Topic{{Name: "orders", Lag: lag.Unknown, MaxLag: lag.Unknown, MaxTimeLag: lag.Unknown, Partitions: []lag.Partition{
		{ID: 0},
		{ID: 1, Lag: 7, TimeLag: lag.Unknown},
		{ID: 2, Lag: lag.Unknown, TimeLag: lag.Unknown},
	}}}
	unreadable := lag.Group{ID: "denied", Name: "denied", Err: errors.New("denied"), Settings: &lag.Settings{}}
	simulate(t, []lag.Group{partial, unreadable}, func(f *fixture) {
		f.use(detailed)
		f.wantPublished(
			"OffsetLag Count Cluster Name=default Consumer Group=billing Topic=orders Partition=0 0",
			"EstimatedTimeLag Seconds Cluster Name=default Consumer Group=billing Topic=orders Partition=0 0",
			"OffsetLag Count Cluster Name=default Consumer Group=billing Topic=orders Partition=1 7",
		)
	})
}

func TestLowerBoundIsLeftOut(t *testing.T) {
	for condition, want := range map[lag.Condition][]string{
		lag.StaleEnd:         nil,
		lag.UncountedRecords: nil,
		lag.TimeUnknown:      {"SumOffsetLag", "MaxOffsetLag", "OffsetLag"},
		lag.Unowned:          {"SumOffsetLag", "MaxOffsetLag", "EstimatedMaxTimeLag", "OffsetLag", "EstimatedTimeLag"},
	} {
		topics := group("billing", 1).Topics
		topics[0].Conditions, topics[0].Partitions[0].Conditions = condition, condition
		var got []string
		for _, p := range appendTopics(nil, reader{}, topics, true) {
			got = append(got, p.metric.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", condition, got, want)
		}
	}
}

func TestSettingsChooseTheSeries(t *testing.T) {
	all := groups("app-a", "app-b", "app-test", "other")
	all[1].Settings.TotalsOnly = true
	c := Config{ClusterName: "given", Partitions: true, Groups: setting.Filter{Include: regexp.MustCompile("^app"), Exclude: regexp.MustCompile("test")}}
	counts := map[reader]int{}
	for _, p := range c.points([]*lag.Snapshot{{Groups: all}, {Cluster: "named", Groups: all[:1]}}) {
		counts[p.reader]++
	}
	if len(counts) != 3 || counts[reader{"given", "app-a"}] != 5 || counts[reader{"given", "app-b"}] != 3 || counts[reader{"named", "app-a"}] != 5 {
		t.Errorf("series by group: %v", counts)
	}
}

func TestANameThatCloudWatchWouldRefuseIsLeftOutAndLoggedOnce(t *testing.T) {
	bad := []string{"café", "cafè", "tab\there", "del\x7f", "  ", strings.Repeat("x", 1025)}
	good := []string{"caf?", "caf", "", `""`, "caf\xff", "s3://lake/orders", strings.Repeat("x", 1024)}
	simulate(t, groups(slices.Concat(bad, good)...), func(f *fixture) {
		f.use(totals)
		if distinct := slices.Compact(slices.Sorted(slices.Values(f.published()))); len(distinct) != 3*len(good) {
			t.Errorf("groups have merged or are missing: %q", distinct)
		}
		f.pass(3 * time.Hour)
		const rounds = 1 + 3*60
		f.wantPoints(rounds*3*len(good), 0, rounds*3*len(bad))
		f.wantLog("group=café", "group=cafè", `group="tab\there"`, "group=del", `group="  "`, "group=xxx")
	})
}
