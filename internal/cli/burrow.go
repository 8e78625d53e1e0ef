package cli

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"

	"lag_exporter/internal/compat/burrow/burrowconfig"
	"lag_exporter/internal/config"
)

// burrowFlags start the exporter from Burrow's configuration file.
type burrowFlags struct {
	dir                     string
	levelGiven, formatGiven func() bool
}

// addBurrowFlags must be called after the logging flags are declared, since those win over Burrow's file.
func addBurrowFlags(app *kingpin.Application) *burrowFlags {
	given := func(name string) func() bool {
		var typed bool
		flag := app.GetFlag(name).IsSetByUser(&typed)
		return func() bool { return typed || flag.HasEnvarValue() }
	}
	b := &burrowFlags{levelGiven: given("log.level"), formatGiven: given("log.format")}
	app.Flag("config-dir", "A folder that holds Burrow's burrow.toml, burrow.yaml or burrow.json.").PlaceHolder("DIR").StringVar(&b.dir)
	return b
}

// withTwoDashes turns -config-dir, which Burrow takes too, into --config-dir.
func withTwoDashes(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); name == "-config-dir" {
			args[i] = "-" + arg
		}
	}
	return args
}

// load returns the configuration of Burrow's file, with what the flags add to it.
func (b *burrowFlags) load(flags *config.Flags) (*config.Config, error) {
	other := flags.ClusterFlag("spark.", "s3.", "gcs.", "azure.", "hdfs.", "topic.", "kafka.cluster-name")
	if flags.File() != "" {
		other = "--config.file"
	}
	if other != "" {
		return nil, fmt.Errorf("--config-dir: Burrow's file sets the clusters, so leave out %s", other)
	}
	c, err := flags.Load()
	if err != nil {
		return nil, err
	}
	return burrowconfig.Load(b.dir, *c)
}

// logger changes logging as the section of that name in Burrow's file says, and returns the new logger.
func (b *burrowFlags) logger(c *config.Config, logging *promslog.Config) (*slog.Logger, error) {
	level, file := burrowconfig.Logging(c)
	if !b.levelGiven() {
		_ = logging.Level.Set(level) // Logging returns only valid levels
	}
	if !b.formatGiven() {
		_ = logging.Format.Set("json")
	}
	if file != nil {
		if _, err := file.Write(nil); err != nil {
			return nil, fmt.Errorf("%s: logging.filename: %w", c.Burrow.Path, err)
		}
		logging.Writer = file
	}
	logger := promslog.New(logging)
	if len(c.Burrow.Ignored) > 0 {
		logger.Info("These keys have no effect here", "file", c.Burrow.Path, "keys", strings.Join(c.Burrow.Ignored, " "))
	}
	return logger, nil
}
