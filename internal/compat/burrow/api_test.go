package burrow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/promslog"

	"lag_exporter/lag"
	"lag_exporter/lag/verdict"
)

const began lag.Millis = 1_700_000_000_500

func logOf(topic string, ends ...int64) lag.Log {
	log := lag.Log{Topic: topic}
	for _, end := range ends {
		extent := lag.OffsetRange{End: end, At: began}
		if end == lag.Unknown {
			extent = lag.OffsetRange{}
		}
		log.Partitions = append(log.Partitions, extent)
	}
	return log
}

func reader(id, topic string, offsets ...int64) lag.Reader {
	positions := lag.Positions{Topic: topic}
	for i, offset := range offsets {
		positions.Partitions = append(positions.Partitions, lag.Position{Partition: int32(i), Offset: offset})
	}
	return lag.Reader{ID: id, Kind: lag.Consumer, Topics: []lag.Positions{positions}}
}

// snapshotOf observes each round of readers, ten seconds apart.
func snapshotOf(logs []lag.Log, rounds ...[]lag.Reader) *lag.Snapshot {
	tracker := lag.NewTracker(lag.Policy{})
	var s *lag.Snapshot
	var judge verdict.Judge
	for i, readers := range rounds {
		tracker.Observe(began.Add(time.Duration(i)*10*time.Second), readers, logs)
		// A search finds that every waiting record is as old as the log end.
		for lookups := tracker.PendingLookups(0, 10); len(lookups) > 0; lookups = tracker.PendingLookups(0, 10) {
			for i := range lookups {
				q := &lookups[i]
				if q.Answered, q.Offset = true, lag.Unknown; q.At <= began {
					q.Offset, q.Timestamp = 0, began
				}
			}
			tracker.ApplyLookups(lookups, began)
		}
		s = tracker.Advance()
		judge.Judge(s)
	}
	return s
}

type fixture struct {
	*API
	handler   http.Handler
	cluster   Cluster
	forgotten []string
}

func serving(s *lag.Snapshot, logs ...lag.Log) *fixture {
	f := &fixture{}
	f.cluster = Cluster{
		Snapshot: func(context.Context) (*lag.Snapshot, error) { return s, nil },
		Topics: func(_ context.Context, names ...string) (found []lag.Log, _ error) {
			for _, name := range names {
				log := lag.Log{Missing: true}
				if i := slices.IndexFunc(logs, func(l lag.Log) bool { return l.Topic == name }); i >= 0 {
					log = logs[i]
				}
				found = append(found, log)
			}
			return found, nil
		},
		Forget: func(g *lag.Group, topics []lag.Topic) {
			f.forgotten = append(f.forgotten, fmt.Sprint(g.ID, " ", len(topics)))
		},
	}
	f.API = NewAPI(Options{
		Clusters: func() []Cluster { return []Cluster{f.cluster} },
		Settings: func() *Settings { return &Settings{Intervals: 3, AllowOrigin: "*"} },
		Level:    promslog.NewLevel(), ChangesFlag: "--the-flag",
	})
	f.hostname, f.handler = "here", f.Before(http.NewServeMux())
	return f
}

// ask takes "METHOD PATH [BODY]", in which K stands for the cluster.
func (f *fixture) ask(request string) *httptest.ResponseRecorder {
	method, rest, _ := strings.Cut(strings.Replace(request, " K", " /v3/kafka/default", 1), " ")
	path, body, _ := strings.Cut(rest, " ")
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w
}

func (f *fixture) expect(t *testing.T, request string, code int, parts ...string) {
	t.Helper()
	w := f.ask(request)
	if w.Code != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(w.Body.String(), part) }) {
		t.Errorf("%s: %d %s\nwant %d with %q", request, w.Code, w.Body, code, parts)
	}
}

