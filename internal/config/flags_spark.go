package config

func (f *Flags) addSpark() {
	f.add("spark.checkpoint", theCluster+"checkpoints", "[NAME=]LOCATION", &f.cluster.Checkpoints,
		"A Spark checkpoint, or a folder or prefix above many: s3://, gs://, abfss://, wasbs://, hdfs:// or a path. Repeatable.")
	f.add("s3.endpoint", theCluster+"checkpoints[0].s3.endpoint", "URL", &f.stores.S3.Endpoint, "An S3-compatible store. Without it the AWS SDK's own settings apply.")
	f.add("s3.region", theCluster+"checkpoints[0].s3.region", "REGION", &f.stores.S3.Region, "The region to try first for the checkpoints.")
	f.add("s3.role-arn", theCluster+"checkpoints[0].s3.role_arn", "ARN", &f.stores.S3.RoleARN, "A role to assume for reading the checkpoints.")
	f.addGCS()
	f.addAzure()
	f.addHDFS()
}

func (f *Flags) addGCS() {
	g, key := &f.stores.GCS, theCluster+"checkpoints[0].gcs."
	f.add("gcs.endpoint", key+"endpoint", "URL", &g.Endpoint, "A private endpoint of Cloud Storage, or an emulator.")
	f.addSecret("gcs.credentials", key+"credentials", &g.Credentials, "a Google key as JSON, in place of Application Default Credentials")
}

func (f *Flags) addAzure() {
	a, key := &f.stores.Azure, theCluster+"checkpoints[0].azure."
	f.add("azure.endpoint", key+"endpoint", "URL", &a.Endpoint, "The account's Blob service, if not at the location's host.")
	f.addSecret("azure.sas-token", key+"sas_token", &a.SASToken, "a SAS token, in place of an Azure identity")
	f.addSecret("azure.key", key+"key", &a.Key, "the storage account's key, in place of an Azure identity")
}

func (f *Flags) addHDFS() {
	h, key := &f.stores.HDFS, theCluster+"checkpoints[0].hdfs."
	f.add("hdfs.conf-dir", key+"conf_dir", "DIR", &h.ConfDir, "The folder with core-site.xml and hdfs-site.xml, in place of HADOOP_CONF_DIR.")
	f.add("hdfs.user", key+"user", "NAME", &h.User, "The user in HDFS, or the keytab's principal.")
	f.add("hdfs.keytab-path", key+"kerberos.keytab_file", "FILE", &h.Kerberos.KeytabFile, "A Kerberos keytab for HDFS, in place of a ticket cache.")
	f.add("hdfs.ticket-cache-path", key+"kerberos.cache_file", "FILE", &h.Kerberos.CacheFile, "A Kerberos ticket cache for HDFS, in place of KRB5CCNAME.")
	f.add("hdfs.kerberos-config-path", key+"kerberos.config_file", "/etc/krb5.conf", &h.Kerberos.ConfigFile, "The Kerberos configuration for HDFS.")
}
