//go:build e2e

package faults

import (
	"errors"
	"testing"

	"lag_exporter/e2e/rig"
)

func (c *cluster) leaderlessPartitionIsStaleOrUnknown(t *testing.T) {
	const name = "unreplicated"
	victim := c.Brokers[2]
	_, err := c.Admin.CreateTopic(t.Context(), 3, 1, nil, name) // One partition on each broker.
	rig.Check(t, err)
	c.Produce(t, name, 10, 10, 10)
	c.Commit(t, name, name, 3, 3, 3)
	healthy := func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Lag("SumOffsetLag", name), 21), s.Lacks(rig.Condition("stale_end", name)), s.Lacks(rig.Condition("unknown_end", name)))
	}
	c.exporter.Await(t, healthy)

	victim.Stop(t)
	c.exporter.Await(t, func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Condition("stale_end", name), 1), s.Is(rig.Lag("SumOffsetLag", name), 21))
	})

	// An exporter that never saw the log end has nothing to stand in for it.
	newcomer := rig.StartExporter(t, c.Flag())
	scrape := newcomer.Await(t, func(s rig.Scrape) error { return s.Is(rig.Condition("unknown_end", name), 1) })
	rig.Check(t, errors.Join(scrape.Lacks(rig.Lag("SumOffsetLag", name)), scrape.Lacks(rig.Lag("MaxOffsetLag", name))))
	if lags := scrape.Select(rig.Lag("OffsetLag", name)); len(lags) != 2 || lags[0].Value != 7 || lags[1].Value != 7 {
		t.Errorf("want a lag of 7 on each of the two other partitions, got %v", lags)
	}

	victim.Start()
	c.exporter.Await(t, healthy)
	newcomer.Await(t, healthy)
}

func (c *cluster) outageOfAllBrokersIsReportedAndHeals(t *testing.T) {
	c.exporter.Await(t, c.checkWhole)
	for _, broker := range c.Brokers {
		broker.Kill()
	}
	exporters := []*rig.Exporter{c.exporter, rig.StartExporter(t, c.Flag())}
	for _, exporter := range exporters {
		s := exporter.Scrape(t)
		rig.Check(t, errors.Join(s.Is(rig.Metric("lag_exporter_cluster_up"), 0), s.Lacks(rig.Metric(rig.MSKFamily))))
	}
	s := c.exporter.Scrape(t)
	for _, group := range c.groups {
		rig.Check(t, s.Is(rig.Group("up", group), 0))
	}

	for _, broker := range c.Brokers {
		broker.Start()
	}
	for _, exporter := range exporters {
		exporter.Await(t, c.checkWhole)
	}
}
