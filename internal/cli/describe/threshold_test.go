package describe

import (
	"errors"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/output/view/viewtest"
	"lag_exporter/lag"
)

func threshold(t *testing.T, values string) (th Threshold) {
	t.Helper()
	for value := range strings.FieldsSeq(values) {
		if err := th.Set(value); err != nil {
			t.Fatal(err)
		}
	}
	return th
}

func TestStateIsOKOnlyForWhatWasRead(t *testing.T) {
	down := errors.New("refused")
	topic := func(s *lag.Snapshot) *lag.Topic { return &s.Group("slow").Topics[0] }
	for name, test := range map[string]struct {
		group, warning, critical string
		change                   func(*lag.Snapshot)
		want                     string
	}{
		"at the threshold":      {"slow", "12000", "1h", nil, "OK - 1 group within the thresholds | lag=12000;12000;;0 time_lag=600s;;3600;0"},
		"above it":              {"slow", "11999", "20000", nil, "WARNING - slow has a lag of 12000, above 11999 |"},
		"by time":               {"slow", "1 1m", "20000 9m", nil, "CRITICAL - slow is 10m behind, above 9m |"},
		"beside the unreadable": {"", "", "0", nil, "CRITICAL - stopped has a lag of 24000, above 0 (and 1 more) | lag=U;"},
		"an unreadable group":   {"", "", "1d", nil, "UNKNOWN - denied cannot be read: no access"},
		"no such group":         {"nobody", "", "1", nil, `UNKNOWN - No group or Spark query named "nobody" is visible`},
		"no group at all":       {"", "", "1", func(s *lag.Snapshot) { s.Groups = nil }, "UNKNOWN - no group with a position"},
		"no cluster":            {"", "", "1", func(s *lag.Snapshot) { s.Groups, s.Err = nil, down }, "UNKNOWN - Cannot read the cluster"},
		"a broker that may hide groups": {"", "", "1d", func(s *lag.Snapshot) {
			s.Groups, s.Brokers = s.Groups[1:], []lag.Broker{{ID: 2, Err: down}}
		}, "UNKNOWN - Cannot read broker 2"},
		"another group's broker": {"slow", "", "1d", func(s *lag.Snapshot) { s.Brokers = []lag.Broker{{Err: down}} }, "OK"},
		"a missing log end":      {"slow", "", "20000", func(s *lag.Snapshot) { topic(s).Conditions = lag.UnknownEnd }, "UNKNOWN - slow has partitions"},
		"undated, by time":       {"slow", "", "1h", func(s *lag.Snapshot) { topic(s).Conditions = lag.TimeUnknown }, "UNKNOWN - slow has a time lag"},
		"undated, by offsets":    {"slow", "", "20000", func(s *lag.Snapshot) { topic(s).Conditions = lag.TimeUnknown }, "OK"},
		"uncounted records":      {"slow", "", "20000", func(s *lag.Snapshot) { topic(s).Conditions = lag.UncountedRecords }, "UNKNOWN - slow has a lag that is not known in full | lag=U;"},
		"no commits":             {"slow", "", "1", func(s *lag.Snapshot) { s.Group("slow").Topics = nil }, "UNKNOWN - slow has no position"},
	} {
		s := viewtest.Shop().After(20 * time.Minute)
		if test.change != nil {
			test.change(s)
		}
		got, state := printed(t, Options{Request: named(strings.Fields(test.group)...), Warning: threshold(t, test.warning), Critical: threshold(t, test.critical)}, s)
		if !strings.HasPrefix(got, "LAG "+test.want) || !strings.HasPrefix(test.want, state.String()) {
			t.Errorf("%s: %s: %s", name, state, got)
		}
	}
}

func TestAmbiguousThresholdIsRefused(t *testing.T) {
	for _, text := range []string{"", "-1", "-5m", "5M", "1,000", "1.5", "10:", "1e3"} {
		if err := new(Threshold).Set(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
