//go:build e2e

// Package truth checks, on one real broker, that no number and no OK is published
// where the truth is otherwise or cannot be known.
//
// E2E_SEEDS lists the seeds of the random clusters, separated by commas.
package truth

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lag_exporter/e2e/rig"
)

const window = 2 * time.Second

// The beginning of a topic's name decides what the exporter may do with it.
const (
	readable  = "read-"     // Describe and Read
	described = "describe-" // Describe only, which is all that the manual asks for
	hidden    = "hidden-"   // nothing
)

// protocol is how a group's members get their partitions.
type protocol string

const (
	selfAssigned protocol = "assign" // it has no members
	classic      protocol = "classic"
	kip848       protocol = "consumer"
)

// broker is a Kafka on which the test may do anything, and the exporter has few permissions.
type broker struct{ *rig.Kafka }

const listener, password = "SASL", "dummy-password"

func TestKafka(t *testing.T) {
	b := startBroker(t)
	tests := map[string]func(*testing.T, broker){
		"SelfAssignedReaderOwesOnlyItsPartitions": selfAssignedReaderOwesOnlyItsPartitions,
		"AddedPartitionThatNobodyTakesIsATicket":  addedPartitionThatNobodyTakesIsATicket,
		"SubscribedTopicThatNobodyTakesIsATicket": subscribedTopicThatNobodyTakesIsATicket,
		"OwnedRecordsWithoutACommitAreNotOK":      ownedRecordsWithoutACommitAreNotOK,
		"RecordsWithoutATimestampHaveNoTimeLag":   recordsWithoutATimestampHaveNoTimeLag,
		"MarkerThatExpiredUnseenIsNoLoss":         markerThatExpiredUnseenIsNoLoss,
		"LongRunOfAbortedRecordsIsNoStall":        longRunOfAbortedRecordsIsNoStall,
		"LossShowsInMetricsAndDescribe":           lossShowsInMetricsAndDescribe,
		"HiddenTopicOfAClassicGroupIsUnknown":     func(t *testing.T, b broker) { hiddenTopicIsUnknown(t, b, classic) },
		"HiddenTopicOfAKIP848GroupIsUnknown":      func(t *testing.T, b broker) { hiddenTopicIsUnknown(t, b, kip848) },
	}
	for text := range strings.SplitSeq(cmp.Or(os.Getenv("E2E_SEEDS"), "1"), ",") {
		seed, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		rig.Check(t, err)
		tests[fmt.Sprint("RandomCluster", seed)] = func(t *testing.T, b broker) { randomCluster(t, b, seed) }
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

func startBroker(t *testing.T) broker {
	b := broker{rig.StartKafka(t, rig.KafkaOptions{
		Release: rig.KafkaRelease, ACLs: true, Listeners: map[string]string{listener: "SASL_PLAINTEXT"},
		Properties: map[string]string{
			"super.users": "User:ANONYMOUS",
			"listener.name.sasl.sasl.enabled.mechanisms": "PLAIN",
			"listener.name.sasl.plain.sasl.jaas.config": fmt.Sprintf(
				"org.apache.kafka.common.security.plain.PlainLoginModule required user_lag=%q;", password),
			"log.retention.ms":       "-1", // or records stamped in 1970 would be deleted
			"log.cleaner.backoff.ms": "200",
		},
	})}
	allow := func() *kadm.ACLBuilder {
		return kadm.NewACLs().Allow("User:lag").ResourcePatternType(kadm.ACLPatternPrefixed)
	}
	acls := []*kadm.ACLBuilder{
		allow().Groups("*").Operations(kadm.OpDescribe).ResourcePatternType(kadm.ACLPatternLiteral),
		allow().Topics(described).Operations(kadm.OpDescribe),
		allow().Topics(readable).Operations(kadm.OpRead),
	}
	for _, acl := range acls {
		created, err := b.Admin.CreateACLs(t.Context(), acl)
		rig.Check(t, err)
		rig.Check(t, created[0].Err)
	}
	rig.Eventually(t, func() error {
		all := kadm.NewACLs().AnyResource().Allow().AllowHosts().Operations().ResourcePatternType(kadm.ACLPatternAny)
		found, err := b.Admin.DescribeACLs(t.Context(), all)
		if err == nil && len(found[0].Described) != len(acls) {
			err = fmt.Errorf("the broker has %d of %d ACLs", len(found[0].Described), len(acls))
		}
		return err
	})
	return b
}

// flags connects the exporter, for the groups whose id begins with prefix.
func (b broker) flags(t *testing.T, prefix string) []string {
	return []string{
		"--kafka.server=" + b.Bootstrap(listener), "--group.filter=^" + prefix + ".*", "--status.window=" + window.String(),
		"--sasl.mechanism=plain", "--sasl.username=lag", "--sasl.password-file=" + rig.WriteFile(t, "password", password),
	}
}

func (b broker) export(t *testing.T, prefix string) *rig.Exporter {
	t.Helper()
	return rig.StartExporter(t, b.flags(t, prefix)...)
}

// wantExit runs a command of the exporter, and checks its exit code and that its output has these texts.
func (b broker) wantExit(t *testing.T, prefix string, args []string, code int, texts ...string) {
	t.Helper()
	process := rig.Command{Path: rig.Binary(t), Args: slices.Concat(args, b.flags(t, prefix))}.Start(t)
	got, output := process.Wait(t), process.Log(t)
	if got != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		t.Errorf("%v: want exit code %d and %q, got %d and\n%s", args, code, texts, got, output)
	}
}

// join gives a group a member that reads and commits nothing, and waits until it has partitions of
// each topic. Like some real clients, a classic one does not notice partitions that are added later.
func (b broker) join(t *testing.T, group string, p protocol, topics ...string) *kgo.Client {
	t.Helper()
	assigned := make(chan string, 100)
	options := []kgo.Opt{
		kgo.ConsumeTopics(topics...), kgo.MetadataMaxAge(time.Hour), kgo.HeartbeatInterval(3 * time.Second),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			for topic := range partitions {
				assigned <- topic
			}
		}),
	}
	if p == kip848 {
		options = append(options, kgo.ServerSideBalancer())
	}
	member := b.Member(t, group, topics[0], options...)
	member.PauseFetchTopics(topics...)
	for left := slices.Clone(topics); len(left) > 0; {
		select {
		case topic := <-assigned:
			left = slices.DeleteFunc(left, func(name string) bool { return name == topic })
		case <-time.After(rig.Patience):
			t.Fatalf("%s has no partition of %v", group, left)
		}
	}
	return member
}
