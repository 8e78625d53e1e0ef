// Package output says how the server drives an output: anything, other than
// /metrics, that shows snapshots to a person or sends them to another system.
package output

import (
	"context"
	"net/http"

	"lag_exporter/internal/config"
	"lag_exporter/lag"
)

// Snapshots returns a recent snapshot of each cluster.
type Snapshots = func(context.Context) ([]*lag.Snapshot, error)

// Cluster identifies a configured cluster and the Kafka cluster behind it.
type Cluster struct {
	Name string `json:"cluster_name,omitzero"`
	ID   string `json:"cluster_id"` // empty until a broker has answered
}

// ClusterOf returns the cluster of a snapshot.
func ClusterOf(s *lag.Snapshot) Cluster { return Cluster{s.Cluster, s.ClusterID} }

// Output takes its settings in two steps, at the start and on each reload. The
// server commits only once every output has prepared, so a configuration
// applies whole or not at all.
type Output interface {
	// Prepare does all that can fail. It changes nothing, contacts nobody and
	// opens nothing that needs closing, since commit may never be called. Its
	// error is a *setting.Error with the key of the setting that is wrong.
	Prepare(*config.Config) (commit func(), err error)
}

// Runner is an output that works in the background.
type Runner interface {
	// Run is called once, after the first commit, and returns when ctx ends.
	Run(ctx context.Context)
}

// Handler is an output that answers HTTP requests.
type Handler interface {
	// Before serves the output's own paths, and leaves all others to next.
	Before(next http.Handler) http.Handler
}
