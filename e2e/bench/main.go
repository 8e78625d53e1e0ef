//go:build e2e

// Bench measures the exporter, and any peers that it is given, on a cluster of
// a chosen shape. It needs Linux.
//
//	go run -tags e2e ./e2e/bench [flags] [-- exporter flags]
//
// A scrape counts only if it reports the total lag that the cluster was given.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

type options struct {
	gap                             time.Duration // between the scrapes that wait for time lag
	scrapes, history, checkpoints   int
	burst, formats, pages, describe bool
	kminion, kafkaExporter, burrow  string   // paths of binaries
	exporterFlags                   []string // on top of the addresses
}

func main() {
	if brokers, err := strconv.Atoi(os.Getenv(serveVariable)); err == nil {
		serveFake(brokers)
		return
	}

	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	names := flags.String("shape", shapes[0].name, "the clusters to measure, separated by commas:"+shapeList())
	flags.IntVar(&o.scrapes, "scrapes", 11, "how often each figure is measured")
	flags.IntVar(&o.history, "history", 60, "collections, a second or more apart, that fill the histories of the live shape")
	flags.DurationVar(&o.gap, "gap", 0, "the time from one scrape to the next, until time lag is complete")
	flags.IntVar(&o.checkpoints, "checkpoints", 500, "Spark checkpoints in the shapes that have a store")
	flags.BoolVar(&o.burst, "burst", false, "also measure 8 scrapes at once")
	flags.BoolVar(&o.formats, "formats", false, "also measure uncompressed, OpenMetrics and protobuf scrapes")
	flags.BoolVar(&o.pages, "pages", false, "also measure the web page and one group's /lag")
	flags.BoolVar(&o.describe, "describe", false, "also measure describe, on real Kafka against Kafka's own tool")
	flags.StringVar(&o.kminion, "kminion", "", "`path` of a kminion binary to compare with")
	flags.StringVar(&o.kafkaExporter, "kafka-exporter", "", "`path` of a kafka_exporter binary to compare with; it takes minutes a scrape on large shapes")
	flags.StringVar(&o.burrow, "burrow", "", "`path` of a Burrow binary to compare with, on real Kafka only")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	o.exporterFlags = flags.Args()

	var runs []testing.InternalTest
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })
		if i < 0 || o.scrapes < 1 {
			fmt.Fprintf(os.Stderr, "bench: -scrapes must be 1 or more, and -shape one of:%s\n", shapeList())
			os.Exit(2)
		}
		runs = append(runs, testing.InternalTest{Name: name, F: func(t *testing.T) { o.run(t, shapes[i]) }})
	}
	// The rig ties every server to a test, so each shape runs as one.
	_ = flag.CommandLine.Parse(nil)
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, runs, nil, nil)
}

func (o *options) run(t *testing.T, s shape) {
	fmt.Printf("\n%s; %d cores\n", s, runtime.NumCPU())
	c := startCluster(t, s)
	if s.store != "" {
		o.timeCheckpoints(t, c)
		return
	}
	ours := startOurs(t, c, o.exporterFlags)
	ours.converge(t, c, o.gap)
	all := append([]*contender{ours}, o.startPeers(t, c)...)
	if s.live {
		ours.fillHistory(t, c, o.history)
	}

	compare(t, c, all, gzipText, 1, o.scrapes)
	if o.formats {
		for _, f := range otherFormats {
			compare(t, c, all[:1], f, 1, o.scrapes)
		}
	}
	if o.burst {
		compare(t, c, all, gzipText, 8, o.scrapes)
	}
	if o.describe {
		timeDescribe(t, c, o.scrapes)
	}
	if o.pages {
		ours.timePages(t, o.scrapes)
	}
}
