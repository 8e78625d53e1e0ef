// Package instant holds the compact time that the model keeps for each position.
package instant

import "time"

// Millis is an instant in Unix milliseconds. It is a third the size of a
// time.Time, which matters when there is one for each position. Zero means never.
type Millis int64

// Time converts m.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)) }

// Sub returns the time from earlier to m.
func (m Millis) Sub(earlier Millis) time.Duration { return time.Duration(m-earlier) * time.Millisecond }

// Add returns the instant d after m.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }
