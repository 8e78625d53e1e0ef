package state

import (
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/output"
	"lag_exporter/internal/output/notify"
	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

// keptUnseen is how long a cluster is remembered after a broker of it last answered.
const keptUnseen = 8 * 24 * time.Hour

// The reasons for which saved state goes unused.
const (
	damaged    = "damaged"
	tooNew     = "too_new"
	foreign    = "foreign"
	PeerFailed = "peer_failed"
)

// Memory holds what has been learned of each cluster, by its name and Kafka's id for it.
// So it outlasts a reload, and is never applied to another cluster at the same address.
type Memory struct {
	notifiers *notify.Dispatcher
	logger    *slog.Logger
	discarded *prometheus.CounterVec // by reason

	mu       sync.Mutex
	clusters map[output.Cluster]*cluster
}

type cluster struct {
	judge  verdict.Judge
	hidden burrow.Hidden
	seenAt lag.Millis // guarded by Memory.mu
}

// NewMemory returns an empty memory. The incidents in it are those of notifiers.
func NewMemory(notifiers *notify.Dispatcher, registerer prometheus.Registerer, logger *slog.Logger) *Memory {
	m := &Memory{notifiers: notifiers, logger: logger, clusters: map[output.Cluster]*cluster{}}
	m.discarded = promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "lag_exporter_state_discarded_total",
		Help: "Times that saved state went unused: the file was damaged or too new, it is of another Kafka cluster, or a peer failed to give it.",
	}, []string{"reason"})
	for _, reason := range []string{damaged, tooNew, foreign, PeerFailed} {
		m.discarded.WithLabelValues(reason)
	}
	return m
}

// CountDiscarded counts a time that state went unused.
func (m *Memory) CountDiscarded(reason string) { m.discarded.WithLabelValues(reason).Inc() }

// Judge sets the verdicts in s, by what is remembered of its cluster.
func (m *Memory) Judge(s *lag.Snapshot) {
	c := m.of(output.ClusterOf(s))
	c.judge.Judge(s)
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.Err == nil && s.ClusterID != "" {
		c.seenAt = s.At
	}
}

// Hidden returns what Burrow's API has deleted from a cluster.
func (m *Memory) Hidden(key output.Cluster) *burrow.Hidden { return &m.of(key).hidden }

// of returns the memory of a cluster that is being collected. One that is new starts
// with what is known of the same Kafka cluster under other names.
func (m *Memory) of(key output.Cluster) *cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.clusters[key]; c != nil {
		return c
	}
	c := new(cluster)
	for other, known := range m.clusters {
		switch {
		case key.ID == "" || other.ID == "":
		case other.ID == key.ID:
			c.judge.Restore(known.judge.Memory())
		case other.Name == key.Name:
			m.CountDiscarded(foreign)
			m.logger.Warn("What is remembered is of another Kafka cluster, and is not used", "cluster", key.Name, "id", key.ID, "remembered", other.ID)
		}
	}
	m.clusters[key] = c
	return c
}

// Incidents returns the part of [Memory.State] that peers follow.
func (m *Memory) Incidents() State { return State{Incidents: m.notifiers.Incidents()} }

// State returns a copy of all that is remembered.
func (m *Memory) State() State {
	s := m.Incidents()
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.clusters, func(_ output.Cluster, c *cluster) bool {
		return c.seenAt != 0 && time.Since(c.seenAt.Time()) > keptUnseen
	})
	for key, c := range m.clusters {
		if c.seenAt != 0 {
			s.Clusters = append(s.Clusters, Cluster{key, c.seenAt, c.judge.Memory(), c.hidden.Groups()})
		}
	}
	return s
}

// Restore merges s into the memory. It may be called at any time, and with several states.
func (m *Memory) Restore(s State) {
	m.notifiers.Restore(s.Incidents)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, saved := range s.Clusters {
		if saved.ID == "" || time.Since(saved.SeenAt.Time()) > keptUnseen {
			continue
		}
		if m.clusters[saved.Cluster] == nil {
			m.clusters[saved.Cluster] = new(cluster)
		}
		c := m.clusters[saved.Cluster]
		c.seenAt = max(c.seenAt, saved.SeenAt)
		c.judge.Restore(saved.Readers)
		c.hidden.Restore(saved.Hidden)
	}
}