func TestAnswersHaveBurrowsShape(t *testing.T) {
	moved := reader("billing", "orders", 40)
	moved.Described = true
	moved.Members = []lag.Member{{ClientID: "app", Host: "/10.0.0.7", Assigned: []lag.Assignment{{Topic: "orders", Partitions: []int32{0}}}}}
	worker := lag.Reader{ID: "connect", Kind: lag.Consumer}
	orders := logOf("orders", 100, 5)
	orders.Partitions[1].Start = 5 // it is empty, so that it needs no commit
	f := serving(snapshotOf([]lag.Log{orders}, []lag.Reader{reader("billing", "orders", 30)}, []lag.Reader{moved, worker}), orders)

	const (
		start = `{"offset":30,"timestamp":1700000000500,"observedAt":1700000000000,"lag":70}`
		end   = `{"offset":40,"timestamp":1700000010500,"observedAt":1700000010000,"lag":60}`
		first = `{"topic":"orders","partition":0,"owner":"/10.0.0.7","client_id":"app","status":"OK","start":` + start + `,"end":` + end + `,"current_lag":60,"complete":1}`
		empty = `{"topic":"orders","partition":1,"owner":"","client_id":"","status":"OK","start":null,"end":null,"current_lag":0,"complete":0}`
		head  = `"consumer status returned","status":{"cluster":"default","group":"billing","status":"OK","complete":0.5,"partitions":[`
		tail  = `],"partition_count":2,"maxlag":` + first + `,"totallag":60}`
	)
	for path, want := range map[string]string{
		"/v3/kafka":                                 `"cluster list returned","clusters":["default"]`,
		"/V3/Kafka/DEFAULT/consumer/":               `"consumer list returned","consumers":["billing"]`,
		"/v3/kafka/default/topic/orders":            `"topic offsets returned","offsets":[100,5]`,
		"/v3/kafka/default/topic/orders/consumers":  `"consumers of topic returned","consumers":["billing"]`,
		"/v3/kafka/default/topic/none/consumers":    `"consumers of topic returned","consumers":[]`,
		"/v3/kafka/default/consumer/billing/lag":    head + first + "," + empty + tail,
		"/v3/kafka/default/consumer/billing/status": head + tail,
		"/v3/kafka/default/consumer/billing": `"consumer detail returned","topics":{"orders":[{"offsets":[null,` + start + "," + end +
			`],"owner":"/10.0.0.7","client_id":"app","current-lag":60},{"offsets":[],"owner":"","client_id":"","current-lag":0}]}`,
	} {
		want = `{"error":false,"message":` + want + `,"request":{"url":"` + path + `","host":"here"}}`
		if w := f.ask("GET " + path); w.Body.String() != want || w.Header().Get("Access-Control-Allow-Origin") != "*" {
			t.Errorf("%s: %v\n got %s\nwant %s", path, w.Header(), w.Body, want)
		}
	}
	f.expect(t, "GET K/consumer/connect/lag", 404, `{"error":false`, `"group":"connect","status":"NOTFOUND","complete":1,"partitions":[]`)
	f.expect(t, "GET K/consumer/none", 404, `{"error":true,"message":"cluster or consumer not found"`)
	f.expect(t, "GET K/topic/none", 404, "cluster or topic not found")
	f.expect(t, "GET /v3/none", 404, "invalid request type")
	f.expect(t, "GET /other", 404, "404 page not found")
	f.expect(t, "HEAD /burrow/admin", 405)
	if allow := f.ask("OPTIONS K/consumer/billing").Header().Get("Allow"); allow != "DELETE, GET, OPTIONS" {
		t.Errorf("Allow: %s", allow)
	}
}

