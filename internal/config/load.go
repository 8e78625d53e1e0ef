package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint"
)

// Load returns the valid configuration that the parsed flags and their files
// spell. Each call reads the files anew.
func (f *Flags) Load() (*Config, error) {
	c := f.config
	for _, addr := range f.listen {
		c.Web.Listeners = append(c.Web.Listeners, Listener{Address: strings.TrimSpace(addr)})
	}
	s := &spelling{flags: f, file: file{path: f.file}, properties: map[string]string{}}
	if f.file != "" {
		if err := s.file.read(&c); err != nil {
			return nil, err
		}
		if err := s.overlap(); err != nil {
			return nil, err
		}
	}
	if err := setting.Spell(s.complete(&c), s.name); err != nil {
		return nil, err
	}
	return &c, nil
}

// spelling knows where each setting of one load came from.
type spelling struct {
	flags *Flags
	file  file
	// properties names the settings that were left to a client.properties.
	properties map[string]string
}

func (s *spelling) inFile(key string) bool {
	if strings.HasPrefix(key, "clusters") {
		key = "clusters"
	}
	return s.file.lines[key] > 0
}

// overlap refuses a flag for what the file sets, since one would be ignored.
func (s *spelling) overlap() error {
	for _, flag := range s.flags.declared {
		switch {
		case !flag.given() || !s.inFile(flag.key):
		case strings.HasPrefix(flag.key, theCluster):
			return fmt.Errorf("%s: the file sets the clusters, so %s has no effect; move it into the file", s.file.name("clusters"), flag)
		default:
			return fmt.Errorf("%s: %s sets this too; keep one of the two", s.file.name(flag.key), flag)
		}
	}
	return nil
}

// complete adds what the settings imply, and validates the result.
func (s *spelling) complete(c *Config) error {
	byFlags := !s.inFile("clusters")
	if byFlags {
		cluster := s.flags.cluster
		cluster.Checkpoints = slices.Clone(cluster.Checkpoints)
		for i := range cluster.Checkpoints {
			cluster.Checkpoints[i].S3 = s.flags.s3
		}
		c.Clusters = []Cluster{cluster}
		if err := validateCheckpoint(&sparkcheckpoint.Location{URL: "s3://bucket", S3: s.flags.s3}); err != nil {
			return setting.Blame(theCluster+"checkpoints[0]", err)
		}
	}
	for i := range c.Clusters {
		cluster := &c.Clusters[i]
		if err := s.addClientConfig(setting.Index("clusters", i), cluster); err != nil {
			return err
		}
		if byFlags && cluster.Servers == nil && cluster.MSKClusterARN == "" {
			cluster.Servers = []string{"localhost:9092"}
		}
		cluster.Servers = splitList(cluster.Servers)
		cluster.SASL.OAuth.Scopes = splitList(strings.Fields(strings.Join(cluster.SASL.OAuth.Scopes, " ")))
	}
	return c.Validate()
}

func (s *spelling) addClientConfig(key string, c *Cluster) error {
	if c.ClientConfig == "" {
		return nil
	}
	names, err := applyClientConfig(c)
	for inner, name := range names {
		s.properties[setting.Join(key, inner)] = name
	}
	if _, blamed := errors.AsType[*setting.Error](err); blamed {
		return setting.Blame(key, err)
	}
	return err // it names the property
}

// name returns the setting at key as the user spelled it, or would.
func (s *spelling) name(key string) string {
	if name, ok := setting.Nearest(s.properties, key); ok {
		return name
	}
	flags := map[string]*flag{}
	for _, flag := range s.flags.declared {
		if flag.given() {
			flags[flag.key] = flag
		}
		flags[flag.key] = cmp.Or(flags[flag.key], flag)
	}
	if flag, ok := setting.Nearest(flags, key); ok && !s.inFile(flag.key) {
		return flag.String()
	}
	if s.file.lines == nil {
		return key
	}
	return s.file.name(key)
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
