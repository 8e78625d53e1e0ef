package server

import (
	"net/http"

	"lag_exporter/internal/compat/kafkaexporter"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/internal/output/cloudwatch"
	"lag_exporter/internal/output/web"
)

// newOutputs lists every output. Of those that answer HTTP, a later one sees a request first.
func (s *server) newOutputs(c *config.Config) []output.Output {
	outputs := []output.Output{
		s.notifiers,
		cloudwatch.New(s.ownSnapshots, s.registry, s.Logger),
	}
	if !c.Web.DisablePage {
		outputs = append(outputs, page(s.collector.Snapshots))
	}
	if !c.Burrow.DisableAPI {
		outputs = append(outputs, s.newBurrowAPI(c))
	}
	if c.KafkaExporter != nil {
		outputs = append(outputs, kafkaexporter.NewPaths(c.KafkaExporter))
	}
	return outputs
}

// page is the web page, which has no settings.
type page output.Snapshots

func (page) Prepare(*config.Config) (commit func(), err error) { return func() {}, nil }

func (p page) Before(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	web.Register(mux, output.Snapshots(p))
	mux.Handle("/", next)
	return mux
}
