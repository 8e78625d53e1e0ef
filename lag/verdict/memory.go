package verdict

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Memory is a copy of all that a [Judge] has learned. It encodes as JSON, which
// is part of the state file's format: a field may be added, but none renamed.
type Memory struct{ readers map[string]*reader }

// Len returns the number of readers.
func (m Memory) Len() int { return len(m.readers) }

// All yields each reader's name and its part of the JSON, in order of name. It is for
// writing a large memory piece by piece.
func (m Memory) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, name := range slices.Sorted(maps.Keys(m.readers)) {
			if !yield(name, m.readers[name]) {
				return
			}
		}
	}
}

// MarshalJSON implements [json.Marshaler].
func (m Memory) MarshalJSON() ([]byte, error) { return json.Marshal(m.readers) }

// UnmarshalJSON implements [json.Unmarshaler].
func (m *Memory) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &m.readers) }

// Memory returns what the judge knows now.
func (j *Judge) Memory() Memory {
	j.mu.Lock()
	defer j.mu.Unlock()
	m := Memory{make(map[string]*reader, len(j.readers))}
	for name, r := range j.readers {
		m.readers[name] = r.clone()
	}
	return m
}

// Restore takes in what another judge of the same cluster knew. For each reader
// and topic it keeps the better of the two records, so it may be called at any
// time and with several memories.
func (j *Judge) Restore(m Memory) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.readers == nil {
		j.readers = map[string]*reader{}
	}
	for name, other := range m.readers {
		if other == nil {
			continue
		}
		merged := other.clone()
		if own := j.readers[name]; own != nil {
			merged.SeenAt, merged.HadMembers = max(own.SeenAt, other.SeenAt), own.HadMembers || other.HadMembers
			merged.Topics = slices.Concat(own.Topics, other.Topics)
		}
		slices.SortStableFunc(merged.Topics, func(a, b record) int {
			if a.Topic != b.Topic {
				return strings.Compare(a.Topic, b.Topic)
			}
			return betterFirst(&a, &b)
		})
		merged.Topics = slices.CompactFunc(merged.Topics, func(a, b record) bool { return a.Topic == b.Topic })
		j.readers[name] = merged
	}
}

// betterFirst prefers a record that knows the reader's rhythm; of two that do, the
// newer; and of two that do not, the one that has watched for longer.
func betterFirst(a, b *record) int {
	switch {
	case a.Established && b.Established:
		return int(b.At - a.At)
	case a.Established:
		return -1
	case b.Established:
		return 1
	}
	return int(b.Watched - a.Watched)
}

// clone shares the records' incidents, which are never changed in place.
func (r *reader) clone() *reader {
	return &reader{r.SeenAt, r.HadMembers, slices.Clone(r.Topics)}
}
