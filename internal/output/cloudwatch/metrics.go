package cloudwatch

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics is what the publisher says of its own work. They have a registry of
// their own, which is exposed only while it is on.
type metrics struct {
	*prometheus.Registry

	sent, failed, leftOut, requests prometheus.Counter
	series, lastSuccess             prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	points := with.NewCounterVec(prometheus.CounterOpts{
		Name: "lag_exporter_cloudwatch_points_total",
		Help: "Data points by result: sent, failed, or left_out because CloudWatch does not take them.",
	}, []string{"result"})
	return &metrics{
		Registry: registry,
		sent:     points.WithLabelValues("sent"),
		failed:   points.WithLabelValues("failed"),
		leftOut:  points.WithLabelValues("left_out"),
		requests: with.NewCounter(prometheus.CounterOpts{
			Name: "lag_exporter_cloudwatch_requests_total", Help: "Calls of PutMetricData, without their retries.",
		}),
		series: with.NewGauge(prometheus.GaugeOpts{
			Name: "lag_exporter_cloudwatch_series", Help: "Series in the last round. CloudWatch bills each as a custom metric.",
		}),
		lastSuccess: with.NewGauge(prometheus.GaugeOpts{
			Name: "lag_exporter_cloudwatch_last_success_timestamp_seconds", Help: "When a round last sent points and none failed; 0 if none has.",
		}),
	}
}

func (m *metrics) count(o *outcome) {
	m.requests.Add(float64(o.requests))
	if o.err == nil && o.sent > 0 {
		m.lastSuccess.SetToCurrentTime()
	}
	m.failed.Add(float64(o.failed))
	m.sent.Add(float64(o.sent))
}
