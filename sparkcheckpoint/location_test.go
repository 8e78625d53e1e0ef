package sparkcheckpoint_test

import (
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// scrapeFor scrapes for that long, and returns the last result.
func scrapeFor(t *testing.T, s *sparkcheckpoint.Source, d time.Duration) (last string) {
	t.Helper()
	for began := time.Now(); time.Since(began) <= d; {
		readers, _ := scrape(t, s)
		last = render(readers)
	}
	return last
}

func expectAfter(t *testing.T, s *sparkcheckpoint.Source, d time.Duration, want string) {
	t.Helper()
	if got := scrapeFor(t, s, d); got != want {
		t.Fatalf("after %v, read %q, want %q", d, got, want)
	}
}

func TestNewAndDeletedQueriesAreNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(queriesIn("a"))
		s := m.source(t)
		expectScrapes(t, s, "q/a t/0=10")
		m.put(queriesIn("b"))
		expectAfter(t, s, sparkcheckpoint.SearchInterval, "q/a t/0=10; q/b t/0=10")

		m.remove("a")
		expectAfter(t, s, sparkcheckpoint.GoneAfter-scrapeInterval, "q/a !not_found; q/b t/0=10")
		expectScrapes(t, s, "q/b t/0=10")
		m.remove("b")
		expectAfter(t, s, sparkcheckpoint.GoneAfter, "q !not_found")

		scrapeFor(t, s, 3*sparkcheckpoint.SearchInterval)
		m.lists.Store(0)
		if scrapeFor(t, s, time.Hour); m.lists.Load() > int64(time.Hour/sparkcheckpoint.SearchInterval)+10 {
			t.Errorf("%d listings in an hour: deleted checkpoints are still read", m.lists.Load())
		}
	})
}

func TestFolderThatIsMissingForAWhileIsUnreadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(queriesIn("a", "b"))
		s := m.source(t)
		expectScrapes(t, s, "q/a t/0=10; q/b t/0=10")
		for range 3 {
			m.treat("", response{missing: true})
			expectAfter(t, s, sparkcheckpoint.SearchInterval+time.Minute, "q/a !not_found; q/b !not_found")
			m.heal()
			expectScrapes(t, s, "q/a t/0=10; q/b t/0=10")
			scrape(t, s)
		}
	})
}

func TestFolderThatReturnsBetweenTwoListingsGivesNoOldPosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(committed("", 1, 2))
		s := m.source(t)
		expectScrapes(t, s, "q t/0=20")
		requests := 0
		m.respondBy(func(string) response { requests++; return response{missing: requests == 1} })
		expectScrapes(t, s, "q t/0=20")
	})
}

func TestFlowKeepsItsIDThroughAFullRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(committed("_checkpoints/t/f/0/", 5, 5))
		s := m.source(t)
		expectScrapes(t, s, "q/_checkpoints/t/f t/0=50")
		m.put(queriesIn("_checkpoints/t/f/1"))
		expectAfter(t, s, sparkcheckpoint.SearchInterval, "q/_checkpoints/t/f t/0=10")
	})
}

func TestJobThatStartsAfterTheExporterIsFoundSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore()
		s := m.source(t)
		expectScrapes(t, s, "q !not_found", "q !not_found")
		m.put(committed("", 1, 1))
		expectScrapes(t, s, "q t/0=10")
	})
}

func TestFailedSearchKeepsWhatWasFoundAndRetriesOnlyWhatItMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(queriesIn("a", "b/c"), numbered("other/%d/file", 100))
		m.treat("b/", response{refusal: lag.Denied})
		s := m.source(t)
		expectScrapes(t, s, "q/a t/0=10; q !denied")
		m.lists.Store(0)
		if expectScrapes(t, s, "q/a t/0=10; q !denied"); m.lists.Load() != 3 {
			t.Errorf("took %d listings, want 2 for the query and 1 for the folder", m.lists.Load())
		}
		m.heal()
		scrape(t, s)
		expectScrapes(t, s, "q/a t/0=10; q/b/c t/0=10")
	})
}

func TestFolderThatHangsDoesNotHideTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore(queriesIn("a", "b"))
		m.treat("a/", response{delay: forever})
		s := m.source(t)
		scrape(t, s)
		if took := expectScrapes(t, s, "q/b t/0=10; q !timeout", "q/b t/0=10; q !timeout"); took > 0 {
			t.Errorf("a scrape waited %v for the search", took)
		}
	})
}
