package testcluster

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// outsider returns a client that reaches the cluster over the network.
func outsider(t *testing.T, f *Fixture) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(f.Addrs()...), kgo.DisableClientMetrics())
	f.Must(err)
	t.Cleanup(client.Close)
	return client
}

func TestRecordsKeepTheirTimestampsThroughTopicChanges(t *testing.T) {
	f := New(t, Config{Brokers: 3})
	f.CreateTopic("t", 1)
	f.Produce("t", 0, 3)
	f.DeleteTopic("t")
	f.CreateTopic("t", 1)
	f.Produce("t", 0, 1)
	f.AddPartitions("t", 1)
	first := time.Now().Add(-6 * time.Hour)
	f.ProduceAt("t", 1, Times(10, first, time.Minute)...)

	found, err := kadm.NewClient(outsider(t, f)).ListOffsetsAfterMilli(t.Context(), first.Add(4*time.Minute).UnixMilli(), "t")
	f.Must(err)
	if got := found["t"][1].Offset; got != 4 {
		t.Errorf("offset at the fourth minute = %d, want 4", got)
	}
	if got := f.Fake.PartitionInfo("t", 0).HighWatermark; got != 1 {
		t.Errorf("end of the recreated partition = %d, want 1", got)
	}
}

func TestTransactionsLeaveMarkersOrHoldTheStableOffset(t *testing.T) {
	f := New(t, Config{})
	f.CreateTopic("t", 1)
	f.Must(f.Begin("t", 0, 2).Commit(t.Context()))
	f.Must(f.Begin("t", 0, 2).Abort(t.Context()))
	f.Begin("t", 0, 2)
	if p := f.Fake.PartitionInfo("t", 0); p.LastStableOffset != 6 || p.HighWatermark != 8 {
		t.Errorf("stable offset, end = %d, %d, want 6, 8", p.LastStableOffset, p.HighWatermark)
	}
}

func TestAnyGroupIDTakesCommits(t *testing.T) {
	f := New(t, Config{Brokers: 3})
	f.CreateTopic("t", 1)
	for _, group := range []string{"plain", "", "\xff\"\n"} {
		f.Commit(group, "t", Offsets{0: 7})
		if got := f.Fake.GroupInfo(group).Commits["t"][0].Offset; got != 7 {
			t.Errorf("commit of %q = %d, want 7", group, got)
		}
	}
}

func TestMembersOwnPartitionsAndCommitOnlyWhenTold(t *testing.T) {
	for group, kip848 := range map[string]bool{"classic": false, "consumer": true} {
		t.Run(group, func(t *testing.T) {
			f := New(t, Config{Brokers: 3})
			f.CreateTopic("t", 4)
			f.Produce("t", 0, 5)
			config := MemberConfig{Group: group, Topics: []string{"t"}, KIP848: kip848, Host: "192.0.2.1"}
			a, b := f.Join(config), f.Join(config)
			if got := slices.Concat(a.Assigned("t"), b.Assigned("t")); len(got) != 4 || len(b.Assigned("t")) != 2 {
				t.Errorf("assigned = %v, want two each", got)
			}
			listed, err := kadm.NewClient(outsider(t, f)).ListGroupsByType(t.Context(), []string{group})
			if err != nil || len(listed) != 1 {
				t.Errorf("groups of the type = %v, %v, want one", listed, err)
			}
			f.Must(b.Commit(t.Context(), "t", Offsets{1: 3}))
			a.Leave()
			g := f.Fake.GroupInfo(group)
			if len(g.Members) != 1 || len(g.Commits["t"]) != 1 || g.Commits["t"][1].Offset != 3 {
				t.Errorf("group = %+v, want one member and one commit", g)
			}
			if got := g.Members[0].ClientHost; got != "/192.0.2.1" {
				t.Errorf("host = %q, want /192.0.2.1", got)
			}
		})
	}
}

func TestOnlyOutsideRequestsAreCounted(t *testing.T) {
	f := New(t, Config{Brokers: 3})
	admin := kadm.NewClient(outsider(t, f))
	_, err := admin.ListGroups(t.Context())
	f.Must(err)
	if got := f.Requests()[kmsg.ListGroups]; got != 3 {
		t.Errorf("ListGroups requests = %d, want 3", got)
	}
	f.ResetRequests()
	f.CreateTopic("t", 1)
	f.Join(MemberConfig{Group: "g", Topics: []string{"t"}})
	if got := f.Requests(); !maps.Equal(got, map[kmsg.Key]int{}) {
		t.Errorf("requests = %v, want none", got)
	}
}

func TestABrokerHangsRefusesAndHeals(t *testing.T) {
	f := New(t, Config{Brokers: 2})
	client := outsider(t, f)
	ask := func(broker int, limit time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		_, err := client.Broker(broker).RetriableRequest(ctx, kmsg.NewPtrListGroupsRequest())
		return err
	}
	f.Must(ask(1, time.Minute))

	f.Hang(1)
	if err := ask(1, 100*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("hanging broker: %v, want a timeout", err)
	}
	f.Must(ask(0, time.Minute))
	f.Heal(1)
	f.Must(ask(1, time.Minute))

	f.Refuse(1)
	if _, err := new(net.Dialer).DialContext(t.Context(), "tcp", f.Addrs()[1]); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("refusing broker: %v, want a refusal", err)
	}
	f.CreateTopic("t", 4)
	f.Heal(1)
	f.Must(ask(1, time.Minute))
}

func TestPipelinedRequestsShareOneRoundTrip(t *testing.T) {
	const roundTrip, requests = 200 * time.Millisecond, 100
	f := New(t, Config{RoundTrip: roundTrip})
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", f.Addrs()[0])
	f.Must(err)
	t.Cleanup(func() { _ = conn.Close() })
	start := time.Now()
	for i := range int32(requests) {
		_, err := conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, kmsg.NewPtrListGroupsRequest(), i))
		f.Must(err)
	}
	for range requests {
		_, err := readFrame(conn)
		f.Must(err)
	}
	if took := time.Since(start); took < roundTrip || took > roundTrip*requests/2 {
		t.Errorf("%d requests took %v, want about %v", requests, took, roundTrip)
	}
}
