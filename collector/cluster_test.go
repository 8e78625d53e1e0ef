package collector

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lag_exporter/internal/testcluster"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/stores"
)

func oneTopic(t *testing.T, config testcluster.Config, partitions int32) *testcluster.Fixture {
	f := testcluster.New(t, config)
	f.CreateTopic("t", partitions)
	return f
}

func TestLagFollowsTheLogWhileTheConsumerIsStopped(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 3)
	f.ProduceAt("t", 0, testcluster.Times(360, time.Now().Add(-6*time.Hour), time.Minute)...)
	f.Produce("t", 1, 5)
	f.Commit("g", "t", testcluster.Offsets{0: 60, 1: 5})
	e := watch(t, f)
	got := e.await(samples{
		"OffsetLag g 0 t": 300, "OffsetLag g 1 t": 0, "OffsetLag g 2 t": absent, "EstimatedTimeLag g 1 t": 0,
		"SumOffsetLag g t": 300, "MaxOffsetLag g t": 300, "offsets g t": 65, "kafka_topic_end_offsets t": 365,
		"info g consumer Empty": 1, "up g": 1, "members g": 0, "partition_conditions time_unknown g t": absent,
	})
	if age := got["EstimatedTimeLag g 0 t"]; age < 0.98*5*3600 || age > 1.02*5*3600 || age != got["EstimatedMaxTimeLag g t"] {
		t.Errorf("time lag = %v, want five hours", age)
	}
	f.Produce("t", 1, 100)
	e.expect(samples{"OffsetLag g 1 t": 100, "SumOffsetLag g t": 400})
}

func TestBusyConsumerIsNeverShownAheadOrBelowItsLag(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.Produce("t", 0, 20)
	f.Commit("g", "t", testcluster.Offsets{0: 0})
	var stop atomic.Bool
	done := make(chan error)
	go func() {
		var err error
		for n := int64(1); !stop.Load() && err == nil; n++ {
			if err = f.Client.Produce(t.Context(), "t", 0, time.Now()); err == nil {
				err = f.Client.Commit(t.Context(), "g", "t", testcluster.Offsets{0: n})
			}
		}
		done <- err
	}()
	e := watch(t, f)
	for range 100 {
		if lag := e.scrape()["OffsetLag g 0 t"]; lag < 20 {
			t.Errorf("lag = %v for a consumer held 20 behind", lag)
		}
	}
	stop.Store(true)
	f.Must(<-done)
}

func TestSteadyCollectionSendsAFixedNumberOfRequestsPerBroker(t *testing.T) {
	for _, groups := range []int{30, 300} {
		f, _ := orders(t, testcluster.Config{})
		for i := range groups {
			f.Commit(fmt.Sprint("g", i), "orders", testcluster.Offsets{0: int64(i % 10), 1: 1, 2: 10})
		}
		e := watch(t, f)
		e.warmUp()
		f.ResetRequests()
		e.expect(samples{"lag_exporter_groups": float64(groups + 3)})
		want := map[kmsg.Key]int{kmsg.Metadata: 1, kmsg.ListGroups: 3, kmsg.OffsetFetch: 3, kmsg.ListOffsets: 6}
		got := f.Requests()
		delete(got, kmsg.ApiVersions) // of a new connection
		if !maps.Equal(got, want) {
			t.Errorf("%d groups: requests = %v, want %v", groups, got, want)
		}
	}
}

func TestSearchesKeepToTheirBudget(t *testing.T) {
	for _, budget := range []int{0, 10} {
		f := oneTopic(t, testcluster.Config{}, 30)
		offsets := testcluster.Offsets{}
		for p := range int32(30) {
			f.ProduceAt("t", p, testcluster.Times(10, time.Now().Add(-time.Hour), time.Minute)...)
			offsets[p] = 5
		}
		f.Commit("g", "t", offsets)
		e := watch(t, f, func(c *ClusterConfig, _ *Options) { c.MaxLookups = budget })
		got := e.expect(samples{"SumOffsetLag g t": 150})
		if n := got["lag_exporter_time_lookups_total"]; n > float64(budget) || got["partition_conditions time_unknown g t"] < 20 {
			t.Errorf("%v look-ups on a budget of %d", n, budget)
		}
		if budget > 0 {
			e.await(samples{"partition_conditions time_unknown g t": absent})
		}
	}
}

func TestSlowSearchesTakeATenthOfABrokersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const partitions, answer, watched = 600, 400 * time.Millisecond, 30 * time.Second
		f := oneTopic(t, testcluster.Config{Brokers: 1, InMemory: true}, partitions)
		offsets := testcluster.Offsets{}
		for p := range int32(partitions) {
			f.ProduceAt("t", p, testcluster.Times(10, time.Now().Add(-time.Hour), time.Minute)...)
			offsets[p] = 5
		}
		f.Commit("g", "t", offsets)
		f.Delay(0, kmsg.ListOffsets, answer)
		e := watch(t, f)
		for end := time.Now().Add(watched); time.Now().Before(end); time.Sleep(time.Second) {
			e.scrape()
		}
		spent := time.Duration(e.scrape()["lag_exporter_time_lookups_total"]/firstLookups) * answer
		if allowed := mostSearchTime + watched/searchTimeShare; spent < allowed-2*answer || spent > allowed+2*answer {
			t.Errorf("searches took %v of %v, want about %v", spent, watched, allowed)
		}
	})
}

func TestDrainedPartitionsCostNoSearchOrFetch(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.Produce("t", 0, 10)
	f.Commit("g", "t", testcluster.Offsets{0: 3})
	_, err := kadm.NewClient(f.Kafka).DeleteRecords(t.Context(), kadm.Offsets{"t": {0: {Topic: "t", At: 10}}})
	f.Must(err)
	watch(t, f).expect(samples{
		"OffsetLag g 0 t": 0, "EstimatedTimeLag g 0 t": 0, "expired_records g t": 7,
		"lag_exporter_time_lookups_total": 0, "lag_exporter_kafka_requests_total Fetch": absent,
	})
}

func TestTransactions(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 3)
	f.Must(f.Begin("t", 0, 5).Commit(t.Context()))
	f.Produce("t", 1, 5)
	f.Must(f.Begin("t", 1, 50).Abort(t.Context()))
	f.Produce("t", 2, 5)
	open := f.Begin("t", 2, 3)
	f.Commit("g", "t", testcluster.Offsets{0: 5, 1: 5, 2: 5})
	e := watch(t, f)
	e.await(samples{
		"OffsetLag g 0 t": 1, "EstimatedTimeLag g 0 t": 0, "OffsetLag g 1 t": 51, "EstimatedTimeLag g 1 t": 0, "OffsetLag g 2 t": 3,
		"partition_conditions only_markers g t": 2, "partition_conditions open_transaction g t": 1,
	})
	f.Must(open.Commit(t.Context()))
	f.Produce("t", 0, 1)
	got := e.await(samples{"partition_conditions only_markers g t": 1, "partition_conditions open_transaction g t": absent})
	if got["EstimatedTimeLag g 0 t"] == 0 {
		t.Error("a record after the marker does not age")
	}
}

func TestMembersOfEveryProtocolAndTheirOwnersAreApartFromLag(t *testing.T) {
	for _, kip848 := range []bool{false, true} {
		f := oneTopic(t, testcluster.Config{}, 2)
		f.CreateTopic("dropped", 1)
		f.Produce("t", 0, 10)
		f.Produce("dropped", 0, 3)
		f.Commit("g", "t", testcluster.Offsets{0: 4})
		f.Commit("g", "dropped", testcluster.Offsets{0: 1})
		member := f.Join(testcluster.MemberConfig{Group: "g", Topics: []string{"t"}, ClientID: "app", KIP848: kip848})
		e := watch(t, f, func(_ *ClusterConfig, o *Options) { o.Owners = true })
		e.await(samples{
			"info g consumer Stable": 1, "members g": 1, "SumOffsetLag g t": 6, "SumOffsetLag g dropped": 2,
			"owner_info app g /127.0.0.1 0 t": 1, "owner_info app g /127.0.0.1 1 t": 1,
			"partition_conditions uncommitted g t": 1, "partition_conditions unowned g dropped": 1, "partition_conditions unowned g t": absent,
		})
		member.Leave()
		e.await(samples{"info g consumer Empty": 1, "members g": 0, "SumOffsetLag g t": 6, "owner_info app g /127.0.0.1 0 t": absent})
		if log := e.log.String(); log != "" {
			t.Errorf("logged: %s", log)
		}
	}
}

