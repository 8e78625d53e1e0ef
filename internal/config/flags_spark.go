package config

func (f *Flags) addSpark() {
	f.add("spark.checkpoint", theCluster+"checkpoints", "[NAME=]LOCATION", &f.cluster.Checkpoints,
		"A Spark checkpoint, or a folder or prefix above many: s3://, s3a://, s3n://, file: or a path. Repeatable.")
	f.add("s3.endpoint", theCluster+"checkpoints[0].s3.endpoint", "URL", &f.s3.Endpoint, "An S3-compatible store. Without it the AWS SDK's own settings apply.")
	f.add("s3.region", theCluster+"checkpoints[0].s3.region", "REGION", &f.s3.Region, "The region to try first for the checkpoints.")
	f.add("s3.role-arn", theCluster+"checkpoints[0].s3.role_arn", "ARN", &f.s3.RoleARN, "A role to assume for reading the checkpoints.")
}
