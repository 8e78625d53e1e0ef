package collector

import "github.com/prometheus/client_golang/prometheus"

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
	views := run.views()
	for _, family := range run.options.families() {
		series := Series{emit: func(value float64, labels []Label) {
			named := make(prometheus.Labels, len(labels))
			for _, l := range labels {
				named[l.Name] = l.Value
			}
			desc := prometheus.NewDesc(family.Name, family.Help, nil, named)
			metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value)
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			metrics <- metric
		}}
		for i := range views {
			series.collect(&family, &views[i])
		}
	}
	for _, cluster := range run.clusters {
		cluster.metrics.registry.Collect(metrics)
	}
}
