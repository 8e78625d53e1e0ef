package sparkcheckpoint_test

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

// The prices are a hundred times S3's, so that a month's budget takes a test a hundredth of the requests.
var dearPrices = sparkcheckpoint.Prices{List: 0.5 / 1000, Get: 0.04 / 1000}

func TestAMonthOfSearchingKeepsToTheBudget(t *testing.T) {
	for _, test := range []struct {
		name   string
		files  files
		denied string
	}{
		{"one checkpoint", queriesIn("a"), "none"},
		{"many folders", join(queriesIn("a"), numbered("logs/%d/file", 1000)), "none"},
		{"no checkpoint", numbered("logs/%d/file", 200), "none"},
		{"nothing at all", nil, "none"},
		{"folders that are denied", join(queriesIn("a"), numbered("logs/x%d/file", 200)), "logs/x"},
		{"all is denied", queriesIn("a"), ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMemoryStore(test.files)
				m.prices = dearPrices
				m.treat(test.denied, response{refusal: lag.Denied})
				s := sparkcheckpoint.New([]sparkcheckpoint.Location{m.location("q")}, sparkcheckpoint.Options{KeepQuery: func(string) bool { return false }})
				defer s.Close()
				for began := time.Now(); time.Since(began) < sparkcheckpoint.Month; {
					s.Read(t.Context())
					time.Sleep(3 * time.Minute) // as if it were every 2 s at S3's prices
				}
				if dollars := float64(m.lists.Load()) * m.prices.List; dollars >= 5 || dollars < 2 {
					t.Errorf("searching cost $%.2f, want most of the budget and under $5", dollars)
				}
			})
		})
	}
}

func TestFruitlessSearchBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemoryStore()
		s := m.source(t)
		for range 3600 {
			s.Read(t.Context())
			time.Sleep(time.Second)
		}
		// The waits of 1 to 128 seconds, and then 3 minutes each.
		if want := int64(9 + 18); m.lists.Load() != want {
			t.Errorf("an hour took %d searches, want %d", m.lists.Load(), want)
		}
	})
}

func TestBillIsWhatIsSent(t *testing.T) {
	for _, interval := range []time.Duration{0, 10 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			m := newMemoryStore(queriesIn("a", "b"), numbered("logs/%d/file", 6))
			m.prices = dearPrices
			l := m.location("q")
			l.SearchInterval = interval
			s := sourceOf(t, l)
			scrape(t, s)
			bill, ok := s.Bill(l.URL, scrapeInterval)
			if !ok || interval != 0 && bill.SearchInterval != interval || interval == 0 && math.Abs(bill.Searching.Dollars-sparkcheckpoint.SearchBudget) > 0.01 {
				t.Errorf("with an interval of %v, the bill is %+v", interval, bill)
			}
			scrapeFor(t, s, 24*time.Hour)
			if sent, billed := float64(30*m.lists.Load()), float64(bill.Searching.Lists+bill.Reading.Lists); math.Abs(sent/billed-1) > 0.01 {
				t.Errorf("30 such days take %.0f listings, and the bill has %.0f", sent, billed)
			}
		})
	}
}
