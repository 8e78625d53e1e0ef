package cli

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
)

var soakCollections = flag.Int("soak", 300, "collections in the soak test")

// churn makes groups, topics, members, checkpoints and faults come and go.
type churn struct {
	*testcluster.Fixture
	t          *testing.T
	rng        *rand.Rand
	clouds     *clouds
	batch      int // the last of the query that lasts
	serial     int
	undo       []func() // one for each thing that exists, oldest first
	healBroker func()
}

func (c *churn) step() {
	c.Produce("base", c.rng.Int32N(3), 1)
	c.serial++
	name := fmt.Sprint("n", c.serial)
	switch roll := c.rng.IntN(100); {
	case roll < 30:
		c.Commit("steady", "base", testcluster.Offsets{c.rng.Int32N(3): c.rng.Int64N(int64(c.serial))})
	case roll < 50:
		c.addReader(name)
	case roll < 55:
		member := c.Join(testcluster.MemberConfig{Group: name, Topics: []string{"base"}, KIP848: roll%2 == 0})
		c.undo = append(c.undo, func() { member.Leave(); c.deleteGroup(name) })
	case roll < 60:
		c.addCheckpoint(name)
	case roll < 63:
		keys := []kmsg.Key{kmsg.ListOffsets, kmsg.OffsetFetch, kmsg.DescribeGroups, kmsg.Fetch}
		c.Fake.Fault(kfake.Fault{Keys: keys[c.rng.IntN(len(keys)):][:1], Err: kerr.RequestTimedOut})
	case roll < 65 && c.healBroker == nil:
		broker := c.rng.Int32N(3)
		if c.healBroker = func() { c.Heal(broker) }; c.rng.IntN(4) == 0 {
			c.Hang(broker)
		} else {
			c.Refuse(broker)
		}
	case roll < 85:
		c.heal()
	case roll < 95:
		c.runBatch()
	case roll < 96:
		c.clouds.fault.Store(&cloudFaults[c.rng.IntN(len(cloudFaults))])
	}
	c.keepAtMost(30)
}

func (c *churn) addReader(name string) {
	c.CreateTopic(name, 4)
	c.ProduceAt(name, 0, testcluster.Times(20, time.Now().Add(-time.Hour), time.Minute)...)
	c.Commit(name, name, testcluster.Offsets{0: c.rng.Int64N(25), 1: 0})
	c.undo = append(c.undo, func() { c.deleteGroup(name); c.DeleteTopic(name) })
}

func (c *churn) addCheckpoint(name string) {
	c.writeBatch(name, 0)
	c.undo = append(c.undo, func() { c.Must(os.RemoveAll(filepath.Join(c.clouds.dir, name))) })
}

// runBatch moves the lasting query on by one offset, and purges its batch before last.
func (c *churn) runBatch() {
	c.batch++
	c.writeBatch("lasting", c.batch)
	for _, log := range []string{"offsets", "commits"} {
		c.Must(os.RemoveAll(filepath.Join(c.clouds.dir, "lasting", log, fmt.Sprint(c.batch-2))))
	}
}

func (c *churn) writeBatch(query string, batch int) {
	write := func(log, text string) {
		path := filepath.Join(c.clouds.dir, query, log, fmt.Sprint(batch))
		c.Must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	}
	write("offsets", fmt.Sprintf("v1\n{}\n"+`{"base":{"0":%d}}`, batch))
	write("commits", "v1\n{}")
}

func (c *churn) deleteGroup(name string) {
	_, err := kadm.NewClient(c.Kafka).DeleteGroup(c.t.Context(), name)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		c.Must(err)
	}
}

func (c *churn) heal() {
	if c.healBroker != nil {
		c.healBroker()
		c.healBroker = nil
	}
}

func (c *churn) keepAtMost(n int) {
	for ; len(c.undo) > n; c.undo = c.undo[1:] {
		c.undo[0]()
	}
}

