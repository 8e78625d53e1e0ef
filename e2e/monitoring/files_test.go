//go:build e2e

// Package monitoring tests the rules, the Alertmanager example and the
// dashboards with the real Prometheus and Alertmanager.
package monitoring

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
)

const (
	rulesFile        = "deploy/prometheus/rules.yml"
	thresholdsFile   = "deploy/prometheus/thresholds.yml"
	ruleTests        = "deploy/prometheus/tests/*.yml"
	alertmanagerFile = "deploy/alertmanager/alertmanager.yml"
)

func TestRulesPassTheirUnitTests(t *testing.T) {
	t.Parallel()
	rig.Promtool(t, append([]string{"test", "rules"}, paths(t, ruleTests)...)...).Run(t)
}

func TestExampleConfigurationsAreValid(t *testing.T) {
	rig.Promtool(t, "check", "config", paths(t, "deploy/prometheus/prometheus.yml")[0]).Run(t)
	amtool(t, "check-config", paths(t, alertmanagerFile)[0])
}

func TestAlertsAreRoutedByTeamAndUrgency(t *testing.T) {
	for labels, receiver := range map[string]string{
		"notify=page team=payments":                     "payments-pager",
		"notify=ticket severity=critical team=payments": "payments-tickets",
		"notify=page team=other":                        "pager",
		"notify=page":                                   "pager",
		"notify=ticket severity=critical":               "tickets",
	} {
		args := []string{"config", "routes", "test", "--config.file=" + paths(t, alertmanagerFile)[0], "--verify.receivers=" + receiver}
		amtool(t, append(args, strings.Fields(labels)...)...)
	}
}

func TestEachAlertHasATestAndARunbookSection(t *testing.T) {
	rules, tests, runbook := text(t, rulesFile)+text(t, thresholdsFile), text(t, ruleTests), text(t, "docs/runbook.md")
	alerts := captures(t, `- alert: (\w+)`, rules)
	for _, alert := range alerts {
		if !strings.Contains(tests, "- alertname: "+alert+"\n") {
			t.Errorf("no test shows %s firing", alert)
		}
		if !strings.Contains(runbook, "\n## "+alert+"\n") || !strings.Contains(rules, "#"+strings.ToLower(alert)+"'\n") {
			t.Errorf("%s does not link to a section of the runbook", alert)
		}
	}
	for _, alert := range captures(t, `((?:KafkaConsumer|LagExporter)\w+)`, text(t, alertmanagerFile)+runbook+text(t, "docs/alerts.md")) {
		if !strings.Contains(rules, "- alert: "+alert+"\n") {
			t.Errorf("%s is mentioned, and is no alert", alert)
		}
	}
}

func amtool(t *testing.T, args ...string) {
	t.Helper()
	rig.Command{Path: rig.Debian(t, "prometheus-alertmanager", "usr/bin/amtool"), Args: args}.Run(t)
}

// paths returns the repository's files that match a pattern. There must be one.
func paths(t *testing.T, pattern string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(rig.Root(t), pattern))
	if len(found) == 0 {
		t.Fatalf("no file matches %s (%v)", pattern, err)
	}
	return found
}

// text returns the text of those files.
func text(t *testing.T, pattern string) string {
	t.Helper()
	var all []byte
	for _, path := range paths(t, pattern) {
		content, err := os.ReadFile(path)
		rig.Check(t, err)
		all = append(all, content...)
	}
	return string(all)
}

// captures returns the first group of each match. There must be one.
func captures(t *testing.T, pattern, text string) []string {
	t.Helper()
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}
