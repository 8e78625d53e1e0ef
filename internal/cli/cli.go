// Package cli is the command line: its flags, and the commands serve, demo,
// describe and check. Each command has a file here, which declares its flags.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"

	"lag_exporter/internal/compat/kafkaexporter"
	"lag_exporter/internal/config"
)

const program = "lag_exporter"

// env is what every command is given.
type env struct {
	flags          *config.Flags
	burrow         *burrowFlags
	kafkaExporter  *kafkaexporter.Flags
	logging        *promslog.Config
	logger         *slog.Logger
	stdout, stderr io.Writer
}

// load reads the configuration anew.
func (e *env) load() (c *config.Config, err error) {
	if e.burrow.dir != "" {
		c, err = e.burrow.load(e.flags)
	} else {
		c, err = e.flags.Load()
	}
	if err != nil {
		return nil, err
	}
	return c, e.kafkaExporter.Apply(c)
}

// command is a subcommand whose flags have been declared. run is called once they are parsed.
type command struct {
	run    func(context.Context, *env) error
	failed int // the exit code for an error, if not 1
}

// exitStatus is an error that has been reported, and only sets the exit code.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// newApp declares the command line.
func newApp(e *env) (*kingpin.Application, map[string]command) {
	app := kingpin.New(program, "Lag of Kafka consumer groups and Spark queries, for Prometheus.").DefaultEnvars().UsageWriter(e.stdout)
	app.HelpFlag.Short('h')
	addManual(app)
	e.flags, e.logging = config.AddFlags(app), &promslog.Config{Writer: e.stderr}
	promslogflag.AddFlags(app, e.logging)
	e.burrow, e.kafkaExporter = addBurrowFlags(app), kafkaexporter.AddFlags(app, e.flags)
	return app, map[string]command{
		"serve": serveCommand(app), "demo": demoCommand(app), "describe": describeCommand(app), "check": checkCommand(app),
	}
}

// Run runs the command that args name until it is done or ctx ends, and returns the exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	e := &env{stdout: stdout, stderr: stderr}
	app, commands := newApp(e)
	args = withBareSwitches(app, withTwoDashes(args))
	name, err := app.Parse(args)
	if err == nil {
		e.logger = promslog.New(e.logging)
		if err = e.kafkaExporter.Review(e.logger); err == nil {
			err = commands[name].run(ctx, e)
		}
	} else {
		name, err = commandIn(app, args), fmt.Errorf("%w; see %s --help", nameFlag(app, args, err), program)
	}
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	_, _ = fmt.Fprintf(stderr, "%s: %s\n", program, strings.ReplaceAll(err.Error(), "\n", " "))
	return cmp.Or(commands[name].failed, 1)
}

// withBareSwitches turns --x=true into --x and --x=false into --no-x. Helm charts
// write switches that way, and kingpin would take the value for a command.
func withBareSwitches(app *kingpin.Application, args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		name, isFlag := strings.CutPrefix(name, "--")
		on, err := strconv.ParseBool(value)
		if flag := app.GetFlag(name); !isFlag || err != nil || flag == nil || !flag.Model().IsBoolFlag() {
			continue
		}
		if args[i] = "--" + name; !on {
			args[i] = "--no-" + name
		}
	}
	return args
}

// commandIn returns the command in arguments that do not parse, or "". Kingpin
// cannot say, since a bad flag may stop it before the command.
func commandIn(app *kingpin.Application, args []string) string {
	for i := 0; i < len(args); i++ {
		if app.GetCommand(args[i]) != nil {
			return args[i]
		}
		if flag := app.GetFlag(strings.TrimPrefix(args[i], "--")); flag != nil && !flag.Model().IsBoolFlag() {
			i++ // the flag's value
		}
	}
	return ""
}

// nameFlag adds the flag to an error about its value, which kingpin leaves out.
func nameFlag(app *kingpin.Application, args []string, err error) error {
	parsed, _ := app.ParseContext(args)
	if parsed == nil {
		return err
	}
	flags := app.Model().Flags
	if parsed.SelectedCommand != nil {
		flags = append(flags, parsed.SelectedCommand.Model().Flags...)
	}
	for _, element := range parsed.Elements {
		if flag, ok := element.Clause.(*kingpin.FlagClause); ok && flag.Model().Value.Set(*element.Value) != nil {
			return fmt.Errorf("--%s: %w", flag.Model().Name, err)
		}
	}
	for _, flag := range flags {
		if value := os.Getenv(flag.Envar); value != "" && flag.Value.Set(value) != nil {
			return fmt.Errorf("%s: %w", flag.Envar, err)
		}
	}
	return err
}