func TestAnyGroupIDIsReachable(t *testing.T) {
	ids := []string{"", ".", "..", "a", "a/", "/a", "a/b", "a//b", "a/../b", "a/lag", "b/status", "lag", "a b", "a%20b", "50%", "a?b#c", `""`, "\xff\x00", "é<"}
	var readers []lag.Reader
	for i, id := range ids {
		readers = append(readers, reader(id, "orders", int64(i)))
	}
	query := reader("s3://lake/my app", "orders", 77)
	query.Kind = lag.Spark
	f := serving(snapshotOf([]lag.Log{logOf("orders", 100)}, append(readers, query)))

	var list struct{ Consumers []string }
	if err := json.Unmarshal(f.ask("GET K/consumer").Body.Bytes(), &list); err != nil {
		t.Fatal(err)
	}
	for i, id := range ids {
		name := lag.Printable(id)
		if !slices.Contains(list.Consumers, name) {
			t.Errorf("%q is not listed", name)
		}
		f.expect(t, "GET K/consumer/"+url.PathEscape(name)+"/lag", 200, fmt.Sprintf(`"totallag":%d}`, 100-i))
		f.expect(t, "GET K/consumer/"+url.PathEscape(name), 200, fmt.Sprintf(`"current-lag":%d}`, 100-i))
	}
	for path, want := range map[string]int{
		"": 100, "..": 98, "a//b": 93, "a/../b": 92, "a/lag": 91, "%FF%00": 83, "a%253Fb%2523c": 85,
		"s3://lake/my%20app": 23, "s3:/lake/my%20app": 23, "s3:%252F%252Flake%252Fmy%2520app": 23,
	} {
		f.expect(t, "GET K/consumer/"+path+"/lag", 200, fmt.Sprintf(`"totallag":%d}`, want))
	}
	f.expect(t, "GET K/consumer/b/status", 200, "consumer detail returned")
}

func TestWhatIsNotKnownNeverLooksHealthy(t *testing.T) {
	logs := []lag.Log{{Topic: "gone", Missing: true}, logOf("orders", 100, lag.Unknown), {Topic: "secret"}}
	s := snapshotOf(logs, []lag.Reader{
		{ID: "denied", Kind: lag.Consumer, Err: errors.New("access denied")},
		{ID: "unstarted", Kind: lag.Spark},
		reader("partial", "orders", 100, 5),
		reader("astray", "gone", 5),
	})
	f := serving(s, logs...)
	f.expect(t, "GET K/consumer", 200, `["astray","denied","partial","unstarted"]`)
	for _, view := range []string{"", "/lag", "/status"} {
		f.expect(t, "GET K/consumer/denied"+view, 503, `"error":true`, "access denied")
	}
	for _, group := range []string{"unstarted", "partial", "astray"} {
		f.expect(t, "GET K/consumer/"+group+"/status", 200, `"group":"`+group+`","status":"UNKNOWN"`)
	}
	f.expect(t, "GET K/consumer/partial/status", 200, `"complete":0.5,"partitions":[{"topic":"orders","partition":1,"owner":"","client_id":"","status":"UNKNOWN"`)
	f.expect(t, "GET K/consumer/partial", 503, "orders")
	f.expect(t, "GET K/topic/orders", 503, "partition 1")
	f.expect(t, "GET K/topic/secret", 503, "Describe")
	if got := StatusOf(s, s.Group("denied"), true).Status; got != Unknown {
		t.Errorf("an unreadable group is %v", got)
	}

	partial := &s.Group("partial").Topics[0]
	partial.Conditions, partial.Partitions = lag.StaleEnd, partial.Partitions[:1]
	f.expect(t, "GET K/consumer/partial", 503, "orders")

	down := serving(&lag.Snapshot{Err: errors.New("no broker answers")})
	down.expect(t, "GET K/consumer", 503, "no broker answers")
	down.expect(t, "GET K/consumer/billing/lag", 503, "no broker answers")
	down.expect(t, "GET /burrow/admin/ready", 200, "READY")
}

func TestAStrayPartitionNumberDoesNotSizeTheAnswer(t *testing.T) {
	r := reader("stray", "orders", 1)
	r.Topics[0].Partitions[0].Partition = 2_000_000_000
	s := snapshotOf([]lag.Log{logOf("orders", 1, 1)}, []lag.Reader{r})
	if got := StatusOf(s, s.Group("stray"), true); got.TotalPartitions != 3 || got.Status != Unknown {
		t.Errorf("%+v", got)
	}
}

