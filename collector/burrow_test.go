package collector

import (
	"testing"

	"lag_exporter/internal/testcluster"
)

func TestBurrowsFamiliesCoverUnreadTopicsAndLeaveOutWhatIsUnknown(t *testing.T) {
	f, groups := orders(t, testcluster.Config{})
	f.CreateTopic("unread", 1)
	f.Produce("unread", 0, 3)
	f.Commit(groups[1], "orders", testcluster.Offsets{0: 10})
	asBurrow := func(c *ClusterConfig, o *Options) { c.Name, c.AllEnds, o.Families = "shop", true, BurrowFamilies }
	group := " shop " + groups[1]
	watch(t, f, asBurrow).expect(samples{
		"burrow_kafka_consumer_lag_total" + group:                    12,
		"burrow_kafka_consumer_status" + group:                       absent, // one partition is not judged yet
		"burrow_kafka_consumer_partition_lag" + group + " 1 orders":  6,
		"burrow_kafka_consumer_current_offset" + group + " 1 orders": 4,
		"burrow_kafka_topic_partition_status" + group + " 0 orders":  1,
		"burrow_kafka_topic_partition_status" + group + " 1 orders":  absent, // not judged yet
		"burrow_kafka_topic_partition_offset shop 2 orders":          10,
		"burrow_kafka_topic_partition_offset shop 0 unread":          3,
	})

	f.Refuse(2)
	watch(t, f, asBurrow).await(samples{
		"burrow_kafka_consumer_lag_total" + group:                   absent,
		"burrow_kafka_consumer_status" + group:                      absent,
		"burrow_kafka_consumer_partition_lag" + group + " 1 orders": 6,
		"burrow_kafka_consumer_partition_lag" + group + " 2 orders": absent,
		"burrow_kafka_topic_partition_offset shop 2 orders":         absent,
	})
}
