package peers

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"lag_exporter/internal/server/state"
	"lag_exporter/lag"
)

func TestTheOldestOfEachShardSendsAndTheRoleMovesOnlyWhenItMust(t *testing.T) {
	simulate(t, func(w *world) {
		a, b, c, _ := w.start("a", "0/2"), w.start("b", "0/2"), w.start("c", "0/2"), w.start("other", "1/2")
		w.wantSenders(5*time.Second, "a other")
		a.kafkaDown.Store(true)
		w.wantSenders(5*time.Second, "a other")
		w.wantSenders(10*time.Second, "b other")
		a.kafkaDown.Store(false)
		w.wantSenders(time.Minute, "b other")
		b.kill()
		w.wantSenders(15*time.Second, "a other")
		a.terminate()
		w.wantSenders(2*time.Second, "c other")
		c.Offer(nil)
		w.wantSenders(5*time.Second, "other")
	})
}

func TestReplicasThatCannotSeeEachOtherBothSendAndLeaveNoIncidentOpen(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", "")
		w.start("b", "")
		w.wantSenders(5*time.Second, "a")
		w.split.Store(true)
		w.wantSenders(15*time.Second, "a b")
		w.paging.Store(true)
		w.wantSent(10*time.Second, 2, 2)
		w.split.Store(false)
		w.wantSenders(5*time.Second, "a")
		w.wantSent(time.Minute, 2, 2)
		w.paging.Store(false)
		w.wantSent(time.Minute, 4, 2)
	})
}

func TestANameThatCannotBeResolvedKeepsItsAddresses(t *testing.T) {
	simulate(t, func(w *world) {
		w.start("a", "")
		b := w.start("b", "")
		w.wantSenders(5*time.Second, "a")
		w.noNames.Store(true)
		w.wantSenders(time.Minute, "a")
		if b.metric("peer_up", "a:1") != 1 {
			t.Error("the peer is not up")
		}
	})
}

// At a random moment around each open and each close, the sender is replaced, killed or cut off from Kafka.
func TestEveryMessageIsSentOnceWhateverFallsIntoAHandOver(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, func(w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
				pair := []*replica{w.start("first", ""), w.start("second", "")}
				time.Sleep(10 * time.Second)
				for step := range 6 {
					if pair[1].metric("sending", "") == 1 {
						pair[0], pair[1] = pair[1], pair[0]
					}
					opens, sender := step%2 == 0, pair[0]
					changeIn, faultIn := upTo(8*time.Second), upTo(8*time.Second)
					time.AfterFunc(changeIn, func() { w.paging.Store(opens) })
					time.Sleep(faultIn)
					// A message that was sent just before a kill may be sent again.
					justSent := faultIn > changeIn && faultIn < changeIn+2*NoticeTime
					switch fault := random.IntN(3); {
					case fault == 0:
						sender.kafkaDown.Store(true)
					case fault == 1 && !justSent:
						sender.kill()
						pair[0] = w.start(fmt.Sprint(step), "")
					default:
						sender.terminate()
						pair[0] = w.start(fmt.Sprint(step), "")
					}
					w.wantSent(30*time.Second, step+1, step/2+1)
					sender.kafkaDown.Store(false)
					w.wantSent(5*time.Second, step+1, step/2+1)
				}
			})
		})
	}
}

func TestAKillAtAnyMomentNeverOpensAnIncidentUnderASecondID(t *testing.T) {
	for delay := time.Duration(0); delay < 7*time.Second; delay += 450 * time.Millisecond {
		simulate(t, func(w *world) {
			a, b := w.start("a", ""), w.start("b", "")
			w.wantSenders(5*time.Second, "a")
			w.paging.Store(true)
			time.Sleep(delay)
			a.kill()
			w.wantSenders(20*time.Second, "b")
			sent := int(a.metric("notifications_total", "sent") + b.metric("notifications_total", "sent"))
			w.wantSent(time.Minute, min(max(sent, 1), 2), 1)
		})
	}
}

func TestAStartTakesTheMemoryOfOlderPeersOfItsShard(t *testing.T) {
	simulate(t, func(w *world) {
		old := w.start("old", "0/2")
		old.Memory.Judge(&lag.Snapshot{Cluster: "only old saw it", ClusterID: "x", At: lag.MillisOf(time.Now())})
		for shard, want := range map[string]bool{"0/2": true, "1/2": false} {
			clusters := w.start(shard[:1], shard).Memory.State().Clusters
			if got := slices.ContainsFunc(clusters, func(c state.Cluster) bool { return c.ID == "x" }); got != want {
				t.Errorf("shard %s has the memory: %v", shard, got)
			}
		}
	})
}

func TestAPeerThatHangsOrAnswersNonsenseIsReportedAndCostsNoMessage(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for name, test := range map[string]struct {
		answer        http.HandlerFunc
		up, discarded float64
	}{
		"hangs":    {answer: hang},
		"nonsense": {answer: func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }},
		"nameless": {answer: func(w http.ResponseWriter, _ *http.Request) { _ = state.Encode(w, state.State{}) }},
		"hangs on its state": {up: 1, discarded: 1, answer: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == StatePath {
				hang(w, r)
			}
			_ = state.Encode(w, state.State{Replica: state.Replica{ID: "old"}})
		}},
	} {
		simulate(t, func(w *world) {
			w.listen("bad", test.answer)
			w.paging.Store(true)
			a := w.start("a", "")
			w.wantSent(10*time.Second, 1, 1)
			w.wantSent(2*time.Minute, 1, 1)
			if up, discarded := a.metric("peer_up", "bad:1"), a.metric("state_discarded_total", state.PeerFailed); up != test.up || discarded != test.discarded {
				t.Errorf("%s: up is %v, and %v were discarded", name, up, discarded)
			}
		})
	}
}