// validScrape returns the gauges of a scrape on a new connection, by name and label values.
// It fails if it holds a duplicate or a number that is not known.
func (p *process) validScrape(timeout string) map[string]float64 {
	req, _ := http.NewRequestWithContext(p.t.Context(), http.MethodGet, p.url+"/metrics", nil)
	req.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", timeout)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		p.t.Fatal(err)
	}
	defer resp.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		p.t.Fatalf("%s: %v", resp.Status, err)
	}
	gauges, seen := map[string]float64{}, map[string]bool{}
	for name, family := range families {
		for _, m := range family.Metric {
			series, value := name, m.GetGauge().GetValue()
			for _, l := range m.Label {
				series += " " + l.GetValue()
			}
			if seen[series] || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
				p.t.Fatalf("%s = %v; a duplicate: %v", series, value, seen[series])
			}
			seen[series], gauges[series] = true, value
		}
	}
	return gauges
}

// leastGauges returns the least value of each gauge in many scrapes.
func (p *process) leastGauges() map[string]float64 {
	least := p.validScrape("10")
	for range 50 {
		for name, value := range p.validScrape("10") {
			least[name] = min(least[name], value)
		}
	}
	return least
}

func TestSoakEndsWhereItBegan(t *testing.T) {
	c := &churn{Fixture: testcluster.New(t, testcluster.Config{Brokers: 3}), t: t, rng: rand.New(rand.NewPCG(1, 2)), clouds: startClouds(t, t.TempDir())}
	c.CreateTopic("base", 3)
	c.Commit("steady", "base", testcluster.Offsets{0: 0, 1: 0, 2: 0})
	c.writeBatch("lasting", 0)
	stores := []string{"local", "s3", "gcs", "azure"}
	// A deleted checkpoint is reported for five minutes and listed for two more, and its connections
	// stay open for 90 s after that. So only a long soak finds the checkpoints that come and go.
	// It also has so many incidents that it must wait out the hour for which closed ones are remembered.
	searchInterval, patience, rest := time.Hour, time.Minute, time.Duration(0)
	if *soakCollections > 1000 {
		searchInterval, patience, rest = time.Minute, 10*time.Minute, time.Hour+time.Minute
	}
	// The window is short, so that the state is saved every second.
	flags := append(c.clouds.flags(t), "--kafka.server="+strings.Join(c.Addrs(), ","), "--spark.search-interval="+searchInterval.String(),
		"--config.file="+testauth.File(t, "status_window: 5s\nnotifiers: [{class: 'null', interval: 1s}]"))
	peer := startProgram(t, nil, flags...)
	peerAddress := strings.TrimPrefix(peer.url, "http://")
	p := startProgram(t, nil, append(flags, "--peer="+peerAddress)...)
	p.validScrape("10") // its search ends before any other checkpoint comes

	// soak churns and clears up. It returns the time by which all must be as it was.
	soak := func(collections int) time.Time {
		for range collections {
			c.step()
			p.validScrape("1")
		}
		c.heal()
		c.keepAtMost(0)
		began := time.Now()
		for ; p.validScrape("10")["lag_exporter_groups"] != float64(1+len(stores)); time.Sleep(time.Since(began) / 20) {
			if time.Since(began) > patience {
				t.Fatal("groups linger: ", p.get("/metrics"))
			}
		}
		return began.Add(patience)
	}
	soak(100)
	before := p.leastGauges()
	deadline := soak(*soakCollections).Add(rest)
	time.Sleep(rest)
	after := p.leastGauges()
	// Connections open on first use, so the slack is the few that one broker can have.
	for name, slack := range map[string]float64{"go_memstats_next_gc_bytes": 2 << 20, "go_goroutines": 12, "process_open_fds": 8} {
		for after[name] > before[name]+slack && time.Now().Before(deadline) {
			time.Sleep(10 * time.Second)
			after = p.leastGauges()
		}
		if t.Logf("%s: %.0f before, %.0f after", name, before[name], after[name]); after[name] > before[name]+slack {
			t.Errorf("%s grew", name)
		}
	}
	wanted := map[string]float64{"lag_exporter_state_last_save_successful": 1, "lag_exporter_peer_up " + peerAddress: 1}
	for _, store := range stores {
		wanted["kafka_consumer_group_offsets "+store+"/lasting base"] = float64(c.batch)
	}
	last := p.validScrape("10")
	for series, want := range wanted {
		if last[series] != want {
			t.Errorf("%s = %v, want %v", series, last[series], want)
		}
	}
	p.terminate()
	peer.terminate()
}
