package collector

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"lag_exporter/lag"
)

// selfMetrics is what the exporter says of its own work on one cluster. They
// have a registry of their own, which goes when a reload drops the cluster.
type selfMetrics struct {
	registry *prometheus.Registry

	collections, lookups, tailBytes prometheus.Counter
	kafkaRequests, errors           *prometheus.CounterVec
	duration, lastSuccess, groups   prometheus.Gauge
	sourceRequests                  map[string]*prometheus.CounterVec // by the source's name
}

func newSelfMetrics(cluster string, sources []SourceConfig) *selfMetrics {
	registry, labels := prometheus.NewRegistry(), prometheus.Labels{}
	if cluster != "" {
		labels[clusterLabel] = cluster
	}
	with := promauto.With(prometheus.WrapRegistererWithPrefix("lag_exporter_", prometheus.WrapRegistererWith(labels, registry)))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	sourceRequests := map[string]*prometheus.CounterVec{}
	for _, s := range sources {
		if sourceRequests[s.Name] == nil {
			sourceRequests[s.Name] = counter(s.Name+"_requests_total", "Requests sent to "+s.Name+" stores.", "operation")
		}
	}
	return &selfMetrics{
		sourceRequests: sourceRequests,
		registry:       registry,
		collections:    counter("collections_total", "Collections run.").WithLabelValues(),
		lookups:        counter("time_lookups_total", "Partitions searched by timestamp to date a position.").WithLabelValues(),
		tailBytes:      counter("tail_bytes_total", "Bytes fetched to see whether a short tail holds a record.").WithLabelValues(),
		kafkaRequests:  counter("kafka_requests_total", "Requests sent to Kafka.", "api"),
		errors:         counter("errors_total", "Things that could not be read, counted in each collection.", "source", "reason"),
		duration:       gauge("collection_duration_seconds", "How long the last collection took."),
		lastSuccess:    gauge("last_success_timestamp_seconds", "When a collection last reached the cluster; 0 if none has."),
		groups:         gauge("groups", "Consumer groups and Spark queries in the last collection."),
	}
}

func (m *selfMetrics) collected(s *lag.Snapshot, took time.Duration) {
	m.collections.Inc()
	m.duration.Set(took.Seconds())
	m.groups.Set(float64(len(s.Groups)))
	if s.Err == nil {
		m.lastSuccess.Set(float64(s.At) / 1000)
	}
}
