package config

func (f *Flags) addCloudWatch() {
	c, key := &f.config.CloudWatch, "cloudwatch."
	f.add("cloudwatch.namespace", key+"namespace", "NAME", &c.Namespace, "Publish MSK's lag metrics to CloudWatch under this namespace, once a minute. AWS bills each series.")
	f.add("cloudwatch.cluster-name", key+"cluster_name", "NAME", &c.ClusterName,
		"The dimension Cluster Name of a cluster that has no name. Without it: the name in its MSK ARN, or default.")
	f.add("cloudwatch.group-filter", key+"groups.filter", "REGEX", &c.Groups.Include, "Publish only groups and Spark queries whose id matches.")
	f.add("cloudwatch.group-exclude", key+"groups.exclude", "REGEX", &c.Groups.Exclude, "Do not publish groups and Spark queries whose id matches.")
	f.add("cloudwatch.partitions", key+"partitions", "", &c.Partitions, "Publish OffsetLag and EstimatedTimeLag too: two more series a partition.")
	f.add("cloudwatch.region", key+"region", "REGION", &c.Region, "The region to publish in. Without it the AWS SDK's own settings apply.")
	f.add("cloudwatch.endpoint", key+"endpoint", "URL", &c.Endpoint, "An address in place of the region's, such as a VPC endpoint.")
	f.add("cloudwatch.role-arn", key+"role_arn", "ARN", &c.RoleARN, "A role to assume for publishing.")
}
