package sparkcheckpoint

// Prices are what one request costs, in US dollars.
type Prices struct{ List, Get float64 }

// Priced is a [Store] that charges for requests. Any other is taken to be free.
type Priced interface {
	Prices() Prices
}
