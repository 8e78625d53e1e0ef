package verdict_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lag_exporter/lag"
	"lag_exporter/lag/diagnosis"
	"lag_exporter/lag/verdict"
)

func TestLimitAndUsualWaitAreShownOnceKnown(t *testing.T) {
	s := newSim(t)
	shown := func() string { return fmt.Sprint(s.topic().Usual.Round(m), " ", s.topic().Limit.Round(m)) }
	if s.cycles(1, h); s.topic().Usual != lag.Unknown || s.topic().Limit != lag.Unknown {
		t.Errorf("while learning: %s", shown())
	}
	if s.cycles(3, h); shown() != "1h0m0s 1h24m0s" {
		t.Errorf("learned: %s", shown())
	}
	s = newSim(t)
	s.settings.Patience = 26 * h
	if s.run(step); s.topic().Usual != lag.Unknown || s.topic().Limit != 26*h {
		t.Errorf("declared: %s", shown())
	}
}

func TestGroupIsERROnlyForWhatHasNoExcuse(t *testing.T) {
	for read, want := range map[int64]lag.Status{100: lag.Warn, 40: lag.Error} {
		s := newSim(t)
		s.settle()
		s.reads(read)
		s.writes(200)
		if s.run(20 * m); s.topic().Status != lag.Error || s.group.Status != want {
			t.Errorf("reading %d: the topic is %v and the group %v, want ERR and %v", read, s.topic().Status, s.group.Status, want)
		}
	}
}

func TestLatestIncidentsAreKeptWithTheirCause(t *testing.T) {
	s := newSim(t)
	s.settle()
	var want []lag.Incident
	for _, length := range []time.Duration{6 * m, 15 * m, 40 * m, 2 * h, 5 * h} {
		want = append(want, lag.Incident{Start: s.now.Add(5*m + step), End: s.now.Add(length + step), Urgency: lag.Page, Cause: lag.NoConsumers})
		s.away(length)
		s.run(10 * m)
	}
	earlier := s.topic().Incidents
	if !slices.Equal(earlier, want[1:]) {
		t.Errorf("got %v, want %v", earlier, want[1:])
	}
	s.away(time.Hour)
	if !slices.Equal(earlier, want[1:]) {
		t.Error("an earlier snapshot has changed")
	}
}

func TestRestoreKeepsTheBetterRecordInAnyOrder(t *testing.T) {
	after := func(play func(*sim)) verdict.Memory {
		s := newSim(t)
		play(s)
		return s.saved()
	}
	// From worse to better.
	memories := []verdict.Memory{
		after(func(s *sim) { s.unwatched(day); s.run(m) }),
		after(func(s *sim) { s.run(2 * m) }),
		after(func(s *sim) { s.run(2 * h) }),
		after(func(s *sim) { s.unwatched(2 * h); s.run(h) }),
	}
	topics := func(memory verdict.Memory) []byte {
		text, err := json.Marshal(memory)
		if err != nil {
			t.Fatal(err)
		}
		return text[bytes.Index(text, []byte(`"topics"`)):]
	}
	for i := range memories {
		for j := range memories {
			var judge verdict.Judge
			judge.Restore(memories[i])
			judge.Restore(memories[j])
			if !bytes.Equal(topics(judge.Memory()), topics(memories[max(i, j)])) {
				t.Errorf("of memories %d and %d, the worse was kept", i, j)
			}
		}
	}
}

func TestReaderThatDisappearsIsForgottenOnlyWhenThatIsSure(t *testing.T) {
	down := errors.New("down")
	for name, test := range map[string]struct {
		watched, gone time.Duration
		snapshot      lag.Snapshot
		want          int
	}{
		"with nothing learned":      {m, step, lag.Snapshot{}, 0},
		"with a rhythm":             {h, 23 * h, lag.Snapshot{}, 1},
		"for over a day":            {h, 25 * h, lag.Snapshot{}, 0},
		"while a broker is down":    {m, 25 * h, lag.Snapshot{Brokers: []lag.Broker{{}, {Err: down}}}, 1},
		"while the cluster is down": {m, 25 * h, lag.Snapshot{Err: down}, 1},
	} {
		s := newSim(t)
		s.run(test.watched)
		test.snapshot.At = s.now.Add(test.gone)
		if s.judge.Judge(&test.snapshot); s.judge.Memory().Len() != test.want {
			t.Errorf("%s: %d readers are remembered, want %d", name, s.judge.Memory().Len(), test.want)
		}
	}
}

// upset does one thing that can happen to a reader, its topic or the exporter.
func (s *sim) upset(rng *rand.Rand) {
	switch p := &s.partitions[rng.IntN(len(s.partitions))]; rng.IntN(12) {
	case 0:
		p.read = []int64{0, 50, 150, ample}[rng.IntN(4)]
	case 1:
		s.reads(ample)
	case 2:
		s.writes([]int64{0, 1, 100, 1000}[rng.IntN(4)])
	case 3:
		s.members = !s.members
	case 4:
		p.unreachable = rng.IntN(3) == 0
	case 5:
		s.unreadable = rng.IntN(4) == 0
	case 6:
		s.restart()
	case 7:
		s.unwatched(step << rng.IntN(10))
	case 8:
		p.offset -= rng.Int64N(1000)
	case 9:
		p.start = p.end - rng.Int64N(1000)
	}
}

func TestNoOrderOfEventsGivesAFalseOKOrAPageForNothing(t *testing.T) {
	for seed := range uint64(200) {
		rng, s := rand.New(rand.NewPCG(seed, 5)), newSim(t)
		for range 60 {
			s.upset(rng)
			for range 1 << rng.IntN(7) {
				if s.run(step); s.group.Err != nil {
					continue
				}
				topic := s.topic()
				diagnosis.Of(s.group, s.now)
				late := topic.MaxTimeLag > max(topic.Limit, lag.DefaultWindow) && topic.MaxLag > 1
				unknown := topic.Conditions.Has(lag.StaleEnd | lag.UnknownEnd | lag.TimeUnknown)
				switch {
				case topic.Status == lag.OK && (late || unknown || topic.Expired > 1), topic.Status == lag.OK && topic.Urgency == lag.Page:
					t.Fatalf("seed %d: a false OK: %+v", seed, topic)
				case topic.Urgency == lag.Page && topic.Lag == 0 && topic.Expired == 0 && !unknown:
					t.Fatalf("seed %d: a page with nothing waiting: %+v", seed, topic)
				case topic.Urgency != lag.NoAction && topic.Cause == "":
					t.Fatalf("seed %d: no cause: %+v", seed, topic)
				}
			}
		}
	}
}
