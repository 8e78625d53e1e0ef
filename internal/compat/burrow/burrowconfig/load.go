// Package burrowconfig reads Burrow's configuration file into a
// [config.Config], and shows any configuration as Burrow's API would.
package burrowconfig

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cast"
	"gopkg.in/natefinch/lumberjack.v2"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
	"lag_exporter/internal/setting"
)

// maxIntervals bounds the nulls that the API pads each partition with.
const maxIntervals = 1000

// Load returns the valid configuration that the file in dir, and the environment,
// add to that of the flags. A flag that is not at its default wins. The flags
// describe one cluster: its topic filter applies to every cluster of the file, and
// its checkpoints to the cluster of the same name.
func Load(dir string, flags config.Config) (*config.Config, error) {
	path, values, err := readDir(dir)
	if err != nil {
		return nil, err
	}
	l := &loader{reading: fileReading(path, values), config: flags, flagOrigin: flags.Origin, keys: map[string]string{"clusters": "cluster"}}
	l.config.Origin = l.origin
	l.clusters(&flags.Clusters[0])
	l.consumers()
	l.evaluator()
	l.listeners()
	l.notifiers()

	// Logging and Show use these keys later. Reading them now checks them, and counts them as used.
	l.logging()
	l.root.child("general").text("access-control-allow-origin")
	if storage := l.root.sole("storage"); intervals(storage) < 1 || intervals(storage) > maxIntervals {
		storage.fail("intervals", "give a number from 1 to %d", maxIntervals)
	}
	if l.err != nil {
		return nil, l.err
	}
	c := &l.config
	if err := c.Validate(); err != nil {
		return nil, c.NameSetting(err)
	}
	c.Burrow.Metrics, c.Burrow.File, c.Burrow.Path, c.Burrow.Ignored = true, values, path, l.root.unused()
	return c, nil
}

func intervals(storage section) int { return storage.number("intervals", 10) }

type loader struct {
	*reading
	config     config.Config
	keys       map[string]string // Burrow's key for each of ours
	flagOrigin func(key string) string
}

// mapKeys records that our key comes from the table s, and which of its keys each key below ours comes from.
func (l *loader) mapKeys(key string, s section, below map[string]string) {
	l.keys[key] = s.key
	for ours, theirs := range below {
		l.keys[key+"."+ours] = s.keyOf(theirs)
	}
}

// origin returns where the user wrote the setting: in the file, or else in a flag.
func (l *loader) origin(key string) string {
	if theirs, ok := setting.Nearest(l.keys, key); ok {
		return l.place(theirs)
	}
	return l.flagOrigin(key)
}

func (l *loader) clusters(flags *config.Cluster) {
	groups := l.root.sole("storage").groups()
	byFile := l.config.Interval == config.Default().Interval
	l.config.Clusters = nil
	for i, s := range l.root.modules("cluster") {
		if class := s.text("class-name"); class != "" && !strings.EqualFold(class, "kafka") {
			s.fail("class-name", "give kafka")
		}
		key := setting.Index("clusters", i)
		l.mapKeys(key, s, map[string]string{"servers": "servers"})
		l.config.Clusters = append(l.config.Clusters, config.Cluster{
			Name: s.name, Servers: s.addresses("servers"), Settings: l.access(key, s), Groups: groups, Topics: flags.Topics,
		})
		if !byFile {
			continue
		}
		if refresh := s.seconds("offset-refresh", 10); i == 0 || refresh < l.config.Interval {
			l.config.Interval, l.keys["collect_interval"] = refresh, s.keyOf("offset-refresh")
		}
	}

	switch i := l.cluster(flags.Name); {
	case l.err != nil || len(l.config.Clusters) == 0 || flags.Name == "" && len(flags.Checkpoints) == 0:
	case i >= 0:
		l.config.Clusters[i].Checkpoints = flags.Checkpoints
	case flags.Name == "" && len(l.config.Clusters) == 1:
		l.config.Clusters[0].Checkpoints = flags.Checkpoints
	default:
		l.err = fmt.Errorf("--kafka.cluster-name: name the cluster of %s that --spark.checkpoint belongs to, such as %s", l.path, l.config.Clusters[0].Name)
	}
}

// cluster returns the index of the cluster of that name, or -1.
func (l *loader) cluster(name string) int {
	return slices.IndexFunc(l.config.Clusters, func(c config.Cluster) bool { return c.Name == strings.ToLower(name) })
}

