package burrowconfig

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/config"
)

// Show returns what the routes under /v3/config say of c. Without Burrow's file,
// they show the file that would come closest.
func Show(c *config.Config) *burrow.Settings {
	if c.Burrow.File != nil {
		return show(fileReading(c.Burrow.Path, c.Burrow.File).root)
	}
	file := tree{}
	add := func(kind, name string, module tree) {
		if file[kind] == nil {
			file[kind] = tree{}
		}
		file[kind].(tree)[strings.ToLower(name)] = module
	}
	for i := range c.Clusters {
		cluster := &c.Clusters[i]
		name, refresh := burrow.ClusterName(cluster.Name), c.Interval.Seconds()
		add("cluster", name, tree{"servers": cluster.Servers, "client-profile": name, "topic-refresh": refresh, "offset-refresh": refresh})
		add("consumer", name, tree{"cluster": name, "servers": cluster.Servers, "client-profile": name, "group-allowlist": source(cluster.Groups.Include)})
		profile := tree{"client-id": cmp.Or(cluster.ClientID, "lag_exporter")}
		add("client-profile", name, profile)
		if tls := &cluster.TLS; cluster.UsesTLS() {
			profile["tls"] = name
			add("tls", name, tree{"noverify": tls.InsecureSkipVerify, "certfile": tls.CertFile, "keyfile": tls.KeyFile, "cafile": tls.CAFile})
		}
		if cluster.SASL.Mechanism != "" {
			profile["sasl"] = name
			add("sasl", name, tree{"handshake-first": true, "username": cluster.SASL.Username})
		}
	}
	for i, listener := range c.Web.Listeners {
		add("httpserver", "listener"+strconv.Itoa(i), tree{"address": listener.Address})
	}
	for _, n := range c.Notifiers {
		n = n.WithDefaults()
		add("notifier", n.Name, describeNotifier(&n))
	}
	return show(newReading("", file).root)
}

func describeNotifier(n *config.Notifier) tree {
	extras := tree{}
	for name := range n.Extras {
		extras[name] = hidden
	}
	return tree{
		"class-name": n.Class, "group-allowlist": source(n.Groups.Include), "interval": n.Interval.Seconds(), "threshold": n.Threshold,
		"template-open": n.TemplateOpen, "template-close": n.TemplateClose, "extras": extras, "send-close": *n.SendClose,
		"extra-ca": n.ExtraCA, "noverify": n.NoVerify, "username": n.Username,
		"timeout": n.Timeout.Seconds(), "keepalive": n.KeepAlive.Seconds(),
		"url-open": hidden, "url-close": hidden, "method-open": n.Method, "method-close": n.MethodClose,
		"server": n.Server, "port": n.Port, "auth-type": n.AuthType, "from": n.From, "to": hidden,
	}
}

func source(pattern *regexp.Regexp) string {
	if pattern == nil {
		return ""
	}
	return pattern.String()
}
