package notify

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/config"
	"lag_exporter/lag"
)

// failUntil makes receivers answer err for a while.
func (w *world) failUntil(d time.Duration, err error) {
	back := time.Now().Add(d)
	w.answer = func(context.Context, string, message) error {
		if time.Now().Before(back) {
			return err
		}
		return nil
	}
}

func TestMessagesKeepTheirOrderThroughAnOutage(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n", SendInterval: time.Minute}}, func(w *world) {
		w.failUntil(20*time.Minute, errDown)
		w.expect(10, only(lag.Stop)) // reminders do not pile up
		w.expect(1, only(lag.OK))
		w.expect(1, only(lag.Warn))
		equal(t, strings.Join(w.show(20, only(lag.OK)), ", "), "n open g ERR, n close g OK, n open g WARN, n close g OK")
		equal(t, [3]int{w.count("n", sent), w.count("n", retried), w.count("n", failed)}, [3]int{4, 12, 0})
		equal(t, strings.Count(w.log.String(), "\n"), 1)
	})
}

func TestAMessageIsGivenUpAfterAnHourOrARefusal(t *testing.T) {
	for err, retries := range map[error]int{errDown: maxAttempts - 1, &refusal{errDown}: 0} {
		simulate(t, []config.Notifier{{Name: "n", SendOnce: true}}, func(w *world) {
			w.failUntil(2*time.Hour, err)
			w.expect(62, only(lag.Stop))
			equal(t, [2]int{w.count("n", retried), w.count("n", failed)}, [2]int{retries, 1})
			equal(t, strings.Contains(w.log.String(), `msg="Notification failed" notifier=n cluster=prod group=g event=open`), true)
		})
	}
}

func TestAReceiverIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		w.failUntil(61*time.Second, &retryAfter{errDown, 150 * time.Second})
		w.expect(3, only(lag.Stop))
		w.expect(1, only(lag.Stop), "n open g ERR")
	})
}

func TestAReloadMendsMessagesThatWait(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n", Timeout: time.Second}}, func(w *world) {
		w.answer = func(ctx context.Context, _ string, _ message) error {
			select {
			case <-time.After(2 * time.Second):
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		w.expect(2, only(lag.Stop))
		w.configure(config.Notifier{Name: "n"})
		w.expect(5, only(lag.Stop), "n open g ERR")
	})
}

func TestNeitherASlowReceiverNorAFailingGroupDelaysOthers(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "slow", Timeout: time.Hour}, {Name: "quick"}}, func(w *world) {
		w.answer = func(ctx context.Context, notifier string, m message) error {
			if notifier == "slow" {
				<-ctx.Done()
			} else if m.Group == "a" {
				return errDown
			}
			return ctx.Err()
		}
		w.expect(1, snapshot(group("a", lag.Stop)))
		w.expect(1, snapshot(group("a", lag.Stop), group("b", lag.Stop)), "quick open b ERR")
	})
}

func TestAFullQueuePutsOpensOffAndLosesNone(t *testing.T) {
	groups := stoppedGroups(maxQueued + 5)
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		w.failUntil(61*time.Second, &retryAfter{errDown, 10 * time.Second})
		w.expect(1, groups)
		equal(t, w.count("n", deferred), 5)
		equal(t, len(w.show(1, groups)), maxQueued+5)
	})
}

func stoppedGroups(count int) *lag.Snapshot {
	groups := make([]lag.Group, count)
	for i := range groups {
		groups[i] = group(strconv.Itoa(i), lag.Stop)
	}
	return snapshot(groups...)
}

func TestAPauseHoldsBackEveryGroup(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n"}}, func(w *world) {
		w.failUntil(61*time.Second, &retryAfter{errDown, 150 * time.Second})
		w.expect(3, stoppedGroups(500))
		equal(t, w.count("n", retried) <= parallelism, true)
		equal(t, len(w.show(1, stoppedGroups(500))), 500)
	})
}

func TestSlackGetsOneMessageASecond(t *testing.T) {
	simulate(t, []config.Notifier{{Name: "n", Format: "slack"}}, func(w *world) {
		got := len(w.show(2, stoppedGroups(100)))
		equal(t, got == 60 || got == 61, true)
		equal(t, got+len(w.show(1, stoppedGroups(100))), 100)
	})
}