func (l *loader) access(key string, cluster section) auth.Settings {
	profile, hasProfile := cluster.definedProfile("client-profile")
	// What is missing would be added to the profile. A name for the certificate can be given only as the address.
	l.mapKeys(key, cluster, map[string]string{"tls": "client-profile", "sasl": "client-profile", "tls.server_name": "servers"})
	if hasProfile {
		l.keys[key+".tls"], l.keys[key+".sasl"] = profile.keyOf("tls"), profile.keyOf("sasl")
	}
	a := auth.Settings{ClientID: cmp.Or(profile.text("client-id"), burrowClientID)}
	if tls, ok := profile.profile("tls"); ok {
		l.mapKeys(key+".tls", tls, map[string]string{"ca_file": "cafile", "cert_file": "certfile", "key_file": "keyfile"})
		a.TLS = auth.TLS{
			Enabled: true, InsecureSkipVerify: tls.flag("noverify"),
			CAFile: tls.text("cafile"), CertFile: tls.text("certfile"), KeyFile: tls.text("keyfile"),
		}
	}
	if iam, ok := profile.definedProfile("iam"); ok {
		l.mapKeys(key+".sasl", iam, map[string]string{"aws.region": "region", "aws.role_arn": "role-arn", "aws.profile": "profile"})
		a.SASL = auth.SASL{Mechanism: auth.MSKIAM, AWS: auth.AWS{Region: iam.text("region"), RoleARN: iam.text("role-arn")}}
		if a.SASL.AWS.RoleARN == "" {
			a.SASL.AWS.Profile = iam.text("profile")
		} else {
			a.SASL.AWS.SessionName = "burrow-session" // a role's trust policy may ask for it
		}
	} else if sasl, ok := profile.definedProfile("sasl"); ok {
		l.mapKeys(key+".sasl", sasl, map[string]string{"mechanism": "mechanism", "username": "username", "password": "password"})
		a.SASL = auth.SASL{Username: sasl.text("username"), Password: sasl.secret("password")}
		_ = a.SASL.Mechanism.UnmarshalText([]byte(sasl.text("mechanism")))
		if m := a.SASL.Mechanism; m != auth.ScramSHA256 && m != auth.ScramSHA512 {
			a.SASL.Mechanism = auth.Plain // as in Burrow, whatever else it says
		}
	}
	return a
}

// Burrow's defaults.
const (
	burrowClientID = "burrow-lagchecker"
	expireGroup    = 7 * 24 * 60 * 60
)

func (l *loader) consumers() {
	for _, s := range l.root.modules("consumer") {
		i := l.cluster(s.text("cluster"))
		if i < 0 {
			s.fail("cluster", "give the name of one of the [cluster.NAME] sections")
			continue
		}
		switch c := &l.config.Clusters[i]; strings.ToLower(s.text("class-name")) {
		case "kafka":
			c.KafkaGroups = append(c.KafkaGroups, s.groups())
			// Groups are read over the cluster's connection, so these keys count as ignored only where they differ from the cluster's.
			for _, name := range []string{"servers", "client-profile"} {
				own, clusters := s.peek(name), l.root.child("cluster").child(c.Name).peek(name)
				l.used[s.keyOf(name)] = slices.EqualFunc(cast.ToStringSlice(own), cast.ToStringSlice(clusters), strings.EqualFold)
			}
		case "kafka_zk":
			l.mapKeys(fmt.Sprintf("clusters[%d].zookeepers[%d]", i, len(c.ZooKeepers)), s, map[string]string{"servers": "servers"})
			c.ZooKeepers = append(c.ZooKeepers, config.ZooKeeper{
				Servers: s.addresses("servers"), Path: s.text("zookeeper-path"), Timeout: s.seconds("zookeeper-timeout", 30), Groups: s.groups(),
				Expire: l.root.sole("storage").seconds("expire-group", expireGroup),
			})
		default:
			s.fail("class-name", "give kafka or kafka_zk")
		}
	}
	for i := range l.config.Clusters {
		// Burrow shows no groups of a cluster without a consumer module, so all are excluded here too.
		if c := &l.config.Clusters[i]; c.KafkaGroups == nil {
			c.KafkaGroups = []setting.Filter{{Exclude: regexp.MustCompile("")}}
		}
	}
}

