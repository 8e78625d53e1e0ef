package sparkcheckpoint_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// retire tells the source that all its queries were found to be retired, if they may be.
func retire(s *sparkcheckpoint.Source, readers []lag.Reader) {
	var snapshot lag.Snapshot
	for _, r := range readers {
		if r.Err == nil && r.Query.RetiresAfter > 0 && time.Since(r.Query.CommittedAt) >= r.Query.RetiresAfter {
			snapshot.Groups = append(snapshot.Groups, lag.Group{State: lag.QueryRetired, Query: r.Query})
		}
	}
	s.Observe(&snapshot)
}

func TestWhenAQueryMayRetire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		m := newMemoryStore(committed("often/", 1, 3), committed("monthly/", 1, 5))
		time.Sleep(31 * day)
		m.put(committed("monthly/", 6, 9))
		named := m.location("named")
		named.Dir = "often/"
		readers, _ := scrape(t, m.source(t, named))
		for i, want := range []time.Duration{93 * day, 30 * day, 0} {
			if got := readers[i].Query.RetiresAfter; got != want {
				t.Errorf("%s retires after %v, want %v", readers[i].ID, got, want)
			}
		}
	})
}

func TestRetiredCheckpointIsReadRarelyAndReturnsWhenItCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(queriesIn("a"))
		time.Sleep(sparkcheckpoint.Month)
		s := m.source(t)
		watch := func(d time.Duration) (last lag.Reader) {
			t.Helper()
			for began := time.Now(); time.Since(began) < d; {
				readers, _ := scrape(t, s)
				if last = readers[0]; last.Err != nil {
					t.Fatal(last.Err)
				}
				retire(s, readers)
			}
			return last
		}
		watch(scrapeInterval)
		reads := 0
		m.respondBy(func(path string) response {
			if !strings.HasSuffix(path, "commits/") {
				return response{}
			}
			reads++
			return response{refusal: lag.Unavailable}
		})
		if r := watch(4*sparkcheckpoint.RetiredInterval + scrapeInterval); !r.Query.WasRetired || reads != 4 {
			t.Errorf("it was read %d times, want 4, and is %+v", reads, r.Query)
		}

		m.heal()
		m.put(committed("a/", 2, 2))
		if r := watch(sparkcheckpoint.RetiredInterval + scrapeInterval); r.Query.WasRetired || r.Query.Committed != 2 {
			t.Errorf("after a commit it is %+v", r.Query)
		}
		m.put(committed("a/", 3, 3))
		expectScrapes(t, s, "q/a t/0=30")
	})
}
