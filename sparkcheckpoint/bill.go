package sparkcheckpoint

import "time"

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

// searchInterval is the time from the start of the last search to the next. A job
// may be about to start, so while nothing is found it begins at a second and doubles.
func (l *locationReader) searchInterval() time.Duration {
	interval, floor := minSearchInterval, l.timeToAfford(l.search.listings)
	if l.SearchInterval > 0 {
		interval, floor = l.SearchInterval, min(floor, l.SearchInterval)
	}
	if l.fruitless > 0 && len(l.search.missed) == 0 {
		interval = min(interval, time.Second<<min(l.fruitless-1, 20))
	}
	return max(interval, floor)
}

// retryAfter is the time from the start of the last search until the folders that it
// missed may be tried again. Past freeRetries, refusals get half of the budget, so
// that the next full search still falls due.
func (l *locationReader) retryAfter() time.Duration {
	return 2 * l.timeToAfford(l.search.wasted-freeRetries)
}
