package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
)

// Rule gives settings to the groups and queries whose id matches. Every rule
// that matches applies, a later one over an earlier. What is nil stays as it was.
type Rule struct {
	Match   *regexp.Regexp `yaml:"match"`
	Cluster string         `yaml:"cluster"` // empty is every cluster

	Window        *time.Duration    `yaml:"window"`
	Patience      *time.Duration    `yaml:"patience"`
	AllowedLag    *int64            `yaml:"allowed_lag"`
	IgnoreUnowned *bool             `yaml:"ignore_unowned"`
	MaxUrgency    *lag.Urgency      `yaml:"max_urgency"`
	TotalsOnly    *bool             `yaml:"totals_only"`
	Labels        map[string]string `yaml:"labels"`
}

// Policy returns how the groups of the named cluster are judged.
func (c *Config) Policy(cluster string) lag.Policy {
	rules := slices.DeleteFunc(slices.Clone(c.Rules), func(r Rule) bool { return !r.covers(cluster) })
	patterns := make([]*regexp.Regexp, len(rules))
	for i, r := range rules {
		patterns[i] = r.Match
	}
	set := setting.NewPatternSet(patterns)
	return lag.Policy{Window: c.Window, Settings: func(id string) lag.Settings {
		s := lag.Settings{Window: c.Window, AllowedLag: c.AllowedLag, Interval: c.Interval, TotalsOnly: !c.Metrics.Partitions.Keep(id)}
		for _, i := range set.Matching(id) {
			rules[i].apply(&s, id)
		}
		return s
	}}
}

func (r *Rule) covers(cluster string) bool {
	return r.Cluster == "" || strings.EqualFold(r.Cluster, cluster)
}

func (r *Rule) apply(s *lag.Settings, id string) {
	override(&s.Window, r.Window)
	override(&s.Patience, r.Patience)
	override(&s.AllowedLag, r.AllowedLag)
	override(&s.IgnoreUnowned, r.IgnoreUnowned)
	s.MaxUrgency = cmp.Or(r.MaxUrgency, s.MaxUrgency)
	override(&s.TotalsOnly, r.TotalsOnly)
	switch labels := r.labelsOf(id); {
	case s.Labels == nil:
		s.Labels = labels
	case len(labels) > 0:
		s.Labels = maps.Clone(s.Labels)
		maps.Copy(s.Labels, labels)
	}
}

// labelsOf returns the labels, with the text that Match captures from id in place of $1 or
// ${name}. If it captures nothing, they are the rule's own map, which thousands of groups may share.
func (r *Rule) labelsOf(id string) map[string]string {
	if len(r.Labels) == 0 || r.Match.NumSubexp() == 0 {
		return r.Labels
	}
	labels, captured := make(map[string]string, len(r.Labels)), r.Match.FindStringSubmatchIndex(id)
	for name, value := range r.Labels {
		labels[name] = lag.Printable(string(r.Match.ExpandString(nil, value, id, captured)))
	}
	return labels
}

// reference matches $$, $name and ${name}, as [regexp.Regexp.Expand] reads them.
var reference = regexp.MustCompile(`\$(?:\$|([\pL\p{Nd}_]+)|\{([\pL\p{Nd}_]+)\})`)

// checkReferences refuses a label that refers to a capture which Match lacks, since it would be left empty.
func (r *Rule) checkReferences(value string) error {
	if r.Match == nil || r.Match.NumSubexp() == 0 {
		return nil
	}
	for _, found := range reference.FindAllStringSubmatch(value, -1) {
		name := found[1] + found[2]
		if number, err := strconv.Atoi(name); name != "" && r.Match.SubexpIndex(name) < 0 && (err != nil || number > r.Match.NumSubexp()) {
			return fmt.Errorf("match captures no %s; write ${1} before a letter or _, and $$ for a dollar sign", found[0])
		}
	}
	return nil
}

func override[T any](setting, with *T) {
	if with != nil {
		*setting = *with
	}
}

// takenLabels are on the info series already, or on those that it is joined with.
var takenLabels = []string{"groupId", "kind", "state", "cluster_name", "topic", "partition", "name", "job", "instance"}

func (c *Config) validateRule(r *Rule) error {
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		err := cmp.Or(
			setting.CheckLabelName(name, takenLabels),
			setting.Require(utf8.ValidString(r.Labels[name]), "", "the value is not UTF-8"),
			r.checkReferences(r.Labels[name]),
		)
		if err != nil {
			return setting.WithKey(setting.Join("labels", name), err)
		}
	}
	return cmp.Or(
		setting.Require(r.Match != nil, "match", "give a pattern of group ids, such as ^billing-, or .* for all"),
		setting.Require(slices.ContainsFunc(c.Clusters, func(c Cluster) bool { return r.covers(c.Name) }), "cluster", "no cluster is named %q", r.Cluster),
		setting.Require(r.Window == nil || *r.Window >= time.Second, "window", "give at least 1s, such as 5m"),
		setting.Require(r.Patience == nil || *r.Patience >= 0, "patience", "give a duration, or 0s to learn it from the group"),
		setting.Require(r.AllowedLag == nil || *r.AllowedLag >= 0, "allowed_lag", "give 0 or more"),
	)
}