func TestAnyGroupIdGivesAValidScrape(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.Produce("t", 0, 20)
	names := map[string]string{
		"": `""`, `""`: `"\"\""`, "\xff": `"\xff"`, "\xfe": `"\xfe"`, "\uFFFD": "\uFFFD",
		"a b": "a b", `a"b\`: `a"b\`, "a\nb": "a\nb", "# a/b:c": "# a/b:c", "app-v": "app-v",
	}
	want := samples{}
	for i, id := range slices.Sorted(maps.Keys(names)) {
		f.Commit(id, "t", testcluster.Offsets{0: int64(i)})
		want["SumOffsetLag "+names[id]+" t"] = float64(20 - i)
	}
	watch(t, f).expect(want)
}

func TestDeletedAndRecreatedThingsLeaveNothingBehind(t *testing.T) {
	f := oneTopic(t, testcluster.Config{Fake: []kfake.Opt{kfake.AllowAutoTopicCreation()}}, 1)
	f.ProduceAt("t", 0, testcluster.Times(100, time.Now().Add(-time.Hour), time.Second)...)
	f.Commit("g", "t", testcluster.Offsets{0: 50})
	f.Commit("gone", "t", testcluster.Offsets{0: 50})
	e := watch(t, f, withCheckpoint(t, "query", `{"t":{"0":10}}`))
	e.warmUp()

	_, err := kadm.NewClient(f.Kafka).DeleteGroup(t.Context(), "gone")
	f.Must(err)
	f.DeleteTopic("t")
	for range 2 { // asking after it must not bring it back
		e.expect(samples{"up gone": absent, "SumOffsetLag g t": absent, "SumOffsetLag query t": absent, "partition_conditions missing_topic query t": 1})
	}
	f.CreateTopic("t", 1)
	f.Produce("t", 0, 200)
	f.Commit("g", "t", testcluster.Offsets{0: 50})
	if age := e.await(samples{"OffsetLag g 0 t": 150, "partition_conditions time_unknown g t": absent})["EstimatedTimeLag g 0 t"]; age > 600 {
		t.Errorf("time lag = %v, which is the old topic's", age)
	}
	f.AddPartitions("t", 1)
	e.expect(samples{"OffsetLag query 1 t": 0, "SumOffsetLag query t": 190})
}

func withCheckpoint(t *testing.T, name, offsets string) func(*ClusterConfig, *Options) {
	dir := t.TempDir()
	for file, text := range map[string]string{"offsets/0": "v1\n{}\n" + offsets, "commits/0": "v1\n{}"} {
		path := filepath.Join(dir, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return func(c *ClusterConfig, _ *Options) {
		c.Sources = append(c.Sources, SourceConfig{Kind: lag.Spark, Name: "checkpoint", Noun: "checkpoint", Open: func(onRequest func(string)) (Source, error) {
			options := sparkcheckpoint.Options{KeepTopic: c.Kafka.KeepTopic}
			return stores.Open([]stores.Location{{Name: name, URL: dir}}, options, onRequest)
		}})
	}
}

func TestSparkQueriesStandBesideGroups(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.Produce("t", 0, 20)
	f.Commit("etl", "t", testcluster.Offsets{0: 1})
	e := watch(t, f, withCheckpoint(t, "etl", `{"t":{"0":15}}`), withCheckpoint(t, "broken", `{"t":{"0":`))
	for range 3 {
		e.expect(samples{
			"SumOffsetLag etl t": 19, "SumOffsetLag spark:etl t": 5, "info spark:etl spark Committed": 1, "members spark:etl": absent,
			"spark_checkpoint_committed_batch_id spark:etl": 0, "spark_checkpoint_inflight_records spark:etl t": 0,
			"up broken": 0, "SumOffsetLag broken t": absent,
		})
	}
	if log := e.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "checkpoint broken") {
		t.Errorf("want one line on the broken checkpoint, got: %s", log)
	}
}

func TestExcludedNamesAreInNoRequest(t *testing.T) {
	f := oneTopic(t, testcluster.Config{}, 1)
	f.CreateTopic("secret", 1)
	for _, name := range []string{"g", "secret"} {
		f.Commit(name, "t", testcluster.Offsets{0: 0})
		f.Commit(name, "secret", testcluster.Offsets{0: 0})
	}
	f.Fake.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		if f.Fake.KeepControl(); strings.Contains(string(req.AppendTo(nil)), "secret") {
			t.Errorf("%s names what is excluded", kmsg.NameForKey(req.Key()))
		}
		return nil, nil, false
	})
	keep := func(name string) bool { return name != "secret" }
	e := watch(t, f, withCheckpoint(t, "query", `{"secret":{"0":0}}`), func(c *ClusterConfig, _ *Options) { c.Kafka.KeepGroup, c.Kafka.KeepTopic = keep, keep })
	e.expect(samples{"SumOffsetLag g t": 0, "SumOffsetLag g secret": absent, "up secret": absent, "SumOffsetLag query secret": absent})
}

