package config

import "fmt"

func (f *Flags) addGeneral() {
	c := &f.config
	f.add("shard", "shard", "I/N", &c.Shard, "Export only this part of the groups and Spark queries, with I from 0.")
	f.add("status.window", "status_window", "5m", &c.Window, "The span over which status is judged.")
	f.add("status.allowed-lag", "allowed_lag", "0", &c.AllowedLag, "A partition this many offsets behind is still OK.")
	f.add("collect.interval", "collect_interval", c.Interval.String(), &c.Interval,
		"The gap between collections when no scrape comes.")
	f.add("collect.timeout", "collect_timeout", "DURATION", &c.Timeout,
		"The time for a collection that no scrape asks for. By default 10s, or the longest time-out of a recent scrape.")
	f.add("time-lag.max-lookups", "max_lookups", fmt.Sprint(c.MaxLookups), &c.MaxLookups, "Searches by timestamp per collection, to date old records. 0 turns them off.")
	f.add("metrics.owners", "metrics.owners", "", &c.Metrics.Owners, "Export kafka_consumer_group_owner_info, one series per owned partition.")
	f.add("metrics.partitions-filter", "metrics.partitions.filter", "REGEX", &c.Metrics.Partitions.Include,
		"Only groups and Spark queries whose id matches get per-partition series. Totals always stay.")
	f.add("metrics.partitions-exclude", "metrics.partitions.exclude", "REGEX", &c.Metrics.Partitions.Exclude, "Groups and Spark queries whose id matches get totals only.")
	f.add("metrics.max-positions", "metrics.max_positions", fmt.Sprint(c.Metrics.MaxPositions), &c.Metrics.MaxPositions,
		"Positions of a cluster that get series of their own; further groups keep their totals. 0 is no limit.")
	f.add("web.listen-address", "web.listeners", ":11001", &f.listen, "Addresses to listen on. Repeatable.")
	f.add("web.config.file", "web.config_file", "FILE", &c.Web.ConfigFile, "An exporter-toolkit file that turns on TLS or basic auth for every route.")
	f.add("web.disable-page", "web.disable_page", "", &c.Web.DisablePage, "Do not serve the web page.")
	f.add("burrow.disable-api", "burrow.disable_api", "", &c.Burrow.DisableAPI, "Do not serve Burrow's API, at /v3 and /burrow/admin.")
	f.add("burrow.allow-changes", "burrow.allow_changes", "", &c.Burrow.AllowChanges, "Let clients of the /v3 API hide groups with DELETE, and set the log level.")
}
