package collector

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

var seeds = flag.Uint64("seeds", 20, "how many random histories of faults to try")

const (
	tick     = 2 * time.Second // each partition gets a record, and then every reader commits one more
	backlog  = 6               // so none is ever less than this far behind
	queries  = 4
	interval = 10 * time.Second // between the scrapes after the faults
)

// While brokers and a store fail at random, and callers with different time-outs overlap:
//   - every scrape answers in time, and with no wrong number;
//   - a broker that is spared is never down, and a scrape of the usual length has its data;
//   - the second scrape after the faults end has all that a new exporter has.
func TestRandomFaultsCostOnlyTheirOwnDataAndLeaveNothingBehind(t *testing.T) {
	for seed := range *seeds {
		store := &faultyStore{}
		withStore := func(c *ClusterConfig, _ *Options) { c.Sources = []SourceConfig{store.source()} }
		play(t, fmt.Sprint("seed ", seed), func(t *testing.T, s scene) {
			random := rand.New(rand.NewPCG(seed, 0))
			spared := random.Int32N(3)
			store.commit()
			s.expect(samples{total("query-0"): 3 * backlog})
			traffic := repeat(t, tick, func() { s.advance(store) })
			go s.Run()

			var callers []func()
			for _, timeout := range []string{"10", pick(random, "0.05", "0.3", "1", "3"), pick(random, "5", "10", "15", "30")} {
				callers = append(callers, repeat(t, between(random, time.Second, 15*time.Second), func() { s.within(timeout).checkScrape(spared) }))
			}
			callers = append(callers,
				repeat(t, between(random, time.Second, 20*time.Second), s.checkSnapshot), // a notifier
				repeat(t, between(random, time.Second, 5*time.Second), s.callAPI))
			for range 8 {
				t.Log(time.Now().Format(time.TimeOnly), s.strike(random, (spared+1+random.Int32N(2))%3, store))
				time.Sleep(between(random, 0, 20*time.Second))
			}
			stopAll(append(callers, traffic))

			for broker := range int32(3) {
				s.kafka.Heal(broker)
			}
			store.fail(0, nil)
			time.Sleep(between(random, 0, interval))
			s.scrape()
			time.Sleep(interval)
			if d := s.scrape().differences(readings(watch(t, s.kafka, withStore).scrape())); d != "" {
				t.Errorf("compared with a new exporter:\n%s", d)
			}
		}, withStore)
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// repeat calls f again and again, with a gap, until it is stopped.
func repeat(t *testing.T, gap time.Duration, f func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-time.After(gap):
				f()
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func stopAll(stops []func()) {
	var all sync.WaitGroup
	for _, stop := range stops {
		all.Go(stop)
	}
	all.Wait()
}

// strike brings on one fault, or ends some, and says what it did.
func (s scene) strike(random *rand.Rand, broker int32, store *faultyStore) string {
	d := pick(random, 500*time.Millisecond, 3*time.Second, 7*time.Second, 9500*time.Millisecond, 20*time.Second, time.Hour)
	api := pick(random, append(collectionAPIs, kmsg.ApiVersions, kmsg.FindCoordinator)...)
	fault := pick(random, "delay", "delay", "delay", "hang", "refuse", "swallow", "throttle", "heal", "slow store", "refusing store")
	switch fault {
	case "delay":
		s.kafka.Delay(broker, api, d)
	case "hang":
		s.kafka.Hang(broker)
	case "refuse":
		s.kafka.Refuse(broker)
	case "swallow":
		s.kafka.Swallow(broker)
	case "throttle":
		s.kafka.Throttle(broker, min(d, 10*time.Second))
	case "heal":
		s.kafka.Heal(broker)
	case "slow store":
		store.fail(d, nil)
	case "refusing store":
		store.fail(0, sparkcheckpoint.Faultf(pick(random, lag.Throttled, lag.Unreachable), "refused"))
	}
	return fmt.Sprintf("%s: broker %d, %s, %v", fault, broker, api.Name(), d)
}

func (s scene) advance(store *faultyStore) {
	for partition := range int32(3) {
		s.kafka.Produce("orders", partition, 1)
	}
	offset := store.commit()
	for _, group := range s.groups {
		s.kafka.Commit(group, "orders", testcluster.Offsets{0: offset, 1: offset, 2: offset})
	}
}

func (s scene) checkScrape(spared int32) {
	began := time.Now()
	got := s.scrape()
	timeout, _ := time.ParseDuration(s.timeout + "s")
	fail := func(format string, args ...any) {
		s.t.Errorf("the scrape of %v at %s: %s", timeout, began.Format(time.TimeOnly), fmt.Sprintf(format, args...))
	}
	if took := time.Since(began); took >= timeout {
		fail("it took %v", took)
	}
	want := samples{brokerUp(spared): 1}
	if timeout >= DefaultTimeout {
		want["up "+s.groups[spared]], want["lag_exporter_cluster_up"] = 1, 1
	}
	if d := got.differences(want); d != "" {
		fail("%s", d)
	}
	for name, up := range got {
		group, ok := strings.CutPrefix(name, "up ")
		if !ok {
			continue
		}
		var sum, known, short float64
		for partition := range 3 {
			if lag, ok := got[fmt.Sprint("OffsetLag ", group, " ", partition, " orders")]; ok {
				if sum, known = sum+lag, known+1; lag < backlog {
					short++
				}
			}
		}
		// Only a log end that is marked as stale may be older than the position.
		if stale := got[staleEnds(group)]; short > stale || up == 0 && known > 0 {
			fail("%s is up %v, and has %v lags; %v are too small, and %v ends are stale", group, up, known, short, stale)
		}
		if shown, ok := got[total(group)]; ok && (known < 3 || shown != sum) {
			fail("%s has a total of %v, and %v parts that add up to %v", group, shown, known, sum)
		}
	}
}

func (s scene) checkSnapshot() {
	snapshots, _ := s.Snapshots(s.t.Context())
	if n := len(snapshots[0].Groups); n != len(s.groups)+queries {
		s.t.Errorf("a snapshot has %d groups", n)
	}
	for _, g := range snapshots[0].Groups {
		for _, topic := range g.Topics {
			for _, p := range topic.Partitions {
				if p.Before.At != 0 && p.Offset < p.Before.Offset {
					s.t.Errorf("%s seems to have gone back: %+v", g.Name, p)
				}
			}
		}
	}
}

func (s scene) callAPI() {
	kafka := s.Clusters()[0].Kafka()
	if names, err := kafka.TopicNames(s.t.Context()); err != nil {
		s.t.Errorf("topics %v: %v", names, err)
	}
	if logs, err := kafka.Topics(s.t.Context(), "orders"); err != nil || len(logs[0].Partitions) != 3 {
		s.t.Errorf("logs %v: %v", logs, err)
	}
}

// readings keeps the series that do not depend on what an exporter has seen before.
func readings(all samples) samples {
	maps.DeleteFunc(all, func(name string, _ float64) bool {
		first, _, _ := strings.Cut(name, " ")
		return first != "up" && !strings.HasSuffix(first, "_up") && !strings.HasSuffix(first, "OffsetLag") && !strings.HasSuffix(first, "offsets")
	})
	return all
}

// faultyStore holds the checkpoints of queries that all stand at the same offset.
type faultyStore struct {
	mu      sync.Mutex
	batches []time.Time // when each was committed
	delay   time.Duration
	err     error
}

func (f *faultyStore) source() SourceConfig {
	return SourceConfig{Kind: lag.Spark, Name: "checkpoint", Noun: "checkpoint", Open: func(func(string)) (Source, error) {
		var locations []sparkcheckpoint.Location
		for i := range queries {
			name := fmt.Sprint("query-", i)
			locations = append(locations, sparkcheckpoint.Location{Name: name, URL: name, Store: f, Dir: name + "/"})
		}
		return sparkcheckpoint.New(locations, sparkcheckpoint.Options{}), nil
	}}
}

// firstOffset is where the groups of [orders] stand.
const firstOffset = 4

// commit adds a batch, and returns its offset.
func (f *faultyStore) commit() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.batches = append(f.batches, time.Now())
	return int64(firstOffset + len(f.batches) - 1)
}

func (f *faultyStore) fail(delay time.Duration, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.delay, f.err = delay, err
}

// request suffers the present fault, and returns the batches that there are by then.
func (f *faultyStore) request(ctx context.Context) ([]time.Time, error) {
	f.mu.Lock()
	delay, err := f.delay, f.err
	f.mu.Unlock()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return nil, sparkcheckpoint.Faultf(lag.Timeout, "no answer")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.batches, err
}

func (f *faultyStore) List(ctx context.Context, dir string, _ int) (entries []sparkcheckpoint.Entry, more bool, err error) {
	batches, err := f.request(ctx)
	if err != nil {
		return nil, false, err
	}
	if strings.HasPrefix(path.Base(dir), "query-") {
		return []sparkcheckpoint.Entry{{Name: "commits", IsDir: true}, {Name: "metadata", Size: 1}, {Name: "offsets", IsDir: true}}, false, nil
	}
	for batch := max(len(batches)-3, 0); batch < len(batches); batch++ {
		entries = append(entries, sparkcheckpoint.Entry{Name: strconv.Itoa(batch), Size: 1, Modified: batches[batch].UnixNano()})
	}
	return entries, false, nil
}

func (f *faultyStore) Get(ctx context.Context, file string) ([]byte, error) {
	batches, err := f.request(ctx)
	if err != nil {
		return nil, err
	}
	if path.Base(path.Dir(file)) != "offsets" {
		return fmt.Appendf(nil, `{"id":%q}`, path.Dir(file)), nil
	}
	batch, err := strconv.Atoi(path.Base(file))
	return fmt.Appendf(nil, "v1\n"+`{"batchTimestampMs":%d}`+"\n"+`{"orders":{"0":%[2]d,"1":%[2]d,"2":%[2]d}}`, batches[batch].UnixMilli(), firstOffset+batch), err
}

func (*faultyStore) Parallelism() int { return 2 }

func (*faultyStore) Close() {}