func TestNamedGroupIsReadWithoutListing(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	f.Join(testcluster.MemberConfig{Group: groups[1], Topics: []string{"orders"}})
	e := watch(t, f, func(c *ClusterConfig, _ *Options) { c.Kafka.Only = []string{groups[1], "no-such-group"} })
	want := samples{"SumOffsetLag " + groups[1] + " orders": 18, "members " + groups[1]: 1, "lag_exporter_groups": 1}
	if e.expect(want); f.Requests()[kmsg.FindCoordinator] > 0 {
		t.Error("a coordinator was asked for, which would create the offsets topic")
	}
	f.CreateTopic("__consumer_offsets", 1)
	f.ResetRequests()
	if e.expect(want); f.Requests()[kmsg.ListGroups] > 0 {
		t.Error("groups were listed")
	}
}

func TestOldAndLimitedBrokers(t *testing.T) {
	serverless := kversion.V2_8_0()
	for key, version := range map[kmsg.Key]int16{kmsg.OffsetFetch: 7, kmsg.ListOffsets: 6, kmsg.ListGroups: 4, kmsg.DescribeConfigs: -1} {
		serverless.SetMaxKeyVersion(key.Int16(), version)
	}
	for name, versions := range map[string]*kversion.Versions{"2.4": kversion.V2_4_0(), "serverless": serverless} {
		t.Run(name, func(t *testing.T) {
			f, groups := orders(t, testcluster.Config{Fake: []kfake.Opt{kfake.MaxVersions(versions)}})
			want := samples{"members " + groups[0]: 1, "info g0 consumer Empty": 1, "partition_conditions time_unknown g0 orders": absent}
			for i := range 10 {
				f.Commit(fmt.Sprint("g", i), "orders", testcluster.Offsets{0: int64(i)})
				want[fmt.Sprint("SumOffsetLag g", i, " orders")] = float64(10 - i)
			}
			f.Join(testcluster.MemberConfig{Group: groups[0], Topics: []string{"orders"}})
			e := watch(t, f)
			e.await(want)
			_, err := kadm.NewClient(f.Kafka).DeleteGroups(t.Context(), "g1", "g2")
			f.Must(err)
			if e.expect(samples{"up g1": absent, "up g2": absent}); e.log.String() != "" {
				t.Errorf("logged: %s", e.log)
			}
		})
	}
}

func TestOverTheLimitDetailGoesAndTotalsStay(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	watch(t, f, func(_ *ClusterConfig, o *Options) { o.MaxPositions = 7 }).expect(samples{
		"OffsetLag " + groups[1] + " 0 orders": 6, "OffsetLag " + groups[2] + " 0 orders": absent,
		"SumOffsetLag " + groups[2] + " orders": 18, "lag_exporter_groups_over_series_limit": 1,
	})
}

func TestHeadroomComesFromTheTopicsRetention(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	for topic, configs := range map[string]map[string]string{
		"daily": {"retention.ms": "86400000"}, "kept": {"retention.ms": "-1"}, "compacted": {"retention.ms": "86400000", "cleanup.policy": "compact"},
	} {
		f.Must(f.Client.CreateTopic(t.Context(), topic, 1, configs))
		f.ProduceAt(topic, 0, time.Now().Add(-20*time.Hour))
		f.Commit("g", topic, testcluster.Offsets{0: 0})
	}
	e := watch(t, f)
	e.warmUp()
	got := e.expect(samples{"retention_headroom_seconds g kept": absent, "retention_headroom_seconds g compacted": absent})
	if room := got["retention_headroom_seconds g daily"]; room < 3.9*3600 || room > 4*3600 {
		t.Errorf("headroom = %v, want four hours", room)
	}
}
