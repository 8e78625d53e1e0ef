package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kingpin/v2"

	"lag_exporter/internal/cli/check"
	"lag_exporter/internal/output/notify"
	"lag_exporter/internal/server"
)

// checkFailed is the exit code when the configuration is valid, and something
// that it names does not work. An invalid one gives 1, as for every command.
const checkFailed exitStatus = 2

func checkCommand(app *kingpin.Application) command {
	clause := app.Command("check", "Validate the configuration, try each cluster and checkpoint, and say what to fix. "+
		"Exits with 1 if the configuration is invalid, and 2 if something else fails.")
	var oneGroup bool
	// These flags have no environment variables, which would silently change what a script checks.
	group := clause.Flag("group", "Say whether this group or Spark query is in the metrics, and if not, why.").
		NoEnvar().PlaceHolder("NAME").IsSetByUser(&oneGroup).String()
	offline := clause.Flag("offline", "Only validate the configuration and the files that it names.").NoEnvar().Bool()
	timeout := clause.Flag("timeout", "How long each step may take.").NoEnvar().Default("30s").Duration()

	return command{run: func(ctx context.Context, e *env) error {
		c, err := e.load()
		switch {
		case err != nil:
			return err
		case *timeout <= 0:
			return errors.New("--timeout: give more than 0, such as 30s")
		case *offline && oneGroup:
			return errors.New("--group: it asks the cluster, so leave out --offline")
		}
		if err := cmp.Or(server.Validate(c), c.NameSetting(notify.TryTemplates(c))); err != nil {
			return err
		}
		report := check.Report{{Verdict: check.OK, Subject: "configuration", Text: "valid"}}
		clusters, err := server.Clusters(c, e.logger)
		switch {
		case err != nil:
			return err
		case oneGroup:
			report = append(report, check.Group(ctx, clusters, *timeout, *group)...)
		case !*offline:
			report = append(report, check.All(ctx, clusters, *timeout)...)
		}
		if ctx.Err() != nil && !*offline { // the report would blame the servers
			return context.Cause(ctx)
		}
		if _, err := fmt.Fprint(e.stdout, report); err != nil || !report.Failed() {
			return err
		}
		return checkFailed
	}}
}
