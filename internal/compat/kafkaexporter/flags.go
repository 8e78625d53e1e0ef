// Package kafkaexporter lets the exporter stand in for danielqsj/kafka_exporter:
// it takes that program's flags and environment variables, and adds its series
// and paths. All of it is off unless --compat=kafka_exporter is given.
//
// Many flags, such as --kafka.server and --tls.ca-file, are the same in both
// programs. [Flags] declares the rest, and applies them to a loaded configuration.
package kafkaexporter

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/config"
)

const mode = "kafka_exporter"

// Flags is --compat, and the flags that only kafka_exporter has.
type Flags struct {
	app           *kingpin.Application
	shared        *config.Flags
	declared      []*flag
	on            bool
	passwordTyped bool

	saslEnabled      bool
	kerberosAuthType string
	useZooKeeper     bool
	zooKeepers       []string

	labels  string
	showAll bool

	metricsPath               string
	https, mutualTLS          bool
	caFile, certFile, keyFile string
}

// flag is one of kafka_exporter's flags.
type flag struct {
	*kingpin.FlagClause
	advice string // what to do without the mode, if there is a way
	given  bool
}

// noEffect has the flags that mean nothing here, each with its advice.
var noEffect = []struct {
	name, advice string
	isBool       bool
}{
	{"kafka.version", "remove it, since versions are negotiated", false},
	{"kafka.allow-auto-topic-creation", "remove it, since no topic is ever created", true},
	{"refresh.metadata", "remove it, since each scrape reads the metadata", false},
	{"concurrent.enable", "remove it, since overlapping scrapes share a collection", true},
	{"topic.workers", "remove it, since requests are batched", false},
	{"group.workers", "remove it, since requests are batched", false},
	{"group.metrics.timeout", "remove it, since the scrape's time-out applies", false},
	{"sasl.handshake", "remove it, since the handshake is always sent", true},
	{"sasl.disable-PA-FX-FAST", "remove it, since FAST is never negotiated", true},
	{"verbosity", "use --log.level", false},
	{"log.enable-sarama", "use --log.level", true},
}

// AddFlags declares the flags, after the shared ones. Only --compat shows in the help.
func AddFlags(app *kingpin.Application, shared *config.Flags) *Flags {
	f := &Flags{app: app, shared: shared, showAll: true}
	app.Flag("compat", "Stand in for kafka_exporter: add its series, and take its flags and its port.").PlaceHolder(mode).SetValue((*modeValue)(f))
	app.GetFlag("sasl.password").PreAction(func(*kingpin.ParseContext) error {
		f.passwordTyped = true
		return nil
	})

	f.add("sasl.enabled", "use --sasl.mechanism, which turns SASL on").BoolVar(&f.saslEnabled)
	f.add("sasl.kerberos-auth-type", "give either --sasl.keytab-path or --sasl.password-file").EnumVar(&f.kerberosAuthType, "", keytabAuth, userAuth)
	f.add("use.consumelag.zookeeper", "").BoolVar(&f.useZooKeeper)
	f.add("zookeeper.server", "").StringsVar(&f.zooKeepers)
	f.add("kafka.labels", "use --kafka.cluster-name").StringVar(&f.labels)
	f.add("offset.show-all", "remove it, since every commit is shown").BoolVar(&f.showAll)
	f.add("web.telemetry-path", "remove it and scrape /metrics").StringVar(&f.metricsPath)
	const webConfig = "use --web.config.file"
	f.add("server.tls.enabled", webConfig).BoolVar(&f.https)
	f.add("server.tls.mutual-auth-enabled", webConfig).BoolVar(&f.mutualTLS)
	f.add("server.tls.ca-file", webConfig).StringVar(&f.caFile)
	f.add("server.tls.cert-file", webConfig).StringVar(&f.certFile)
	f.add("server.tls.key-file", webConfig).StringVar(&f.keyFile)
	for _, unused := range noEffect {
		if added := f.add(unused.name, unused.advice); unused.isBool {
			added.Bool()
		} else {
			added.String()
		}
	}
	return f
}

func (f *Flags) add(name, advice string) *flag {
	added := &flag{FlagClause: f.app.Flag(name, "").Hidden().NoEnvar(), advice: advice}
	added.IsSetByUser(&added.given)
	f.declared = append(f.declared, added)
	return added
}

// firstGiven returns the first of these flags that is on the command line, or "".
func (f *Flags) firstGiven(names ...string) string {
	for _, flag := range f.declared {
		if name := flag.Model().Name; flag.given && slices.Contains(names, name) {
			return "--" + name
		}
	}
	return ""
}

// modeValue is the value of --compat. Kingpin sets all values before it runs any
// action, so the shared flags know of the mode wherever --compat stands.
type modeValue Flags

func (*modeValue) String() string { return "" }

func (v *modeValue) Set(text string) error {
	if !strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(text), "-", "_"), mode) {
		return errors.New("the only mode is " + mode + "; for Burrow, use --config-dir")
	}
	v.on = true
	v.shared.SetDefaultServer("kafka:9092")
	v.shared.AllowTyped("sasl.password")
	return nil
}

// On reports whether the mode is on.
func (f *Flags) On() bool { return f.on }

// Review is called once the flags are parsed. If the mode is off, it refuses any
// flag of kafka_exporter's. If it is on, it logs what a user should know of them.
func (f *Flags) Review(logger *slog.Logger) error {
	if !f.on {
		return f.refuseAny()
	}
	if f.passwordTyped {
		logger.Warn("The password shows in the process list", "flag", "--sasl.password", "use", "--sasl.password-file or "+passwordVariable)
	}
	var unused []string
	note := func(name string, hasNoEffect bool) {
		if given := f.firstGiven(name); given != "" && hasNoEffect {
			unused = append(unused, given)
		}
	}
	for _, flag := range noEffect {
		note(flag.name, true)
	}
	// In these cases kafka_exporter makes no use of them either.
	note("zookeeper.server", !f.useZooKeeper)
	note("server.tls.ca-file", !f.mutualTLS)
	note("kafka.labels", !strings.Contains(f.labels, "="))
	if len(unused) > 0 {
		logger.Info("These flags have no effect here", "flags", strings.Join(unused, " "))
	}
	return nil
}

func (f *Flags) refuseAny() error {
	i := slices.IndexFunc(f.declared, func(flag *flag) bool { return flag.given })
	if i < 0 {
		return nil
	}
	advice := "add --compat=" + mode
	if other := f.declared[i].advice; other != "" {
		advice += ", or " + other
	}
	return fmt.Errorf("--%s is a flag of %s; %s", f.declared[i].Model().Name, mode, advice)
}
