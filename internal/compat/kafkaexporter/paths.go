package kafkaexporter

import (
	"net/http"

	"lag_exporter/internal/config"
)

// Paths is an output that answers kafka_exporter's paths with their counterparts.
type Paths map[string]string

// NewPaths returns /healthz, and the path of --web.telemetry-path if there is one.
func NewPaths(c *config.KafkaExporter) Paths {
	paths := Paths{"/healthz": "/-/healthy"}
	if c.MetricsPath != "" {
		paths[c.MetricsPath] = "/metrics"
	}
	return paths
}

// Prepare does nothing: the paths come from flags, which a reload does not change.
func (Paths) Prepare(*config.Config) (commit func(), err error) { return func() {}, nil }

// Before passes every request on to next, some under another path.
func (p Paths) Before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ours, ok := p[r.URL.Path]; ok {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = ours, ""
		}
		next.ServeHTTP(w, r)
	})
}
