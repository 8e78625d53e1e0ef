package collector

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"
)

// Describe implements [prometheus.Collector]. It sends nothing, which makes the
// collector unchecked: the labels of kafka_consumer_group_info differ by group.
func (c *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector], for programs that have a registry
// of their own. It runs or joins a collection, and sends what
// [Collector.ServeHTTP] would write at less cost, except for [Options.Gatherer].
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	run, leave := c.scrape(c.life, 0)
	leave()
	run.send(metrics)
}

func (run *result) send(metrics chan<- prometheus.Metric) {
	series, views := Series{to: &metricSender{metrics: metrics}}, run.views()
	for _, family := range run.options.families() {
		series.collect(&family, views)
	}
	for _, cluster := range run.clusters {
		cluster.metrics.registry.Collect(metrics)
	}
}

// metricSender sends each series as a constant metric.
type metricSender struct {
	metricEncoder
	metrics chan<- prometheus.Metric
	family  *Family
}

func (s *metricSender) begin(f *Family) { s.family = f }

func (s *metricSender) add(value float64, labels []byte) {
	var decoded dto.Metric
	decodeErr := proto.Unmarshal(labels, &decoded)
	named := make(prometheus.Labels, len(decoded.Label))
	for _, l := range decoded.Label {
		named[l.GetName()] = l.GetValue()
	}
	desc := prometheus.NewDesc(s.family.Name, s.family.Help, nil, named)
	metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value)
	if err = cmp.Or(s.err, decodeErr, err); err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s.metrics <- metric
}
