package sparkcheckpoint

import (
	"fmt"
	"strings"
	"testing"
)

// The tests that use real stores are in package sparkcheckpoint_test, since the
// stores import this one. This file holds what they need from inside it.

const (
	HangingWait, MinSilence, SlotTime = hangingWait, minSilence, slotTime
	SearchInterval, GoneAfter, Month  = minSearchInterval, goneAfter, month
	RetiredInterval                   = retiredInterval
	MaxListings, RescanEvery          = maxListings, rescanEvery
	Commit, Metadata                  = commit, metadata
)

var V1, V2, Began, At, ExpectMessage = v1, v2, began, at, expectMessage

const (
	batchMetadata = `{"batchWatermarkMs":0,"batchTimestampMs":1700000000000,"conf":{"spark.sql.shuffle.partitions":"8"}}`
	commit        = "v1\n" + `{"nextBatchWatermarkMs":0}`
	metadata      = `{"id":"first"}`
)

func v1(sources ...string) string { return "v1\n" + batchMetadata + "\n" + strings.Join(sources, "\n") }
func v2(sources ...string) string { return "v2" + v1(sources...)[2:] }
func began(source string) string  { return "\x00v1\n" + source }

// at is a Kafka offset for the first partitions of a topic.
func at(topic string, offsets ...int) string {
	partitions := make([]string, len(offsets))
	for i, offset := range offsets {
		partitions[i] = fmt.Sprintf(`"%d":%d`, i, offset)
	}
	return fmt.Sprintf(`{%q:{%s}}`, topic, strings.Join(partitions, ","))
}

func expectMessage(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("the error is %q, want one line with %q", err, want)
	}
}
