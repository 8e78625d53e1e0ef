package burrowconfig

import (
	"cmp"
	"slices"
	"strings"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
)

// hidden stands for a value that is set and may be a secret.
const hidden = "(hidden)"

// show returns what the configuration routes say of a file. Only the keys named
// here can appear.
func show(root section) *burrow.Settings {
	general, logging, zookeeper := root.child("general"), root.child("logging"), root.child("zookeeper")
	storage, evaluator := root.sole("storage"), root.sole("evaluator")
	return &burrow.Settings{
		AllowOrigin: general.text("access-control-allow-origin"),
		Intervals:   intervals(storage),
		Main: burrow.Object{
			field("general", burrow.Object{general.showText("pidfile", ""), general.showText("stdout-logfile", ""), general.showText("access-control-allow-origin", "")}),
			field("logging", burrow.Object{
				logging.showText("filename", ""),
				field("max-size", logging.number("maxsize", 100)), field("max-backups", logging.number("maxbackups", 10)),
				field("max-age", logging.number("maxage", 30)), field("use-local-time", logging.flag("use-localtime")),
				logging.showFlag("use-compression"), logging.showText("level", "info"),
			}),
			field("zookeeper", burrow.Object{zookeeper.showServers(), zookeeper.showNumber("timeout", 0), zookeeper.showText("root-path", "")}),
			field("httpserver", showEach(root.modules("httpserver"), func(s section) burrow.Object {
				return burrow.Object{s.showText("address", ""), s.showText("tls", ""), s.showNumber("timeout", 300)}
			})),
		},
		Modules: map[string]map[string]burrow.Object{
			"storage": {storage.name: {
				storage.showText("class-name", "inmemory"), field("intervals", intervals(storage)), storage.showNumber("min-distance", 0),
				storage.showAllowlist(), storage.showNumber("expire-group", expireGroup),
			}},
			"evaluator": {evaluator.name: {evaluator.showText("class-name", "caching"), evaluator.showNumber("expire-cache", 10)}},
			"cluster":   showEach(root.modules("cluster"), showCluster),
			"consumer":  showEach(root.modules("consumer"), showConsumer),
			"notifier":  showEach(root.modules("notifier"), showNotifier),
		},
	}
}

func showEach(modules []section, show func(section) burrow.Object) map[string]burrow.Object {
	shown := map[string]burrow.Object{}
	for _, s := range modules {
		shown[s.name] = show(s)
	}
	return shown
}

func showCluster(s section) burrow.Object {
	return burrow.Object{
		s.showText("class-name", "kafka"), s.showServers(), s.showClient(burrowClientID), s.showNumber("topic-refresh", 60), s.showNumber("offset-refresh", 10),
	}
}

func showConsumer(s section) burrow.Object {
	timeout, topic, clientID := 0, "__consumer_offsets", burrowClientID
	if strings.EqualFold(s.text("class-name"), "kafka_zk") {
		timeout, topic, clientID = 30, "", ""
	}
	return burrow.Object{
		s.showText("class-name", "kafka"), s.showText("cluster", ""), s.showServers(), s.showAllowlist(),
		s.showText("zookeeper-path", ""), s.showNumber("zookeeper-timeout", timeout),
		s.showClient(clientID), s.showText("offsets-topic", topic), s.showFlag("start-latest"),
	}
}

func (s section) showClient(clientID string) burrow.Field {
	profile, _ := s.profile("client-profile")
	tls, sasl := field("tls", nil), field("sasl", nil)
	if t, ok := profile.profile("tls"); ok {
		tls.Value = burrow.Object{
			field("name", profile.text("tls")), t.showFlag("noverify"), t.showText("certfile", ""), t.showText("keyfile", ""), t.showText("cafile", ""),
		}
	}
	if a, ok := profile.profile("sasl"); ok {
		sasl.Value = burrow.Object{field("name", profile.text("sasl")), a.showFlag("handshake-first"), a.showHidden("username")}
	}
	return field("client-profile", burrow.Object{
		field("name", s.text("client-profile")), profile.showText("client-id", clientID), profile.showText("kafka-version", ""), tls, sasl,
	})
}

func showNotifier(s section) burrow.Object {
	extras := map[string]string{}
	for name := range s.secrets("extras") {
		extras[name] = hidden
	}
	when := burrow.Object{s.showText("class-name", ""), s.showAllowlist(), s.showNumber("interval", 60), s.showNumber("threshold", 2)}
	what := burrow.Object{s.showText("template-open", ""), s.showText("template-close", ""), field("extra", extras), s.showFlag("send-close")}
	trust := burrow.Object{s.showText("extra-ca", ""), s.showText("noverify", "")}
	switch strings.ToLower(s.text("class-name")) {
	case config.HTTPNotifier:
		closing := ""
		if s.flag("send-close") {
			closing = "POST"
		}
		return slices.Concat(when, burrow.Object{
			s.showNumber("timeout", 5), s.showNumber("keepalive", 300), s.showHidden("url-open"), s.showHidden("url-close"),
			s.showText("method-open", "POST"), s.showText("method-close", closing),
		}, what, trust)
	case config.EmailNotifier:
		return slices.Concat(when, what, burrow.Object{
			s.showText("server", ""), s.showNumber("port", 0), s.showText("auth-type", ""), s.showHidden("username"),
			s.showText("from", ""), s.showHidden("to"), // the mail address of a paging service is a secret
		}, trust)
	}
	return slices.Concat(when, what)
}

func field(name string, value any) burrow.Field { return burrow.Field{Name: name, Value: value} }

func (s section) showText(name, fallback string) burrow.Field {
	return field(name, cmp.Or(s.text(name), fallback))
}

func (s section) showNumber(name string, fallback int) burrow.Field {
	return field(name, s.number(name, fallback))
}

func (s section) showFlag(name string) burrow.Field { return field(name, s.flag(name)) }

func (s section) showServers() burrow.Field { return field("servers", s.addresses("servers")) }

func (s section) showAllowlist() burrow.Field {
	return s.showText("group-allowlist", s.verbatim("group-whitelist"))
}

func (s section) showHidden(name string) burrow.Field {
	if s.text(name) == "" {
		return field(name, "")
	}
	return field(name, hidden)
}
