package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lag_exporter/internal/setting"
)

// Load returns the valid configuration that the parsed flags and their files
// give. Each call reads the files anew.
func (f *Flags) Load() (*Config, error) {
	c := f.config
	for _, addr := range f.listen {
		c.Web.Listeners = append(c.Web.Listeners, Listener{Address: strings.TrimSpace(addr)})
	}
	o := &origins{flags: f, file: file{path: f.file}, properties: map[string]string{}}
	c.Peers.Addresses = splitList(c.Peers.Addresses)
	if f.file != "" {
		c.Origin = o.file.name
		if err := o.file.read(&c); err != nil {
			return nil, c.NameSetting(err)
		}
		if err := o.overlap(); err != nil {
			return nil, err
		}
	}
	c.Origin = o.name
	if err := o.complete(&c); err != nil {
		return nil, c.NameSetting(err)
	}
	return &c, nil
}

// origins knows where each setting of one load came from.
type origins struct {
	flags *Flags
	file  file
	// properties has, by key, the name of each setting that a client.properties gave.
	properties map[string]string
}

func (o *origins) inFile(key string) bool {
	if strings.HasPrefix(key, "clusters") {
		key = "clusters"
	}
	return o.file.lines[key] > 0
}

// overlap refuses a setting that both a flag and the file give, since one of them would be ignored.
func (o *origins) overlap() error {
	for _, flag := range o.flags.declared {
		switch {
		case !flag.given() || !o.inFile(flag.key):
		case strings.HasPrefix(flag.key, theCluster):
			return fmt.Errorf("%s: the file sets the clusters, so %s has no effect; move it into the file", o.file.name("clusters"), flag)
		default:
			return fmt.Errorf("%s: %s sets this too; keep one of the two", o.file.name(flag.key), flag)
		}
	}
	return nil
}

// complete adds what the settings imply, and validates the result.
func (o *origins) complete(c *Config) error {
	byFlags := !o.inFile("clusters")
	if byFlags {
		cluster := o.flags.cluster
		cluster.Checkpoints = slices.Clone(cluster.Checkpoints)
		for i, given := range cluster.Checkpoints {
			l := o.flags.stores
			l.Name, l.URL = given.Name, given.URL
			cluster.Checkpoints[i] = l
		}
		c.Clusters = []Cluster{cluster}
		if err := o.flags.stores.ValidateSettings(); err != nil {
			return setting.WithKey(theCluster+"checkpoints[0]", err)
		}
	}
	for i := range c.Clusters {
		cluster := &c.Clusters[i]
		if err := o.addClientConfig(setting.Index("clusters", i), cluster); err != nil {
			return err
		}
		if byFlags && cluster.Servers == nil && cluster.MSKClusterARN == "" {
			cluster.Servers = []string{o.flags.defaultServer}
		}
		cluster.Servers = splitList(cluster.Servers)
		cluster.SASL.OAuth.Scopes = splitList(strings.Fields(strings.Join(cluster.SASL.OAuth.Scopes, " ")))
	}
	return c.Validate()
}

func (o *origins) addClientConfig(key string, c *Cluster) error {
	if c.ClientConfig == "" {
		return nil
	}
	names, err := applyClientConfig(c)
	for inner, name := range names {
		o.properties[setting.Join(key, inner)] = name
	}
	if _, hasKey := errors.AsType[*setting.Error](err); hasKey {
		return setting.WithKey(key, err)
	}
	return err // it names the property
}

// name returns the property, flag or line of the file that sets key. For a
// setting that is missing, it is where the user would add it.
func (o *origins) name(key string) string {
	if name, ok := setting.Nearest(o.properties, key); ok {
		return name
	}
	flags := map[string]*flag{}
	for _, flag := range o.flags.declared {
		if flag.given() {
			flags[flag.key] = flag
		}
		flags[flag.key] = cmp.Or(flags[flag.key], flag)
	}
	if flag, ok := setting.Nearest(flags, key); ok && !o.inFile(flag.key) {
		return flag.String()
	}
	if o.file.lines == nil {
		return key
	}
	return o.file.name(key)
}

func splitList(lists []string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
