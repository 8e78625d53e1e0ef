package view

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// None stands for a value that is not known.
const None = "-"

// Text spells out, as Go does, whatever a terminal would obey or a reader could
// not see: control characters, marks that reorder text, and bytes that are not UTF-8.
func Text(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// Count writes an offset or a count, with separators.
func Count(n int64) string {
	if n < 0 {
		return None
	}
	return humanize.Comma(n)
}

// Duration writes d, marked if the true value may be larger.
func Duration(d time.Duration, atLeast bool) string {
	switch {
	case d < 0:
		return None
	case atLeast:
		return "≥" + words.Brief(d)
	}
	return words.Brief(d)
}

// Rate writes offsets per second, if they are known.
func Rate(rate float64) string {
	if rate < 0 {
		return None
	}
	return words.Rate(rate)
}

// Status writes the status of a topic or partition.
func Status(s lag.Status) string {
	if s == lag.Unjudged {
		return None
	}
	return s.String()
}

var kinds = map[lag.Kind]string{
	lag.Consumer: "Consumer group", lag.Share: "Share group", lag.Streams: "Streams group", lag.Spark: "Spark query", lag.ZooKeeper: "ZooKeeper group",
}

// About says what sort of reader the group is, and its state.
func (r *Row) About() string {
	about := kinds[r.Kind]
	if r.Err == nil {
		about += ", " + r.State
	}
	if r.Members > 0 {
		about += ", " + words.Plural(r.Members, "member")
	}
	return about
}

// Batch names a Spark batch, with the age of its file.
func (r *Row) Batch(id int64, at time.Time) string {
	if id == lag.Unknown {
		return "no batch yet"
	}
	return "batch " + Count(id) + ", " + words.Brief(r.At.Time().Sub(at)) + " ago"
}
