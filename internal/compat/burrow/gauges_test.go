package burrow

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/collector"
	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
)

func TestGaugesCoverUnreadTopicsAndLeaveOutWhatIsUnknown(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", 2)
	f.CreateTopic("unread", 1)
	f.Produce("t", 0, 10)
	f.Produce("t", 1, 10)
	f.Produce("unread", 0, 3)
	f.Commit("current", "t", testcluster.Offsets{0: 10})
	f.Commit("g", "t", testcluster.Offsets{0: 10, 1: 4})
	expect := func(want map[string]bool) {
		t.Helper()
		cluster, err := collector.NewCluster(collector.ClusterConfig{
			Name: "shop", Kafka: kafka.Config{Servers: f.Addrs()}, AllTopics: true, Logger: slog.New(slog.DiscardHandler),
		})
		f.Must(err)
		defer cluster.Close()
		w := httptest.NewRecorder()
		collector.New(t.Context(), collector.Options{Families: Families}, []*collector.Cluster{cluster}).
			ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		for series, present := range want {
			if strings.Contains(w.Body.String(), series) != present {
				t.Errorf("%s: want present = %v", series, present)
			}
		}
	}
	const group = `{cluster="shop",consumer_group="g"`
	expect(map[string]bool{
		"burrow_kafka_consumer_lag_total" + group + "} 6\n":                                  true,
		`burrow_kafka_consumer_status{cluster="shop",consumer_group="current"} 1`:            true,
		"burrow_kafka_consumer_status" + group:                                               false, // one partition is not judged yet
		"burrow_kafka_consumer_partition_lag" + group + `,topic="t",partition="1"} 6`:        true,
		"burrow_kafka_consumer_current_offset" + group + `,topic="t",partition="1"} 4`:       true,
		"burrow_kafka_topic_partition_status" + group + `,topic="t",partition="0"} 1`:        true,
		"burrow_kafka_topic_partition_status" + group + `,topic="t",partition="1"}`:          false, // not judged yet
		`burrow_kafka_topic_partition_offset{cluster="shop",topic="t",partition="1"} 10`:     true,
		`burrow_kafka_topic_partition_offset{cluster="shop",topic="unread",partition="0"} 3`: true,
		`kafka_topic_end_offsets{cluster_name="shop",topic="unread"} 3`:                      true,
	})

	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: "t", Partitions: []int32{0}, Err: kerr.UnknownServerError, Count: -1})
	expect(map[string]bool{
		"burrow_kafka_consumer_lag_total" + group:                                     false,
		"burrow_kafka_consumer_status" + group:                                        false,
		"burrow_kafka_consumer_partition_lag" + group + `,topic="t",partition="1"} 6`: true,
		"burrow_kafka_consumer_partition_lag" + group + `,topic="t",partition="0"}`:   false,
		`burrow_kafka_topic_partition_offset{cluster="shop",topic="t",partition="0"}`: false,
	})
}
