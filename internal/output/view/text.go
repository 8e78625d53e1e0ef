package view

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

const (
	// None stands for a value that is not known.
	None = "-"
	// AtLeast stands before a lower bound.
	AtLeast = "≥"
)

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

// Duration writes d, if it is known.
func Duration(d time.Duration) string {
	if d < 0 {
		return None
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

// Causes joins the first two different summaries of findings.
func Causes(summaries []string) string {
	var first []string
	for _, summary := range summaries {
		if len(first) < 2 && !slices.Contains(first, summary) {
			first = append(first, summary)
		}
	}
	return strings.Join(first, "; ")
}

var wordStart = regexp.MustCompile(`([a-z])_?([A-Z])|_`)

// Words turns an identifier, such as InFlight or stale_end, into words in lower case.
func Words(identifier string) string {
	return strings.ToLower(wordStart.ReplaceAllString(identifier, "$1 $2"))
}

var kinds = map[lag.Kind]string{
	lag.Consumer: "Consumer group", lag.Share: "Share group", lag.Streams: "Streams group", lag.Spark: "Spark query", lag.ZooKeeper: "ZooKeeper group",
}

// About says what sort of reader a group is and, if it could be read, its state.
func About(kind lag.Kind, readable bool, state string, members int) string {
	about := kinds[kind]
	if readable {
		about += ", " + Words(state)
	}
	if members > 0 {
		about += ", " + words.Plural(members, "member")
	}
	return about
}

// About is [About] for this group.
func (r *Row) About() string { return About(r.Kind, r.Err == nil, r.State, r.Members) }
