package notify

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/output/notify/burrowtemplate"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
)

// The built-in formats list at most this many partitions.
const (
	maxListed      = 100
	maxListedSlack = 10
)

// jsonBody returns the format "json", whose partitions have the form of Burrow's API.
func jsonBody(m message) (string, error) {
	var start *time.Time
	if m.ID != "" {
		start = new(m.Start.UTC())
	}
	var timeLag *float64
	if m.TimeLag != nil {
		timeLag = new(m.TimeLag.Seconds())
	}
	partitions := m.Result.Partitions
	body, err := json.Marshal(struct {
		Event      string                    `json:"event"`
		ID         string                    `json:"id"`
		Start      *time.Time                `json:"start"`
		Cluster    string                    `json:"cluster"`
		Group      string                    `json:"group"`
		Kind       lag.Kind                  `json:"kind"`
		Status     burrow.Status             `json:"status"`
		Lag        *burrow.Lag               `json:"lag"`
		TimeLag    *float64                  `json:"time_lag_seconds"`
		Urgency    lag.Urgency               `json:"urgency"`
		Cause      lag.Cause                 `json:"cause"`
		Topic      string                    `json:"topic"`
		Summary    string                    `json:"summary"`
		Evidence   string                    `json:"evidence"`
		Next       string                    `json:"next"`
		Counts     map[string]int            `json:"partition_counts"`
		Partitions []*burrow.PartitionStatus `json:"partitions"`
	}{
		m.Event, m.ID, start, m.Cluster, m.Group, m.Kind, m.Result.Status, m.Lag, timeLag,
		m.Urgency, m.Finding.Cause, m.Finding.Topic, m.Finding.Summary, m.Finding.Evidence, m.Finding.Next,
		burrowtemplate.PartitionCounts(partitions), partitions[:min(len(partitions), maxListed)],
	})
	return string(body), err
}

// slackBody returns the format "slack".
func slackBody(m message) (string, error) {
	escape := burrowtemplate.SlackText
	icon, status := ":white_check_mark:", "*"+m.Result.Status.String()+"*"
	switch m.Result.Status {
	case burrow.Error:
		icon = ":red_circle:"
	case burrow.Warn:
		icon = ":warning:"
	case burrow.Unknown:
		icon = ":grey_question:"
	case burrow.NotFound:
		status = "gone"
	}
	text := fmt.Sprintf("%s `%s` on %s is %s", icon, escape(fmt.Sprintf("%.300s", m.Group)), escape(m.Cluster), status)
	if m.Urgency != lag.NoAction {
		text += fmt.Sprintf(" (a %s)", m.Urgency)
	}
	if m.Lag != nil {
		text += fmt.Sprint(", with a lag of ", m.Lag.Value)
	}
	if m.TimeLag != nil && *m.TimeLag > 0 {
		text += ", " + words.Brief(*m.TimeLag) + " behind"
	}
	if f := m.Finding; f.Cause != "" {
		text += fmt.Sprintf("\n*%s.* %s %s", escape(f.Summary), escape(fmt.Sprintf("%.1000s", f.Evidence)), escape(f.Next))
	}
	lines := listPartitions(m, maxListedSlack, func(p *burrow.PartitionStatus, numbers string) string {
		return fmt.Sprintf("%s `%s` %s", p.Status, escape(p.Topic), numbers)
	})
	body, err := json.Marshal(struct {
		Text        string `json:"text"`
		UnfurlLinks bool   `json:"unfurl_links"`
	}{Text: text + lines})
	return string(body), err
}

// plainMail returns the built-in mail.
func plainMail(m message) (burrowtemplate.Mail, error) {
	escape := burrowtemplate.Text.Escape
	status := m.Result.Status.String()
	text := fmt.Sprintf("Group:    %s (%s)\nCluster:  %s\nStatus:   %s\n", escape(m.Group), m.Kind, m.Cluster, status)
	if m.Urgency != lag.NoAction {
		text += fmt.Sprintf("Urgency:  %s\n", m.Urgency)
	}
	if m.Lag != nil {
		text += fmt.Sprintf("Lag:      %d\n", m.Lag.Value)
	}
	if m.TimeLag != nil && *m.TimeLag > 0 {
		text += fmt.Sprintf("Time lag: %s\n", words.Brief(*m.TimeLag))
	}
	if f := m.Finding; f.Cause != "" {
		text += fmt.Sprintf("Cause:    %s (%s)\nEvidence: %s\nNext:     %s\n", escape(f.Summary), f.Cause, escape(f.Evidence), escape(f.Next))
	}
	if m.ID != "" {
		incident := m.ID
		if m.Event == closing {
			incident += ", now closed"
		}
		text += fmt.Sprintf("Since:    %s UTC\nIncident: %s\n", m.Start.UTC().Format(time.DateTime), incident)
	}
	text += listPartitions(m, maxListed, func(p *burrow.PartitionStatus, numbers string) string {
		if p.Owner != "" {
			numbers += fmt.Sprintf(", read by %s at %s", p.ClientID, p.Owner)
		}
		return escape(fmt.Sprintf("%-7s %s %s", p.Status, p.Topic, numbers))
	})
	if m.Result.Status == burrow.NotFound {
		status = "GONE"
	}
	subject := burrowtemplate.Subject.Escape(fmt.Sprintf("[%s] %s on %s", status, m.Group, m.Cluster))
	return burrowtemplate.Mail{Subject: subject, ContentType: "text/plain", Body: text + "\n"}, nil
}

// listPartitions returns a line for each of the first partitions that are not OK,
// and one that counts the rest. Each line begins with a line break.
func listPartitions(m message, limit int, line func(p *burrow.PartitionStatus, numbers string) string) string {
	var lines strings.Builder
	for i, p := range m.Result.Partitions {
		if i == limit {
			fmt.Fprintf(&lines, "\nand %d more", len(m.Result.Partitions)-limit)
			break
		}
		numbers := fmt.Sprint("partition ", p.Partition)
		switch {
		case p.CurrentLag == 0:
		case p.Complete == 0:
			numbers += fmt.Sprint(", lag at least ", p.CurrentLag)
		default:
			numbers += fmt.Sprint(", lag ", p.CurrentLag)
		}
		lines.WriteString("\n" + line(p, numbers))
	}
	return lines.String()
}
