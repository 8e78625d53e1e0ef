package sparkcheckpoint_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

func TestMoreCheckpointsThanFitInAScrapeAreReadInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 5000
		m := newMemoryStore(manyQueries("", n))
		m.parallelism = 64
		s := m.source(t)
		scrape(t, s)
		m.treat("", response{delay: 100 * time.Millisecond})
		for range 3 {
			read := map[string]bool{}
			for range 2 {
				readers, _ := scrape(t, s)
				for _, r := range readers {
					if r.Err == nil {
						read[r.ID] = true
					} else if lag.ReasonOf(r.Err) != lag.Timeout {
						t.Fatal(r.Err)
					}
				}
			}
			if len(read) != n {
				t.Errorf("two scrapes read %d of %d checkpoints", len(read), n)
			}
		}
	})
}

func TestCheckpointsThatHangCostOnlyThemselves(t *testing.T) {
	for _, test := range []struct{ hanging, scrapesToLearn int }{{8, 0}, {400, 6}} {
		synctest.Test(t, func(t *testing.T) {
			m := newMemoryStore(manyQueries("hangs", test.hanging), manyQueries("well", 32))
			s := m.source(t)
			scrape(t, s)
			m.treat("hangs", response{delay: forever})
			for range test.scrapesToLearn {
				scrape(t, s)
			}
			for i := range 3 {
				if readers, took := scrape(t, s); countUp(readers) != 32 || i > 0 && took > sparkcheckpoint.HangingWait {
					t.Errorf("with %d hanging, scrape %d read %d in %v, want 32", test.hanging, i+1, countUp(readers), took)
				}
			}
			m.heal()
			if readers, _ := scrape(t, s); countUp(readers) != 32+test.hanging {
				t.Errorf("read %d after the hang, want %d", countUp(readers), 32+test.hanging)
			}
		})
	}
}

func TestStoreThatHangsCostsOneFullWait(t *testing.T) {
	for _, scrapesBefore := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			m, other := newMemoryStore(manyQueries("", 500)), newMemoryStore(queriesIn("a"))
			s := m.source(t, other.location("other"))
			for range scrapesBefore {
				scrape(t, s)
			}
			m.treat("", response{delay: forever})
			for i := range 10 {
				if readers, took := scrape(t, s); countUp(readers) != 1 || i > 0 && took > sparkcheckpoint.HangingWait {
					t.Errorf("scrape %d read %d in %v, want the other store's alone", i+1, countUp(readers), took)
				}
			}
			m.treat("", response{delay: 20 * time.Millisecond})
			scrape(t, s)
			if readers, _ := scrape(t, s); countUp(readers) != len(readers) || len(readers) != 501 {
				t.Errorf("the second scrape after the hang read %d of %d", countUp(readers), len(readers))
			}
		})
	}
}

func TestSlowStoreIsReadInFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const up, down = "q/a t/0=10", "q/a !timeout"
		m := newMemoryStore(queriesIn("a"))
		s := m.source(t)
		expectScrapes(t, s, up)
		slow := response{delay: 4 * time.Second} // for each of two listings
		m.treat("", slow)
		expectScrapes(t, s, up)

		// A hasty caller gets nothing, and costs the next nothing.
		if readers, _ := readWithin(t, s, 50*time.Millisecond); render(readers) != down {
			t.Errorf("the hasty read gave %q", render(readers))
		}
		expectScrapes(t, s, up)

		m.treat("", response{delay: forever})
		expectScrapes(t, s, down)
		m.treat("", slow)
		expectScrapes(t, s, down, up)
	})
}

func TestReadThatIsCutShortIsResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(queriesIn("a", "b"))
		s := m.source(t)
		scrape(t, s)
		m.respondBy(func(path string) response {
			return response{delay: map[byte]time.Duration{'a': 2 * time.Second, 'b': 4 * time.Second}[path[0]]}
		})
		if readers, _ := readWithin(t, s, 6*time.Second); render(readers) != "q/a t/0=10; q/b !timeout" {
			t.Errorf("the first read gave %q", render(readers))
		}
		if readers, _ := readWithin(t, s, 3*time.Second); render(readers) != "q/a t/0=10; q/b t/0=10" {
			t.Errorf("the second read gave %q", render(readers))
		}
	})
}

func TestRequestsToAStoreAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(manyQueries("", 100))
		s := m.source(t)
		scrape(t, s)
		m.treat("", response{delay: forever})
		m.lists.Store(0)
		readers, _ := readWithin(t, s, sparkcheckpoint.SlotTime/2)
		if m.lists.Load() != int64(m.parallelism) {
			t.Errorf("%d requests are under way, want %d", m.lists.Load(), m.parallelism)
		}
		expectMessage(t, readers[0].Err, "did not answer in time")
		expectMessage(t, readers[99].Err, "its turn did not come")
	})
}

