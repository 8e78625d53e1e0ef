package objectstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/lag"
)

func TestCredentialsAreRenewedInTime(t *testing.T) {
	type step struct {
		after time.Duration
		down  bool
		want  string // the number of the login, or its error
	}
	for name, test := range map[string]struct {
		life  time.Duration
		steps []step
	}{
		"a token is renewed at half its life, without a wait": {time.Hour, []step{
			{want: "1"}, {after: 29 * time.Minute, want: "1"}, {after: 2 * time.Minute, want: "1"}, {want: "2"},
		}},
		"a token serves until it expires, while logins fail": {time.Hour, []step{
			{want: "1"}, {after: 40 * time.Minute, down: true, want: "1"}, {down: true, want: "1"}, {after: 21 * time.Minute, down: true, want: "down 3"},
		}},
		"a key is read again after a minute": {0, []step{
			{want: "1"}, {after: 59 * time.Second, want: "1"}, {after: time.Second, want: "2"},
		}},
		"a failure is remembered briefly": {time.Hour, []step{
			{down: true, want: "down 1"}, {after: 4 * time.Second, want: "down 1"}, {after: time.Second, want: "2"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var now step
				logins := 0
				c := &credentials{login: func(context.Context) (_ string, expiry time.Time, _ error) {
					if logins++; now.down {
						return "", expiry, fmt.Errorf("down %d", logins)
					}
					if test.life > 0 {
						expiry = time.Now().Add(test.life)
					}
					return fmt.Sprint(logins), expiry, nil
				}}
				for i := range test.steps {
					now = test.steps[i]
					time.Sleep(now.after)
					got, err := c.get(t.Context())
					if err != nil {
						got = err.Error()
					}
					if synctest.Wait(); got != now.want {
						t.Fatalf("step %d gave %q, want %q", i, got, now.want)
					}
				}
			})
		})
	}
}

func TestRequestsShareAHangingLoginAndDoNotOutwaitTheirDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logins := 0
		c := &credentials{login: func(ctx context.Context) (string, time.Time, error) {
			logins++
			<-ctx.Done()
			return "", time.Time{}, errors.New("late")
		}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var wg sync.WaitGroup
		for range parallelism {
			wg.Go(func() {
				if _, err := c.get(ctx); lag.ReasonOf(err) != lag.Timeout {
					t.Errorf("got %v, want a time-out", err)
				}
			})
		}
		wg.Wait()
		if _, err := c.get(t.Context()); err == nil || logins != 1 {
			t.Errorf("got %v after %d logins, want the error of one", err, logins)
		}
	})
}
