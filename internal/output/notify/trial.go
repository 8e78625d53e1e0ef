package notify

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/internal/output/notify/burrowtemplate"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// TryTemplates runs every template of the notifiers on made-up messages, and sends nothing. It
// returns the first failure as a [*setting.Error]. Go finds a misspelled field only in this way.
func TryTemplates(c *config.Config) error {
	notifiers, err := newNotifiers(c.Notifiers, slog.New(slog.DiscardHandler))
	return setting.WithKey("notifiers", cmp.Or(err, setting.Each("", notifiers, func(n **notifier) error { return (*n).trial })))
}

// tryOut renders a message of each kind that a notifier sends.
func tryOut(c *config.Notifier, extras map[string]string, render func(message) error) error {
	statuses := []burrow.Status{burrow.Error, burrow.Warn}
	if *c.SendClose {
		statuses = append(statuses, burrow.OK)
	}
	for _, status := range statuses {
		m := sample(status, extras)
		if err := render(m); err != nil {
			return setting.WithKey(keyOfFailure(m.Event, err), fmt.Errorf("it fails for a group that is %s: %w", status, err))
		}
	}
	return nil
}

// sample returns an open about a group with three partitions that are not OK, or for OK a close.
func sample(status burrow.Status, extras map[string]string) message {
	commit := &burrow.Commit{Offset: 60, Timestamp: time.Now().UnixMilli(), Lag: &burrow.Lag{Value: 40}}
	p := &burrow.PartitionStatus{Topic: "topic", Owner: "/192.0.2.1", ClientID: "client", Status: burrow.Stall, Start: commit, End: commit, CurrentLag: 40, Complete: 1}
	m := message{
		Cluster: "cluster", Group: "group", ID: "00000000-0000-4000-8000-000000000000", Start: time.Now(), Extras: extras,
		Event: opening, Kind: lag.Consumer, Lag: &burrow.Lag{Value: 120}, TimeLag: new(time.Minute),
	}
	m.Result = burrow.GroupStatus{
		Cluster: m.Cluster, Group: m.Group, Status: status, Complete: 1,
		Partitions: []*burrow.PartitionStatus{p, p, p}, TotalPartitions: 3, Maxlag: p, TotalLag: 120,
	}
	if status == burrow.OK {
		m.Event, m.Result.Partitions = closing, nil
	}
	return m
}

// keyOfFailure returns the setting that holds the template which failed.
func keyOfFailure(event string, err error) string {
	switch {
	case !errors.Is(err, burrowtemplate.ErrURLFailed):
		return "template_" + event
	case event == closing:
		return "url_close"
	}
	return "url"
}
