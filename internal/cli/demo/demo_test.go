package demo

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/simcluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// play builds the simulation at the time start, and returns it with a function
// that plays more ticks without waiting for them.
func play(t *testing.T, start time.Time) (*Demo, func(ticks int)) {
	t.Helper()
	d, err := build(t.Context(), start)
	must(t, err)
	t.Cleanup(d.Close)
	return d, func(ticks int) {
		for range ticks {
			start = start.Add(tick)
			must(t, d.step(t.Context(), start))
		}
	}
}

// batches returns the ids in one log of a checkpoint, in order.
func batches(t *testing.T, d *Demo, query, log string) []int {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(d.Checkpoints(), query, log))
	must(t, err)
	var ids []int
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		must(t, err)
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// positions reads a reader's positions back from the cluster or its checkpoint.
func positions(t *testing.T, d *Demo, s scenario) simcluster.Offsets {
	t.Helper()
	if !s.spark {
		offsets := simcluster.Offsets{}
		for partition, commit := range d.cluster.Fake.GroupInfo(s.reader).Commits[s.topic] {
			offsets[partition] = commit.Offset
		}
		return offsets
	}
	newest := strconv.Itoa(slices.Max(batches(t, d, s.reader, "commits")))
	text, err := fs.ReadFile(os.DirFS(d.Checkpoints()), s.reader+"/offsets/"+newest)
	must(t, err)
	var topics map[string]simcluster.Offsets
	must(t, json.Unmarshal([]byte(strings.Split(string(text), "\n")[2]), &topics))
	return topics[s.topic]
}

func TestEachReaderShowsItsTrouble(t *testing.T) {
	t.Parallel()
	// One letter a partition, sorted: keeps up (k), moves but is slow (s), unmoved (u).
	want := map[string]string{
		"order-service": "kkk", "search-indexer": "kk", "fraud-scoring": "ssssss", "billing-cron": "kk",
		"email-sender": "uu", "inventory-sync": "kku", "session-tracker": "kkks",
		"audit-archiver": "u", "clickstream-to-lake": "kkk", "revenue-rollup": "uu",
	}
	d, advance := play(t, time.Now())
	advance(int(onset / tick))
	var before []simcluster.Offsets
	for _, s := range scenarios {
		before = append(before, positions(t, d, s))
	}
	advance(29) // and the job has just run
	for i, s := range scenarios {
		var letters []byte
		for p, position := range positions(t, d, s) {
			ticksBehind := (d.cluster.Fake.PartitionInfo(s.topic, p).HighWatermark - position) / s.rates[p]
			switch {
			case ticksBehind < 6:
				letters = append(letters, 'k')
			case ticksBehind < int64(Window/tick):
				t.Errorf("%s is %d ticks behind in partition %d, which is not late", s.reader, ticksBehind, p)
			case position > before[i][p]:
				letters = append(letters, 's')
			default:
				letters = append(letters, 'u')
			}
		}
		slices.Sort(letters)
		if string(letters) != want[s.reader] {
			t.Errorf("%s: partitions are %q, want %q", s.reader, letters, want[s.reader])
		}
		if g := d.cluster.Fake.GroupInfo(s.reader); s.trouble != stops && !s.spark && len(g.Members) != s.members {
			t.Errorf("%s has %d members, want %d", s.reader, len(g.Members), s.members)
		}
	}
}

func TestOldRecordsAndBatchesAreDeleted(t *testing.T) {
	t.Parallel()
	d, advance := play(t, time.Now().Add(-2*defaultRetention))
	advance(batchesToRetain * int(trigger/tick))
	d.cluster.Fake.ApplyRetention()
	for _, s := range scenarios {
		if log := d.cluster.Fake.PartitionInfo(s.topic, 0); log.NumBytes != 0 {
			t.Errorf("%s keeps %d bytes past its retention", s.topic, log.NumBytes)
		}
	}
	for _, log := range []string{"offsets", "commits"} {
		if got := len(batches(t, d, "clickstream-to-lake", log)); got != batchesToRetain+1 {
			t.Errorf("%s holds %d files, want %d", log, got, batchesToRetain+1)
		}
	}
}

func TestItRunsByItselfAndCleansUp(t *testing.T) {
	t.Parallel()
	d, err := Start(t.Context())
	must(t, err)
	end := func() int64 { return d.cluster.Fake.PartitionInfo("orders", 0).HighWatermark }
	first := end()
	for deadline := time.Now().Add(time.Minute); end() == first && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	if end() == first {
		t.Error("nothing was produced")
	}
	for _, address := range d.Brokers() {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			t.Errorf("broker listens on %s, want loopback", address)
		}
	}
	d.Close()
	if _, err := os.Stat(d.Checkpoints()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("checkpoints after Close: %v, want them gone", err)
	}
}
