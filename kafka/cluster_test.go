package kafka_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
	"lag_exporter/lag"
)

func open(t *testing.T, f *testcluster.Fixture, config kafka.Config) *kafka.Cluster {
	config.Servers = f.Addrs()
	c := kafka.New(config)
	t.Cleanup(c.Close)
	return c
}

// groupPerBroker starts a cluster in which the ith group has broker i as its coordinator.
func groupPerBroker(t *testing.T, brokers int) (*testcluster.Fixture, []string) {
	f := testcluster.New(t, testcluster.Config{Brokers: brokers})
	f.CreateTopic("t", 1)
	groups := make([]string, brokers)
	for i := 0; slices.Contains(groups, ""); i++ {
		if id := fmt.Sprint("g", i); groups[f.Fake.CoordinatorFor(id)] == "" {
			groups[f.Fake.CoordinatorFor(id)] = id
			f.Commit(id, "t", testcluster.Offsets{0: 4})
		}
	}
	return f, groups
}

// readable returns, in order, the ids of the groups whose positions were read.
func readable(readers []lag.Reader) []string {
	var ids []string
	for _, r := range readers {
		if r.Err == nil && len(r.Topics) > 0 {
			ids = append(ids, r.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func wantReadable(t *testing.T, readers []lag.Reader, want []string) {
	t.Helper()
	if got := readable(readers); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("read %v, want %v; all: %v", got, want, readers)
	}
}

// answer makes every broker give this response to each request of its API.
func answer(f *testcluster.Fixture, resp kmsg.Response) {
	f.Fake.ControlKey(resp.Key(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		resp.SetVersion(req.GetVersion())
		return resp, nil, true
	})
}

func TestRequestsAndConnectionsGrowWithBrokersAlone(t *testing.T) {
	for _, brokers := range []int{1, 3, 20} {
		f, groups := groupPerBroker(t, brokers)
		var dials atomic.Int64
		counted := map[kmsg.Key]int{}
		var mu sync.Mutex
		c := open(t, f, kafka.Config{
			Options: []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
				dials.Add(1)
				return new(net.Dialer).DialContext(ctx, network, addr)
			})},
			OnRequest: func(api string) {
				mu.Lock()
				defer mu.Unlock()
				for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.OffsetFetch} {
					if key.Name() == api {
						counted[key]++
					}
				}
			},
		})
		for range 5 {
			f.ResetRequests()
			clear(counted)
			wantReadable(t, c.Read(false).Groups(t.Context()), groups)
		}
		want := map[kmsg.Key]int{kmsg.Metadata: 1, kmsg.ListGroups: brokers, kmsg.OffsetFetch: brokers}
		got := f.Requests()
		delete(got, kmsg.ApiVersions) // of a new connection
		if !maps.Equal(got, want) || !maps.Equal(counted, want) {
			t.Errorf("%d brokers got %v, and %v were counted; want %v", brokers, got, counted, want)
		}
		// The metadata takes a third if it overlaps the offsets.
		if got := int(dials.Load()); got < 2*brokers || got > 3*brokers {
			t.Errorf("%d connections to %d brokers, want two or three each", got, brokers)
		}
	}
}

func TestBrokerThatHangsOnListingDelaysNoOther(t *testing.T) {
	f, groups := groupPerBroker(t, 3)
	// Broker 0 lists its groups only after both others were asked for their offsets.
	othersRead, fetches := make(chan struct{}), 0
	f.Fake.ControlKey(kmsg.ListGroups.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if f.Fake.KeepControl(); f.Fake.CurrentNode() == 0 {
			f.Fake.SleepControl(func() { <-othersRead })
		}
		return nil, nil, false
	})
	f.Fake.ControlKey(kmsg.OffsetFetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		if fetches++; fetches == 2 {
			close(othersRead)
		}
		return nil, nil, false
	})
	wantReadable(t, open(t, f, kafka.Config{}).Read(false).Groups(t.Context()), groups)
}

func TestListingFollowsBrokersThatRestart(t *testing.T) {
	f, groups := groupPerBroker(t, 3)
	c := open(t, f, kafka.Config{})
	for broker := range int32(3) {
		c.Read(false).Groups(t.Context())
		f.Refuse(broker)
		f.Heal(broker)
		f.ResetRequests()
		if wantReadable(t, c.Read(false).Groups(t.Context()), groups); f.Requests()[kmsg.FindCoordinator] > 0 {
			t.Errorf("the listing missed groups; requests: %v", f.Requests())
		}
	}
}

