package sparkcheckpoint

import (
	"cmp"
	"slices"
	"time"
)

const (
	// SearchBudget is what searching one location may cost in a month, in US dollars.
	// The month's last search comes on top: $1 for 20,000 folders of 10 pages each.
	SearchBudget = 4.0

	month             = 30 * 24 * time.Hour
	minSearchInterval = 3 * time.Minute
	freeRetries       = 1000 // refused listings of one search that are repeated without a pause
	entriesPerPage    = 1000 // no store charges for a smaller page of a listing
)

// Prices are what one request costs, in US dollars.
type Prices struct{ List, Get float64 }

// Priced is a [Store] that charges for requests. Any other is taken to be free.
type Priced interface {
	Prices() Prices
}

func (l Location) prices() Prices {
	if store, ok := l.Store.(Priced); ok {
		return store.Prices()
	}
	return Prices{}
}

// timeToAfford is how long the budget takes to pay for that many listings.
func (l Location) timeToAfford(listings int) time.Duration {
	return time.Duration(float64(listings) * l.prices().List / SearchBudget * float64(month))
}

func pages(listing []Entry) int { return 1 + len(listing)/entriesPerPage }

// searchInterval is the usual time from the start of one search to the next.
func (l *locationReader) searchInterval() time.Duration {
	return cmp.Or(l.SearchInterval, max(minSearchInterval, l.timeToAfford(l.search.listings)))
}

// searchAfter is the time from the start of the last search to the next. A job may be
// about to start, so while nothing is found it begins at a second and doubles.
func (l *locationReader) searchAfter() time.Duration {
	if l.fruitless == 0 || len(l.search.missed) > 0 {
		return l.searchInterval()
	}
	return min(max(time.Second<<min(l.fruitless-1, 30), l.timeToAfford(l.search.listings)), l.searchInterval())
}

// retryAfter is the time from the start of the last search until the folders that it
// missed may be tried again. Past freeRetries, refusals get half of the budget, so
// that the next full search still falls due.
func (l *locationReader) retryAfter() time.Duration {
	return 2 * l.timeToAfford(l.search.wasted-freeRetries)
}

// Bill is what watching one location takes in a month of 30 days.
type Bill struct {
	SearchInterval     time.Duration
	Searching, Reading Cost
}

// Cost is a number of requests, and their price.
type Cost struct {
	Lists, Gets int64
	Dollars     float64
}

func (p Prices) cost(lists, gets int64) Cost {
	return Cost{lists, gets, float64(lists)*p.List + float64(gets)*p.Get}
}

// Bill estimates a month of the location with that URL, from what the last Read saw. It
// takes each query to plan a batch between any two reads. It reports false if the
// location's search has not ended. It must not overlap with a Read.
func (s *Source) Bill(url string, readEvery time.Duration) (Bill, bool) {
	i := slices.IndexFunc(s.locations, func(l *locationReader) bool { return l.URL == url })
	if i < 0 || s.locations[i].search == nil || s.locations[i].searching != nil {
		return Bill{}, false
	}
	l := s.locations[i]
	var lists, gets int64
	for _, q := range l.queries {
		switch c := q.remembered.Load(); {
		case c == nil:
		case q.retired != nil:
			lists += int64(c.listingCost) * int64(month/max(retiredInterval, readEvery))
		default:
			lists, gets = lists+int64(c.listingCost)*int64(month/readEvery), gets+int64(month/readEvery)
		}
	}
	interval := max(l.searchInterval(), readEvery)
	return Bill{interval, l.prices().cost(int64(l.search.listings)*int64(month/interval), 0), l.prices().cost(lists, gets)}, true
}