// stuckStore never finishes closing.
type stuckStore struct {
	*memoryStore
	unstick chan struct{}
}

func (s stuckStore) Close() { <-s.unstick }

func TestCloseEndsAReadAndWaitsForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := stuckStore{newMemoryStore(manyQueries("", 100)), make(chan struct{})}
		defer close(store.unstick)
		s := sourceOf(t, sparkcheckpoint.Location{URL: "/q", Store: store})
		scrape(t, s)
		store.treat("", response{delay: forever})
		began := time.Now()
		go s.Read(t.Context())
		synctest.Wait()
		s.Close()
		if time.Since(began) > 0 {
			t.Errorf("closing took %v", time.Since(began))
		}
	})
}

// randomFaults returns a way to misbehave that strikes some paths, some of the time.
func randomFaults(random *rand.Rand, mayBeMissing bool) func(path string) response {
	responses := []response{
		{delay: forever}, {delay: 12 * time.Second}, {delay: 3 * time.Second}, {delay: 200 * time.Millisecond},
		{refusal: lag.Throttled}, {refusal: lag.Denied}, {refusal: lag.Unreachable, delay: 2 * time.Second},
	}
	prefix := []string{"", "", "0", "00", "001", "0003"}[random.IntN(6)]
	switch random.IntN(4) {
	case 0:
		return func(string) response { return response{} }
	case 1: // the folders are missing
		return func(path string) response { return response{missing: mayBeMissing && strings.HasPrefix(path, prefix)} }
	}
	usual, share := responses[random.IntN(len(responses))], []float64{0.1, 0.5, 1}[random.IntN(3)]
	own := rand.New(rand.NewPCG(random.Uint64(), 0))
	return func(path string) response {
		switch {
		case !strings.HasPrefix(path, prefix) || own.Float64() > share:
			return response{}
		case own.IntN(5) == 0:
			return responses[own.IntN(len(responses))]
		}
		return usual
	}
}

// Whatever the stores do, each read ends in time and has no position that is wrong or
// old, and no query vanishes. Two scrapes after the faults, nothing is left of them.
func TestRandomFaultsLeaveNoTrace(t *testing.T) {
	const queries = 20
	timeouts := []time.Duration{0, 50 * time.Millisecond, time.Second, scrapeTimeout, scrapeTimeout, 25 * time.Second}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 0))
				stores := []*memoryStore{newMemoryStore(manyQueries("", queries)), newMemoryStore(manyQueries("", queries))}
				stores[1].prices.List = 0.005 / 1000
				locations := []sparkcheckpoint.Location{stores[0].location("a"), stores[1].location("b")}
				s := sourceOf(t, locations...)
				// A folder that is missing in the first search is like one that does not exist yet.
				searched := random.IntN(3) > 0
				if searched {
					scrape(t, s)
				}

				seen := map[string]bool{}
				for batch, began := 2, time.Now(); time.Since(began) < 4*time.Minute; batch++ {
					for _, m := range stores {
						for i := range queries {
							m.put(committed(fmt.Sprintf("%04d/", i), batch, batch))
						}
						if batch == 2 || random.IntN(3) == 0 {
							m.respondBy(randomFaults(random, searched))
						}
					}
					readers, _ := readWithin(t, s, timeouts[random.IntN(len(timeouts))])
					if random.IntN(3) == 0 { // a caller with more time takes over
						readers, _ = readWithin(t, s, scrapeTimeout)
					}
					present := 0
					for _, r := range readers {
						if got, want := render([]lag.Reader{r}), fmt.Sprint(r.ID, " t/0=", 10*batch); r.Err == nil && got != want {
							t.Fatalf("read %q, want %q", got, want)
						}
						if strings.Contains(r.ID, "/") {
							seen[r.ID], present = true, present+1
						}
					}
					if present != len(seen) {
						t.Fatalf("only %d of %d queries are left", present, len(seen))
					}
					time.Sleep(time.Second + time.Duration(random.IntN(3))*10*time.Second)
				}

				for _, m := range stores {
					m.treat("", response{delay: time.Duration(random.IntN(200)) * time.Millisecond})
				}
				scrape(t, s)
				scrape(t, s)
				running, _ := scrape(t, s)
				fresh, _ := scrape(t, sourceOf(t, locations...))
				if countUp(fresh) != 2*queries || render(running) != render(fresh) {
					t.Fatalf("the running source reads\n%s\nand a fresh one\n%s", render(running), render(fresh))
				}
			})
		})
	}
}
