package verdict

import "lag_exporter/lag"

// sums is the sums of some partitions' positions and log ends.
type sums struct {
	Read       int64  `json:"read"`
	Written    int64  `json:"written"`
	Partitions uint32 `json:"partitions"` // a checksum of which partitions they are
}

func (s *sums) add(p *lag.Partition) {
	id := uint32(p.ID) + 1
	s.Read, s.Written, s.Partitions = s.Read+p.Offset, s.Written+p.End, s.Partitions+id*id
}

// traffic is how many offsets were read and written in some time.
type traffic struct {
	Seconds seconds `json:"seconds"`
	Read    float32 `json:"read"`
	Written float32 `json:"written"`
}

// since returns the traffic from earlier sums to these. It is zero if they cannot be compared.
func (s sums) since(earlier sums, elapsed seconds) traffic {
	if s.Partitions != earlier.Partitions || s.Written < earlier.Written {
		return traffic{}
	}
	return traffic{elapsed, float32(max(s.Read-earlier.Read, 0)), float32(s.Written - earlier.Written)}
}

func (t traffic) plus(other traffic) traffic {
	return traffic{t.Seconds + other.Seconds, t.Read + other.Read, t.Written + other.Written}
}

// flow measures how fast a topic has lately been read and written.
type flow struct {
	Older traffic `json:"older,omitzero"`
	Newer traffic `json:"newer,omitzero"`
}

// add keeps about one to two spans of traffic. No span begins while the reader has uncommitted
// time, because its next commit also covers what it read before that span.
func (f *flow) add(t traffic, span, uncommitted seconds) {
	if f.Newer.Seconds >= span && uncommitted == 0 {
		f.Older, f.Newer = f.Newer, traffic{}
	}
	f.Newer = f.Newer.plus(t)
}

// rates returns offsets a second, which are 0 until some traffic has been measured.
func (f *flow) rates() (read, written float32) {
	all := f.Older.plus(f.Newer)
	if all.Seconds == 0 {
		return 0, 0
	}
	return all.Read / float32(all.Seconds), all.Written / float32(all.Seconds)
}

// gain returns how many more offsets a second are read than written. It leaves the uncommitted
// time out of the first rate, since what was read in that time cannot be seen yet.
func (f *flow) gain(uncommitted seconds) float32 {
	all := f.Older.plus(f.Newer)
	if all.Seconds <= uncommitted {
		return 0
	}
	return all.Read/float32(all.Seconds-uncommitted) - all.Written/float32(all.Seconds)
}
