package zookeeper

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"lag_exporter/lag"
)

// tree is a session over leaf nodes and their data. A real server is used in e2e/burrow.
type tree struct {
	data    map[string]string
	written map[string]time.Time // now, if absent
	errs    map[string]error
}

func (*tree) Close() {}

func (t *tree) Children(node string) (names []string, _ *zk.Stat, _ error) {
	for leaf := range t.data {
		if below, ok := strings.CutPrefix(leaf, node+"/"); ok {
			name, _, _ := strings.Cut(below, "/")
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, nil, zk.ErrNoNode
	}
	slices.Sort(names)
	return slices.Compact(names), &zk.Stat{}, t.errs[node]
}

func (t *tree) Get(node string) ([]byte, *zk.Stat, error) {
	if err := t.errs[node]; err != nil {
		return nil, nil, err
	}
	return []byte(t.data[node]), &zk.Stat{Mtime: cmp.Or(t.written[node], time.Now()).UnixMilli()}, nil
}

func summary(readers []lag.Reader) (lines []string) {
	for _, r := range readers {
		words := []string{r.ID}
		if r.Err != nil {
			words = append(words, fmt.Sprint(lag.ReasonOf(r.Err)))
		}
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				words = append(words, fmt.Sprintf("%s/%d@%d", topic.Topic, p.Partition, p.Offset))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestReadingOffsets(t *testing.T) {
	const root = "/kafka/consumers"
	longAgo := time.Now().Add(-48 * time.Hour)
	nodes := &tree{
		data: map[string]string{
			root + "/billing/offsets/orders/0":   "7",
			root + "/billing/offsets/orders/1":   " 9\n",
			root + "/billing/offsets/orders/2":   "",   // not yet written
			root + "/billing/offsets/orders/3":   "-1", // no commit
			root + "/billing/offsets/orders/4":   "5",  // deleted after the listing
			root + "/billing/offsets/orders/1-0": "5",  // as Kafka 0.7 named it
			root + "/billing/offsets/skipped/0":  "5",
			root + "/damaged/offsets/orders/0":   "seven",
			root + "/denied/offsets/orders/0":    "5",
			root + "/new/ids/member":             "{}",
			root + "/retired/offsets/orders/0":   "5",
			root + "/skipped/offsets/orders/0":   "5",
		},
		written: map[string]time.Time{root + "/billing/offsets/orders/0": longAgo, root + "/retired/offsets/orders/0": longAgo},
		errs:    map[string]error{root + "/billing/offsets/orders/4": zk.ErrNoNode, root + "/denied/offsets": zk.ErrNoAuth},
	}
	keep := func(name string) bool { return name != "skipped" }
	source := New(Config{Path: "kafka", Expire: 24 * time.Hour, KeepGroup: keep, KeepTopic: keep})
	source.conn = nodes
	expect := func(want ...string) {
		t.Helper()
		if got := summary(source.Read(t.Context())); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("billing orders/0@7 orders/1@9", fmt.Sprint("damaged ", lag.Invalid), fmt.Sprint("denied ", lag.Denied))

	// A failed listing must not make the groups look deleted.
	nodes.errs[root] = zk.ErrConnectionClosed
	unreachable := fmt.Sprint(" ", lag.Unreachable)
	expect("billing"+unreachable, "damaged"+unreachable, "denied"+unreachable)
}

func TestAServerThatFailsShowsAsAnUnreadableReader(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, test := range []struct {
		addr    string
		timeout time.Duration
		want    lag.Reason
	}{
		{"127.0.0.1:1", time.Minute, lag.Unreachable},
		{silent.Addr().String(), 100 * time.Millisecond, lag.Timeout},
	} {
		source := New(Config{Servers: []string{test.addr}, Path: "kafka/"})
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), test.timeout)
			readers := source.Read(ctx)
			cancel()
			if len(readers) != 1 || readers[0].ID != "zk://"+test.addr+"/kafka/consumers" || lag.ReasonOf(readers[0].Err) != test.want {
				t.Errorf("%+v, want one that is %s", readers, test.want)
			}
		}
		source.Close()
	}
}
