//go:build e2e

// Package faults checks the exporter on three real brokers while they fail.
package faults

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
)

// The subtests run in order, on one cluster under traffic and one exporter.
func TestBrokerFaults(t *testing.T) {
	c := startCluster(t)

	t.Run("HungBroker", func(t *testing.T) {
		victim := c.Brokers[0]
		scrapes := c.endure(t, victim, func() {
			thaw := victim.Freeze(t)
			hung := time.Now()
			fenced := c.awaitFailover(t, victim)
			checkHangIsPaidForOnce(t, victim, c.between(hung, fenced))
			thaw()
		})
		checkSeenDown(t, victim, scrapes)
	})

	t.Run("KilledBroker", func(t *testing.T) {
		victim := c.Brokers[1]
		scrapes := c.endure(t, victim, func() {
			victim.Kill()
			c.awaitFailover(t, victim)
			victim.Start()
		})
		checkSeenDown(t, victim, scrapes)
	})

	t.Run("RollingRestart", func(t *testing.T) {
		for _, victim := range c.Brokers {
			c.endure(t, victim, func() {
				victim.Stop(t)
				c.awaitFailover(t, victim)
				victim.Start()
			})
		}
	})

	c.stopScraping()
	t.Run("NoScrapeWasLateOrWrong", func(t *testing.T) {
		scrapes := c.between(time.Time{}, time.Now())
		floors := map[string]float64{}
		var slowest time.Duration
		for _, s := range scrapes {
			slowest = max(slowest, s.Took)
			report(t, s, checkNumbers(s, floors))
		}
		if slowest >= scrapeTimeout {
			t.Errorf("a scrape took %v of %v", slowest, scrapeTimeout)
		}
		t.Logf("%d scrapes; the slowest took %v of %v", len(scrapes), slowest, scrapeTimeout)
	})

	t.Run("LeaderlessPartition", c.leaderlessPartitionIsStaleOrUnknown)
	t.Run("WholeClusterDown", c.outageOfAllBrokersIsReportedAndHeals)

	if code := c.exporter.Stop(t); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
}

// endure runs a fault that ends with the victim on its way back, and returns
// the scrapes that began before the cluster had recovered.
func (c *cluster) endure(t *testing.T, victim *rig.Broker, fault func()) []rig.Scrape {
	t.Helper()
	unaffected := c.settle(t, victim)
	began := time.Now()
	fault()
	c.awaitRecovery(t)
	recovered := time.Now()

	second := c.awaitScrapes(t, recovered, 2)[1]
	report(t, second, c.checkWhole(second))

	scrapes := c.between(began, recovered)
	for _, s := range scrapes {
		for _, group := range unaffected {
			_, sumErr := s.Value(rig.Lag("SumOffsetLag", group))
			_, maxErr := s.Value(rig.Lag("MaxOffsetLag", group))
			report(t, s, errors.Join(sumErr, maxErr, s.Is(rig.Group("up", group), 1)))
		}
	}
	return scrapes
}

// checkWhole returns nil if nothing is missing or stale.
func (c *cluster) checkWhole(s rig.Scrape) error {
	errs := []error{c.checkGroups(s)}
	for _, broker := range c.Brokers {
		errs = append(errs, s.Is(brokerUp(broker), 1))
	}
	return errors.Join(errs...)
}

func (c *cluster) checkGroups(s rig.Scrape) error {
	var errs []error
	for _, group := range c.groups {
		errs = append(errs,
			s.Is(rig.Group("up", group), 1),
			s.Lacks(rig.Condition("stale_end", group)),
			s.Lacks(rig.Condition("unknown_end", group)))
		for partition := range partitions {
			_, err := s.Value(rig.Lag("OffsetLag", group).Partition(partition))
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// checkNumbers holds a scrape to what is true throughout: every group is known,
// every partition has a backlog, a total lacks no partition, and the lag of a
// group that does not read never falls. Floors carries that over between scrapes.
func checkNumbers(s rig.Scrape, floors map[string]float64) error {
	errs := []error{s.Is(rig.Metric("lag_exporter_cluster_up"), 1)}
	if known := len(s.Select(rig.Metric("kafka_consumer_group_up"))); known != 2*groupsOfEachSort {
		errs = append(errs, fmt.Errorf("%d groups are known", known))
	}
	for _, series := range s.Select(rig.Metric(rig.MSKFamily)) {
		group, name, value := string(series.Metric["groupId"]), series.Metric["name"], float64(series.Value)
		if !(value > 0) {
			errs = append(errs, fmt.Errorf("no backlog in %v", series))
		}
		if name == "OffsetLag" && isIdle(group) {
			key := series.Metric.String()
			if value < floors[key] {
				errs = append(errs, fmt.Errorf("%v fell from %v", series, floors[key]))
			}
			floors[key] = value
		}
		if name == "SumOffsetLag" {
			parts := s.Select(rig.Lag("OffsetLag", group))
			for _, part := range parts {
				value -= float64(part.Value)
			}
			if len(parts) != partitions || value != 0 {
				errs = append(errs, fmt.Errorf("%v is not the sum of all partitions: %v", series, parts))
			}
		}
	}
	return errors.Join(errs...)
}

// checkHangIsPaidForOnce looks at the scrapes during which a hung broker still
// counted as a member of the cluster.
func checkHangIsPaidForOnce(t *testing.T, victim *rig.Broker, scrapes []rig.Scrape) {
	t.Helper()
	first := slices.IndexFunc(scrapes, func(s rig.Scrape) bool { return s.Is(brokerUp(victim), 0) == nil })
	var later []time.Duration
	for _, s := range scrapes[first+1:] {
		later = append(later, s.Took.Round(time.Millisecond))
	}
	t.Logf("scrapes after the hang was known took %v", later)
	slices.Sort(later)
	if first < 0 || len(later) < 3 || later[len(later)/2] > scrapeTimeout/5 {
		t.Errorf("want most of at least three such scrapes within %v", scrapeTimeout/5)
	}
}

func checkSeenDown(t *testing.T, victim *rig.Broker, scrapes []rig.Scrape) {
	t.Helper()
	if !slices.ContainsFunc(scrapes, func(s rig.Scrape) bool { return s.Is(brokerUp(victim), 0) == nil }) {
		t.Errorf("%v was never 0", brokerUp(victim))
	}
}

func brokerUp(broker *rig.Broker) rig.Selector {
	return rig.Metric("lag_exporter_broker_up").With("broker", fmt.Sprint(broker.ID))
}

func report(t *testing.T, s rig.Scrape, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("scrape at %s, which took %v:\n%v", s.Began.Format("15:04:05.000"), s.Took, err)
	}
}
