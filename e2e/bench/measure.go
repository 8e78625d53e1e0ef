//go:build e2e

package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"lag_exporter/e2e/rig"
)

const (
	pause          = 100 * time.Millisecond // lets the last contender's garbage collector finish
	maxCollections = 1000                   // for time lag to settle
)

var (
	lookups     = selector{metric: "lag_exporter_time_lookups_total"}
	timeLag     = selector{rig.MSKFamily, `name="EstimatedTimeLag"`}
	timeUnknown = selector{"kafka_consumer_group_partition_conditions", `condition="time_unknown"`}
)

// sample is the cost of one scrape, or of several at once.
type sample struct {
	wall, brokerCPU time.Duration
	bytes           int    // of one answer, on the wire
	text            string // of one answer; empty for protobuf
}

// scrape sends some scrapes at once, and checks the answers once the clock has stopped.
func (p *contender) scrape(t *testing.T, c *cluster, f format, atOnce int) sample {
	runtime.GC()
	time.Sleep(pause)
	answers := make([]answer, atOnce)
	var all errgroup.Group
	brokerCPU, began := cpuTime(t, c.process), time.Now()
	for i := range answers {
		all.Go(func() (err error) {
			answers[i], err = p.get(t.Context(), "/metrics", f)
			return err
		})
	}
	rig.Check(t, all.Wait())
	s := sample{wall: time.Since(began), brokerCPU: cpuTime(t, c.process) - brokerCPU, bytes: len(answers[0].body)}
	for _, a := range answers {
		if got := a.header.Get("Content-Type"); !strings.HasPrefix(got, f.mediaType) {
			t.Fatalf("%s answers with %s, want %s", p.name, got, f.mediaType)
		}
		if f.mediaType != protobuf {
			s.text = a.text(t)
			rig.Check(t, p.agrees(s.text, c))
		}
	}
	return s
}

// converge scrapes a new exporter until time lag is complete and its search has ended.
func (p *contender) converge(t *testing.T, c *cluster, gap time.Duration) {
	complete, before, began := false, -1.0, time.Now()
	for n := 1; n <= maxCollections; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n-1) * gap)))
		s := p.scrape(t, c, gzipText, 1)
		if n == 1 {
			fmt.Printf("first scrape: %s ms, %s ms of CPU since the start, offset lag complete\n", ms(s.wall), ms(cpuTime(t, p.process)))
		}
		done, _ := lookups.sum(s.text)
		unknown, _ := timeUnknown.sum(s.text)
		_, dated := timeLag.sum(s.text)
		if unknown == 0 && dated == c.positions() && !complete {
			complete = true
			fmt.Printf("time lag complete: collection %d, after %v, %.0f look-ups\n", n, time.Since(began).Round(time.Second), done)
		}
		if complete && done == before {
			fmt.Printf("no more look-ups: collection %d, %.0f in all\n", n, done)
			return
		}
		if !complete && n%20 == 0 {
			fmt.Printf("collection %d: %d positions dated, %.0f look-ups\n", n, dated, done)
		}
		before = done
	}
	t.Fatalf("time lag has not settled after %d collections", maxCollections)
}

// fillHistory plays rounds of traffic, and scrapes after each. Only ours keeps
// a history of scrapes, so the peers sit out.
func (p *contender) fillHistory(t *testing.T, c *cluster, rounds int) {
	for range rounds {
		second := time.After(time.Second)
		rig.Check(t, c.advance(t.Context()))
		<-second
		p.scrape(t, c, gzipText, 1)
	}
}

