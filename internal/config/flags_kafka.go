package config

func (f *Flags) addKafka() {
	c := &f.cluster
	f.add("kafka.server", theCluster+"servers", "localhost:9092", &c.Servers, "Bootstrap brokers, repeated or comma-separated.")
	f.add("kafka.msk-cluster-arn", theCluster+"msk_cluster_arn", "ARN", &c.MSKClusterARN, "Ask MSK for the bootstrap brokers of this cluster.")
	f.add("kafka.client-config", theCluster+"client_config", "FILE", &c.ClientConfig, "A client.properties, as Kafka's own tools or kcat take it.")
	f.add("kafka.cluster-name", theCluster+"name", "NAME", &c.Name, "Adds the label cluster_name to the cluster's series.")
	f.add("kafka.client-id", theCluster+"client_id", "lag_exporter", &c.ClientID, "The client id that brokers see.")
	f.add("group.filter", theCluster+"groups.filter", "REGEX", &c.Groups.Include, "Export only groups and Spark queries whose id matches this regular expression.")
	f.add("group.exclude", theCluster+"groups.exclude", "REGEX", &c.Groups.Exclude, "Leave out groups and Spark queries whose id matches.")
	f.add("group.unlisted", theCluster+"unlisted_groups", "ID", &c.Unlisted, "A group to ask for even if no broker lists it, as on Event Hubs. Repeatable.")
	f.add("topic.filter", theCluster+"topics.filter", "REGEX", &c.Topics.Include, "Export only topics that match this regular expression.")
	f.add("topic.exclude", theCluster+"topics.exclude", "REGEX", &c.Topics.Exclude, "Leave out topics that match.")
}
