package verdict_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"lag_exporter/lag"
)

// A reader that has caught up raises nothing, however it stopped and however it began again.
func TestARecoveryLeavesNoTicketBehind(t *testing.T) {
	for seed := range uint64(600) {
		rng, s := rand.New(rand.NewPCG(seed, 1)), newSim(t)
		upTo := func(d time.Duration) time.Duration { return step * time.Duration(rng.Int64N(int64(d/step)+1)) }
		if rng.IntN(3) == 0 {
			s.query = &lag.Query{Planned: 7, Committed: 7}
		}
		s.settle()

		stopped := s.partitions[rng.IntN(2):]
		read := func(n int64) {
			for i := range stopped {
				stopped[i].read = n
			}
		}
		read(0)
		s.members = len(stopped) == 1 || rng.IntN(2) == 0
		s.run(upTo(h))
		mishaps := []func(){
			func() {},
			func() { s.unwatched(upTo(20 * m)); s.restart() },
			func() { s.unreadable = true; s.run(upTo(20 * m)); s.unreadable = false },
			func() { stopped[0].unreachable = true; s.run(upTo(20 * m)); stopped[0].unreachable = false },
		}
		mishaps[rng.IntN(len(mishaps))]()
		s.members = true
		read(1 + rng.Int64N(200))
		s.run(upTo(4 * m))
		read(ample)
		mishaps[rng.IntN(len(mishaps))]()
		s.run(step)

		s.mark()
		s.run(h)
		if s.last != "OK none" || len(s.changes) > 0 {
			t.Errorf("seed %d: after it caught up: %s; at the end %s", seed, strings.Join(s.changes, ", "), s.last)
		}
	}
}
