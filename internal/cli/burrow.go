package cli

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"

	"lag_exporter/internal/compat/burrow"
	"lag_exporter/internal/compat/burrow/burrowconfig"
	"lag_exporter/internal/config"
)

const allowChangesFlag = "burrow.allow-changes"

// burrowMode is the flags for Burrow's users, and what came of them.
type burrowMode struct {
	dir          string
	allowChanges bool
	levelGiven   func() bool
	formatGiven  func() bool

	loaded   *burrowconfig.Loaded // nil without --config-dir
	settings atomic.Pointer[burrow.Settings]
}

// addBurrowFlags follows the logging flags, which win over Burrow's file.
func addBurrowFlags(app *kingpin.Application) *burrowMode {
	given := func(name string) func() bool {
		var typed bool
		flag := app.GetFlag(name).IsSetByUser(&typed)
		return func() bool { return typed || flag.HasEnvarValue() }
	}
	b := &burrowMode{levelGiven: given("log.level"), formatGiven: given("log.format")}
	app.Flag("config-dir", "A folder that holds Burrow's burrow.toml, burrow.yaml or burrow.json.").PlaceHolder("DIR").StringVar(&b.dir)
	app.Flag(allowChangesFlag, "Let clients of the /v3 API hide groups with DELETE, and set the log level.").BoolVar(&b.allowChanges)
	return b
}

// respellBurrowFlag takes Burrow's flag with one dash too, as Go programs do.
func respellBurrowFlag(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); name == "-config-dir" {
			args[i] = "-" + arg
		}
	}
	return args
}

// load returns the configuration, in whichever way it is spelled.
func (e *env) load() (*config.Config, error) {
	b := e.burrow
	if b.dir == "" {
		c, err := e.flags.Load()
		if err == nil {
			b.settings.Store(burrowconfig.Describe(c))
		}
		return c, err
	}
	other := e.flags.ClusterFlag("spark.", "s3.", "topic.", "kafka.cluster-name")
	if e.flags.File() != "" {
		other = "--config.file"
	}
	if other != "" {
		return nil, fmt.Errorf("--config-dir: Burrow's file sets the clusters, so leave out %s", other)
	}
	flags, err := e.flags.Load()
	if err != nil {
		return nil, err
	}
	loaded, err := burrowconfig.Load(b.dir, *flags)
	if err != nil {
		return nil, err
	}
	b.loaded = loaded
	b.settings.Store(loaded.Settings)
	return loaded.Config, nil
}

// logAsBurrow follows the logging section of Burrow's file, if load has read one.
func (e *env) logAsBurrow() error {
	b := e.burrow
	if b.loaded == nil {
		return nil
	}
	if !b.levelGiven() {
		_ = e.logging.Level.Set(b.loaded.LogLevel) // it is one of ours
	}
	if !b.formatGiven() {
		_ = e.logging.Format.Set("json")
	}
	if file := b.loaded.LogFile; file != nil {
		if _, err := file.Write(nil); err != nil {
			return fmt.Errorf("%s: logging.filename: %w", b.loaded.Path, err)
		}
		e.logging.Writer = file
	}
	e.logger = promslog.New(e.logging)
	if len(b.loaded.Ignored) > 0 {
		e.logger.Info("These keys have no effect here", "file", b.loaded.Path, "keys", strings.Join(b.loaded.Ignored, " "))
	}
	return nil
}