func (l *loader) evaluator() {
	if s := l.root.sole("evaluator"); l.config.AllowedLag == 0 {
		l.config.AllowedLag, l.keys["allowed_lag"] = int64(s.number("allowed-lag", 0)), s.keyOf("allowed-lag")
	}
}

func (l *loader) listeners() {
	if len(l.config.Web.Listeners) > 0 {
		return
	}
	for i, s := range l.root.modules("httpserver") {
		listener := config.Listener{Address: s.text("address")}
		if tls, ok := s.profile("tls"); ok {
			// Without this check, the port would quietly speak plain HTTP.
			if listener.CertFile, listener.KeyFile = tls.text("certfile"), tls.text("keyfile"); listener.CertFile == "" || listener.KeyFile == "" {
				s.fail("tls", "give [%s] a certfile and a keyfile", tls.key)
			}
		}
		l.mapKeys(setting.Index("web.listeners", i), s, map[string]string{"address": "address", "cert_file": "tls"})
		l.config.Web.Listeners = append(l.config.Web.Listeners, listener)
	}
}

// Logging returns the log level that Burrow's file gives, and its log file or nil.
// The log file opens on its first write.
func Logging(c *config.Config) (level string, file *lumberjack.Logger) {
	return fileReading(c.Burrow.Path, c.Burrow.File).logging()
}

func (r *reading) logging() (level string, file *lumberjack.Logger) {
	s := r.root.child("logging")
	level, _ = burrow.LevelOf(s.text("level"))
	if name := s.text("filename"); name != "" {
		file = &lumberjack.Logger{
			Filename: name, MaxSize: s.number("maxsize", 100), MaxBackups: s.number("maxbackups", 10), MaxAge: s.number("maxage", 30),
			LocalTime: s.flag("use-localtime"), Compress: s.flag("use-compression"),
		}
	}
	return cmp.Or(level, "info"), file
}

var notifierKeys = map[string]string{
	"class": "class-name", "cluster": "cluster", "threshold": "threshold", "interval": "interval", "send_interval": "send-interval", "timeout": "timeout",
	"template_open": "template-open", "template_close": "template-close", "extras": "extras", "extra_ca": "extra-ca",
	"url": "url-open", "url_close": "url-close", "method": "method-open", "method_close": "method-close", "headers": "headers",
	"server": "server", "port": "port", "from": "from", "to": "to", "auth_type": "auth-type", "username": "username", "password": "password",
}

func (l *loader) notifiers() {
	for i, s := range l.root.modules("notifier") {
		l.mapKeys(setting.Index("notifiers", i), s, notifierKeys)
		n := config.Notifier{
			Name: s.name, Class: strings.ToLower(s.text("class-name")), Cluster: s.text("cluster"), Groups: s.groups(),
			Threshold: max(s.number("threshold", 2), 1), Interval: s.seconds("interval", 60),
			// To Burrow, 0 means a reminder at every interval. Here it would mean the default.
			SendInterval: cmp.Or(s.seconds("send-interval", 0), s.seconds("interval", 60)),
			SendOnce:     s.flag("send-once"), SendClose: new(s.flag("send-close")),
			TemplateOpen: s.text("template-open"), Extras: s.secrets("extras"),
		}
		if *n.SendClose { // else Burrow does not look for the file
			n.TemplateClose = s.text("template-close")
		}
		switch n.Class {
		case config.HTTPNotifier:
			n.URL, n.URLClose = setting.Secret{Text: s.text("url-open")}, setting.Secret{Text: s.text("url-close")}
			n.Method, n.MethodClose, n.Headers = s.text("method-open"), s.text("method-close"), s.secrets("headers")
			n.Timeout, n.KeepAlive, n.DisableKeepAlive = s.seconds("timeout", 5), s.seconds("keepalive", 300), s.flag("disable-http-keepalive")
		case config.EmailNotifier:
			n.Server, n.Port, n.AuthType = s.text("server"), s.number("port", 0), cmp.Or(s.text("auth-type"), "none")
			n.From, n.To = s.text("from"), []string{s.text("to")}
		case "":
			s.fail("class-name", "give http, email or null")
		}
		n.Username, n.Password, n.ExtraCA, n.NoVerify = s.text("username"), s.secret("password"), s.text("extra-ca"), s.flag("noverify")
		l.config.Notifiers = append(l.config.Notifiers, n)
	}
}
