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
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"lag_exporter/collector"
	"lag_exporter/internal/cli/describe"
	"lag_exporter/internal/server"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint/stores"
)

// describer is the describe command with its flags.
type describer struct {
	describe.Options
	exporter describe.Exporter
	output   string
	timeout  time.Duration
}

func describeCommand(app *kingpin.Application) command {
	clause := app.Command("describe", "Print the lag of every group and Spark query, worst first, with its likely cause. "+
		"Exits as a Nagios plugin does: 1 above --warning, 2 above --critical, 3 if something cannot be read.")
	// These flags have no environment variables, which would silently change what a script asks.
	flag := func(name, help string) *kingpin.FlagClause { return clause.Flag(name, help).NoEnvar() }
	d := &describer{}
	flag("group", "Show only this group or Spark query, with its partitions and owners. Repeatable.").PlaceHolder("NAME").StringsVar(&d.Groups)
	flag("cluster", "Show only this cluster of the configuration.").PlaceHolder("NAME").StringVar(&d.Cluster)
	flag("urgency", "Show only groups of this urgency: page, ticket, unconfirmed or none. Repeatable.").PlaceHolder("page").StringsVar(&d.Urgencies)
	flag("label", "Show only groups with this extra label. Repeatable.").PlaceHolder("team=payments").StringsVar(&d.Labels)
	flag("sample", "Look twice, this far apart, for rates, time to catch up and more causes.").PlaceHolder("10s").DurationVar(&d.Sample)
	flag("watch", "Look again every 2s, or every --sample, until stopped.").BoolVar(&d.Watch)
	flag("output", "table or json.").Default("table").EnumVar(&d.output, "table", "json")
	flag("warning", "Exit with 1 if a group's lag is above this number, or its time lag above this time. Repeat it for both.").PlaceHolder("1000|5m").SetValue(&d.Warning)
	flag("critical", "The same, to exit with 2.").PlaceHolder("10000|30m").SetValue(&d.Critical)
	flag("timeout", "How long one look may take.").Default(collector.DefaultTimeout.String()).DurationVar(&d.timeout)
	flag("exporter", "Ask the running exporter at this address instead of Kafka.").PlaceHolder("URL").StringVar(&d.exporter.URL)
	flag("exporter.username", "The user, if the exporter's port has a password.").PlaceHolder("USER").StringVar(&d.exporter.Username)
	flag("exporter.password-file", "A file that holds that password.").PlaceHolder("FILE").StringVar(&d.exporter.Password.File)
	flag("exporter.ca-file", "The certificates to trust for that port, in PEM.").PlaceHolder("FILE").StringVar(&d.exporter.TLS.CAFile)
	flag("exporter.cert-file", "A client certificate for that port, in PEM.").PlaceHolder("FILE").StringVar(&d.exporter.TLS.CertFile)
	flag("exporter.key-file", "The key of that certificate, in PEM.").PlaceHolder("FILE").StringVar(&d.exporter.TLS.KeyFile)

	// To a monitoring system, the usual exit code 1 would be a warning about lag.
	return command{failed: int(describe.Unknown), run: func(ctx context.Context, e *env) error {
		state, err := d.run(ctx, e)
		return cmp.Or[error](err, exitStatus(state))
	}}
}

func (d *describer) run(ctx context.Context, e *env) (describe.State, error) {
	if d.timeout <= 0 {
		return 0, errors.New("--timeout: give more than 0, such as 30s")
	}
	for i, word := range d.Urgencies {
		d.Urgencies[i] = strings.ToLower(strings.TrimSpace(word))
	}
	if err := d.Validate(); err != nil {
		return 0, err
	}
	d.Out, d.JSON = e.stdout, d.output == "json"
	if fd, ok := terminal(e.stdout); ok {
		d.Colour = os.Getenv("NO_COLOR") == ""
		d.Screen = func() (width, height int) {
			if width, height, err := term.GetSize(fd); err == nil {
				return width, height
			}
			return 0, 0
		}
	}
	if _, ok := terminal(e.stderr); ok {
		d.Progress = e.stderr
	}
	if d.exporter != (describe.Exporter{}) {
		// The exporter may need all of its own time for a collection before it answers.
		d.exporter.Timeout = d.timeout + collector.DefaultTimeout
		return describe.RunExporter(ctx, d.exporter, d.Options)
	}
	clusters, err := d.open(ctx, e)
	defer server.CloseClusters(clusters)
	if err != nil {
		return 0, err
	}
	return describe.Run(ctx, func(ctx context.Context) ([]*lag.Snapshot, error) {
		return collector.Collect(ctx, clusters, d.timeout), context.Cause(ctx)
	}, d.Options)
}

// open returns the clusters to read. With an error, it returns those to close.
func (d *describer) open(ctx context.Context, e *env) (clusters []*collector.Cluster, err error) {
	all, err := e.load()
	if err != nil {
		return nil, err
	}
	// The output says what could not be read; a log would say it twice.
	logger := slog.New(slog.DiscardHandler)
	if e.logger.Enabled(ctx, slog.LevelDebug) {
		logger = e.logger
	}
	configured, err := server.Clusters(all, logger)
	if err != nil {
		return nil, err
	}
	if d.Cluster != "" {
		i := slices.IndexFunc(configured, func(c server.Cluster) bool { return c.Name == d.Cluster })
		if i < 0 {
			return nil, fmt.Errorf("--cluster: the configuration has no cluster named %q", d.Cluster)
		}
		// Which cluster a checkpoint reads is decided among all that have checkpoints.
		alone := len(configured[i].Checkpoints) == 0
		configured = slices.DeleteFunc(configured, func(c server.Cluster) bool { return c.Name != d.Cluster && (alone || len(c.Checkpoints) == 0) })
	}
	for _, c := range configured {
		if len(d.Groups) > 0 {
			narrow(&c, d.Groups)
		}
		cluster, err := c.Open()
		if err != nil {
			return clusters, err
		}
		clusters = append(clusters, cluster)
	}
	return clusters, nil
}

// narrow makes a cluster read only the groups and queries of the given names.
func narrow(c *server.Cluster, names []string) {
	var ids []string
	for _, name := range names {
		id := lag.IDOf(name)
		ids = append(ids, id)
		// A query gets its prefix only if a group has the same id, so that group is read too.
		if query, ok := collector.CutPrefix(lag.Spark, id); ok {
			ids = append(ids, query)
		}
	}
	c.Kafka.Only = ids
	c.KeepQuery = func(id string) bool { return slices.Contains(ids, id) }
	c.Checkpoints = slices.DeleteFunc(slices.Clone(c.Checkpoints), func(l stores.Location) bool {
		base := cmp.Or(l.Name, strings.TrimRight(strings.TrimSpace(l.URL), "/")) + "/"
		return !slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id+"/", base) })
	})
}

// terminal returns the descriptor of w, if that is a terminal which takes escape sequences.
func terminal(w io.Writer) (fd int, ok bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
