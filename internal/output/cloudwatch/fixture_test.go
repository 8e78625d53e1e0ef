package cloudwatch

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/smithy-go/encoding/cbor"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"lag_exporter/lag"
)

func TestMain(m *testing.M) {
	os.Clearenv()
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_REGION": "eu-west-1", "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// request is a call of PutMetricData, decoded from what the SDK sent.
type request struct {
	namespace string
	bytes     int      // before compression
	data      []string // as "Metric Unit Dimension=value… value"
	at        time.Time
}

func (r *request) mentions(text string) bool {
	return strings.Contains(strings.Join(r.data, "\n"), text)
}

// fixture is a running publisher on a simulated clock. It is also the transport
// of the SDK's client, so nothing leaves the process.
type fixture struct {
	*Publisher
	t        *testing.T
	registry *prometheus.Registry

	mu        sync.Mutex // the test holds it, except while it lets time pass
	clusters  []*lag.Snapshot
	answer    func(context.Context, *request) (code string) // "" takes the request
	looks     int
	requests  []*request
	taken     []*request
	logOutput bytes.Buffer
}

// simulate runs test from 20 s past a full minute, with a publisher that is off.
func simulate(t *testing.T, groups []lag.Group, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(20 * time.Second)
		f := &fixture{t: t, registry: prometheus.NewRegistry(), clusters: []*lag.Snapshot{{Groups: groups}}}
		f.Publisher = New(func(context.Context) ([]*lag.Snapshot, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.looks++
			return f.clusters, nil
		}, f.registry, slog.New(slog.NewTextHandler(f, nil)))
		f.mu.Lock()
		defer f.mu.Unlock()
		go f.Run(t.Context())
		test(f)
	})
}

// use replaces the configuration and waits until nothing more happens at once.
func (f *fixture) use(c Config) {
	next, err := newTarget(c)
	if err != nil {
		f.t.Fatal(err)
	}
	if next != nil {
		next.client = cloudwatch.New(next.client.Options(), func(o *cloudwatch.Options) {
			o.HTTPClient = &http.Client{Transport: f, Timeout: o.HTTPClient.(*awshttp.BuildableClient).GetTimeout()}
		})
	}
	f.replace(next)
	f.pass(0)
}

func (f *fixture) pass(d time.Duration) {
	f.mu.Unlock()
	defer f.mu.Lock()
	time.Sleep(d)
	synctest.Wait()
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.logOutput.Write(line)
}

func (f *fixture) RoundTrip(sent *http.Request) (*http.Response, error) {
	r, err := decode(sent)
	if err != nil {
		f.t.Error(err)
		return nil, err
	}
	f.mu.Lock()
	f.requests = append(f.requests, r)
	answer, code := f.answer, ""
	f.mu.Unlock()
	if answer != nil {
		code = answer(sent.Context(), r)
	}
	if err := sent.Context().Err(); err != nil {
		return nil, err
	}
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Smithy-Protocol": {"rpc-v2-cbor"}}, Body: http.NoBody}
	if code != "" {
		response.StatusCode = http.StatusBadRequest
		response.Body = io.NopCloser(bytes.NewReader(cbor.Encode(cbor.Map{"__type": cbor.String(code), "message": cbor.String("no")})))
		return response, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.taken = append(f.taken, r)
	return response, nil
}

func decode(sent *http.Request) (_ *request, err error) {
	body := sent.Body
	if sent.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	raw, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	input, err := cbor.Decode(raw)
	if err != nil {
		return nil, err
	}
	r := &request{namespace: fmt.Sprint(input.(cbor.Map)["Namespace"]), bytes: len(raw)}
	for _, item := range input.(cbor.Map)["MetricData"].(cbor.List) {
		datum := item.(cbor.Map)
		text := fmt.Appendf(nil, "%s %s", datum["MetricName"], datum["Unit"])
		for _, d := range datum["Dimensions"].(cbor.List) {
			text = fmt.Appendf(text, " %s=%s", d.(cbor.Map)["Name"], d.(cbor.Map)["Value"])
		}
		r.data = append(r.data, fmt.Sprintf("%s %v", text, datum["Value"]))
		if r.at, err = cbor.AsTime(datum["Timestamp"]); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// published returns all that was taken.
func (f *fixture) published() []string {
	var data []string
	for _, r := range f.taken {
		data = append(data, r.data...)
	}
	return data
}

func (f *fixture) wantPoints(sent, failed, leftOut int) {
	f.t.Helper()
	count := func(c prometheus.Counter) int { return int(testutil.ToFloat64(c)) }
	got, want := [3]int{count(f.metrics.sent), count(f.metrics.failed), count(f.metrics.leftOut)}, [3]int{sent, failed, leftOut}
	if got != want || len(f.published()) != sent {
		f.t.Errorf("sent, failed, left out: got %v with %d taken, want %v", got, len(f.published()), want)
	}
}

func (f *fixture) wantLog(lines ...string) {
	f.t.Helper()
	got := strings.FieldsFunc(f.logOutput.String(), func(r rune) bool { return r == '\n' })
	matches := len(got) == len(lines)
	for i := 0; matches && i < len(lines); i++ {
		matches = strings.Contains(got[i], lines[i])
	}
	if !matches {
		f.t.Errorf("want log lines with %q, got:\n%s", lines, &f.logOutput)
	}
}

// group lags by 5 in each of some partitions of one topic.
func group(id string, partitions int) lag.Group {
	topic := lag.Topic{Name: "orders", Lag: 5 * int64(partitions), MaxLag: 5, MaxTimeLag: 1500 * time.Millisecond}
	for i := range int32(partitions) {
		topic.Partitions = append(topic.Partitions, lag.Partition{ID: i, Lag: 5, TimeLag: topic.MaxTimeLag})
	}
	return lag.Group{ID: id, Name: lag.Printable(id), Settings: &lag.Settings{}, Topics: []lag.Topic{topic}}
}

func groups(ids ...string) []lag.Group {
	var all []lag.Group
	for _, id := range ids {
		all = append(all, group(id, 1))
	}
	return all
}

var (
	totals   = Config{Namespace: "Lag"}
	detailed = Config{Namespace: "Lag", Partitions: true}
)