func TestRefusedListingIsAFaultOfAHealthyBroker(t *testing.T) {
	for code, want := range map[*kerr.Error]lag.Reason{kerr.CoordinatorLoadInProgress: lag.Unavailable, kerr.ClusterAuthorizationFailed: lag.Denied} {
		f, groups := groupPerBroker(t, 1)
		c := open(t, f, kafka.Config{})
		c.Read(false).Groups(t.Context())
		answer(f, &kmsg.ListGroupsResponse{ErrorCode: code.Code})
		r := c.Read(false)
		wantReadable(t, r.Groups(t.Context()), groups) // it is known from before
		if brokers, faults := c.Brokers(), r.Faults(); brokers[0].Err != nil || len(faults) != 1 || lag.ReasonOf(faults[0].Err) != want {
			t.Errorf("%v: broker %v, faults %v", code, brokers[0], faults)
		}
	}
}

func TestDepartedBrokerIsDownUntilItHoldsNoReplica(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{Brokers: 2})
	f.CreateTopic("t", 1)
	c := open(t, f, kafka.Config{})
	c.Read(false).Groups(t.Context())
	f.Must(f.Fake.RemoveNode(1))
	r := c.Read(false)
	r.Groups(t.Context())

	f.Refuse(0)
	r.Logs(t.Context(), []string{"t"})
	if brokers := c.Brokers(); len(brokers) != 2 || brokers[1].Err == nil {
		t.Errorf("brokers = %v, want 1 down while topics cannot be described", brokers)
	}
	f.Heal(0)
	r.Logs(t.Context(), []string{"t"})
	if brokers := c.Brokers(); !slices.Equal(brokers, []lag.Broker{{ID: 0, Addr: f.Addrs()[0]}}) {
		t.Errorf("brokers = %v, want 1 gone", brokers)
	}
}

func TestReadingOfAllTopicsDescribesEveryKeptTopic(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	for _, topic := range []string{"read", "unread", "excluded"} {
		f.CreateTopic(topic, 2)
		f.Produce(topic, 0, 3)
	}
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: "unread", Partitions: []int32{1}, Err: kerr.UnknownServerError, Count: -1})
	c := open(t, f, kafka.Config{KeepTopic: func(name string) bool { return name != "excluded" }})
	partition := func(start, end int64) lag.PartitionInfo {
		return lag.PartitionInfo{Replicas: []int32{0}, ISR: []int32{0}, Start: start, End: end}
	}
	want := []lag.TopicInfo{
		{Name: "read", Partitions: []lag.PartitionInfo{partition(0, 3), partition(0, 0)}},
		{Name: "unread", Partitions: []lag.PartitionInfo{partition(0, 3), partition(lag.Unknown, lag.Unknown)}},
	}
	for range 2 { // the second begins with the topics of the first
		r := c.Read(true)
		r.Groups(t.Context())
		logs, topics := r.Logs(t.Context(), []string{"gone", "read"}), r.Topics()
		if len(logs) != 2 || !logs[0].Missing || logs[1].Partitions[0].End != 3 || !reflect.DeepEqual(topics, want) {
			t.Errorf("logs %v\ntopics %v", logs, topics)
		}
	}
}

func TestSlowListOfTopicsDelaysNoCollection(t *testing.T) {
	f, groups := groupPerBroker(t, 1)
	c := open(t, f, kafka.Config{})
	c.Read(false).Groups(t.Context())
	asked, release := make(chan struct{}), make(chan struct{})
	f.Fake.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if f.Fake.KeepControl(); req.(*kmsg.MetadataRequest).Topics == nil {
			f.Fake.SleepControl(func() {
				close(asked)
				<-release
			})
		}
		return nil, nil, false
	})
	var listing sync.WaitGroup
	listing.Go(func() {
		if names, err := c.TopicNames(t.Context()); err != nil || !slices.Equal(names, []string{"t"}) {
			t.Errorf("topics %v, %v", names, err)
		}
	})
	<-asked
	wantReadable(t, c.Read(false).Groups(t.Context()), groups)
	close(release)
	listing.Wait()
}

func TestDeniedTopicCostsOnlyItsOwnRetention(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	for _, topic := range []string{"denied", "t"} {
		f.Must(f.Client.CreateTopic(t.Context(), topic, 1, map[string]string{"retention.ms": "60000"}))
	}
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Resource: "denied", Err: kerr.TopicAuthorizationFailed, Count: -1})
	got, err := open(t, f, kafka.Config{}).Retentions(t.Context(), []string{"denied", "t"})
	if want := map[string]lag.Retention{"t": {Age: time.Minute}}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestServerThatHangsUpAtOnceIsUnreachable(t *testing.T) {
	hangUp := func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			_, _ = server.Read(make([]byte, 1024))
			_ = server.Close()
		}()
		return client, nil
	}
	c := kafka.New(kafka.Config{Servers: []string{"127.0.0.1:1"}, Options: []kgo.Opt{kgo.Dialer(hangUp)}})
	defer c.Close()
	r := c.Read(false)
	if r.Groups(t.Context()); lag.ReasonOf(r.Err()) != lag.Unreachable {
		t.Errorf("%s: %v", lag.ReasonOf(r.Err()), r.Err())
	}
}
