package collector

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
)

// scene is an exporter that watches [orders], on the fake clock of synctest.
type scene struct {
	*exporter
	kafka  *testcluster.Fixture
	groups [3]string
}

func play(t *testing.T, name string, test func(*testing.T, scene), changes ...func(*ClusterConfig, *Options)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f, groups := orders(t, testcluster.Config{InMemory: true, RoundTrip: 20 * time.Millisecond})
			e := watch(t, f, changes...)
			e.timeout = "10"
			test(t, scene{e, f, groups})
		})
	})
}

// within returns the same exporter for a client with another time-out, in seconds.
func (s scene) within(timeout string) scene {
	s.exporter = &exporter{Collector: s.Collector, t: s.t, log: s.log, timeout: timeout}
	return s
}

func (s scene) delayAll(api kmsg.Key, d time.Duration) {
	for broker := range int32(3) {
		s.kafka.Delay(broker, api, d)
	}
}

func brokerUp(broker int32) string { return fmt.Sprint("lag_exporter_broker_up ", broker) }

func staleEnds(group string) string { return "partition_conditions stale_end " + group + " orders" }

// whole is a scrape that lacks nothing, in which every group has this lag.
func (s scene) whole(lag float64) samples {
	want := samples{"lag_exporter_cluster_up": 1}
	for broker, group := range s.groups {
		want[brokerUp(int32(broker))], want[total(group)], want[staleEnds(group)] = 1, lag, absent
	}
	return want
}

// expectWithin also checks how long the scrape takes.
func (s scene) expectWithin(limit time.Duration, want samples) {
	s.t.Helper()
	began := time.Now()
	if s.expect(want); time.Since(began) > limit {
		s.t.Errorf("the scrape took %v, want at most %v", time.Since(began), limit)
	}
}

// collectionAPIs are those that every collection needs.
var collectionAPIs = []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.OffsetFetch, kmsg.ListOffsets}

func TestCallThatTakesMostOfTheTimeOutIsReadInFull(t *testing.T) {
	for _, api := range append(collectionAPIs, kmsg.DescribeGroups) {
		play(t, api.Name(), func(_ *testing.T, s scene) {
			s.kafka.Join(testcluster.MemberConfig{Group: s.groups[0], Topics: []string{"orders"}})
			s.warmUp()
			s.delayAll(api, 7*time.Second)
			for i := range 3 {
				s.kafka.Produce("orders", 0, 1)
				want := s.whole(float64(19 + i))
				want["members "+s.groups[0]] = 1
				s.expectWithin(9*time.Second, want)
			}
		})
	}
}

func TestOneSlowAnswerCostsOnlyItsOwnScrape(t *testing.T) {
	for _, api := range collectionAPIs {
		for _, slow := range []time.Duration{9500 * time.Millisecond, time.Minute} {
			play(t, fmt.Sprint(api.Name(), " takes ", slow), func(_ *testing.T, s scene) {
				s.warmUp()
				s.delayAll(api, 2800*time.Millisecond)
				s.expect(s.whole(18))
				s.delayAll(api, slow)
				s.scrape()
				s.delayAll(api, 2800*time.Millisecond)
				time.Sleep(6 * time.Second)
				s.scrape()
				time.Sleep(6 * time.Second)
				s.expect(s.whole(18))
			})
		}
	}
}

func TestUnwellBrokerCostsOnlyItsOwnDataAndHeals(t *testing.T) {
	for name, strike := range map[string]func(*testcluster.Cluster, int32){"hangs": (*testcluster.Cluster).Hang, "refuses": (*testcluster.Cluster).Refuse} {
		for ill := range int32(3) {
			play(t, fmt.Sprint("broker ", ill, " ", name), func(t *testing.T, s scene) {
				well := (ill + 1) % 3
				s.warmUp()
				strike(s.kafka.Cluster, ill)
				s.kafka.Produce("orders", well, 100)
				during := samples{
					brokerUp(well): 1, "lag_exporter_cluster_up": 1, "up " + s.groups[ill]: 0, total(s.groups[ill]): absent,
					total(s.groups[well]): 118, staleEnds(s.groups[well]): 1,
				}
				s.expectWithin(9*time.Second, during)
				during[brokerUp(ill)] = 0
				for range 3 {
					time.Sleep(6 * time.Second)
					s.expectWithin(time.Second, during)
				}
				if n := strings.Count(s.log.String(), fmt.Sprintf(`what="broker %d"`, ill)); n != 1 {
					t.Errorf("logged %d times: %s", n, s.log)
				}
				s.kafka.Heal(ill)
				time.Sleep(time.Second)
				s.expect(s.whole(118))
			})
		}
	}
}

