package lag

import "time"

// misplacements holds, by partition, the few positions of a topic that went back or lie beyond the log end.
type misplacements map[int32]misplacement

type misplacement struct {
	since Millis
	from  int64 // where it was before it went back; Unknown if it is beyond the end
}

func (m *misplacements) set(partition int32, to misplacement) {
	if *m == nil {
		*m = misplacements{}
	}
	(*m)[partition] = to
}

// noteMove takes in a position that has just moved.
func (m *misplacements) noteMove(p *positionState, window time.Duration, now Millis) {
	switch was, found := (*m)[p.partition]; {
	case p.before.At == 0: // it is not known where it was, or where it is
		delete(*m, p.partition)
	case found && was.from == Unknown: // noteEnd decides
	case p.offset < p.before.Offset && (!found || now.Sub(was.since) >= window):
		m.set(p.partition, misplacement{now, p.before.Offset})
	case found && p.offset >= was.from:
		delete(*m, p.partition)
	}
}

// noteEnd keeps track of how long a position has been beyond the log end.
func (m *misplacements) noteEnd(p *positionState, l *partitionState, now Millis) {
	was, found := (*m)[p.partition]
	switch beyond := found && was.from == Unknown; {
	case !l.fresh:
	case p.offset > l.End && !beyond:
		m.set(p.partition, misplacement{now, Unknown})
	case p.offset <= l.End && beyond:
		delete(*m, p.partition)
	}
}
