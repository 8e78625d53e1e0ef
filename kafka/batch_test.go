package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
	"lag_exporter/lag"
)

// liveGroups starts one broker with this many groups, each of which has a member and a commit.
func liveGroups(t *testing.T, n int, member testcluster.MemberConfig) (f *testcluster.Fixture, ids []string) {
	f = testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", 1)
	for i := range n {
		member.Group, member.Topics = fmt.Sprint("g", i), []string{"t"}
		f.Commit(member.Group, "t", testcluster.Offsets{0: 0})
		f.Join(member)
		ids = append(ids, member.Group)
	}
	return f, ids
}

func TestAnswerThatIsTooLargeIsAskedForInParts(t *testing.T) {
	const limit = 2 << 10
	f, ids := liveGroups(t, 8, testcluster.MemberConfig{ClientID: strings.Repeat("c", 250)}) // each takes over a quarter of the limit
	c := open(t, f, kafka.Config{Options: []kgo.Opt{kgo.BrokerMaxReadBytes(limit), kgo.FetchMaxBytes(limit), kgo.FetchMaxPartitionBytes(limit)}})
	for _, want := range []int{2 + 4, 4} { // the size of a part is remembered
		f.ResetRequests()
		r := c.Read(false)
		readers := r.Groups(t.Context())
		wantReadable(t, readers, ids)
		if slices.ContainsFunc(readers, func(r lag.Reader) bool { return len(r.Members) != 1 }) || len(r.Faults()) > 0 {
			t.Errorf("members are missing; faults: %v", r.Faults())
		}
		if got := f.Requests()[kmsg.DescribeGroups]; got != want || c.Brokers()[0].Err != nil {
			t.Errorf("%d requests, want %d; brokers: %v", got, want, c.Brokers())
		}
	}
}

func TestMembersThatCannotBeReadAreAFault(t *testing.T) {
	for api, member := range map[kmsg.Key]testcluster.MemberConfig{kmsg.DescribeGroups: {}, kmsg.ConsumerGroupDescribe: {KIP848: true}} {
		f, ids := liveGroups(t, 2, member)
		f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{api}, Group: ids[0], Err: kerr.TopicAuthorizationFailed, Count: -1})
		r := open(t, f, kafka.Config{}).Read(false)
		wantReadable(t, r.Groups(t.Context()), ids)
		if faults := r.Faults(); len(faults) != 1 || faults[0].What != kafka.OfMembers || faults[0].Name != ids[0] || lag.ReasonOf(faults[0].Err) != lag.Denied {
			t.Errorf("%s: faults = %v", api.Name(), faults)
		}
	}
}
