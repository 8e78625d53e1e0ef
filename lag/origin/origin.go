// Package origin works out what a Spark checkpoint leaves unsaid: which cluster each
// of its sources reads, and which partitions a restart would add to them.
//
// Each cluster has a [Tracker]. A collection calls [Tracker.Observe], gets its
// [Tracker.Questions] answered as far as time allows, and calls [Tracker.Place] with the
// trackers of the other clusters. A source counts on the one cluster where it is
// possible (evidence.go), and there gains the partitions that are new (added.go).
package origin

import (
	"maps"
	"sync"

	"lag_exporter/lag"
)

// Tracker remembers how the sources of Spark queries fit one cluster. Its zero
// value has seen none. It is safe for concurrent use.
type Tracker struct {
	// Watches reports whether a checkpoint lies in one of the cluster's locations. Until
	// its first Observe, the cluster may be the one that such a checkpoint reads. It may be nil.
	Watches func(location string) bool

	mu        sync.Mutex
	now       lag.Millis // of the last Observe
	sources   map[sourceKey]*source
	logs      map[string]*lag.Log // between Observe and Place
	questions []*question
}

type sourceKey struct{ location, id string }

// source is what is remembered of one source of one query.
type source struct {
	queryID  string
	readerID string
	seenAt   lag.Millis
	evidence
	widths map[string]*width // by topic
}

// Observe takes in the readers of a collection, and the logs that were read after them.
func (t *Tracker) Observe(now lag.Millis, readers []lag.Reader, logs []lag.Log) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.now, t.logs = now, nil
	if t.sources == nil {
		t.sources = map[sourceKey]*source{}
	}
	unreadable := map[string]bool{}
	for i := range readers {
		switch r := &readers[i]; {
		case r.Kind != lag.Spark:
		case r.Err != nil:
			unreadable[r.ID] = true
		case r.Query != nil:
			t.index(logs)
			for j := range r.Query.Sources {
				t.observeSource(r, &r.Query.Sources[j])
			}
		}
	}
	maps.DeleteFunc(t.sources, func(_ sourceKey, s *source) bool { return s.seenAt != now && !unreadable[s.readerID] })
}

func (t *Tracker) index(logs []lag.Log) {
	if t.logs == nil {
		t.logs = make(map[string]*lag.Log, len(logs))
		for i := range logs {
			t.logs[logs[i].Topic] = &logs[i]
		}
	}
}

func (t *Tracker) observeSource(r *lag.Reader, in *lag.QuerySource) {
	key := sourceKey{r.Query.Location, in.ID}
	s := t.sources[key]
	if s == nil || s.queryID != r.Query.ID || s.wentBack(in) {
		s = &source{queryID: r.Query.ID, widths: map[string]*width{}}
		t.sources[key] = s
	}
	s.readerID, s.seenAt = r.ID, t.now
	t.weigh(&s.evidence, r.Query, in)
	t.observeWidths(s, r.Query, in)
}

// fitOf returns how a source fits this cluster.
func (t *Tracker) fitOf(key sourceKey) fit {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sources[key]; s != nil {
		return s.fit()
	}
	if t.now == 0 && t.Watches != nil && t.Watches(key.location) {
		return undecided
	}
	return impossible
}
