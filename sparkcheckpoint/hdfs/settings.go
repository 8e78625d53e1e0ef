// Package hdfs reads checkpoints from HDFS, through the protocol of Hadoop's own client.
package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"regexp"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"github.com/jcmturner/gokrb5/v8/client"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint"
)

const defaultPort = "8020"

// hostPattern matches a name service, HOST[:PORT], or nothing.
var hostPattern = regexp.MustCompile(`^(([\w.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?)?$`)

// Settings replace what Hadoop's client takes from the environment.
type Settings struct {
	ConfDir  string   `yaml:"conf_dir"` // holds core-site.xml and hdfs-site.xml
	User     string   `yaml:"user"`     // with a keytab, the principal
	Kerberos Kerberos `yaml:"kerberos"`
}

// Kerberos applies if Hadoop's configuration turns it on.
type Kerberos struct {
	ConfigFile string `yaml:"config_file"`
	KeytabFile string `yaml:"keytab_file"`
	CacheFile  string `yaml:"cache_file"` // kept fresh by kinit
}

// Validate returns the first setting that is wrong, with its key.
func (s Settings) Validate() error {
	k := s.Kerberos
	return cmp.Or(
		setting.Require(k.KeytabFile == "" || k.CacheFile == "", "kerberos.cache_file", "give a keytab or a ticket cache, not both"),
		setting.Require(k.KeytabFile == "" || s.User != "", "user", "a keytab needs a principal, such as lag@EXAMPLE.COM"))
}

// Resolve takes the URL's host for a name service or a NameNode. Without one, the
// location is in Hadoop's default file system.
func (s Settings) Resolve(_, host, path string) (sparkcheckpoint.Address, error) {
	if !hostPattern.MatchString(host) {
		return sparkcheckpoint.Address{}, errors.New("the location must name one NameNode or name service, and no user: write hdfs://HOST:PORT/PATH or hdfs://NAMESERVICE/PATH")
	}
	return sparkcheckpoint.Address{Endpoint: s.ConfDir, Volume: host, Dir: sparkcheckpoint.AsDir(path)}, nil
}

// Opener returns a function that opens the store of a name service or NameNode.
func (s Settings) Opener(onRequest func(operation string)) func(host string) sparkcheckpoint.Store {
	return func(host string) sparkcheckpoint.Store {
		return &store{pool: pool{settings: s, host: host, refusals: map[string]refusal{}}, onRequest: onRequest}
	}
}

// clientOptions reads Hadoop's and Kerberos's files as they are now. It uses no network.
func (s Settings) clientOptions(host string) (options hdfs.ClientOptions, err error) {
	conf, err := s.readConf()
	if err != nil {
		return options, err
	}
	options = hdfs.ClientOptionsFromConf(conf)
	if options.Addresses, err = nameNodes(conf, host); err != nil {
		return options, err
	}
	if options.KerberosClient == nil {
		if s.Kerberos != (Kerberos{}) {
			return options, errors.New("Hadoop's configuration does not turn Kerberos on: set HADOOP_CONF_DIR to the folder with the cluster's core-site.xml") //nolint:staticcheck // a name
		}
		options.User, err = s.simpleUser()
		return options, err
	}
	if options.KerberosServicePrincipleName == "" {
		return options, errors.New("hdfs-site.xml lacks dfs.namenode.kerberos.principal: copy it from the cluster")
	}
	options.KerberosClient, err = s.kerberosClient()
	return options, err
}

func (s Settings) readConf() (hadoopconf.HadoopConf, error) {
	load := hadoopconf.LoadFromEnvironment
	dir := cmp.Or(s.ConfDir, os.Getenv("HADOOP_CONF_DIR"))
	if dir != "" {
		load = func() (hadoopconf.HadoopConf, error) { return hadoopconf.Load(dir) }
	}
	raw, err := load()
	if err != nil {
		return nil, fmt.Errorf("read Hadoop's configuration: %w", err)
	}
	if raw == nil && dir != "" {
		return nil, fmt.Errorf("%s has no core-site.xml or hdfs-site.xml: give the folder that has them", dir)
	}
	// Hadoop ignores the space around names and values, and replaces ${name}.
	conf := hadoopconf.HadoopConf{}
	for name, value := range raw {
		conf[strings.TrimSpace(name)] = strings.TrimSpace(os.Expand(value, func(name string) string { return strings.TrimSpace(raw[name]) }))
	}
	return conf, nil
}

func nameNodes(conf hadoopconf.HadoopConf, host string) ([]string, error) {
	if host == "" {
		rest, isHDFS := strings.CutPrefix(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"]), "hdfs://")
		if host, _, _ = strings.Cut(rest, "/"); !isHDFS || host == "" {
			return nil, errors.New("fs.defaultFS names no HDFS: set HADOOP_CONF_DIR, or write hdfs://HOST:PORT/PATH")
		}
	}
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), defaultPort
	}
	if addresses := conf.NamenodesForNameservice(name); addresses != nil {
		return addresses, nil
	}
	return []string{net.JoinHostPort(name, port)}, nil
}

// simpleUser is who the exporter says it is on a cluster without Kerberos.
func (s Settings) simpleUser() (string, error) {
	if name := cmp.Or(s.User, os.Getenv("HADOOP_USER_NAME")); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", errors.New("the exporter's own user has no name: set HADOOP_USER_NAME")
	}
	return current.Username, nil
}

func (s Settings) kerberosClient() (*client.Client, error) {
	k := auth.Kerberos{ConfigFile: s.Kerberos.ConfigFile, KeytabFile: s.Kerberos.KeytabFile, CacheFile: s.Kerberos.CacheFile}
	if k.KeytabFile == "" {
		k.CacheFile = auth.TicketCache(k.CacheFile)
	}
	c, err := k.Client(s.User)
	if err != nil {
		return nil, kerberosFault(err.Error())
	}
	return c, nil
}
