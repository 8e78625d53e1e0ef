package config

func (f *Flags) addSpark() {
	f.add("spark.checkpoint", theCluster+"checkpoints", "[NAME=]LOCATION", &f.cluster.Checkpoints,
		"A Spark checkpoint, or a folder or prefix above many: s3://, gs://, abfss://, wasbs://, hdfs:// or a path. Repeatable.")
	f.add("spark.search-interval", theCluster+"checkpoints[0].search_interval", "DURATION", &f.stores.SearchInterval,
		"The time between searches for new checkpoints. Without it: 3m, or as much longer as keeps a location under $5 a month.")
	f.add("spark.source", theCluster+"checkpoints[0].sources", "ID", &f.stores.Sources, "Count only this source of the queries: its name, or its place from 0. Repeatable.")
	f.add("spark.subscribe-pattern", theCluster+"checkpoints[0].subscribe_pattern", "REGEX", &f.stores.SubscribePattern,
		"The queries' subscribePattern, so that a new topic counts before a batch has read it.")
	f.add("spark.assign", theCluster+"checkpoints[0].assign", "", &f.stores.Assign, "The queries use assign, so partitions that they do not list never count.")
	f.addS3()
	f.addGCS()
	f.addAzure()
	f.addHDFS()
}

func (f *Flags) addS3() {
	s, key := &f.stores.S3, theCluster+"checkpoints[0].s3."
	f.add("s3.endpoint", key+"endpoint", "URL", &s.Endpoint, "An S3-compatible store. Without it the AWS SDK's own settings apply.")
	f.add("s3.virtual-hosts", key+"virtual_hosts", "", &s.VirtualHosts, "Put the bucket in that store's host name, not in the path.")
	f.add("s3.region", key+"region", "REGION", &s.Region, "The region to try first for the checkpoints.")
	f.add("s3.profile", key+"profile", "NAME", &s.Profile, "The AWS profile for reading the checkpoints.")
	f.add("s3.role-arn", key+"role_arn", "ARN", &s.RoleARN, "A role to assume for reading the checkpoints.")
	f.add("s3.external-id", key+"external_id", "ID", &s.ExternalID, "The external id that this role demands.")
	f.add("s3.requester-pays", key+"requester_pays", "", &s.RequesterPays, "Agree to pay for the requests to a Requester Pays bucket.")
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