func TestChangesNeedTheFlag(t *testing.T) {
	two := reader("a/b", "orders", 1)
	two.Topics = append(two.Topics, reader("", "refunds", 1).Topics...)
	f := serving(snapshotOf([]lag.Log{logOf("orders", 1), logOf("refunds", 1)}, []lag.Reader{two}))
	changes := []string{
		"DELETE K/consumer/a%2Fb", "DELETE K/consumer/a/b/topic/refunds", "DELETE K/consumer/a/b/topic/none", "DELETE K/consumer/none",
		`POST /v3/admin/loglevel {"level":"WARNING"}`,
	}
	for _, request := range changes {
		f.expect(t, request, 403, "--the-flag")
	}
	f.expect(t, "GET /v3/admin/loglevel", 200, `"level":"info"`)

	f.options.AllowChanges = true
	for _, request := range changes {
		f.expect(t, request, 200, `"error":false`)
	}
	if want := []string{"a/b 2", "a/b 1"}; !slices.Equal(f.forgotten, want) {
		t.Errorf("forgot %q, want %q", f.forgotten, want)
	}
	f.expect(t, `POST /v3/admin/loglevel {"level":"loud"}`, 404, "unknown log level")
	f.expect(t, `POST /v3/admin/loglevel {"level":"`+strings.Repeat("x", 1<<20), 400, "could not decode message body")
	f.expect(t, "GET /v3/admin/loglevel", 200, `"level":"warn"`)
}

func TestRequestsForTopicsShareAReadThatBeginsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serving(nil)
		var reads, end atomic.Int64
		f.cluster.Topics = func(_ context.Context, names ...string) (logs []lag.Log, _ error) {
			reads.Add(1)
			for _, name := range names {
				number, _ := strconv.ParseInt(name, 10, 64)
				logs = append(logs, logOf(name, number, end.Load()))
			}
			if slices.Contains(names, "hung") {
				time.Sleep(time.Minute)
			}
			return logs, nil
		}
		var clients sync.WaitGroup
		clients.Go(func() { f.expect(t, "GET K/topic/hung", 200, "[0,0]") })
		synctest.Wait()
		end.Store(7)
		asked := time.Now()
		for i := range 500 {
			clients.Go(func() {
				f.expect(t, fmt.Sprint("GET K/topic/", i/2), 200, fmt.Sprintf("[%d,7]", i/2))
				if waited := time.Since(asked); waited > readGap {
					t.Errorf("waited %v behind a read that hangs", waited)
				}
			})
		}
		clients.Wait()
		if reads.Load() != 2 {
			t.Errorf("%d reads, want 2", reads.Load())
		}
	})
}

// large has 100,000 positions, in groups of this many.
func large(width int) *fixture {
	offsets := make([]int64, width)
	var readers []lag.Reader
	for i := range 100_000 / width {
		readers = append(readers, reader(fmt.Sprint("group-", i), "orders", offsets...))
	}
	return serving(snapshotOf([]lag.Log{logOf("orders", slices.Repeat([]int64{123_456_789}, width)...)}, readers))
}

func TestOneGroupsLagCostsOnlyItsOwnPartitions(t *testing.T) {
	f := large(100)
	f.expect(t, "GET K/consumer/group-500/lag", 200, `"partition_count":100,`)
	if allocations := testing.AllocsPerRun(5, func() { f.ask("GET K/consumer/group-500/lag") }); allocations > 1000 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkLagAmong100000Positions(b *testing.B) {
	for _, width := range []int{100, 1000} {
		f := large(width)
		b.Run(fmt.Sprint(width, "-partitions"), func(b *testing.B) {
			for b.Loop() {
				f.ask("GET K/consumer/group-50/lag")
			}
		})
	}
}
