package notify

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/internal/output"
	"lag_exporter/lag"
)

var justN = []config.Notifier{{Name: "n"}}

// restart stops w, and starts another after a while with the incidents that w would have saved.
func (w *world) restart(away time.Duration) *world {
	w.terminate()
	saved, err := json.Marshal(w.Incidents())
	check(w.t, err)
	var incidents []Incident
	check(w.t, json.Unmarshal(saved, &incidents))
	time.Sleep(away)
	next := newWorld(w.t, 0, justN...)
	next.Restore(incidents)
	next.ids = w.ids
	return next
}

func TestARestartKeepsAnIncidentAndItsReminders(t *testing.T) {
	simulate(t, justN, func(w *world) {
		w.expect(30, only(lag.Warn), "n open g WARN")
		w = w.restart(time.Minute)
		w.expect(5, only(lag.Unjudged))
		w.expect(20, only(lag.Warn))
		w.expect(10, only(lag.Warn), "n open g WARN")
		w.expect(1, only(lag.Stop), "n open g ERR")
		w = w.restart(24 * time.Hour)
		w.expect(1, only(lag.OK), "n close g OK")
		w.restart(time.Minute).expect(5, only(lag.OK))
		equal(t, len(slices.Compact(w.ids)), 1)
	})
}

func TestWhatWasStillQueuedIsSentAfterARestart(t *testing.T) {
	simulate(t, justN, func(w *world) {
		w.failUntil(time.Hour, errDown)
		w.expect(2, only(lag.Stop))
		id := w.Incidents()[0].ID
		w = w.restart(time.Minute)
		w.expect(1, only(lag.Stop), "n open g ERR")
		w.failUntil(time.Hour, errDown)
		w.expect(2, only(lag.OK))
		w = w.restart(24 * time.Hour)
		equal(t, strings.Join(w.show(1, only(lag.Warn)), ", "), "n close g OK, n open g WARN")
		equal(t, w.ids[0] == id && w.ids[1] == id && w.ids[2] != id, true)
	})
}

func TestAStopLetsAnAttemptFinishAndWaitsForNoReceiverThatHangs(t *testing.T) {
	for takes, want := range map[time.Duration]int{drainTime / 2: 1, time.Hour: 0} {
		simulate(t, justN, func(w *world) {
			w.answer = func(ctx context.Context, _ string, _ message) error {
				select {
				case <-time.After(takes):
				case <-ctx.Done():
				}
				return ctx.Err()
			}
			w.expect(1, only(lag.Stop))
			began := time.Now()
			w.terminate()
			equal(t, time.Since(began) <= drainTime, true)
			equal(t, len(w.Incidents()[0].Sent), want)
		})
	}
}

func TestAfterARestartAGroupIsGoneOnlyOnceItCouldHaveBeenFound(t *testing.T) {
	simulate(t, justN, func(w *world) {
		w.expect(1, only(lag.Stop), "n open g ERR")
		w = w.restart(time.Minute)
		w.expect(30, &lag.Snapshot{Cluster: "prod", Err: errDown})
		w.expect(4, snapshot())
		w.expect(30, &lag.Snapshot{Cluster: "prod", Brokers: []lag.Broker{{Err: errDown}}})
		w.expect(4, snapshot())
		w.expect(2, snapshot(), "n close g NOTFOUND")
	})
}

func TestAnIncidentBelongsToOneKafkaCluster(t *testing.T) {
	on := func(id string, status lag.Status) *lag.Snapshot {
		s := only(status)
		s.ClusterID = id
		return s
	}
	simulate(t, justN, func(w *world) {
		w.expect(1, on("a", lag.Stop), "n open g ERR")
		w = w.restart(time.Minute)
		w.expect(30, on("b", lag.OK)) // the saved incident is not ours to close
		w.expect(1, on("b", lag.Stop), "n open g ERR")
		w.expect(30, &lag.Snapshot{Cluster: "prod", Err: errDown})
		w.expect(1, on("c", lag.OK), "n close g NOTFOUND")
		equal(t, w.ids[0] != w.ids[1] && w.ids[1] == w.ids[2], true)
		w.expect(9*24*60, on("c", lag.OK))
		equal(t, len(w.Incidents()), 0)
	})
}

func TestWithdrawingLeavesQueuedMessagesToThePeer(t *testing.T) {
	simulate(t, justN, func(w *world) {
		w.failUntil(10*time.Minute, errDown)
		w.expect(1, only(lag.Stop))
		w.Withdraw(output.Cluster{Name: "prod"})
		w.expect(30, &lag.Snapshot{Cluster: "prod", Err: errDown})
		w.expect(1, only(lag.Stop), "n open g ERR")
	})
}

func TestIncidentsMergeInAnyOrder(t *testing.T) {
	simulate(t, justN, func(w *world) {
		random, now := rand.New(rand.NewPCG(1, 2)), lag.MillisOf(time.Now())
		merged := func(copies []Incident) []Incident {
			clear(w.incidents)
			w.Restore(copies)
			return slices.SortedFunc(slices.Values(w.Incidents()), func(a, b Incident) int { return strings.Compare(a.ID, b.ID) })
		}
		for range 200 {
			copies := make([]Incident, 1+random.IntN(6))
			for i := range copies {
				at := now - lag.Millis(random.IntN(1000))
				copies[i] = Incident{ID: string(rune('a' + random.IntN(2))), SeenAt: at, Ended: random.IntN(4) == 0, Sent: map[string]progress{
					string(rune('m' + random.IntN(2))): {at, lag.Status(2 + random.IntN(2)), random.IntN(4) == 0},
				}}
			}
			want := merged(copies)
			copies = append(copies, want...)
			random.Shuffle(len(copies), reflect.Swapper(copies))
			if got := merged(copies); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v\nwant %+v", got, want)
			}
		}
	})
}
