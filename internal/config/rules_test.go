package config

import (
	"reflect"
	"testing"
	"time"

	"lag_exporter/lag"
)

func TestEveryMatchingRuleAppliesInOrder(t *testing.T) {
	inFolder(t, nil)
	c, err := loadYAML(t, `
allowed_lag: 10
metrics: {partitions: {filter: ^billing}}
clusters: [{name: a, servers: 127.0.0.1:1}, {name: b, servers: 127.0.0.1:2}]
group_settings:
  - {match: ^billing, window: 1m, ignore_unowned: true, labels: {team: money, tier: 2}}
  - {match: -live$, allowed_lag: 0, patience: 30s, labels: {tier: 1}}
  - {match: ^search$, cluster: B, totals_only: false}
`)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		cluster, id string
		want        lag.Settings
	}{
		{"a", "billing-live", lag.Settings{Window: time.Minute, Patience: 30 * time.Second, IgnoreUnowned: true, Labels: map[string]string{"team": "money", "tier": "1"}}},
		{"a", "billing", lag.Settings{Window: time.Minute, AllowedLag: 10, IgnoreUnowned: true, Labels: map[string]string{"team": "money", "tier": "2"}}},
		{"a", "search", lag.Settings{Window: lag.DefaultWindow, AllowedLag: 10, TotalsOnly: true}},
		{"b", "search", lag.Settings{Window: lag.DefaultWindow, AllowedLag: 10}},
	} {
		if got := c.Policy(test.cluster).Settings(test.id); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s on %s: %+v", test.id, test.cluster, got)
		}
	}
}
