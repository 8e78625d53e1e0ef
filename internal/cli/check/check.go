package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"lag_exporter/collector"
	"lag_exporter/internal/auth"
	"lag_exporter/internal/config"
	"lag_exporter/internal/server"
	"lag_exporter/internal/setting"
	"lag_exporter/kafka"
	"lag_exporter/lag"
	"lag_exporter/lag/words"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/stores"
)

// Target is one cluster: as the user gave it, and as it would be collected.
type Target struct {
	Settings  *config.Cluster
	Shard     config.Shard
	Collected server.Cluster
	Timeout   time.Duration // of each step
}

// trial is the check of one target.
type trial struct {
	Target
	kafka  *kafka.Cluster
	report Report

	mu        sync.Mutex
	faults    map[string]error // that kafka has told of, by subject
	topicErrs map[string]error // the same for topics, by name
}

// All tries every cluster, its permissions and its checkpoints.
func All(ctx context.Context, targets []Target) Report {
	return slices.Concat(sideBySide(targets, func(t *trial) {
		t.caution()
		readers, connected := t.connect(ctx)
		if connected {
			t.groups(readers)
		}
		readers = append(readers, t.checkpoints(ctx)...)
		for _, source := range t.Collected.Sources {
			others := t.read(ctx, source)
			t.unreadable("group", others)
			readers = append(readers, others...)
		}
		if connected {
			t.optional(ctx, t.topics(ctx, readers))
		}
	})...)
}

func sideBySide(targets []Target, try func(*trial)) []Report {
	reports := make([]Report, len(targets))
	var trials sync.WaitGroup
	for i, target := range targets {
		trials.Go(func() {
			t := &trial{Target: target, faults: map[string]error{}, topicErrs: map[string]error{}}
			try(t)
			if t.kafka != nil {
				t.kafka.Close()
			}
			reports[i] = t.report
		})
	}
	trials.Wait()
	return reports
}

// read opens a source, reads it once and closes it.
func (t *trial) read(ctx context.Context, config collector.SourceConfig) []lag.Reader {
	source, err := config.Open(func(string) {})
	if err != nil {
		return []lag.Reader{{ID: config.Name, Err: err}}
	}
	defer source.Close()
	return within(ctx, t, source.Read)
}

// within gives one step its time.
func within[T any](ctx context.Context, t *trial, step func(context.Context) T) T {
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	return step(ctx)
}

func (t *trial) add(verdict Verdict, subject, text, fix string) {
	if t.Settings.Name != "" {
		subject = t.Settings.Name + ": " + subject
	}
	t.report = append(t.report, Line{verdict, subject, text, fix})
}

// caution warns of settings that give a secret or trust away.
func (t *trial) caution() {
	s := &t.Settings.Settings
	if s.TLS.InsecureSkipVerify {
		t.add(Warn, "TLS", "the brokers' certificates are not verified", "give their CA with --tls.ca-file instead")
	}
	if m := s.SASL.Mechanism; (m == auth.Plain || m == auth.OAuthBearer) && !s.UsesTLS() {
		t.add(Warn, "SASL", string(m)+" without TLS sends the credentials unencrypted", "use a listener with TLS, and add --tls.enabled")
	}
	if strings.HasPrefix(strings.ToLower(s.SASL.OAuth.TokenURL), "http:") {
		t.add(Warn, "SASL", "the client secret goes to the token server unencrypted", "give an https URL")
	}
}

// connect reads the groups, and reports how the brokers answered.
func (t *trial) connect(ctx context.Context) (readers []lag.Reader, ok bool) {
	config := t.Collected.Kafka
	config.OnFault = func(subject string, err error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if topic, ok := errors.AsType[*kafka.TopicError](err); ok {
			t.topicErrs[topic.Topic] = err
		} else {
			t.faults[subject] = err
		}
	}
	t.kafka = kafka.New(config)
	readers = within(ctx, t, t.kafka.Groups)
	brokers, err := t.kafka.Health()
	if err != nil {
		t.add(Fail, "connection", err.Error(), connectionFix(&t.Settings.Settings, err))
		return nil, false
	}
	t.add(OK, "connection", security(&t.Settings.Settings)+"; the cluster has "+words.Plural(len(brokers), "broker"), "")
	for _, b := range brokers {
		if b.Err == nil {
			continue
		}
		fix := connectionFix(&t.Settings.Settings, b.Err)
		if lag.ReasonOf(b.Err) != lag.Unauthenticated {
			fix = "the cluster gives this address for the broker (advertised.listeners); it must be up, and reachable from here"
		}
		t.add(Fail, fmt.Sprint("broker ", b.ID), b.Err.Error(), fix)
	}
	for _, subject := range slices.Sorted(maps.Keys(t.faults)) {
		t.add(Fail, subject, t.faults[subject].Error(), "")
	}
	return readers, true
}