func TestBrokerThatHangsFromTheStartCostsOnlyItsOwnData(t *testing.T) {
	play(t, "the first seed", func(_ *testing.T, s scene) {
		s.kafka.Hang(0)
		s.expect(samples{
			"lag_exporter_cluster_up": 1, brokerUp(0): 0, "OffsetLag " + s.groups[1] + " 1 orders": 6,
			total(s.groups[1]): absent, "partition_conditions unknown_end " + s.groups[1] + " orders": 1,
		})
		s.kafka.Heal(0)
		s.expect(s.whole(18))
	})
}

func TestBrokerThatHangsOnOneAPIStillGivesTheRestAndIsNotWaitedFor(t *testing.T) {
	for _, api := range []kmsg.Key{kmsg.ListGroups, kmsg.OffsetFetch, kmsg.DescribeGroups, kmsg.ListOffsets} {
		play(t, api.Name(), func(_ *testing.T, s scene) {
			own, other := s.groups[0], s.groups[1]
			s.kafka.Join(testcluster.MemberConfig{Group: own, Topics: []string{"orders"}})
			s.warmUp()
			s.kafka.Delay(0, api, time.Hour)
			s.scrape()
			time.Sleep(6 * time.Second)
			want := samples{brokerUp(0): 0, total(other): 18}
			maps.Copy(want, map[kmsg.Key]samples{
				kmsg.ListGroups:     {"up " + own: 0, staleEnds(other): absent},
				kmsg.OffsetFetch:    {"up " + own: 0, staleEnds(other): absent},
				kmsg.DescribeGroups: {total(own): 18, "members " + own: absent},
				kmsg.ListOffsets:    {"members " + own: 1, staleEnds(other): 1},
			}[api])
			s.expectWithin(time.Second, want)
			s.kafka.Heal(0)
			time.Sleep(10 * time.Second)
			s.expect(s.whole(18))
		})
	}
}

func TestBrokerWithASlowHandshakeRecoversFromAHang(t *testing.T) {
	play(t, "3.5 s", func(_ *testing.T, s scene) {
		s.warmUp()
		s.kafka.Delay(0, kmsg.ApiVersions, 3500*time.Millisecond)
		s.kafka.Swallow(0)
		for range 2 {
			s.scrape()
			time.Sleep(6 * time.Second)
		}
		s.expect(s.whole(18))
	})
}

func TestScrapeWithTooLittleTimeGetsTheLastSnapshotWhileThatIsRecent(t *testing.T) {
	play(t, "0.05 s", func(t *testing.T, s scene) {
		s.warmUp()
		time.Sleep(30 * time.Second)
		s.kafka.Produce("orders", 0, 1)
		if age := s.within("0.05").expect(s.whole(18))["lag_exporter_snapshot_age_seconds"]; age < 30 || age > 31 {
			t.Errorf("age = %v, want 30", age)
		}
		if age := s.expect(s.whole(19))["lag_exporter_snapshot_age_seconds"]; age > 1 || strings.Count(s.log.String(), "\n") != 1 {
			t.Errorf("age = %v, want 0, and one line in the log: %s", age, s.log)
		}
		time.Sleep(2 * maxSnapshotAge)
		s.within("0.05").expect(samples{total(s.groups[0]): absent, brokerUp(0): 1})
		if snapshots, _ := s.Snapshots(t.Context()); snapshots[0].Group(s.groups[0]).Lag() != 19 {
			t.Errorf("another output got %+v", snapshots[0])
		}
	})
}

func TestScrapeGetsNoLessForTheDeadlinesOfOthers(t *testing.T) {
	for _, api := range collectionAPIs {
		for _, hasty := range []string{"0.05", "1"} {
			play(t, api.Name()+" beside scrapes of "+hasty+" s", func(_ *testing.T, s scene) {
				s.warmUp()
				s.delayAll(api, 7*time.Second)
				s.kafka.Produce("orders", 0, 1)
				var others sync.WaitGroup
				others.Go(func() {
					for range 8 {
						s.within(hasty).expectWithin(time.Second, samples{brokerUp(0): 1})
						time.Sleep(time.Second)
					}
				})
				time.Sleep(500 * time.Millisecond)
				s.expect(s.whole(19))
				others.Wait()
			})
		}
	}
}

