package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint/stores"
)

// Flags is the configuration as given on the command line and in the environment.
type Flags struct {
	app      *kingpin.Application
	declared []*flag

	defaultServer string
	mayBeTyped    []string // the secrets that the command line may hold

	file    string
	config  Config
	cluster Cluster
	listen  []string
	stores  stores.Location // the settings that every location gets
}

// flag is a flag and the YAML key for the same setting.
type flag struct {
	*kingpin.FlagClause
	key   string
	typed bool // on the command line
}

func (f *flag) given() bool { return f.typed || f.HasEnvarValue() }

func (f *flag) String() string {
	if !f.typed && (f.HasEnvarValue() || f.Model().Hidden) {
		return f.Model().Envar
	}
	return "--" + f.Model().Name
}

// AddFlags adds the flags that all commands share.
func AddFlags(app *kingpin.Application) *Flags {
	f := &Flags{app: app, config: Default(), defaultServer: "localhost:9092"}
	app.Flag("config.file", "A YAML file, for several clusters and per-group settings. SIGHUP reloads it.").PlaceHolder("FILE").StringVar(&f.file)
	f.addKafka()
	f.addSpark()
	f.addTLS()
	f.addSASL()
	f.addGeneral()
	f.addState()
	f.addCloudWatch()
	return f
}

// theCluster starts the keys of the one cluster that flags can set.
const theCluster = "clusters[0]."

// add declares a flag that sets what setting points to. The help shows example
// after the name: the default, or the kind of value.
func (f *Flags) add(name, key, example string, setting any, help string) *flag {
	added := &flag{FlagClause: f.app.Flag(name, help).PlaceHolder(example), key: key}
	added.IsSetByUser(&added.typed).SetValue(value{reflect.ValueOf(setting).Elem()})
	f.declared = append(f.declared, added)
	return added
}

// addSecret declares the flag NAME-file, and a hidden flag NAME that only its
// environment variable may set.
func (f *Flags) addSecret(name, key string, secret *setting.Secret, what string) {
	f.add(name+"-file", key, "FILE", &secret.File, "A file that holds "+what+".")
	text := f.add(name, key, "", &secret.Text, "")
	text.Hidden().PreAction(func(*kingpin.ParseContext) error {
		if slices.Contains(f.mayBeTyped, name) {
			return nil
		}
		return fmt.Errorf("--%s would show in the process list; use --%[1]s-file or %s", name, text.Model().Envar)
	})
}

// AllowTyped lets the command line hold the secret of this flag. Call it before kingpin runs its actions.
func (f *Flags) AllowTyped(name string) { f.mayBeTyped = append(f.mayBeTyped, name) }

// SetDefaultServer changes the broker that is tried if no setting names one.
func (f *Flags) SetDefaultServer(addr string) { f.defaultServer = addr }

// value makes a setting a kingpin.Value that reads text as the YAML file does.
type value struct{ setting reflect.Value }

func (v value) String() string { return "" }

func (v value) IsBoolFlag() bool { return v.setting.Kind() == reflect.Bool }

func (v value) IsCumulative() bool { return v.setting.Kind() == reflect.Slice }

func (v value) Set(text string) error {
	if b, ok := v.setting.Addr().Interface().(*bool); ok && (text == "0" || text == "1") { // usual in the environment
		*b = text == "1"
		return nil
	}
	if !v.IsCumulative() {
		return parse(v.setting, text)
	}
	item := reflect.New(v.setting.Type().Elem()).Elem()
	err := parse(item, text)
	v.setting.Set(reflect.Append(v.setting, item))
	return err
}

// ClusterFlag returns the name of a flag that was given and sets part of a
// cluster, or "". Flags that start with one of except do not count.
func (f *Flags) ClusterFlag(except ...string) string {
	for _, flag := range f.declared {
		counts := flag.given() && strings.HasPrefix(flag.key, theCluster)
		for _, prefix := range except {
			counts = counts && !strings.HasPrefix(flag.Model().Name, prefix)
		}
		if counts {
			return flag.String()
		}
	}
	return ""
}

// File returns the value of --config.file.
func (f *Flags) File() string { return f.file }
