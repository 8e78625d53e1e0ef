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
		test.want.Interval = c.Interval
		if got := c.Policy(test.cluster).Settings(test.id); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s on %s: %+v", test.id, test.cluster, got)
		}
	}
}

func TestALabelTakesCapturedText(t *testing.T) {
	inFolder(t, nil)
	const one = "clusters: {servers: 127.0.0.1:1}\ngroup_settings:\n"
	c, err := loadYAML(t, one+`
  - {match: '^([^-]+)-(?P<stage>\w+)', labels: {team: $1, route: "${1}_$stage", price: $$5}}
  - {match: ^cheap, labels: {price: $1}}`)
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]map[string]string{
		"billing-live": {"team": "billing", "route": "billing_live", "price": "$5"},
		"cheap-test":   {"team": "cheap", "route": "cheap_test", "price": "$1"},
		"$2\xff-a":     {"team": lag.Printable("$2\xff"), "route": lag.Printable("$2\xff_a"), "price": "$5"},
	} {
		if got := c.Policy("").Settings(id).Labels; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %q", id, got)
		}
	}
	for _, reference := range []string{"$2", "$1_a", "${team}"} {
		_, err := loadYAML(t, one+"- {match: (a), labels: {team: '"+reference+"'}}")
		wantError(t, err, "c.yml:3: group_settings[0].labels.team: match captures no "+reference)
	}
}