func security(s *auth.Settings) string {
	text := "plaintext"
	if s.TLS.CertFile != "" || s.TLS.Cert != "" {
		text = "mutual TLS"
	} else if s.UsesTLS() {
		text = "TLS"
	}
	if s.SASL.Mechanism != "" {
		text = string(s.SASL.Mechanism) + " over " + text
	}
	return text
}

const (
	grantGroups = "grant Describe on the groups (IAM: kafka-cluster:DescribeGroup)"
	grantTopics = "grant Describe on the topics (IAM: kafka-cluster:DescribeTopic)"
)

// groups reports on what a broker hides in silence, too: too few permissions
// look like a healthy cluster that nobody reads.
func (t *trial) groups(readers []lag.Reader) {
	var empty []string
	for _, r := range readers {
		if r.Err == nil && len(r.Topics) == 0 {
			empty = append(empty, r.ID)
		}
	}
	readable := len(readers) - t.unreadable("group", readers) - len(empty)
	if readable > 0 {
		t.add(OK, "groups", "read the commits of "+words.Plural(readable, "group"), "")
	}
	// With nothing else to export, having nothing to show is a failure.
	nothing := Warn
	if readable == 0 && len(t.Collected.Checkpoints)+len(t.Collected.Sources) == 0 && t.Shard.Count <= 1 {
		nothing = Fail
	}
	switch {
	case len(readers) == 0:
		t.add(nothing, "groups", "none is visible", "if there are some, "+grantGroups+filtered("group", t.Settings.Groups))
	case len(empty) > 0:
		t.add(nothing, "groups", "no commits are visible for "+quoted(empty), "if they have committed, "+grantTopics+filtered("topic", t.Settings.Topics))
	}
}

func filtered(what string, f setting.Filter) string {
	if f == (setting.Filter{}) {
		return ""
	}
	return ", and check the " + what + " filters"
}

// unreadable reports the readers that have an error, and returns how many they are.
func (t *trial) unreadable(noun string, readers []lag.Reader) int {
	errs := map[string]error{}
	for _, r := range readers {
		if r.Err != nil {
			errs[r.ID] = r.Err
		}
	}
	t.failures(noun, errs)
	return len(errs)
}

// failures reports one line for all names that failed in the same way.
func (t *trial) failures(noun string, errs map[string]error) {
	names := map[string][]string{}
	for name, err := range errs {
		names[err.Error()] = append(names[err.Error()], name)
	}
	for _, text := range slices.Sorted(maps.Keys(names)) {
		t.add(Fail, noun+" "+quoted(names[text]), text, "")
	}
}

func (t *trial) checkpoints(ctx context.Context) []lag.Reader {
	var all []lag.Reader
	for _, l := range t.Collected.Checkpoints {
		readers := t.queries(ctx, l, t.Collected.KeepQuery)
		subject := fmt.Sprintf("checkpoint %q", l.URL)
		if readable := len(readers) - t.unreadable("checkpoint", readers); readable > 0 {
			t.add(OK, subject, "read "+words.Plural(readable, "query"), "")
		} else if len(readers) == 0 {
			t.add(Note, subject, "the filters or the shard leave none of its queries", "")
		}
		all = append(all, readers...)
	}
	return all
}

func (t *trial) queries(ctx context.Context, l stores.Location, keep func(string) bool) []lag.Reader {
	source, err := stores.Open([]stores.Location{l}, sparkcheckpoint.Options{KeepQuery: keep, KeepTopic: t.Collected.Kafka.KeepTopic}, nil)
	if err != nil {
		return []lag.Reader{{ID: l.URL, Err: err}}
	}
	defer source.Close()
	return within(ctx, t, source.Read)
}
