package collector

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lag_exporter/lag"
)

// Values of the label "source" of lag_exporter_errors_total. Each [SourceConfig] adds its own.
const (
	fromKafka   = "kafka"
	fromMetrics = "metrics"
)

const (
	// How many faults of one source and reason get a log line each in one collection.
	linesPerKind = 10
	// A fault that comes back within this time is the same one.
	faultMemory = time.Minute
)

type faultKind struct {
	source string
	reason lag.Reason
}

type fault struct {
	faultKind
	subject string
}

// errorLog counts every fault, and logs each when it begins rather than at every collection.
type errorLog struct {
	logger  *slog.Logger
	counter *prometheus.CounterVec

	mu     sync.Mutex
	fresh  map[fault]error     // since the last flush
	logged map[fault]time.Time // when each was last seen
}

func newErrorLog(logger *slog.Logger, counter *prometheus.CounterVec) *errorLog {
	return &errorLog{logger: logger, counter: counter, fresh: map[fault]error{}, logged: map[fault]time.Time{}}
}

func (l *errorLog) add(from, subject string, err error) {
	f := fault{faultKind{from, lag.ReasonOf(err)}, subject}
	l.counter.WithLabelValues(from, string(f.reason)).Inc()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fresh[f] = err
}

// flush ends a collection: it logs the faults that began, and that all have ended.
func (l *errorLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, began := time.Now(), map[faultKind]int{}
	for _, f := range slices.SortedFunc(maps.Keys(l.fresh), func(a, b fault) int { return strings.Compare(a.subject, b.subject) }) {
		if _, known := l.logged[f]; !known {
			if began[f.faultKind]++; began[f.faultKind] <= linesPerKind {
				l.logger.Warn("Cannot read", "what", f.subject, "reason", f.reason, "err", l.fresh[f])
			}
		}
		l.logged[f] = now
	}
	for kind, n := range began {
		if n > linesPerKind {
			l.logger.Warn("Cannot read more of the same", "source", kind.source, "reason", kind.reason, "count", n-linesPerKind)
		}
	}
	clear(l.fresh)
	had := len(l.logged)
	maps.DeleteFunc(l.logged, func(_ fault, seen time.Time) bool { return now.Sub(seen) > faultMemory })
	if had > 0 && len(l.logged) == 0 {
		l.logger.Info("All is readable again")
	}
}
