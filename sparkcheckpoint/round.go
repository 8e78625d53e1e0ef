package sparkcheckpoint

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"lag_exporter/lag"
)

const (
	// defaultTimeout stands in for the time of a Read whose context has no deadline.
	defaultTimeout = time.Minute
	// minSilence is the least time for which a store must be silent to count as hanging.
	minSilence = 10 * time.Second
	// hangingWait is how long a Read waits for what is known to hang.
	hangingWait = 300 * time.Millisecond
	// slotTime is how long one piece of work may keep the next from starting.
	slotTime = time.Second
	// resumeWithin is how soon a Read must follow one that was cut short to go on with its work.
	resumeWithin = time.Second
)

// A round is one call of [Source.Read]. The work runs apart from the caller, who
// only chooses how long to wait for it. So a hasty caller cuts no request short, and
// work that ends after its round still shows whether the store answers.
type round struct {
	number    int
	life      context.Context // ends with the Source
	workLimit time.Duration   // after which a piece of work counts as unanswered
	resumes   bool            // it takes over the readings of the last round
	cutShort  time.Time       // when the caller stopped waiting, if that ended the Read

	starting     context.Context // work starts until the deadline, or the next round
	stopStarting context.CancelFunc

	waiting        context.Context // ends with the Read
	waitingBriefly context.Context // ends after hangingWait
}

// newRound begins the round after last, which may be nil. Read calls end when it returns.
func newRound(ctx, life context.Context, last *round) (r *round, end func()) {
	timeout := defaultTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	r = &round{number: 1, life: life, workLimit: max(timeout, minSilence)}
	if last != nil {
		r.number += last.number
		r.resumes = time.Since(last.cutShort) < resumeWithin
		last.stopStarting()
	}
	r.starting, r.stopStarting = context.WithTimeout(life, timeout)
	waiting, stopWaiting := context.WithTimeout(ctx, timeout)
	briefly, stopBriefly := context.WithTimeout(waiting, hangingWait)
	r.waiting, r.waitingBriefly = waiting, briefly
	forget := context.AfterFunc(life, stopWaiting)
	return r, func() {
		if waiting.Err() != nil {
			r.cutShort = time.Now()
		}
		forget()
		stopBriefly()
		stopWaiting()
	}
}

// read reads the queries, first those whose last turn is longest ago. Those that hang
// have slots of their own, so that they neither delay the others nor are left out.
func (r *round) read(queries []*query) {
	var readings []*reading
	for _, q := range queries {
		if !q.retired.rests() && (!r.resumes || !q.reading.isUsable()) {
			readings = append(readings, q.newReading(r))
		}
	}
	slices.SortStableFunc(readings, func(a, b *reading) int { return cmp.Compare(a.lastTurn, b.lastTurn) })
	lines := map[slots][]*reading{}
	for _, reading := range readings {
		lines[reading.slots] = append(lines[reading.slots], reading)
	}
	for slots, line := range lines {
		go r.startInOrder(slots, line)
	}
	for _, q := range queries {
		r.wait(q.reading.done, q.reading.hangs)
	}
}

// startInOrder gives each reading to a goroutine that has ended another, if there is
// one. A new goroutine must grow a deep stack, at a tenth of the cost of a request to S3.
func (r *round) startInOrder(slots slots, line []*reading) {
	toIdle := make(chan func())
	defer close(toIdle)
	for _, reading := range line {
		release, ok := slots.acquire(r.starting)
		if !ok {
			return
		}
		work := func() {
			defer release()
			reading.run(r)
		}
		select {
		case toIdle <- work:
		default:
			go func() {
				for ; work != nil; work = <-toIdle {
					work()
				}
			}()
		}
	}
}

// wait returns when done is closed, or the round's time for it is up.
func (r *round) wait(done <-chan struct{}, hangs bool) {
	until := r.waiting
	if hangs {
		until = r.waitingBriefly
	}
	select {
	case <-done:
	case <-until.Done():
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// storeState is what the locations in one store share.
type storeState struct {
	silence
	reads, hangingReads, searches slots
}

func newStoreState(parallelism int) *storeState {
	return &storeState{reads: make(slots, parallelism), hangingReads: make(slots, parallelism), searches: make(slots, parallelism)}
}

// slots bounds how much work runs at once.
type slots chan struct{}

// acquire waits for a slot. The slot frees itself after slotTime, so that work which
// hangs holds up no other for long.
func (s slots) acquire(ctx context.Context) (release func(), ok bool) {
	if ctx.Err() != nil {
		return nil, false
	}
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return nil, false
	}
	timer := time.AfterFunc(slotTime, func() { <-s })
	return func() {
		if timer.Stop() {
			<-s
		}
	}, true
}

// silence remembers the latest rounds in which a store, or one checkpoint in it,
// did and did not answer. A refusal is an answer.
type silence struct {
	mu                   sync.Mutex
	answered, unanswered int
}

func (s *silence) record(r *round, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if lag.ReasonOf(err) == lag.Timeout {
		s.unanswered = max(s.unanswered, r.number)
	} else {
		s.answered = max(s.answered, r.number)
	}
}

// hangsAsOf returns the latest round without an answer, or 0 if one has come since.
func (s *silence) hangsAsOf() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answered >= s.unanswered {
		return 0
	}
	return s.unanswered
}

func (s *silence) hangs() bool { return s.hangsAsOf() > 0 }
