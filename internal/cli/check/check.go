package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"lag_exporter/collector"
	"lag_exporter/internal/auth"
	"lag_exporter/internal/server"
	"lag_exporter/internal/setting"
	"lag_exporter/kafka"
	"lag_exporter/lag"
	"lag_exporter/lag/origin"
	"lag_exporter/lag/words"
)

// clusterCheck is the check of one cluster.
type clusterCheck struct {
	server.Cluster
	timeout time.Duration // of each step
	kafka   *kafka.Cluster
	reading *kafka.Reading
	report  Report

	all           []*clusterCheck // this one among them
	origins       origin.Tracker
	observed      chan struct{} // closed when origins has seen all that it will
	doneObserving func()
}

// All tries every cluster, its permissions and its checkpoints. Each step gets the timeout.
func All(ctx context.Context, clusters []server.Cluster, timeout time.Duration) Report {
	return slices.Concat(eachCluster(clusters, timeout, func(c *clusterCheck) {
		c.unsafeSettings()
		readers, connected := c.connect(ctx)
		if connected {
			c.groups(readers)
		}
		queries := c.checkpoints(ctx)
		for _, source := range c.Sources {
			others := c.read(ctx, source)
			c.unreadable("group", others)
			readers = append(readers, others...)
		}
		if connected {
			c.optional(ctx, c.topics(ctx, append(readers, c.place(ctx, queries)...)))
		}
	})...)
}

func eachCluster(clusters []server.Cluster, timeout time.Duration, run func(*clusterCheck)) []Report {
	reports := make([]Report, len(clusters))
	all := make([]*clusterCheck, len(clusters))
	for i, cluster := range clusters {
		observed := make(chan struct{})
		all[i] = &clusterCheck{Cluster: cluster, timeout: timeout, all: all, observed: observed, doneObserving: sync.OnceFunc(func() { close(observed) })}
	}
	var running sync.WaitGroup
	for i, c := range all {
		running.Go(func() {
			run(c)
			c.doneObserving()
			if c.kafka != nil {
				c.kafka.Close()
			}
			reports[i] = c.report
		})
	}
	running.Wait()
	return reports
}

// read opens a source, reads it once and closes it.
func (c *clusterCheck) read(ctx context.Context, config collector.SourceConfig) []lag.Reader {
	readers, _ := c.readSource(ctx, config)
	return readers
}

// readSource also returns the closed source, or nil.
func (c *clusterCheck) readSource(ctx context.Context, config collector.SourceConfig) ([]lag.Reader, collector.Source) {
	source, err := config.Open(func(string) {})
	if err != nil {
		return []lag.Reader{{ID: config.Name, Err: err}}, nil
	}
	defer source.Close()
	return within(ctx, c, source.Read), source
}

// within runs one step with the timeout.
func within[T any](ctx context.Context, c *clusterCheck, step func(context.Context) T) T {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return step(ctx)
}

func (c *clusterCheck) add(verdict Verdict, subject, text, fix string) {
	if c.Settings.Name != "" {
		subject = c.Settings.Name + ": " + subject
	}
	c.report = append(c.report, Line{verdict, subject, text, c.inUsersTerms(fix)})
}

// unsafeSettings warns of settings that expose a secret or accept any server.
func (c *clusterCheck) unsafeSettings() {
	s := &c.Settings.Settings
	if s.TLS.InsecureSkipVerify {
		c.add(Warn, "TLS", "the brokers' certificates are not verified", "give their CA with --tls.ca-file instead")
	}
	if m := s.SASL.Mechanism; (m == auth.Plain || m == auth.OAuthBearer) && !s.UsesTLS() {
		c.add(Warn, "SASL", string(m)+" without TLS sends the credentials unencrypted", "use a listener with TLS, and turn it on with --tls.enabled")
	}
	if strings.HasPrefix(strings.ToLower(s.SASL.OAuth.TokenURL), "http:") {
		c.add(Warn, "SASL", "the client secret goes to the token server unencrypted", "give an https URL")
	}
}

// connect reads the groups, and reports how the brokers answered.
func (c *clusterCheck) connect(ctx context.Context) (readers []lag.Reader, ok bool) {
	c.kafka = kafka.New(c.Kafka)
	c.kafka.SetTimeout(c.timeout)
	c.reading = c.kafka.Read(false)
	readers = within(ctx, c, c.reading.Groups)
	brokers := c.kafka.Brokers()
	if err := c.reading.Err(); err != nil {
		c.add(Fail, "connection", err.Error(), connectionFix(&c.Settings.Settings, err))
		return nil, false
	}
	c.add(OK, "connection", security(&c.Settings.Settings)+"; the cluster has "+words.Plural(len(brokers), "broker"), "")
	for _, b := range brokers {
		if b.Err == nil {
			continue
		}
		fix := connectionFix(&c.Settings.Settings, b.Err)
		if lag.ReasonOf(b.Err) != lag.Unauthenticated {
			fix = "the cluster gives this address for the broker (advertised.listeners); it must be up, and reachable from here"
		}
		c.add(Fail, fmt.Sprint("broker ", b.ID), b.Err.Error(), fix)
	}
	for _, what := range []string{kafka.OfListing, kafka.OfMembers} {
		c.failures(what, c.faults(what))
	}
	return readers, true
}

// faults returns the reading's faults of one kind, by name.
func (c *clusterCheck) faults(what string) map[string]error {
	errs := map[string]error{}
	for _, f := range c.reading.Faults() {
		if f.What == what {
			errs[f.Name] = f.Err
		}
	}
	return errs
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

// groups reports how many groups could be read. It also warns if there are none,
// because a broker leaves out what we may not describe, without an error.
func (c *clusterCheck) groups(readers []lag.Reader) {
	var empty []string
	for _, r := range readers {
		if r.Err == nil && len(r.Topics) == 0 {
			empty = append(empty, r.ID)
		}
	}
	readable := len(readers) - c.unreadable("group", readers) - len(empty)
	if readable > 0 {
		c.add(OK, "groups", "read the commits of "+words.Plural(readable, "group"), "")
	}
	// With nothing else to export, having nothing to show is a failure.
	nothing := Warn
	if readable == 0 && len(c.Checkpoints)+len(c.Sources) == 0 && c.Shard.Count <= 1 {
		nothing = Fail
	}
	switch {
	case len(readers) == 0:
		c.add(nothing, "groups", "none is visible", "if there are some, "+grantGroups+filtered("group", c.Settings.Groups))
	case len(empty) > 0:
		c.add(nothing, "groups", "no commits are visible for "+quoted(empty), "if they have committed, "+grantTopics+filtered("topic", c.Settings.Topics))
	}
}

func filtered(what string, f setting.Filter) string {
	if f == (setting.Filter{}) {
		return ""
	}
	return ", and check the " + what + " filters"
}

// unreadable reports the readers that have an error, and returns how many they are.
func (c *clusterCheck) unreadable(noun string, readers []lag.Reader) int {
	errs := map[string]error{}
	for _, r := range readers {
		if r.Err != nil {
			errs[r.ID] = r.Err
		}
	}
	c.failures(noun, errs)
	return len(errs)
}

// failures reports one line for all names that failed in the same way.
func (c *clusterCheck) failures(noun string, errs map[string]error) {
	names := map[string][]string{}
	for name, err := range errs {
		names[err.Error()] = append(names[err.Error()], name)
	}
	for _, text := range slices.Sorted(maps.Keys(names)) {
		c.add(Fail, noun+" "+quoted(names[text]), text, "")
	}
}