// compare scrapes the contenders in turn and prints a table. CPU is all that a
// process used from the first round to the last, work between scrapes included.
func compare(t *testing.T, c *cluster, all []*contender, f format, atOnce, rounds int) {
	type result struct {
		walls, brokerCPU []time.Duration
		cpuBefore        time.Duration
		last             sample
	}
	results := make([]result, len(all))
	for i, p := range all {
		results[i].cpuBefore = cpuTime(t, p.process)
	}
	for range rounds {
		if c.growing {
			rig.Check(t, c.advance(t.Context()))
			time.Sleep(time.Second)
		}
		for i, p := range all {
			r := &results[i]
			r.last = p.scrape(t, c, f, atOnce)
			r.walls, r.brokerCPU = append(r.walls, r.last.wall), append(r.brokerCPU, r.last.brokerCPU)
		}
	}

	fmt.Printf("\n%s; %d at once; %d rounds; total lag %d\n", f.name, atOnce, rounds, c.lag)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprint(table, "\tmedian ms\trange\tCPU ms\tpeak MiB\tbroker CPU ms\tKiB\tseries\t\n")
	var ours [3]float64
	for i, p := range all {
		r := results[i]
		cpu, peak := (cpuTime(t, p.process)-r.cpuBefore)/time.Duration(rounds), peakMiB(t, p.process)
		costs := [3]float64{float64(median(r.walls)), float64(cpu), peak}
		ratios := ""
		if i == 0 {
			ours = costs
		} else {
			ratios = fmt.Sprintf("  %.1fx our wall time, %.1fx CPU, %.1fx memory", costs[0]/ours[0], costs[1]/ours[1], costs[2]/ours[2])
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s-%s\t%s\t%.1f\t%s\t%d\t%s\t%s\n",
			p.name, ms(median(r.walls)), ms(slices.Min(r.walls)), ms(slices.Max(r.walls)), ms(cpu), peak,
			ms(median(r.brokerCPU)), r.last.bytes>>10, countSeries(r.last.text), ratios)
	}
	rig.Check(t, table.Flush())
}

func countSeries(scrape string) string {
	if scrape == "" {
		return "-"
	}
	return fmt.Sprint(strings.Count(scrape, "\n") - strings.Count("\n"+scrape, "\n#"))
}

func (p *contender) timePages(t *testing.T, rounds int) {
	fmt.Println()
	for _, path := range []string{"/", "/api/v1/groups", "/group?id=" + groupName(0), "/-/state", "/v3/kafka/default/consumer/" + groupName(0) + "/lag"} {
		timeRuns("GET "+path, rounds, func() {
			_, err := p.get(t.Context(), path, page)
			rig.Check(t, err)
		})
	}
}

func timeDescribe(t *testing.T, c *cluster, rounds int) {
	fmt.Println()
	group := groupName(0)
	command := rig.Command{Path: rig.Binary(t), Args: []string{"describe", c.flag(), "--group=" + group}}
	ours := timeRuns("describe --group", rounds, func() {
		if output := command.Run(t); !strings.Contains(output, topicName(0)) {
			t.Fatalf("describe lacks the group's topic:\n%s", output)
		}
	})
	if c.real {
		theirs := timeRuns("kafka-consumer-groups.sh --describe --group", rounds, func() {
			if got := len(c.kafka.ConsumerGroupsLag(t, "--group", group)); got != c.reads*c.partitions {
				t.Fatalf("Kafka's tool describes %d partitions, want %d", got, c.reads*c.partitions)
			}
		})
		fmt.Printf("describe is %.1fx as fast\n", float64(theirs)/float64(ours))
	}
}

// timeRuns prints how long run takes, and returns the median.
func timeRuns(name string, rounds int, run func()) time.Duration {
	walls := make([]time.Duration, rounds)
	for i := range walls {
		began := time.Now()
		run()
		walls[i] = time.Since(began)
	}
	fmt.Printf("%s: median %s ms, at most %s ms\n", name, ms(median(walls)), ms(slices.Max(walls)))
	return median(walls)
}

// cpuTime reads a process's CPU clock. The times in /proc move in steps of
// 10 ms, more than a small scrape takes.
func cpuTime(t *testing.T, p *rig.Process) time.Duration {
	var now unix.Timespec
	rig.Check(t, unix.ClockGettime(^int32(p.PID())<<3|2, &now)) // as clock_getcpuclockid(3) makes the id
	return time.Duration(now.Nano())
}

// peakMiB returns the largest resident size that a process has had since its start.
func peakMiB(t *testing.T, p *rig.Process) float64 {
	proc, err := procfs.NewProc(p.PID())
	rig.Check(t, err)
	status, err := proc.NewStatus()
	rig.Check(t, err)
	return float64(status.VmHWM) / (1 << 20)
}

func median(values []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }
