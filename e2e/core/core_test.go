//go:build e2e

// Package core checks the exporter's numbers on one real broker. E2E_KAFKA and
// E2E_SPARK choose other releases than the rig's.
package core

import (
	"errors"
	"regexp"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

// TestKafka shares one broker between cases. Each has groups and topics of its
// own, and an exporter of its own.
func TestKafka(t *testing.T) {
	properties := map[string]string{
		"allow.everyone.if.no.acl.found": "true",
		"auto.create.topics.enable":      "true",
	}
	for _, kind := range []string{"consumer", "share", "streams"} {
		for _, bound := range []string{"", "min."} {
			properties["group."+kind+"."+bound+"session.timeout.ms"] = "10000"
			properties["group."+kind+"."+bound+"heartbeat.interval.ms"] = "500"
		}
	}
	kafka := rig.StartKafka(t, rig.KafkaOptions{ACLs: true, Properties: properties})

	// This one is about what a single scrape achieves, so it runs alone.
	t.Run("FirstScrapeDatesASixHourOldRecord", func(t *testing.T) { firstScrapeDatesASixHourOldRecord(t, kafka) })

	for name, test := range map[string]func(*testing.T, *rig.Kafka){
		"OffsetLagEqualsKafkasTool":                   offsetLagEqualsKafkasTool,
		"LagGrowsUntilASecondConsumerJoins":           lagGrowsUntilASecondConsumerJoins,
		"DeletedRecordsCountAsExpiredNotAsLag":        deletedRecordsCountAsExpiredNotAsLag,
		"EveryKindOfGroupHasItsLagStateAndMembers":    everyKindOfGroupHasItsLagStateAndMembers,
		"MarkersAndAbortedRecordsHaveNoTimeLag":       markersAndAbortedRecordsHaveNoTimeLag,
		"WithoutReadALagOfOneIsMaybeAMarker":          withoutReadALagOfOneIsMaybeAMarker,
		"OpenTransactionIsNamedAndCountsAsLag":        openTransactionIsNamedAndCountsAsLag,
		"DeniedGroupCostsOnlyItselfAndHeals":          deniedGroupCostsOnlyItselfAndHeals,
		"DeniedTopicCostsOnlyItselfAndHeals":          deniedTopicCostsOnlyItselfAndHeals,
		"RecreatedTopicForgetsTheOldTimes":            recreatedTopicForgetsTheOldTimes,
		"DeletedTopicStaysDeletedDespiteAutoCreation": deletedTopicStaysDeletedDespiteAutoCreation,
		"SparkLagIsWhatARestartReads":                 sparkLagIsWhatARestartReads,
		"HungStoreCostsOnlyItsQueriesAndHeals":        hungStoreCostsOnlyItsQueriesAndHeals,
		"OpenFirstBatchCountsFromTheInitialOffsets":   openFirstBatchCountsFromTheInitialOffsets,
		"WatchedArrivalOutranksFalseTimestamps":       watchedArrivalOutranksFalseTimestamps,
		"HeadroomIsRetentionLessTheOldestUnreadAge":   headroomIsRetentionLessTheOldestUnreadAge,
		"AddedPartitionCountsOnceItHasACommit":        addedPartitionCountsOnceItHasACommit,
		"QueriesWrittenForMSKGiveTheRightValues":      queriesWrittenForMSKGiveTheRightValues,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kafka)
		})
	}
}

// export starts an exporter for the groups whose id begins with prefix.
func export(t *testing.T, kafka *rig.Kafka, prefix string, flags ...string) *rig.Exporter {
	t.Helper()
	return rig.StartExporter(t, append(flags, kafka.Flag(), "--group.filter=^"+regexp.QuoteMeta(prefix)+".*")...)
}

// aged returns count records for partition 0, each of which is age old.
func aged(topic string, count int, age time.Duration) []*kgo.Record {
	records := rig.Records(topic, count)
	for _, record := range records {
		record.Timestamp = time.Now().Add(-age)
	}
	return records
}

// waited checks that the time lag is that of a record from the given time,
// within the larger of slack and 2 %.
func waited(s rig.Scrape, timeLag rig.Selector, since time.Time, slack time.Duration) error {
	least := s.Began.Sub(since)
	slack = max(slack, least/50)
	return s.Between(timeLag, (least - slack).Seconds(), (least + s.Took + slack).Seconds())
}

// restrict adds an ACL for the user that both the test and the exporter are.
// A resource that has an ACL refuses whatever is not allowed.
func restrict(t *testing.T, kafka *rig.Kafka, acl *kadm.ACLBuilder) (lift func()) {
	t.Helper()
	acl.ResourcePatternType(kadm.ACLPatternLiteral)
	created, err := kafka.Admin.CreateACLs(t.Context(), acl)
	rig.Check(t, err)
	rig.Check(t, created[0].Err)
	rig.Eventually(t, func() error {
		described, err := kafka.Admin.DescribeACLs(t.Context(), acl)
		if err == nil && len(described[0].Described) == 0 {
			return errors.New("the broker does not know the ACL yet")
		}
		return err
	})
	return func() {
		deleted, err := kafka.Admin.DeleteACLs(t.Context(), acl)
		rig.Check(t, err)
		rig.Check(t, deleted[0].Err)
	}
}

const anonymous = "User:ANONYMOUS"

func allowOnlyDescribe(t *testing.T, kafka *rig.Kafka, topic string) {
	t.Helper()
	restrict(t, kafka, kadm.NewACLs().Topics(topic).Allow(anonymous).AllowHosts("*").Operations(kadm.OpDescribe))
}

func denyDescribe(acl *kadm.ACLBuilder) *kadm.ACLBuilder {
	return acl.Deny(anonymous).DenyHosts("*").Operations(kadm.OpDescribe)
}