func TestShortScrapeGetsFreshDataWhileALongOneWaits(t *testing.T) {
	for _, reload := range []bool{false, true} {
		play(t, fmt.Sprint("reload: ", reload), func(_ *testing.T, s scene) {
			s.warmUp()
			s.kafka.Delay(0, kmsg.OffsetFetch, 20*time.Second)
			s.kafka.Produce("orders", 1, 1)
			var long sync.WaitGroup
			long.Go(func() { s.within("30").expect(s.whole(19)) })
			if time.Sleep(time.Second); reload {
				s.Replace(Options{Interval: time.Minute}, s.Clusters())
			}
			s.within("2").expectWithin(2*time.Second, samples{"up " + s.groups[0]: 0, brokerUp(0): 1, total(s.groups[1]): 19})
			long.Wait()
		})
	}
}

func TestOwnCollectionsGetTheLongestTimeOutOfRecentScrapes(t *testing.T) {
	lagOf := func(t *testing.T, s scene) int64 {
		snapshots, _ := s.Snapshots(t.Context())
		return snapshots[0].Group(s.groups[0]).Lag()
	}
	play(t, "by default", func(t *testing.T, s scene) {
		s.delayAll(kmsg.OffsetFetch, 12*time.Second)
		s.within("15").expect(s.whole(18))
		time.Sleep(time.Minute)
		if lag := lagOf(t, s); lag != 18 {
			t.Errorf("lag = %d", lag)
		}
		time.Sleep(announcementKept)
		if lag := lagOf(t, s); lag == 18 {
			t.Error("the time-out is never forgotten")
		}
	})
	play(t, "or their own", func(t *testing.T, s scene) {
		s.delayAll(kmsg.OffsetFetch, 12*time.Second)
		if lag := lagOf(t, s); lag != 18 {
			t.Errorf("lag = %d", lag)
		}
	}, func(_ *ClusterConfig, o *Options) { o.Timeout = 15 * time.Second })
}

func TestSourceThatUsesAllItsTimeLeavesEnoughForSlowLogEnds(t *testing.T) {
	play(t, "4 s", func(_ *testing.T, s scene) {
		s.kafka.Delay(0, kmsg.ListOffsets, 4*time.Second)
		s.scrape()
		time.Sleep(6 * time.Second)
		s.expect(s.whole(18))
	}, func(c *ClusterConfig, _ *Options) {
		c.Sources = []SourceConfig{crowd{gate: make(chan struct{})}.config()}
	})
}

func TestQuotaIsReportedAsThrottledAndMarksNoBrokerDown(t *testing.T) {
	play(t, "20 s", func(t *testing.T, s scene) {
		s.warmUp()
		s.kafka.Throttle(0, 20*time.Second)
		for range 5 {
			s.expect(samples{brokerUp(0): 1, total(s.groups[1]): 18, "lag_exporter_errors_total timeout kafka": absent})
		}
		if log := s.log.String(); !strings.Contains(log, "reason=throttled") || !strings.Contains(log, "quota") {
			t.Errorf("logged: %s", log)
		}
	})
}

func TestGroupThatIsDeniedAndNoLongerListedIsForgottenAfterAnHour(t *testing.T) {
	play(t, "denied", func(_ *testing.T, s scene) {
		s.warmUp()
		listing(s.kafka)
		s.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Group: s.groups[0], Err: kerr.GroupAuthorizationFailed, Count: -1})
		for range 2 {
			s.expect(samples{"up " + s.groups[0]: 0})
			time.Sleep(50 * time.Minute)
		}
		s.expect(samples{"up " + s.groups[0]: absent, total(s.groups[1]): 18})
	})
}

func TestTimerCollectsOnlyWhenNoScrapeHasCome(t *testing.T) {
	play(t, "scrapes at its own interval", func(_ *testing.T, s scene) {
		s.scrape()
		go s.Run()
		next := time.Now()
		for i := range 10 {
			next = next.Add(time.Minute)
			time.Sleep(time.Until(next) + time.Duration(i%2)*time.Second) // every other one is late
			s.expect(samples{"lag_exporter_collections_total": float64(i + 2)})
		}
		time.Sleep(10*time.Minute + 30*time.Second)
		s.expect(samples{"lag_exporter_collections_total": 11 + 10 + 1})
	})
}

func TestCloseDoesNotWaitForBrokers(t *testing.T) {
	play(t, "all hang", func(t *testing.T, s scene) {
		s.warmUp()
		s.delayAll(kmsg.OffsetFetch, time.Hour)
		var scrape sync.WaitGroup
		scrape.Go(func() { s.within("60").get() })
		time.Sleep(time.Second)
		began := time.Now()
		s.Clusters()[0].Close()
		if scrape.Wait(); time.Since(began) > 0 {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}
