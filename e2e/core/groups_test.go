//go:build e2e

package core

import (
	"errors"
	"maps"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/e2e/rig"
)

// A groupKind is a way to read with Kafka's Java client, and how it should show.
type groupKind struct {
	protocol     string
	major, minor int // the first release that has it
	kind, state  string
	members      float64
}

func everyKindOfGroupHasItsLagStateAndMembers(t *testing.T, kafka *rig.Kafka) {
	for _, kind := range []groupKind{
		{"classic", 2, 4, "consumer", "Stable", 1},
		{"assign", 2, 4, "consumer", "Empty", 0},
		{"consumer", 4, 0, "consumer", "Stable", 1},
		{"share", 4, 2, "share", "Stable", 1},
		{"streams", 4, 2, "streams", "Stable", 1},
	} {
		if kafka.AtLeast(kind.major, kind.minor) {
			t.Run(kind.protocol, func(t *testing.T) {
				t.Parallel()
				kind.test(t, kafka)
			})
		}
	}
}

func (k groupKind) test(t *testing.T, kafka *rig.Kafka) {
	name := "kind-" + k.protocol
	toolLag := kafka.ConsumerGroupsLag
	if k.protocol == "share" {
		toolLag = kafka.ShareGroupsLag
		shareFromEarliest(t, kafka, name)
	}
	kafka.CreateTopic(t, name, 2)
	kafka.Produce(t, name, 10, 20)
	exporter := export(t, kafka, name)

	source, err := filepath.Abs("testdata/Member.java")
	rig.Check(t, err)
	member := rig.Java("Member", rig.Maven(t, "org.apache.kafka:kafka-streams:"+rig.KafkaRelease),
		source, kafka.Bootstrap(rig.Plaintext), k.protocol, name).Start(t)
	shows := func(s rig.Scrape, state string, members float64) error {
		return errors.Join(
			s.Is(rig.Group("info", name).With("kind", k.kind).With("state", state), 1),
			s.Is(rig.Group("members", name), members),
			s.Is(rig.Group("up", name), 1))
	}
	member.Until(t, func() error {
		s := exporter.Scrape(t)
		return errors.Join(
			shows(s, k.state, k.members),
			s.Is(rig.Lag("OffsetLag", name).Partition(0), 0),
			s.Is(rig.Lag("OffsetLag", name).Partition(1), 0),
			s.Is(rig.Lag("EstimatedMaxTimeLag", name), 0),
			s.Lacks(rig.Group("partition_conditions", name)))
	})

	// The lag must stay in every scrape while the broker gives the member up.
	member.Freeze(t)
	kafka.Produce(t, name, 7, 5)
	scrape := exporter.Await(t, func(s rig.Scrape) error {
		rig.Check(t, s.Is(rig.Lag("SumOffsetLag", name), 12))
		return shows(s, "Empty", 0)
	})
	rig.Check(t, scrape.Is(rig.Lag("OffsetLag", name).Partition(0), 7))
	if k.protocol == "streams" {
		return // Kafka's tool prints no rows for a Streams group without members.
	}
	if got, want := offsetLags(t, scrape), toolLag(t, "--group", name); !maps.Equal(got, want) {
		t.Errorf("OffsetLag is %v and Kafka's tool says %v", got, want)
	}
}

func shareFromEarliest(t *testing.T, kafka *rig.Kafka, group string) {
	t.Helper()
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig,
		ResourceName: group,
		Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	response, err := request.RequestWith(t.Context(), kafka.Client(t))
	rig.Check(t, err)
	rig.Check(t, kerr.ErrorForCode(response.Resources[0].ErrorCode))
}

func deniedGroupCostsOnlyItselfAndHeals(t *testing.T, kafka *rig.Kafka) {
	const topic, denied, allowed = "acl", "acl-denied", "acl-allowed"
	kafka.CreateTopic(t, topic, 1)
	kafka.Produce(t, topic, 10)
	kafka.Commit(t, denied, topic, 3)
	kafka.Commit(t, allowed, topic, 6)
	exporter := export(t, kafka, "acl-")
	healthy := func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Group("up", denied), 1),
			s.Is(rig.Lag("SumOffsetLag", denied), 7),
			s.Is(rig.Lag("SumOffsetLag", allowed), 4))
	}
	exporter.Await(t, healthy)

	lift := restrict(t, kafka, denyDescribe(kadm.NewACLs().Groups(denied)))
	down := func(s rig.Scrape) error {
		return errors.Join(
			s.Is(rig.Group("up", denied), 0),
			s.Lacks(rig.Metric(rig.MSKFamily).With("groupId", denied)),
			s.Is(rig.Group("up", allowed), 1),
			s.Is(rig.Lag("SumOffsetLag", allowed), 4))
	}
	exporter.Await(t, down)
	logged := exporter.Log(t)
	for range 5 {
		rig.Check(t, down(exporter.Scrape(t)))
	}
	if again := exporter.Log(t)[len(logged):]; again != "" {
		t.Errorf("a known fault was logged again:\n%s", again)
	}

	lift()
	exporter.Await(t, healthy)
}

func deniedTopicCostsOnlyItselfAndHeals(t *testing.T, kafka *rig.Kafka) {
	const group, denied, allowed = "hidden", "hidden-denied", "hidden-allowed"
	for _, topic := range []string{denied, allowed} {
		kafka.CreateTopic(t, topic, 1)
		kafka.Produce(t, topic, 10)
		kafka.Commit(t, group, topic, 4)
	}
	exporter := export(t, kafka, group)
	sum := rig.Lag("SumOffsetLag", group)
	healthy := func(s rig.Scrape) error { return s.Is(sum.With("topic", denied), 6) }
	exporter.Await(t, healthy)

	lift := restrict(t, kafka, denyDescribe(kadm.NewACLs().Topics(denied)))
	exporter.Await(t, func(s rig.Scrape) error {
		rig.Check(t, s.Is(sum.With("topic", allowed), 6))
		return s.Lacks(rig.Metric(rig.MSKFamily).With("topic", denied))
	})
	lift()
	exporter.Await(t, healthy)
}
