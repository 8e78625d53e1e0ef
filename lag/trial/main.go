// Trial scores the verdict on random workloads whose truth is known. It drives the
// real tracker, time lag and judge, and scores Burrow's rules and two fixed
// thresholds on the same runs.
//
// For a healthy kind it prints the false pages in a year once the exporter has
// settled, the percentage of runs that page before that or after a restart, the
// percentage of the time that a ticket stands, and the false alarms a year of the
// others. For an incident it prints the percentage missed, the minutes to the page,
// the percentages of pages that lapse, of alarms that linger once the incident is
// over and of causes that are right, and the percentage that the others miss.
package main

import (
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"
)

// suite is some kinds of reader that must never page, and some that must.
type suite struct {
	name               string
	healthy, incidents []kind
}

var (
	ordinary = suite{"Ordinary kinds", healthy, incidents}
	hard     = suite{"Hard kinds", hardHealthy, hardIncidents}
	further  = suite{"Further kinds", furtherHealthy, furtherIncidents}
	recovery = suite{"Recoveries", nil, recoveries}
)

// trial is how each kind is run.
type trial struct {
	seed    uint64
	scale   float64        // of the number of runs
	chosen  *regexp.Regexp // the kinds to run; nil is all
	restart restart
}

func main() {
	t := trial{seed: rand.Uint64N(1e9)}
	flag.Uint64Var(&t.seed, "seed", t.seed, "repeat an earlier trial")
	flag.Float64Var(&t.scale, "scale", 1, "multiply the number of runs")
	flag.Func("kind", "run only the kinds that match this regular expression", func(text string) (err error) {
		t.chosen, err = regexp.Compile(text)
		return err
	})
	flag.StringVar((*string)(&t.restart), "restart", string(stateKept), "the exporter's state at a restart: kept, lost, away (kept, after hours) or none (no restart)")
	flag.Parse()
	if !slices.Contains([]restart{stateKept, stateLost, longAway, noRestart}, t.restart) {
		log.Fatalf("-restart: %q is not kept, lost, away or none", t.restart)
	}
	debug.SetGCPercent(800)
	for _, suite := range []suite{ordinary, hard, further, recovery} {
		s, err := t.score(suite)
		if err != nil {
			log.Fatal(err)
		}
		if len(s.healthy)+len(s.incidents) > 0 {
			fmt.Printf("%s, seed %d\n%s\n", suite.name, t.seed, s)
		}
	}
}

func (t trial) score(of suite) (s score, err error) {
	if s.healthy, err = t.tryAll(of.healthy); err == nil {
		s.incidents, err = t.tryAll(of.incidents)
	}
	return s, err
}

func (t trial) tryAll(kinds []kind) ([]result, error) {
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return t.chosen != nil && !t.chosen.MatchString(k.name) })
	results := make([]result, len(kinds))
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for i, k := range kinds {
		all.Go(func() (err error) {
			results[i], err = t.try(k)
			return err
		})
	}
	return results, all.Wait()
}

// A kind is run until it has used its scrapes, within these bounds.
const scrapesPerKind, fewestRuns, mostRuns = 70_000, 10, 100

// try runs one kind. Each run has its own dice, so kinds do not affect each other.
func (t trial) try(k kind) (result, error) {
	r := result{name: k.name}
	for scrapes, runs := 0.0, 0.0; runs < fewestRuns*t.scale || runs < mostRuns*t.scale && scrapes < scrapesPerKind*t.scale; runs++ {
		d := dice{rand.New(rand.NewPCG(t.seed, uint64(crc32.ChecksumIEEE([]byte(k.name)))<<32|uint64(runs)))}
		s := k.draw(d)
		if s.end == 0 {
			s.scheduleHealthy(d)
		}
		o, err := run(d, s, t.restart)
		if err != nil {
			return r, fmt.Errorf("%s: %w", k.name, err)
		}
		r.runs, scrapes = append(r.runs, o), scrapes+float64(o.scrapes)
	}
	return r, nil
}
