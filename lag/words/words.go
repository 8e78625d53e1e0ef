// Package words writes numbers and lists for people, the same way in every output.
package words

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Abridged joins the first few items, and counts the others.
func Abridged(items []string) string {
	const most = 5
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Plural writes n with a regular noun, such as "topic" or "query".
func Plural(n int, noun string) string {
	if n != 1 {
		noun = strings.Replace(noun+"s", "rys", "ries", 1)
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Rate writes offsets per second.
func Rate(rate float64) string {
	if rate < 10 {
		return fmt.Sprintf("%.2g/s", rate)
	}
	return humanize.Comma(int64(math.Round(rate))) + "/s"
}

// Brief writes a duration for people, in at most two units: "45s", "2h 5m".
func Brief(d time.Duration) string {
	units := []struct {
		seconds int64
		name    string
	}{{86400, "d"}, {3600, "h"}, {60, "m"}, {1, "s"}}
	seconds := int64(math.Ceil(max(d, 0).Seconds()))
	for i, large := range units[:3] {
		if seconds >= large.seconds {
			text := fmt.Sprint(seconds/large.seconds, large.name)
			if rest := seconds % large.seconds / units[i+1].seconds; rest > 0 {
				text += fmt.Sprint(" ", rest, units[i+1].name)
			}
			return text
		}
	}
	return fmt.Sprint(seconds, "s")
}
