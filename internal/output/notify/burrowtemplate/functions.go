package burrowtemplate

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"text/template"
	"time"

	"lag_exporter/internal/compat/burrow"
)

var functions = template.FuncMap{
	// Burrow's functions.
	"jsonencoder": func(v any) (jsonText, error) {
		encoded, err := json.Marshal(v)
		return jsonText(encoded), err
	},
	"topicsbystatus":  topicsByStatus,
	"partitioncounts": PartitionCounts,
	"maxlag":          maxLag,
	"formattimestamp": func(ms int64, layout any) string { return time.UnixMilli(ms).Format(sprint(layout)) }, // a string or an extra
	"add":             func(a, b int) int { return a + b },
	"minus":           func(a, b int) int { return a - b },
	"multiply":        func(a, b int) int { return a * b },
	"divide":          func(a, b int) int { return a / b }, // the template turns a panic into an error

	// Go's escaping functions, with result types that prevent a second escaping.
	"html":     func(args ...any) markupText { return markupText(Markup.Escape(sprint(args...))) },
	"js":       func(args ...any) jsonText { return jsonText(JSON.Escape(sprint(args...))) },
	"urlquery": func(args ...any) urlText { return urlText(url.QueryEscape(sprint(args...))) },

	"slack": func(args ...any) string { return SlackText(sprint(args...)) },
}

func topicsByStatus(partitions []*burrow.PartitionStatus) map[string][]string {
	topics := map[string][]string{}
	for _, p := range partitions {
		topics[p.Status.String()] = append(topics[p.Status.String()], p.Topic)
	}
	for status := range topics {
		topics[status] = slices.Compact(topics[status]) // partitions come topic by topic
	}
	return topics
}

// PartitionCounts counts the partitions that are not OK, by their status in lower case.
func PartitionCounts(partitions []*burrow.PartitionStatus) map[string]int {
	counts := map[string]int{"warn": 0, "stop": 0, "stall": 0, "rewind": 0, "unknown": 0}
	for _, p := range partitions {
		if p.Status != burrow.OK {
			counts[strings.ToLower(p.Status.String())]++
		}
	}
	return counts
}

func maxLag(p *burrow.PartitionStatus) uint64 {
	if p == nil {
		return 0
	}
	return p.CurrentLag
}
