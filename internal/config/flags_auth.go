package config

func (f *Flags) addTLS() {
	t, key := &f.cluster.TLS, theCluster+"tls."
	f.add("tls.enabled", key+"enabled", "", &t.Enabled, "Connect to Kafka with TLS. Any other --tls flag implies it.")
	f.add("tls.ca-file", key+"ca_file", "FILE", &t.CAFile, "The certificates to trust, in place of the system's: PEM, PKCS12, JKS or a folder of them.")
	f.addSecret("tls.ca-password", key+"ca_password", &t.CAPassword, "the password of --tls.ca-file")
	f.add("tls.cert-file", key+"cert_file", "FILE", &t.CertFile, "The client certificate: PEM, or PKCS12 or JKS with its key.")
	f.addSecret("tls.cert-password", key+"cert_password", &t.CertPassword, "the password of --tls.cert-file")
	f.add("tls.key-file", key+"key_file", "FILE", &t.KeyFile, "The client's PEM key, if it is not in --tls.cert-file.")
	f.addSecret("tls.key-password", key+"key_password", &t.KeyPassword, "the key's own password")
	f.add("tls.server-name", key+"server_name", "NAME", &t.ServerName, "The name to expect in the brokers' certificates, in place of their addresses.")
	f.add("tls.skip-hostname-verify", key+"skip_hostname_verify", "", &t.SkipHostnameVerify, "Accept a trusted certificate that names another host.")
	f.add("tls.insecure-skip-tls-verify", key+"insecure_skip_verify", "", &t.InsecureSkipVerify, "Accept any certificate.")
}

func (f *Flags) addSASL() {
	s, key := &f.cluster.SASL, theCluster+"sasl."
	f.add("sasl.mechanism", key+"mechanism", "NAME", &s.Mechanism, "Turns SASL on: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or AWS_MSK_IAM.")
	f.add("sasl.username", key+"username", "NAME", &s.Username, "The user, OAuth client id or Kerberos principal.")
	f.addSecret("sasl.password", key+"password", &s.Password, "the password or OAuth client secret")
	f.add("sasl.oauthbearer-token-url", key+"oauth.token_url", "URL", &s.OAuth.TokenURL, "Where to get tokens with the client credentials grant.")
	f.add("sasl.oauthbearer-scopes", key+"oauth.scopes", "SCOPE", &s.OAuth.Scopes, "Scopes to ask for, repeated or comma-separated.")
	f.add("sasl.oauthbearer-audience", key+"oauth.audience", "NAME", &s.OAuth.Audience, "The audience to ask for.")
	f.addSecret("sasl.oauthbearer-token", key+"oauth.token", &s.OAuth.Token, "an OAuth token that something else renews, in place of a token URL")
	f.add("sasl.oauthbearer-ca-file", key+"oauth.ca_file", "FILE", &s.OAuth.CAFile, "The certificates to trust for the token server.")
	f.add("sasl.service-name", key+"kerberos.service_name", "kafka", &s.Kerberos.ServiceName, "The brokers' Kerberos service name.")
	f.add("sasl.kerberos-config-path", key+"kerberos.config_file", "/etc/krb5.conf", &s.Kerberos.ConfigFile, "The Kerberos configuration.")
	f.add("sasl.realm", key+"kerberos.realm", "REALM", &s.Kerberos.Realm, "The Kerberos realm, if not the principal's or the default one.")
	f.add("sasl.keytab-path", key+"kerberos.keytab_file", "FILE", &s.Kerberos.KeytabFile, "A Kerberos keytab, in place of a password.")
	f.add("sasl.ticket-cache-path", key+"kerberos.cache_file", "FILE", &s.Kerberos.CacheFile, "A Kerberos ticket cache that kinit keeps fresh, in place of a keytab.")
	f.add("sasl.aws-region", key+"aws.region", "REGION", &s.AWS.Region, "The MSK cluster's region, if its ARN or its brokers' names do not give it.")
	f.add("sasl.aws-profile", key+"aws.profile", "NAME", &s.AWS.Profile, "The AWS profile to use for MSK.")
	f.add("sasl.aws-role-arn", key+"aws.role_arn", "ARN", &s.AWS.RoleARN, "A role to assume for MSK.")
	f.add("sasl.aws-external-id", key+"aws.external_id", "ID", &s.AWS.ExternalID, "The external id that the role asks for.")
}
